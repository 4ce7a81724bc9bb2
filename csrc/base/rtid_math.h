/* Elementary functions, written here because no two C libraries round theirs alike.
 *
 *     sin, cos  Cody-Waite reduction x = k pi/2 + r, then a Taylor polynomial in r
 *     exp       Cody-Waite reduction x = k ln 2 + r, then 2^k times a Taylor polynomial in r
 *     log       x = 2^k m, then k ln 2 + 2 atanh((m - 1) / (m + 1)) by its series
 *     sqrt      the processor's instruction, or digit by digit; both round correctly
 *     random    a Weyl sequence through the finaliser of MurmurHash3
 */
#ifndef RTID_MATH_H
#define RTID_MATH_H

#include "rtid_base.h"

#define RTID_PI 3.14159265f
#define RTID_TURN 6.283185307179586 /* 2 pi, as a double */

/* Data lies between these magnitudes, so that its squares neither overflow nor turn subnormal. */
#define RTID_TINY 1e-15f
#define RTID_HUGE 1e15f

#define RTID_TINY_SQUARED 1e-30f /* the floor of a variance or of a divisor; still a normal number */

/* Thresholds for rtid_flush. A product of three values above this one is still normal. */
#define RTID_FLUSH_CUBED 1e-12f
/* For signals: far below RTID_TINY, with room for the small gains that multiply them. */
#define RTID_FLUSH_SIGNAL 1e-20f
/* For states that multiply data: times RTID_TINY, this is still normal. */
#define RTID_FLUSH_FACTOR 1e-22f
/* For running means and other decaying states: far below any data, far above the subnormals. */
#define RTID_FLUSH_STATE 1e-25f

/* 1.5 * 2^52: doubles of this size are spaced by one, so adding it rounds. */
#define MATH_ROUNDING_SHIFT 6755399441055744.0

#define MATH_SIN_LIMIT 1e6f        /* radians; keeps the quadrant count within an int */
#define MATH_SIN_QUADRANTS 1000000 /* above MATH_SIN_LIMIT * 2 / pi, so it never binds */
#define MATH_SIN_FLOOR 1e-5f       /* keeps the powers of a tiny r from turning subnormal */
#define MATH_TWO_OVER_PI 0.636619772f

/* pi/2 in three parts, the first two so short that their products with k are exact. */
#define MATH_HALF_PI_HIGH 1.5703125f
#define MATH_HALF_PI_MIDDLE 4.83751297e-4f
#define MATH_HALF_PI_LOW 7.54978995e-8f

#define MATH_EXP_LIMIT 80.0f    /* e^80 and e^-80 are normal floats */
#define MATH_LOG2_E 1.44269504f /* 1 / ln 2 */
#define MATH_LN2 0.693147181f
#define MATH_LN2_HIGH 0.693359375f     /* 355 / 512: so short that its product with k is exact */
#define MATH_LN2_EXCESS 2.12194440e-4f /* MATH_LN2_HIGH - ln 2 */
#define MATH_LOG_SHIFT 0x4AFB0Du       /* the bits of 1 less those of sqrt(1/2): centres m on 1 */

#define MATH_WEYL_STEP 0x9E3779B9u /* 2^32 over the golden ratio; odd, so the period is 2^32 */
#define MATH_MIX_FIRST 0x85EBCA6Bu /* the two multipliers of MurmurHash3's finaliser */
#define MATH_MIX_SECOND 0xC2B2AE35u

/* What an update returns in place of a squared error, having changed nothing. */
#define RTID_BAD_SAMPLE (-1.0f)
#define RTID_DIVERGED (-2.0f)

typedef union {
    float value;
    uint32_t bits;
} rtid_float_bits;

RTID_INLINE float rtid_abs(float x) {
#if defined(__GNUC__)
    return __builtin_fabsf(x);
#else
    rtid_float_bits word;
    word.value = x;
    word.bits &= 0x7FFFFFFFu;
    return word.value;
#endif
}

RTID_INLINE float rtid_min(float a, float b) { return a < b ? a : b; }
RTID_INLINE float rtid_max(float a, float b) { return a > b ? a : b; }
RTID_INLINE float rtid_clamp(float x, float low, float high) { return rtid_min(rtid_max(x, low), high); }
RTID_INLINE float rtid_sign(float x) { return x > 0.0f ? 1.0f : x < 0.0f ? -1.0f : 0.0f; }
RTID_INLINE float rtid_square(float x) { return x * x; }
RTID_INLINE int rtid_min_int(int a, int b) { return a < b ? a : b; }
RTID_INLINE int rtid_max_int(int a, int b) { return a > b ? a : b; }

/* Rises from 0 to 1 with zero slope at both ends. */
RTID_INLINE float rtid_smoothstep(float x) { return x * x * (3.0f - 2.0f * x); }

/* Subnormal numbers are up to a hundred times slower, and decaying states end up there. */
RTID_INLINE float rtid_flush(float x, float tiny) { return rtid_abs(x) >= tiny ? x : 0.0f; }

/* False for NaN too. */
RTID_INLINE int rtid_usable(float x) { return rtid_abs(x) < RTID_HUGE; }

RTID_INLINE int rtid_all_usable(const float *values, int count) {
    int usable = 1;
    for (int i = 0; i < count; i++) usable &= rtid_usable(values[i]);
    return usable;
}

/* Comparing doubles is a library call on most microcontrollers, and comparing their bits is not. */
RTID_INLINE int64_t rtid_bits_of(double value) {
    union {
        double value;
        int64_t bits;
    } word = {value};
    return word.bits;
}

/* The nearest whole number within [low, high]; an overflowing cast differs between platforms. */
RTID_INLINE int rtid_round(float x, int low, int high) {
    return (int)(rtid_clamp(x, (float)low, (float)high) + (x < 0.0f && low < 0 ? -0.5f : 0.5f));
}

/* The nearest whole number, for |x| under 2^51. */
RTID_INLINE double rtid_nearest(double x) { return (x + MATH_ROUNDING_SHIFT) - MATH_ROUNDING_SHIFT; }

/* The same angle within half a turn of zero. */
RTID_INLINE double rtid_within_turn(double angle) {
    return angle - RTID_TURN * rtid_nearest(angle * (1.0 / RTID_TURN));
}

/* Correctly rounded, digit by digit. Anything but a positive number gives zero. */
RTID_PRIVATE float rtid_sqrt_by_digits(float x) {
    rtid_float_bits word;
    if (!(x > 0.0f)) return 0.0f;
    word.value = x;
    if (word.bits >= 0x7F800000u) return x;
    int exponent = (int)(word.bits >> 23);
    uint32_t rest = word.bits & 0x7FFFFFu, root = 0;
    if (exponent)
        rest |= 0x800000u;
    else
        for (exponent = 1; rest < 0x800000u; exponent--) rest <<= 1;
    exponent += 127;
    rest <<= 1 + (exponent & 1);
    for (uint32_t digit = 0x1000000u; digit; digit >>= 1) {
        uint32_t trial = 2u * root + digit;
        if (trial <= rest) rest -= trial, root += digit;
        rest <<= 1;
    }
    word.bits = ((uint32_t)(exponent / 2 - 1) << 23) + ((root + 1u) >> 1);
    return word.value;
}

RTID_INLINE float rtid_sqrt(float x) {
    x = rtid_max(x, 0.0f);
#if defined(__GNUC__) && defined(__x86_64__) && (defined(RTID_AVX2) || defined(__AVX__))
    __asm__("vsqrtss %0, %0, %0" : "+x"(x));
#elif defined(__GNUC__) && defined(__x86_64__)
    __asm__("sqrtss %0, %0" : "+x"(x));
#elif defined(__GNUC__) && defined(__aarch64__)
    __asm__("fsqrt %s0, %s0" : "+w"(x));
#elif defined(__GNUC__) && defined(__ARM_FP) && !defined(__SOFTFP__)
    __asm__("vsqrt.f32 %0, %0" : "+t"(x));
#elif defined(__GNUC__) && defined(__riscv_fsqrt)
    __asm__("fsqrt.s %0, %0" : "+f"(x));
#else
    x = rtid_sqrt_by_digits(x);
#endif
    return x;
}

/* tanh x = x P(x^2) / Q(x^2) up to the limit: a minimax fit, within 4e-7 after rounding. */
#define RTID_TANH_LIMIT 8.0f
#define RTID_TANH_P1 0.129303455f
#define RTID_TANH_P2 0.00295579783f
#define RTID_TANH_P3 1.14750037e-05f
#define RTID_TANH_Q1 0.462635994f
#define RTID_TANH_Q2 0.0238357447f
#define RTID_TANH_Q3 0.000239313507f
#define RTID_TANH_Q4 2.47319662e-07f

/* sin(x + quarters * pi/2). Accurate to 2e-7 for |x| up to a few thousand. */
RTID_PRIVATE float rtid_shifted_sin(float x, int quarters) {
    x = rtid_clamp(x, -MATH_SIN_LIMIT, MATH_SIN_LIMIT);
    int quadrants = rtid_round(x * MATH_TWO_OVER_PI, -MATH_SIN_QUADRANTS, MATH_SIN_QUADRANTS);
    float k = (float)quadrants;
    float r = ((x - k * MATH_HALF_PI_HIGH) - k * MATH_HALF_PI_MIDDLE) - k * MATH_HALF_PI_LOW;
    float s = rtid_square(rtid_max(rtid_abs(r), MATH_SIN_FLOOR));
    unsigned quadrant = (unsigned)(quadrants + quarters);
    float value =
        quadrant & 1u
            ? 1.0f + s * (-0.5f + s * (1.0f / 24 + s * (-1.0f / 720 + s * (1.0f / 40320))))
            : r + r * (s * (-1.0f / 6 + s * (1.0f / 120 + s * (-1.0f / 5040 + s * (1.0f / 362880)))));
    return quadrant & 2u ? -value : value;
}

RTID_INLINE float rtid_sin(float x) { return rtid_shifted_sin(x, 0); }
RTID_INLINE float rtid_cos(float x) { return rtid_shifted_sin(x, 1); }

/* Writes x as k ln 2 + r, and returns e^r - 1 with 2^k in `power`. */
RTID_PRIVATE float rtid_exp_parts(float x, float *power) {
    rtid_float_bits word;
    x = rtid_clamp(x, -MATH_EXP_LIMIT, MATH_EXP_LIMIT);
    int k = rtid_round(x * MATH_LOG2_E, -126, 126);
    float r = (x - (float)k * MATH_LN2_HIGH) + (float)k * MATH_LN2_EXCESS;
    word.bits = (uint32_t)(k + 127) << 23;
    *power = word.value;
    float tail = 1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040)));
    return r * (1.0f + r * (0.5f + r * (1.0f / 6 + r * tail)));
}

RTID_INLINE float rtid_exp(float x) {
    float power, rest = rtid_exp_parts(x, &power);
    return power + power * rest;
}

RTID_INLINE float rtid_expm1(float x) {
    float power, rest = rtid_exp_parts(x, &power);
    return (power - 1.0f) + power * rest;
}

/* For positive, normal x. */
RTID_PRIVATE float rtid_log(float x) {
    rtid_float_bits word;
    word.value = x;
    int exponent = (int)((word.bits + MATH_LOG_SHIFT) >> 23) - 127;
    word.bits -= (uint32_t)exponent << 23;
    float r = (word.value - 1.0f) / (word.value + 1.0f), s = r * r;
    return (float)exponent * MATH_LN2 +
           2.0f * r * (1.0f + s * (1.0f / 3 + s * (0.2f + s * (1.0f / 7 + s / 9))));
}

/* Counter-based, so that no seed is a poor one. */
RTID_INLINE uint32_t rtid_random(uint32_t *state) {
    uint32_t x = *state += MATH_WEYL_STEP;
    x = (x ^ (x >> 16)) * MATH_MIX_FIRST;
    x = (x ^ (x >> 13)) * MATH_MIX_SECOND;
    return x ^ (x >> 16);
}

/* Uniform in [0, limit), for a limit up to 65,536. */
RTID_INLINE int rtid_random_below(uint32_t *state, int limit) {
    return (int)(((rtid_random(state) >> 16) * (uint32_t)limit) >> 16);
}

/* Uniform in [-1, 1). */
RTID_INLINE float rtid_random_signed(uint32_t *state) {
    return (float)(int32_t)(rtid_random(state) >> 8) * (1.0f / 8388608) - 1.0f;
}

#endif
