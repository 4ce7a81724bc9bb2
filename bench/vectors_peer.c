/* Stochastic gradient descent by hand on GCC's vectors, for the one shape that -DSIZES=2,15,10,1 names.
 * compiled_peers.py describes the layout of the weights. */
#include <immintrin.h>

#define INLINE static inline __attribute__((always_inline))
#define UNROLL _Pragma("GCC unroll 16")
#define VECTORS(count) (((count) + 7) / 8)
#define MOST_VECTORS 32 /* in a layer */
#define BLOCK 8         /* sums in flight: enough to hide the latency of a fused multiply-add */

typedef float vector __attribute__((vector_size(32)));

static const int sizes[] = {SIZES};
enum { HIDDEN = sizeof sizes / sizeof *sizes - 2 };

/* rtid's rational function, without its guard against subnormal powers. */
INLINE vector fast_tanh(vector x) {
    x = _mm256_min_ps(_mm256_max_ps(x, _mm256_set1_ps(-8)), _mm256_set1_ps(8));
    vector s = x * x, s2 = s * s;
    vector p = (1 + s * 0.129303455f) + s2 * (0.00295579783f + s * 1.14750037e-05f);
    vector q = (1 + s * 0.462635994f) + s2 * (0.0238357447f + s * 0.000239313507f + s2 * 2.47319662e-07f);
    return x * p / q;
}

/* The sum of the lanes, in each lane. */
INLINE vector total(vector a) {
    a += _mm256_permute2f128_ps(a, a, 1);
    a += _mm256_permute_ps(a, 0x4E);
    return a + _mm256_permute_ps(a, 0xB1);
}

/* The sum of each of eight vectors. */
INLINE vector totals(const vector *rows) {
    vector halves[4], pairs[2];
    UNROLL
    for (int i = 0; i < 4; i++)
        halves[i] =
            _mm256_blend_ps(rows[i], rows[i + 4], 0xF0) + _mm256_permute2f128_ps(rows[i], rows[i + 4], 0x21);
    UNROLL
    for (int i = 0; i < 2; i++)
        pairs[i] = _mm256_blend_ps(halves[2 * i], halves[2 * i + 1], 0xCC) +
                   _mm256_shuffle_ps(halves[2 * i], halves[2 * i + 1], 0x4E);
    return _mm256_shuffle_ps(pairs[0], pairs[1], 0x88) + _mm256_shuffle_ps(pairs[0], pairs[1], 0xDD);
}

INLINE void forward(const vector *weights, const float *x, int inputs, int width, vector *y) {
    UNROLL
    for (int first = 0; first < width; first += BLOCK) {
        const int count = width - first < BLOCK ? width - first : BLOCK, chains = inputs < 4 || count > 5 ? 1
                                                                                  : inputs < 12 || count > 2
                                                                                      ? 2
                                                                                      : 4;
        vector sums[4][BLOCK] = {0};
        UNROLL
        for (int j = 0; j < count; j++) sums[0][j] = weights[inputs * width + first + j];
        for (int i = 0; i + chains <= inputs; i += chains) {
            UNROLL
            for (int c = 0; c < chains; c++) {
                UNROLL
                for (int j = 0; j < count; j++) sums[c][j] += x[i + c] * weights[(i + c) * width + first + j];
            }
        }
        UNROLL
        for (int i = inputs - inputs % chains; i < inputs; i++) {
            UNROLL
            for (int j = 0; j < count; j++) sums[i % chains][j] += x[i] * weights[i * width + first + j];
        }
        UNROLL
        for (int j = 0; j < count; j++)
            y[first + j] = fast_tanh((sums[0][j] + sums[1][j]) + (sums[2][j] + sums[3][j]));
    }
}

/* Updates a row, and returns its product with delta as it was, by lane. */
INLINE vector sweep(vector *restrict row, float x, const vector *restrict delta, int width) {
    vector back = {0};
    UNROLL
    for (int j = 0; j < width; j++) back += row[j] * delta[j], row[j] += x * delta[j];
    return back;
}

INLINE void update(vector *restrict weights, const float *restrict x, const float *restrict target,
                   float step) {
    vector y[HIDDEN][MOST_VECTORS], delta[MOST_VECTORS], below[MOST_VECTORS];
    UNROLL
    for (int l = 0; l < HIDDEN; l++) {
        forward(weights, l ? (float *)y[l - 1] : x, sizes[l], VECTORS(sizes[l + 1]), y[l]);
        weights += (sizes[l] + 1) * VECTORS(sizes[l + 1]);
    }
    const int last = VECTORS(sizes[HIDDEN]);
    UNROLL
    for (int o = 0; o < sizes[HIDDEN + 1]; o++) {
        vector *row = weights + o * (last + 1), sum = {0};
        UNROLL
        for (int j = 0; j < last; j++) sum += row[j] * y[HIDDEN - 1][j];
        vector error = step * (target[o] - row[last][0]) - step * total(sum);
        UNROLL
        for (int j = 0; j < last; j++) {
            below[j] = o ? below[j] + row[j] * error : row[j] * error;
            row[j] += y[HIDDEN - 1][j] * error;
        }
        row[last][0] += error[0];
    }
    UNROLL
    for (int l = HIDDEN - 1; l >= 0; l--) {
        const int inputs = sizes[l], width = VECTORS(sizes[l + 1]);
        UNROLL
        for (int j = 0; j < width; j++) delta[j] = below[j] * (1 - y[l][j] * y[l][j]);
        weights -= (inputs + 1) * width;
        for (int i = 0; !l && i < inputs; i++) sweep(weights + i * width, x[i], delta, width);
        for (int first = 0; l && first < inputs; first += 8) {
            vector rows[8] = {0};
            UNROLL
            for (int i = 0; i < 8; i++)
                if (first + i < inputs)
                    rows[i] =
                        sweep(weights + (first + i) * width, ((float *)y[l - 1])[first + i], delta, width);
            below[first / 8] = totals(rows);
        }
        sweep(weights + inputs * width, 1, delta, width);
    }
}

void peer_train(vector *weights, const float *inputs, const float *targets, int samples, float step) {
    for (int i = 0; i < samples; i++)
        update(weights, inputs + i * sizes[0], targets + i * sizes[HIDDEN + 1], step);
}
