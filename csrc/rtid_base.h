/* What every kernel shares: linkage, exact arithmetic and caller-owned memory. */
#ifndef RTID_BASE_H
#define RTID_BASE_H

#include <stddef.h>
#include <stdint.h>

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "rtid needs exact IEEE arithmetic: build it without -ffast-math or -Ofast"
#endif

/* Fused multiply-add rounds once instead of twice, so results would depend on the processor. */
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#elif defined(__GNUC__)
#pragma GCC optimize("fp-contract=off")
#endif

#if defined(__GNUC__)
#define RTID_INLINE static inline __attribute__((always_inline, unused))
#define RTID_PRIVATE static __attribute__((unused))
#else
#define RTID_INLINE static __forceinline
#define RTID_PRIVATE static
#endif

#if defined(__GNUC__) && !defined(__OPTIMIZE_SIZE__) && (__GNUC__ >= 8 || defined(__clang__))
#define RTID_UNROLL _Pragma("GCC unroll 8")
#else
#define RTID_UNROLL
#endif

/* A file that includes the kernels' sources defines this as RTID_PRIVATE. Several builds of the
 * kernels then share one program without sharing a symbol. */
#ifndef RTID_API
#define RTID_API
#endif

/* Hands out the caller's zeroed, 32-byte aligned memory. With a null base it only measures. */
typedef struct {
    unsigned char *base;
    size_t used;
} rtid_arena;

RTID_INLINE void *rtid_take(rtid_arena *arena, size_t bytes) {
    void *start = arena->base ? arena->base + arena->used : NULL;
    arena->used += (bytes + 31u) & ~(size_t)31u;
    return start;
}

#define RTID_TAKE(arena, type, count) ((type *)rtid_take(arena, (size_t)(count) * sizeof(type)))

RTID_INLINE float *rtid_take_floats(rtid_arena *arena, int count) {
    return (float *)rtid_take(arena, (size_t)count * sizeof(float));
}

RTID_INLINE double *rtid_take_doubles(rtid_arena *arena, int count) {
    return (double *)rtid_take(arena, (size_t)count * sizeof(double));
}

#endif
