#include "rtid_ekf.h"

#define EKF_TINY 1e-9f /* products of three such numbers are still normal */

RTID_INLINE float *ekf_tile(const rtid_ekf *ekf, int row, int column) {
    return ekf->tiles + 64 * (row * (row + 1) / 2 + column);
}

RTID_API void rtid_ekf_place(rtid_ekf *ekf, int weights, rtid_arena *arena) {
    int blocks = RTID_PADDED(weights) / 8;
    ekf->weights = weights;
    ekf->priors = rtid_take_floats(arena, weights);
    ekf->tiles = rtid_take_floats(arena, 32 * blocks * (blocks + 1));
    ekf->pending = rtid_take_floats(arena, 8 * blocks);
    ekf->change = rtid_take_floats(arena, weights ? 8 * blocks + 8 : 0);
}

RTID_API void rtid_ekf_reset(rtid_ekf *ekf) {
    int blocks = RTID_PADDED(ekf->weights) / 8;
    rtid_fill(ekf->tiles, 0.0f, 32 * blocks * (blocks + 1));
    rtid_fill(ekf->pending, 0.0f, 8 * blocks);
    for (int i = 0; i < ekf->weights; i++) ekf_tile(ekf, i / 8, i / 8)[9 * (i % 8)] = ekf->priors[i];
}

/* Applies the pending downdate, and writes P h. */
static void ekf_sweep(const rtid_ekf *ekf, const float *h, float *product) {
    const float *s = ekf->pending;
    float *tile = ekf->tiles;
    for (int row = 0; row < ekf->weights; row += 8, tile += 64) {
        v8 across[8], down = v8_all(0.0f), own_s = v8_load(s + row);
        for (int i = 0; i < 8; i++) across[i] = down;
        for (int column = 0; column < row; column += 8, tile += 64) {
            v8 their_s = v8_load(s + column), their_h = v8_load(h + column), even = v8_load(product + column),
               odd = v8_all(0.0f);
            RTID_UNROLL
            for (int i = 0; i < 8; i++) {
                v8 p = v8_sub(v8_load(tile + 8 * i), v8_mul(v8_all(s[row + i]), their_s));
                v8_store(tile + 8 * i, p);
                across[i] = v8_add_product(across[i], p, their_h);
                if (i & 1)
                    odd = i > 1 ? v8_add_product(odd, p, v8_all(h[row + i])) : v8_mul(p, v8_all(h[row + i]));
                else
                    even = v8_add_product(even, p, v8_all(h[row + i]));
            }
            v8_store(product + column, v8_add(even, odd));
        }
        for (int i = 0; i < 8; i++) {
            v8 p = v8_sub(v8_load(tile + 8 * i), v8_mul(v8_all(s[row + i]), own_s));
            v8_store(tile + 8 * i, p);
            down = v8_add_product(down, p, v8_all(h[row + i]));
        }
        v8_store(product + row, v8_add(down, v8_sums(across)));
    }
}

RTID_API const float *rtid_ekf_update(rtid_ekf *ekf, float *gradient, float error, float noise, float drift) {
    const int padded = RTID_PADDED(ekf->weights);
    for (int i = 0; i < padded; i += 8) v8_store(gradient + i, v8_flush(v8_load(gradient + i), EKF_TINY));
    for (int block = 0; 8 * block < ekf->weights; block++) {
        float *diagonal = ekf_tile(ekf, block, block);
        for (int i = 8 * block; i < rtid_fewer(ekf->weights, 8 * block + 8); i++, diagonal += 9)
            *diagonal += *diagonal < ekf->priors[i] ? drift * ekf->priors[i] : 0.0f;
    }
    ekf_sweep(ekf, gradient, ekf->change);
    float spread = rtid_dot(gradient, ekf->change, padded);
    if (!(spread >= 0.0f && spread < RTID_HUGE)) {
        /* Rounding has cost the covariance its positivity. The weights are still good. */
        rtid_ekf_reset(ekf);
        rtid_fill(ekf->change, 0.0f, padded);
        return ekf->change;
    }
    float root = 1.0f / rtid_sqrt(spread + noise);
    for (int i = 0; i < padded; i += 8) {
        v8 s = v8_flush(v8_mul(v8_load(ekf->change + i), v8_all(root)), EKF_TINY);
        v8_store(ekf->pending + i, s);
        v8_store(ekf->change + i, v8_mul(s, v8_all(error * root)));
    }
    return ekf->change;
}

RTID_API void rtid_ekf_walk(rtid_ekf *ekf, rtid_walker *walker) {
    int blocks = RTID_PADDED(ekf->weights) / 8;
    rtid_walk_floats(walker, "covariance", RTID_LEARNED, ekf->tiles, 32 * blocks * (blocks + 1));
    rtid_walk_floats(walker, "downdate", RTID_LEARNED, ekf->pending, ekf->weights);
}
