/* The activation function, eight values at a time, as a rational approximation:
 *
 *     tanh x = x P(x^2) / Q(x^2)
 *
 * with x clamped to +-RTID_TANH_LIMIT. The coefficients are in rtid_math.h. */
#ifndef RTID_TANH_H
#define RTID_TANH_H

#include "rtid_vector.h"

#define TANH_FLOOR 1e-4f /* keeps the powers of a tiny argument from turning subnormal */

RTID_INLINE v8 v8_tanh(v8 x) {
    v8 size = v8_min(v8_max(v8_abs(x), v8_all(TANH_FLOOR)), v8_all(RTID_TANH_LIMIT));
    v8 clamped = v8_min(v8_max(x, v8_all(-RTID_TANH_LIMIT)), v8_all(RTID_TANH_LIMIT));
    v8 s = v8_mul(size, size), s2 = v8_mul(s, s), one = v8_all(1.0f);
    v8 p = v8_add_product(v8_add_product(one, s, v8_all(RTID_TANH_P1)), s2,
                          v8_add_product(v8_all(RTID_TANH_P2), s, v8_all(RTID_TANH_P3)));
    v8 high = v8_add_product(v8_add_product(v8_all(RTID_TANH_Q2), s, v8_all(RTID_TANH_Q3)), s2,
                             v8_all(RTID_TANH_Q4));
    v8 q = v8_add_product(v8_add_product(one, s, v8_all(RTID_TANH_Q1)), s2, high);
    return v8_div(v8_mul(clamped, p), q);
}

#ifdef RTID_PAIRED
V16_INLINE v16 v16_tanh(v16 x) {
    v16 size = v16_min(v16_max(v16_abs(x), v16_all(TANH_FLOOR)), v16_all(RTID_TANH_LIMIT));
    v16 clamped = v16_min(v16_max(x, v16_all(-RTID_TANH_LIMIT)), v16_all(RTID_TANH_LIMIT));
    v16 s = size * size, s2 = s * s;
    v16 p = (1.0f + s * RTID_TANH_P1) + s2 * (RTID_TANH_P2 + s * RTID_TANH_P3);
    v16 q = (1.0f + s * RTID_TANH_Q1) + s2 * ((RTID_TANH_Q2 + s * RTID_TANH_Q3) + s2 * RTID_TANH_Q4);
    return clamped * p / q;
}
#endif

RTID_PRIVATE float rtid_tanh(float x) {
    float lanes[RTID_LANES];
    v8_store(lanes, v8_tanh(v8_all(x)));
    return lanes[0];
}

#endif
