/* The AVX2 body of rtid_vector.h, and the wider registers that some of its processors have. */
#ifndef RTID_VECTOR_AVX2_H
#define RTID_VECTOR_AVX2_H

#include "rtid_math.h"
#include <immintrin.h>

/* There are registers enough to give each common layer width its own loop. */
#define RTID_WIDE

typedef __m256 v8;

RTID_INLINE v8 v8_load(const float *from) { return _mm256_loadu_ps(from); }
RTID_INLINE void v8_store(float *to, v8 a) { _mm256_storeu_ps(to, a); }
RTID_INLINE v8 v8_all(float value) { return _mm256_set1_ps(value); }
RTID_INLINE v8 v8_add(v8 a, v8 b) { return _mm256_add_ps(a, b); }
RTID_INLINE v8 v8_sub(v8 a, v8 b) { return _mm256_sub_ps(a, b); }
RTID_INLINE v8 v8_mul(v8 a, v8 b) { return _mm256_mul_ps(a, b); }
RTID_INLINE v8 v8_div(v8 a, v8 b) { return _mm256_div_ps(a, b); }
RTID_INLINE v8 v8_min(v8 a, v8 b) { return _mm256_min_ps(a, b); }
RTID_INLINE v8 v8_max(v8 a, v8 b) { return _mm256_max_ps(a, b); }
RTID_INLINE v8 v8_abs(v8 a) { return _mm256_andnot_ps(v8_all(-0.0f), a); }
RTID_INLINE v8 v8_sqrt(v8 a) { return _mm256_sqrt_ps(a); }

RTID_INLINE v8 v8_flush(v8 a, float tiny) {
    return _mm256_and_ps(a, _mm256_cmp_ps(v8_abs(a), v8_all(tiny), _CMP_GE_OQ));
}

RTID_INLINE float v8_sum(v8 a) {
    __m128 four = _mm_add_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    __m128 two = _mm_add_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)));
}

RTID_INLINE v8 v8_fold_halves(v8 a, v8 b) {
    return v8_add(_mm256_blend_ps(a, b, 0xF0), _mm256_permute2f128_ps(a, b, 0x21));
}

RTID_INLINE v8 v8_fold_pairs(v8 a, v8 b) {
    return v8_add(_mm256_blend_ps(a, b, 0xCC), _mm256_shuffle_ps(a, b, 0x4E));
}

RTID_INLINE v8 v8_sums(const v8 *rows) {
    v8 a = v8_fold_pairs(v8_fold_halves(rows[0], rows[4]), v8_fold_halves(rows[1], rows[5]));
    v8 b = v8_fold_pairs(v8_fold_halves(rows[2], rows[6]), v8_fold_halves(rows[3], rows[7]));
    return v8_add(_mm256_shuffle_ps(a, b, 0x88), _mm256_shuffle_ps(a, b, 0xDD));
}

/* The rest is for rtid_wide.h, and has no scalar body. */

/* Has a value computed here. Clang would put off a sum until its use, and spill the terms meanwhile. */
RTID_INLINE v8 v8_now(v8 a) {
#ifdef __clang__
    __asm__ __volatile__("" : "+x"(a));
#endif
    return a;
}

/* The last step of v8_sums. */
RTID_INLINE v8 v8_fold_neighbours(v8 a, v8 b) {
    return v8_add(_mm256_shuffle_ps(a, b, 0x88), _mm256_shuffle_ps(a, b, 0xDD));
}

/* v8_sum, in every lane. */
RTID_INLINE v8 v8_total(v8 a) {
    a = v8_add(a, _mm256_permute2f128_ps(a, a, 0x01));
    a = v8_add(a, _mm256_shuffle_ps(a, a, 0x4E));
    return v8_add(a, _mm256_shuffle_ps(a, a, 0xB1));
}

RTID_INLINE float v8_lowest(v8 a) { return _mm_cvtss_f32(_mm256_castps256_ps128(a)); }

/* Reads `count` floats, from 0 to 8, and leaves the other lanes at zero. */
RTID_INLINE v8 v8_load_first(const float *from, ptrdiff_t count) {
    static const int32_t masks[16] = {-1, -1, -1, -1, -1, -1, -1, -1, 0, 0, 0, 0, 0, 0, 0, 0};
    return _mm256_maskload_ps(from, _mm256_castps_si256(v8_load((const float *)(masks + 8 - count))));
}

/* Whether rtid_usable holds in every lane. */
RTID_INLINE int v8_usable(v8 a) {
    return !_mm256_movemask_ps(_mm256_cmp_ps(v8_abs(a), v8_all(RTID_HUGE), _CMP_NLT_UQ));
}

/* Two v8 in one register of AVX-512. Only functions marked V16_TARGET may use them, and only where
 * v16_present(). Define RTID_NO_AVX512 to leave them out. */
#if !defined(RTID_NO_AVX512) && !defined(_WIN32) && (__GNUC__ >= 9 || __clang_major__ >= 9)
#define RTID_PAIRED
#define V16_TARGET __attribute__((target("avx512f,avx512vl,avx512dq")))
#define V16_INLINE RTID_INLINE V16_TARGET

typedef float v16 __attribute__((vector_size(64))); /* with the operators + - * / of the compiler's vectors */

/* VBMI2 marks the processors that do not lower their clock for AVX-512: Ice Lake, Zen 4 and later. */
RTID_INLINE int v16_present(void) { return __builtin_cpu_supports("avx512vbmi2"); }

/* Keeps a loaded value in a register, since loads this wide are scarce. */
#define V16_KEEP(a) __asm__("" : "+v"(a))

V16_INLINE v16 v16_load(const float *from) { return _mm512_loadu_ps(from); }
V16_INLINE void v16_store(float *to, v16 a) { _mm512_storeu_ps(to, a); }
V16_INLINE v16 v16_all(float value) { return _mm512_set1_ps(value); }
V16_INLINE v16 v16_min(v16 a, v16 b) { return _mm512_min_ps(a, b); }
V16_INLINE v16 v16_max(v16 a, v16 b) { return _mm512_max_ps(a, b); }
V16_INLINE v16 v16_abs(v16 a) { return _mm512_abs_ps(a); }
V16_INLINE v8 v16_low(v16 a) { return _mm512_castps512_ps256(a); }
V16_INLINE v8 v16_high(v16 a) { return _mm512_extractf32x8_ps(a, 1); }
V16_INLINE v16 v16_join(v8 low, v8 high) { return _mm512_insertf32x8(_mm512_castps256_ps512(low), high, 1); }
V16_INLINE v16 v16_load_twice(const float *from) { return _mm512_broadcast_f32x8(v8_load(from)); }

/* One half of a, and then one of b. */
V16_INLINE v16 v16_low_low(v16 a, v16 b) { return _mm512_shuffle_f32x4(a, b, 0x44); }
V16_INLINE v16 v16_low_high(v16 a, v16 b) { return _mm512_mask_blend_ps(0xFF00, a, b); }
V16_INLINE v16 v16_high_low(v16 a, v16 b) { return _mm512_shuffle_f32x4(a, b, 0x4E); }
V16_INLINE v16 v16_high_high(v16 a, v16 b) { return _mm512_shuffle_f32x4(a, b, 0xEE); }

/* v8_sum of each half of eight vectors. Past the first `count`, the sums are zero. */
V16_INLINE v16 v16_sums(const v16 *rows, ptrdiff_t count) {
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 2, 6, 10, 14, 16, 20, 24, 28, 18, 22, 26, 30);
    v16 fours[4], twos[2];
    RTID_UNROLL
    for (int i = 0; i < 4; i++) {
        const v16 a = rows[2 * i], b = rows[2 * i + 1];
        fours[i] = _mm512_shuffle_f32x4(a, b, 0x88) + _mm512_shuffle_f32x4(a, b, 0xDD);
    }
    RTID_UNROLL
    for (int i = 0; i < 2; i++)
        twos[i] = _mm512_shuffle_ps(fours[2 * i], fours[2 * i + 1], 0x44) +
                  _mm512_shuffle_ps(fours[2 * i], fours[2 * i + 1], 0xEE);
    return _mm512_maskz_add_ps(
        (__mmask16)(count < 16 ? (1 << count) - 1 : -1), _mm512_permutex2var_ps(twos[0], order, twos[1]),
        _mm512_permutex2var_ps(twos[0], _mm512_add_epi32(order, _mm512_set1_epi32(1)), twos[1]));
}
#endif

#endif
