/* The loops over one hidden layer. `width` is in vectors; where it is a constant the compiler
 * unrolls them into registers, which changes the speed and never the order of a sum. */
#ifndef RTID_LAYER_H
#define RTID_LAYER_H

#include "rtid_vector.h"

#define LAYER_BLOCK 4

/* sums = bias + input * weights, for `width` vectors of neurons. Even and odd inputs go to
 * separate sums, which halves the chain of additions. */
RTID_INLINE void layer_sums(const float *weights, int stride, const float *input, int inputs, int width,
                            v8 *sums) {
    v8 odd[LAYER_BLOCK];
    int i = 1;
    for (int j = 0; j < width; j++) {
        sums[j] = v8_load(weights + inputs * stride + 8 * j);
        odd[j] = v8_mul(v8_all(input[0]), v8_load(weights + 8 * j));
    }
    for (weights += stride; i + 1 < inputs; i += 2, weights += 2 * stride) {
        v8 first = v8_all(input[i]), second = v8_all(input[i + 1]);
        for (int j = 0; j < width; j++) {
            sums[j] = v8_add_product(sums[j], first, v8_load(weights + 8 * j));
            odd[j] = v8_add_product(odd[j], second, v8_load(weights + stride + 8 * j));
        }
    }
    if (i < inputs)
        for (int j = 0; j < width; j++)
            sums[j] = v8_add_product(sums[j], v8_all(input[i]), v8_load(weights + 8 * j));
    for (int j = 0; j < width; j++) sums[j] = v8_add(sums[j], odd[j]);
}

enum { LAYER_LEARN = 1, LAYER_PASS_BACK = 2 };

/* One row's share of both jobs, while its weights are in registers. Returns row * delta by lane. */
RTID_INLINE v8 layer_sweep_row(float *row, float input, const v8 *held, const float *delta, int width,
                               int jobs) {
    v8 back = v8_all(0.0f), x = v8_all(input);
    for (int j = 0; j < width; j++) {
        v8 weight = v8_load(row + 8 * j), d = held ? held[j] : v8_load(delta + 8 * j);
        if (jobs & LAYER_PASS_BACK) back = j ? v8_add_product(back, weight, d) : v8_mul(weight, d);
        if (jobs & LAYER_LEARN) v8_store(row + 8 * j, v8_add_product(weight, x, d));
    }
    return back;
}

/* weights += input' * delta, and back = weights * delta with the weights as they were. */
RTID_INLINE void layer_sweep_rows(float *weights, const float *input, int inputs, const v8 *held,
                                  const float *delta, int width, int jobs, float *back) {
    for (int first = 0; first < inputs; first += 8) {
        v8 rows[8];
        for (int i = 0; i < 8; i++)
            rows[i] = first + i < inputs ? layer_sweep_row(weights + (first + i) * 8 * width,
                                                           input[first + i], held, delta, width, jobs)
                                         : v8_all(0.0f);
        if (jobs & LAYER_PASS_BACK) v8_store(back + first, v8_sums(rows));
    }
    if (jobs & LAYER_LEARN)
        layer_sweep_row(weights + inputs * 8 * width, 1.0f, held, delta, width, LAYER_LEARN);
}

RTID_INLINE void layer_sweep_held(float *weights, const float *input, int inputs, const float *delta,
                                  int width, int jobs, float *back) {
    v8 held[8];
    for (int j = 0; j < width; j++) held[j] = v8_load(delta + 8 * j);
    layer_sweep_rows(weights, input, inputs, held, delta, width, jobs, back);
}

RTID_INLINE void layer_sweep(float *weights, const float *input, int inputs, const float *delta, int width,
                             int jobs, float *back) {
#ifdef RTID_WIDE
    switch (width) {
    case 1: layer_sweep_held(weights, input, inputs, delta, 1, jobs, back); return;
    case 2: layer_sweep_held(weights, input, inputs, delta, 2, jobs, back); return;
    case 3: layer_sweep_held(weights, input, inputs, delta, 3, jobs, back); return;
    case 4: layer_sweep_held(weights, input, inputs, delta, 4, jobs, back); return;
    case 6: layer_sweep_held(weights, input, inputs, delta, 6, jobs, back); return;
    case 8: layer_sweep_held(weights, input, inputs, delta, 8, jobs, back); return;
    default: break;
    }
#endif
    layer_sweep_rows(weights, input, inputs, NULL, delta, width, jobs, back);
}

/* Packs scale * values. It writes up to seven floats past them, which the next row overwrites. */
RTID_INLINE float *layer_pack(float *packed, float scale, const float *values, int count) {
    for (int j = 0; j < count; j += 8) v8_store(packed + j, v8_mul(v8_all(scale), v8_load(values + j)));
    return packed + count;
}

/* row += scale * packed, leaving the row's padding at zero. */
RTID_INLINE const float *layer_add_packed(float *row, float scale, const float *packed, int count) {
    for (int j = 0; j < count; j += 8) {
        v8 factor = count - j < 8 ? v8_mul(v8_all(scale), v8_first(count - j)) : v8_all(scale);
        v8_store(row + j, v8_add_product(v8_load(row + j), factor, v8_load(packed + j)));
    }
    return packed + count;
}

#endif
