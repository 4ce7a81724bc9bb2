#include "rtid_ekf.h"

#define EKF_TINY 1e-9f /* flush threshold: products of three such numbers are still normal */

RTID_INLINE float *ekf_tile(const rtid_ekf *ekf, int row, int column) {
    return ekf->tiles + 64 * (row * (row + 1) / 2 + column);
}

RTID_API void rtid_ekf_place(rtid_ekf *ekf, int weights, rtid_arena *arena) {
    int blocks = RTID_PADDED(weights) / 8;
    ekf->weights = weights;
    ekf->priors = rtid_take_floats(arena, 8 * blocks);
    ekf->tiles = rtid_take_floats(arena, 32 * blocks * (blocks + 1));
    ekf->pending = rtid_take_floats(arena, 8 * blocks);
    ekf->change = rtid_take_floats(arena, weights ? 8 * blocks + 8 : 0);
}

RTID_API void rtid_ekf_reset(rtid_ekf *ekf) {
    int blocks = RTID_PADDED(ekf->weights) / 8;
    rtid_clear(ekf->tiles, 32 * blocks * (blocks + 1));
    rtid_fill(ekf->pending, 0.0f, 8 * blocks);
    for (int i = 0; i < ekf->weights; i++) ekf_tile(ekf, i / 8, i / 8)[9 * (i % 8)] = ekf->priors[i];
}

/* Four rows of the tiles left of the diagonal; the factors of four rows fit in registers. By symmetry each
 * tile enters P h twice: by rows into `row_sums`, and transposed into `product`. */
RTID_INLINE void ekf_sweep_rows(float *tile, int columns, int first, const float *s, const float *h,
                                float *product, v8 *row_sums) {
    v8 row_s[4], row_h[4], sums[4];
    RTID_UNROLL
    for (int i = 0; i < 4; i++)
        row_s[i] = v8_all(s[first + i]), row_h[i] = v8_all(h[first + i]), sums[i] = v8_all(0.0f);
    for (int column = 0; column < columns; column += 8, tile += 64) {
        v8 column_s = v8_load(s + column), column_h = v8_load(h + column),
           column_sums = v8_load(product + column);
        RTID_UNROLL
        for (int i = 0; i < 4; i++) {
            v8 p = v8_sub(v8_load(tile + 8 * i), v8_mul(row_s[i], column_s));
            v8_store(tile + 8 * i, p);
            sums[i] = v8_add_product(sums[i], p, column_h);
            column_sums = v8_add_product(column_sums, p, row_h[i]);
        }
        v8_store(product + column, column_sums);
    }
    RTID_UNROLL
    for (int i = 0; i < 4; i++) row_sums[i] = sums[i];
}

#if RTID_BY_LANE
#define EKF_EIGHT(each) each(0) each(1) each(2) each(3) each(4) each(5) each(6) each(7)
#define EKF_HOLD(i) const float s##i = s[row + i], h##i = h[row + i];
#define EKF_START(i) float sum##i = 0.0f;
#define EKF_ENTRY(i)                                                                                         \
    at[8 * i] = p = at[8 * i] - s##i * column_s;                                                             \
    sum##i += p * column_h, column_sum += p * h##i;
#define EKF_END(i) row_sums[i].lane[lane] = sum##i;

/* The same for all eight rows, one lane after another. Their factors and sums fill a scalar FPU. */
static RTID_APART void ekf_sweep_lanes(float *tiles, int row, const float *s, const float *h, float *product,
                                       v8 *row_sums) {
    EKF_EIGHT(EKF_HOLD)
    for (int lane = 0; lane < 8; lane++) {
        float *at = tiles + lane, p;
        EKF_EIGHT(EKF_START)
        for (int column = lane; column < row; column += 8, at += 64) {
            const float column_s = s[column], column_h = h[column];
            float column_sum = product[column];
            EKF_EIGHT(EKF_ENTRY)
            product[column] = column_sum;
        }
        EKF_EIGHT(EKF_END)
    }
}
#endif

/* Applies the process noise and the deferred downdate, and writes P h. */
static void ekf_sweep(const rtid_ekf *ekf, const float *h, float drift, float *product) {
    const float *s = ekf->pending;
    float *tile = ekf->tiles;
    for (int row = 0; row < ekf->weights; row += 8, tile += 64) {
        v8 row_sums[8], column_sums = v8_all(0.0f), row_s = v8_load(s + row);
        float *diagonal = tile + 8 * row;
        for (int i = 0; i < 8; i++) {
            float prior = ekf->priors[row + i];
            if (diagonal[9 * i] < prior) diagonal[9 * i] += drift * prior;
        }
#if RTID_BY_LANE
        ekf_sweep_lanes(tile, row, s, h, product, row_sums);
#else
        for (int half = 0; half < 8; half += 4)
            ekf_sweep_rows(tile + 8 * half, row, row + half, s, h, product, row_sums + half);
#endif
        tile = diagonal;
        RTID_UNROLL
        for (int i = 0; i < 8; i++) {
            v8 p = v8_sub(v8_load(tile + 8 * i), v8_mul(v8_all(s[row + i]), row_s));
            v8_store(tile + 8 * i, p);
            column_sums = v8_add_product(column_sums, p, v8_all(h[row + i]));
        }
        v8_store(product + row, v8_add(column_sums, v8_sums(row_sums)));
    }
}

RTID_API float rtid_ekf_project(rtid_ekf *ekf, float *gradient, float drift) {
    const int padded = RTID_PADDED(ekf->weights);
    for (int i = 0; i < padded; i += 8) v8_store(gradient + i, v8_flush(v8_load(gradient + i), EKF_TINY));
    ekf_sweep(ekf, gradient, drift, ekf->change);
    return rtid_dot(gradient, ekf->change, padded);
}

RTID_API const float *rtid_ekf_correct(rtid_ekf *ekf, float error, float variance) {
    float inverse_deviation = 1.0f / rtid_sqrt(variance);
    for (int i = 0; i < RTID_PADDED(ekf->weights); i += 8) {
        v8 s = v8_flush(v8_mul(v8_load(ekf->change + i), v8_all(inverse_deviation)), EKF_TINY);
        v8_store(ekf->pending + i, s);
        v8_store(ekf->change + i, v8_mul(s, v8_all(error * inverse_deviation)));
    }
    return ekf->change;
}

RTID_API const float *rtid_ekf_update(rtid_ekf *ekf, float *gradient, float error, float noise, float drift) {
    float output_variance = rtid_ekf_project(ekf, gradient, drift);
    if (output_variance >= 0.0f && output_variance < RTID_HUGE)
        return rtid_ekf_correct(ekf, error, output_variance + noise);
    /* Rounding has made P indefinite. The weights are still valid. */
    rtid_ekf_reset(ekf);
    rtid_fill(ekf->change, 0.0f, RTID_PADDED(ekf->weights));
    return ekf->change;
}

RTID_API void rtid_ekf_visit_state(rtid_ekf *ekf, rtid_visitor *visitor) {
    int blocks = RTID_PADDED(ekf->weights) / 8;
    rtid_visit_floats(visitor, "covariance", RTID_LEARNED, ekf->tiles, 32 * blocks * (blocks + 1));
    rtid_visit_floats(visitor, "downdate", RTID_LEARNED, ekf->pending, ekf->weights);
}
