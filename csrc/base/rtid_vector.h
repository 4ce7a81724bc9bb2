/* Eight floats at a time. Every body rounds each operation once and sums in the same order,
 * so all of them give the same bits. Define RTID_AVX2 or RTID_NEON to choose one. */
#ifndef RTID_VECTOR_H
#define RTID_VECTOR_H

#include "rtid_base.h"

#define RTID_LANES 8
#define RTID_PADDED(count) (((count) + 7) & ~7)

#if defined(RTID_AVX2)
#include "rtid_vector_avx2.h"
#elif defined(RTID_NEON)
#include "rtid_vector_neon.h"
#else
#include "rtid_vector_scalar.h"
#endif

/* An export without vector instructions may go lane by lane: it then spends nothing on padding, and keeps
 * more in registers. The operations on each lane stay the same. */
#if RTID_GIVEN_BLOCKS && !defined(RTID_WIDE)
#define RTID_BY_LANE 1
#define RTID_STEP 1
#define rtid_get(from) v8_all(*(from))
#define rtid_put(to, a) (*(to) = (a).lane[0])
#else
#define RTID_BY_LANE 0
#define RTID_STEP 8
#define rtid_get v8_load
#define rtid_put v8_store
#endif

/* The floats from one row of so many to the next. */
#define RTID_PITCH(count) (RTID_BY_LANE ? (count) : RTID_PADDED(count))

/* a + b * c, rounded twice. */
RTID_INLINE v8 v8_add_product(v8 a, v8 b, v8 c) { return v8_add(a, v8_mul(b, c)); }

/* Ones in the first `count` lanes, for a count from 0 to 8. */
RTID_INLINE v8 v8_first(int count) {
    static const float ones_then_zeros[16] = {1, 1, 1, 1, 1, 1, 1, 1, 0, 0, 0, 0, 0, 0, 0, 0};
    return v8_load(ones_then_zeros + 8 - count);
}

#if RTID_BY_LANE && defined(__GNUC__) && defined(__thumb2__) && defined(__ARM_FP) && !defined(__SOFTFP__)
#include "rtid_rows_vfp.h"
#else
RTID_INLINE float rtid_dot(const float *a, const float *b, int padded) {
    v8 sum = v8_mul(v8_load(a), v8_load(b));
    for (int i = 8; i < padded; i += 8) sum = v8_add_product(sum, v8_load(a + i), v8_load(b + i));
    return v8_sum(sum);
}

RTID_INLINE void rtid_add_scaled(float *to, float scale, const float *from, int padded) {
    for (int i = 0; i < padded; i += 8)
        v8_store(to + i, v8_add_product(v8_load(to + i), v8_all(scale), v8_load(from + i)));
}

/* The two may overlap. */
RTID_INLINE void rtid_move_eight(float *to, const float *from) { v8_store(to, v8_load(from)); }
#endif

/* Faster than rtid_fill where a compiler has been told to keep the code small. */
RTID_PRIVATE void rtid_clear(float *to, int count) {
    const float *end = to + count;
    for (; end - to >= 8; to += 8) v8_store(to, v8_all(0.0f));
    while (to < end) *to++ = 0.0f;
}

/* Shifts a delay line, newest first, by one. Written so that no compiler calls memmove for it. */
RTID_INLINE void rtid_shift_in(float *history, int count, float newest) {
#ifdef RTID_WIDE
    for (; count > 8; count -= 8) v8_store(history + count - 8, v8_load(history + count - 9));
#endif
    for (int i = 0; i < count; i++) {
        float older = history[i];
        history[i] = newest, newest = older;
    }
}

RTID_INLINE void rtid_fill(float *to, float value, int count) {
    for (int i = 0; i < count; i++) to[i] = value;
}

RTID_INLINE void rtid_copy(float *to, const float *from, int count) {
    for (int i = 0; i < count; i++) to[i] = from[i];
}

/* Writes `own` to `other`, and with `swap` gives `own` what was there. */
RTID_PRIVATE void rtid_trade(float *own, float *other, int count, int swap) {
    for (int i = 0; i < count; i++) {
        const float kept = own[i];
        if (swap) own[i] = other[i];
        other[i] = kept;
    }
}

#endif
