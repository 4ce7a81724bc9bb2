/* The AArch64 NEON body of rtid_vector.h. */
#ifndef RTID_VECTOR_NEON_H
#define RTID_VECTOR_NEON_H

#include "rtid_math.h"
#include <arm_neon.h>

#define RTID_WIDE

typedef struct {
    float32x4_t low, high;
} v8;

RTID_INLINE v8 v8_join(float32x4_t low, float32x4_t high) {
    v8 result = {low, high};
    return result;
}

/* Selects, because vminq and vmaxq order the two zeros differently from the other bodies. */
RTID_INLINE float32x4_t v4_min(float32x4_t a, float32x4_t b) { return vbslq_f32(vcltq_f32(a, b), a, b); }
RTID_INLINE float32x4_t v4_max(float32x4_t a, float32x4_t b) { return vbslq_f32(vcgtq_f32(a, b), a, b); }

RTID_INLINE float32x4_t v4_flush(float32x4_t a, float tiny) {
    return vbslq_f32(vcgeq_f32(vabsq_f32(a), vdupq_n_f32(tiny)), a, vdupq_n_f32(0.0f));
}

RTID_INLINE v8 v8_load(const float *from) { return v8_join(vld1q_f32(from), vld1q_f32(from + 4)); }
RTID_INLINE void v8_store(float *to, v8 a) { vst1q_f32(to, a.low), vst1q_f32(to + 4, a.high); }
RTID_INLINE v8 v8_all(float value) { return v8_join(vdupq_n_f32(value), vdupq_n_f32(value)); }
RTID_INLINE v8 v8_add(v8 a, v8 b) { return v8_join(vaddq_f32(a.low, b.low), vaddq_f32(a.high, b.high)); }
RTID_INLINE v8 v8_sub(v8 a, v8 b) { return v8_join(vsubq_f32(a.low, b.low), vsubq_f32(a.high, b.high)); }
RTID_INLINE v8 v8_mul(v8 a, v8 b) { return v8_join(vmulq_f32(a.low, b.low), vmulq_f32(a.high, b.high)); }
RTID_INLINE v8 v8_div(v8 a, v8 b) { return v8_join(vdivq_f32(a.low, b.low), vdivq_f32(a.high, b.high)); }
RTID_INLINE v8 v8_min(v8 a, v8 b) { return v8_join(v4_min(a.low, b.low), v4_min(a.high, b.high)); }
RTID_INLINE v8 v8_max(v8 a, v8 b) { return v8_join(v4_max(a.low, b.low), v4_max(a.high, b.high)); }
RTID_INLINE v8 v8_abs(v8 a) { return v8_join(vabsq_f32(a.low), vabsq_f32(a.high)); }
RTID_INLINE v8 v8_sqrt(v8 a) { return v8_join(vsqrtq_f32(a.low), vsqrtq_f32(a.high)); }
RTID_INLINE v8 v8_flush(v8 a, float tiny) { return v8_join(v4_flush(a.low, tiny), v4_flush(a.high, tiny)); }

RTID_INLINE float32x2_t v8_fold(v8 a) {
    float32x4_t four = vaddq_f32(a.low, a.high);
    return vadd_f32(vget_low_f32(four), vget_high_f32(four));
}

RTID_INLINE float v8_sum(v8 a) { return vpadds_f32(v8_fold(a)); }

RTID_INLINE float32x4_t v4_sums(const v8 *rows) {
    return vpaddq_f32(vcombine_f32(v8_fold(rows[0]), v8_fold(rows[1])),
                      vcombine_f32(v8_fold(rows[2]), v8_fold(rows[3])));
}

RTID_INLINE v8 v8_sums(const v8 *rows) { return v8_join(v4_sums(rows), v4_sums(rows + 4)); }

/* The rest is for rtid_wide.h, and has no scalar body. */

/* Has a value computed here. Clang would put off a sum until its use, and spill the terms meanwhile. */
RTID_INLINE v8 v8_now(v8 a) {
#ifdef __clang__
    __asm__ __volatile__("" : "+w"(a.low), "+w"(a.high));
#endif
    return a;
}

/* The three steps of v8_sums. */
RTID_INLINE v8 v8_fold_halves(v8 a, v8 b) {
    return v8_join(vaddq_f32(a.low, a.high), vaddq_f32(b.low, b.high));
}

RTID_INLINE float32x4_t v4_fold_pairs(float32x4_t a, float32x4_t b) {
    return vaddq_f32(vcombine_f32(vget_low_f32(a), vget_low_f32(b)),
                     vcombine_f32(vget_high_f32(a), vget_high_f32(b)));
}

RTID_INLINE v8 v8_fold_pairs(v8 a, v8 b) {
    return v8_join(v4_fold_pairs(a.low, b.low), v4_fold_pairs(a.high, b.high));
}

RTID_INLINE v8 v8_fold_neighbours(v8 a, v8 b) {
    return v8_join(vpaddq_f32(a.low, b.low), vpaddq_f32(a.high, b.high));
}

/* v8_sum, in every lane. */
RTID_INLINE v8 v8_total(v8 a) { return v8_all(v8_sum(a)); }

RTID_INLINE float v8_lowest(v8 a) { return vgetq_lane_f32(a.low, 0); }

/* Reads `count` floats, from 0 to 8, and leaves the other lanes at zero. */
RTID_INLINE float32x4_t v4_load_first(const float *from, ptrdiff_t count) {
    float32x4_t a = vdupq_n_f32(0.0f);
    if (count >= 4) return vld1q_f32(from);
    if (count > 0) a = vsetq_lane_f32(from[0], a, 0);
    if (count > 1) a = vsetq_lane_f32(from[1], a, 1);
    return count > 2 ? vsetq_lane_f32(from[2], a, 2) : a;
}

RTID_INLINE v8 v8_load_first(const float *from, ptrdiff_t count) {
    return v8_join(v4_load_first(from, count),
                   count > 4 ? v4_load_first(from + 4, count - 4) : vdupq_n_f32(0.0f));
}

/* Whether rtid_usable holds in every lane. */
RTID_INLINE int v8_usable(v8 a) {
    const float32x4_t huge = vdupq_n_f32(RTID_HUGE);
    return vminvq_u32(vandq_u32(vcaltq_f32(a.low, huge), vcaltq_f32(a.high, huge))) != 0;
}

#endif
