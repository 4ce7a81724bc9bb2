/* What every kernel shares: linkage, exact arithmetic and caller-owned memory. */
#ifndef RTID_BASE_H
#define RTID_BASE_H

#include <stddef.h>
#include <stdint.h>

#if defined(__SIZEOF_DOUBLE__) && (__SIZEOF_DOUBLE__ < 8 || __SIZEOF_INT__ < 4)
#error "rtid needs a 32-bit int and a 64-bit double, which 8-bit boards lack"
#endif

#if defined(__FAST_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "rtid needs exact IEEE arithmetic: build it without -ffast-math or -Ofast"
#endif

#if defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__) || defined(__NO_SIGNED_ZEROS__)
#error "rtid needs exact IEEE arithmetic: build it without -funsafe-math-optimizations or any of its parts"
#endif

/* 16 only says that half-precision values are not widened. */
#if defined(__FLT_EVAL_METHOD__) && __FLT_EVAL_METHOD__ != 0 && __FLT_EVAL_METHOD__ != 16
#error "rtid needs each operation rounded to its type, which the x87 does not do: add -msse2 -mfpmath=sse"
#endif

/* No macro shows this flag, so the compiler's complaint about the array names it. */
typedef char rtid_needs_double_constants_so_build_without_fsingle_precision_constant[(int)sizeof 0.1 - 7];

/* Fused multiply-add rounds once instead of twice, so results would depend on the processor. */
#if defined(__clang__)
#pragma STDC FP_CONTRACT OFF
#if __clang_major__ >= 12
#pragma clang fp reassociate(off) /* it has no macro that shows -funsafe-math-optimizations */
#endif
#elif defined(__GNUC__)
#pragma GCC optimize("fp-contract=off")
#endif

#if defined(__GNUC__)
#define RTID_INLINE static inline __attribute__((always_inline, unused))
#define RTID_PRIVATE static __attribute__((unused))
#define RTID_APART __attribute__((noinline)) /* of optional work, which inlined would slow the rest */
#else
#define RTID_INLINE static __forceinline
#define RTID_PRIVATE static
#define RTID_APART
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

/* For tables of functions: a frozen export then links none of those that learn. */
#ifndef RTID_PREDICT_ONLY
#define RTID_PREDICT_ONLY 0
#endif
#define RTID_IF_LEARNING(function) (RTID_PREDICT_ONLY ? NULL : function)

/* What a block of memory is for. An export keeps constants in flash, and scratch on the stack. What only
 * freezing writes is a constant to a frozen export. */
enum { RTID_CHANGING, RTID_CONSTANT, RTID_SET_BY_FREEZE, RTID_UPDATE_SCRATCH, RTID_RESULT_SCRATCH };

/* Hands out the caller's zeroed, 32-byte aligned memory. With a null base it only measures. */
typedef struct rtid_arena {
    unsigned char *base;
    size_t used;
    int use; /* what the next blocks are for: one of the values above */
    /* May be null. It tells an export which blocks to declare. */
    void (*note)(struct rtid_arena *arena, const char *type, size_t size, size_t size_32, size_t count);
    void *const *given;
    size_t unpadded; /* if not 0, the count that the next block needs on a processor without vectors */
} rtid_arena;

/* An export defines this as 1. It gives each block in turn, and the constant ones already filled. */
#ifndef RTID_GIVEN_BLOCKS
#define RTID_GIVEN_BLOCKS 0
#endif

/* States a type's size on a 32-bit processor, so that an export knows its RAM without a cross-compiler.
 * The tests define RTID_CHECK_SIZES for one, and a wrong size then stops the build and shows the right one.
 */
#ifdef RTID_CHECK_SIZES
#define RTID_SIZE_32(type, bytes)                                                                            \
    extern char rtid_size_of_##type[bytes];                                                                  \
    extern char rtid_size_of_##type[sizeof(type)];                                                           \
    enum { rtid_size_32_of_##type = bytes }
#else
#define RTID_SIZE_32(type, bytes) enum { rtid_size_32_of_##type = bytes }
#endif

RTID_SIZE_32(float, 4);
RTID_SIZE_32(double, 8);
RTID_SIZE_32(int32_t, 4);

RTID_INLINE void *rtid_take_block(rtid_arena *arena, const char *type, size_t size, size_t size_32,
                                  size_t count) {
    if (RTID_GIVEN_BLOCKS) return *arena->given++;
    void *start = arena->base ? arena->base + arena->used : NULL;
    if (arena->note) arena->note(arena, type, size, size_32, count);
    arena->used += (size * count + 31u) & ~(size_t)31u;
    arena->unpadded = 0;
    return start;
}

/* Exactly `count` of them. */
#define RTID_TAKE(arena, type, count)                                                                        \
    ((type *)rtid_take_block(arena, #type, sizeof(type), rtid_size_32_of_##type, (size_t)(count)))

/* Floats, padded to whole vectors. */
RTID_INLINE void *rtid_take(rtid_arena *arena, size_t bytes) {
    return RTID_TAKE(arena, float, (bytes + 31u) / 32u * 8u);
}

RTID_INLINE float *rtid_take_floats(rtid_arena *arena, int count) {
    return (float *)rtid_take(arena, (size_t)count * sizeof(float));
}

/* Floats, of which an export that goes lane by lane (rtid_vector.h) uses only the first `unpadded`. */
RTID_INLINE float *rtid_take_rows(rtid_arena *arena, int count, int unpadded) {
    if (!RTID_GIVEN_BLOCKS && count) arena->unpadded = (size_t)unpadded;
    return rtid_take_floats(arena, count);
}

RTID_INLINE double *rtid_take_doubles(rtid_arena *arena, int count) {
    return RTID_TAKE(arena, double, count);
}

#endif
