/* The linear output layer and its bypass, on the terms of rtid_held.h:
 *
 *     output = V y + (c + B x)      delta = (V' steps) (1 - y^2)      [V B c] += steps [y' x' 1]
 *
 * An output stands in every lane of a vector, which saves spreading its error over them again. */
#ifndef RTID_HEAD_H
#define RTID_HEAD_H

#include "rtid_held.h"
#include "rtid_mlp.h"

typedef struct {
    float *rows;
    const float *x; /* the network's inputs */
    ptrdiff_t outputs, bypass_at, bias_at, stride;
} head_layer;

RTID_INLINE head_layer head_at(const rtid_mlp *net, float *rows, ptrdiff_t outputs, ptrdiff_t width,
                               int bypass) {
    const ptrdiff_t bias_at = 8 * (width + (bypass ? held_width(net->shape.sizes[0]) : 0));
    const head_layer head = {rows, net->activity, outputs, 8 * width, bias_at, bias_at + 8};
    return head;
}

/* A row times y, by lane. */
RTID_INLINE v8 head_products(const float *row, const v8 *y, int width) {
    v8 sum = v8_mul(v8_load(row), y[0]);
    HELD_EACH(j, width) if (j) held_add_row(&sum, y[j], row + 8 * j, 1);
    return sum;
}

RTID_INLINE v8 head_products_any(const float *row, const float *y, ptrdiff_t padded) {
    v8 sum = v8_mul(v8_load(row), v8_load(y));
    for (ptrdiff_t j = 8; j < padded; j += 8) held_add_row(&sum, v8_load(y + j), row + j, 1);
    return sum;
}

RTID_INLINE v8 head_output(head_layer head, const float *row, v8 products) {
    v8 rest = v8_all(row[head.bias_at]);
    if (head.bias_at != head.bypass_at)
        rest = v8_add(
            rest, v8_total(head_products_any(row + head.bypass_at, head.x, head.bias_at - head.bypass_at)));
    return v8_add(v8_total(products), rest);
}

RTID_INLINE v8 head_error(head_layer head, const float *row, v8 products, float target) {
    const v8 error = v8_sub(v8_all(target), head_output(head, row, products));
    if (HELD_USUALLY(!(rtid_abs(v8_lowest(error)) < RTID_TINY))) return error;
    HELD_KEEP_BRANCH(); /* a select would make every update wait for the comparison */
    return v8_all(0.0f);
}

RTID_INLINE int head_diverged(float squared) { return !(squared < RTID_HUGE * RTID_HUGE); }

/* The bypass and the bias of one output. */
RTID_INLINE void head_learn_rest(head_layer head, float *row, v8 step) {
    for (ptrdiff_t i = head.bypass_at; i < head.bias_at; i += 8)
        held_learn_row(row + i, v8_load(head.x + (i - head.bypass_at)), &step, 1);
    row[head.bias_at] += v8_lowest(step);
}

/* The deltas of `width` units from `first` on. It takes steps[0] as `step`, which need not be in memory yet.
 */
RTID_INLINE void head_back(head_layer head, ptrdiff_t first, v8 step, const float *steps, const v8 *y,
                           int width, int learn, v8 *delta) {
    float *row = head.rows + first;
    HELD_EACH(j, width) delta[j] = v8_mul(v8_load(row + 8 * j), step);
    if (learn) held_learn_row(row, step, y, width);
    if (learn && !first) head_learn_rest(head, row, step);
    for (ptrdiff_t o = 1; o < head.outputs; o++) {
        row += head.stride, step = v8_all(steps[o]);
        held_add_row(delta, step, row, width);
        HELD_HIDE(row);
        if (learn) held_learn_row(row, step, y, width);
        if (learn && !first) head_learn_rest(head, row, step);
    }
    HELD_EACH(j, width) delta[j] = held_through_tanh(delta[j], y[j]);
}

/* Learns the targets and gives the deltas of y. Returns the squared error, or RTID_DIVERGED before any
 * change. */
RTID_INLINE float head_descend(head_layer head, const float *target, float step, float *steps, const v8 *y,
                               int width, v8 *delta) {
    const float *row = head.rows;
    const v8 first_error = head_error(head, row, head_products(row, y, width), target[0]);
    float squared = rtid_square(v8_lowest(first_error));
    for (ptrdiff_t o = 1; o < head.outputs; o++) {
        row += head.stride;
        const float error = v8_lowest(head_error(head, row, head_products(row, y, width), target[o]));
        squared += error * error, steps[o] = step * error;
    }
    if (head_diverged(squared)) return RTID_DIVERGED;
    head_back(head, 0, v8_mul(v8_all(step), first_error), steps, y, width, 1, delta);
    return squared;
}

#define HEAD_OUTPUTS 4 /* that share each load of a wide layer's units */
#define HEAD_BLOCK 6   /* vectors of units whose values and deltas fit in registers together */
#define HEAD_BLOCKS(X) X(1) X(2) X(3) X(4) X(5) X(6)

/* Writes step * error for `count` outputs from `first` on, and adds their squared errors. */
RTID_INLINE void head_steps(head_layer head, ptrdiff_t first, int count, const float *y, const float *target,
                            float step, float *steps, float *squared) {
    const float *rows = head.rows + first * head.stride, *row = rows, *end = y + head.bypass_at;
    v8 sums[HEAD_OUTPUTS];
    HELD_EACH(o, count) sums[o] = v8_mul(v8_load(y), v8_load(row + o * head.stride));
    while (row += 8, (y += 8) != end) {
        HELD_HIDE(row);
        HELD_EACH(o, count) held_add_row(sums + o, v8_load(y), row + o * head.stride, 1);
    }
    HELD_EACH(o, count) {
        const float error = v8_lowest(head_error(head, rows + o * head.stride, sums[o], target[first + o]));
        *squared += error * error, steps[first + o] = step * error;
    }
}

/* Writes step * error for every output, and returns the squared error. */
RTID_INLINE float head_steps_any(head_layer head, const float *y, const float *target, float step,
                                 float *steps) {
    float squared = 0.0f;
    ptrdiff_t o = 0;
    for (; o + HEAD_OUTPUTS <= head.outputs; o += HEAD_OUTPUTS)
        head_steps(head, o, HEAD_OUTPUTS, y, target, step, steps, &squared);
    if (head.outputs & 2) head_steps(head, o, 2, y, target, step, steps, &squared), o += 2;
    if (head.outputs & 1) head_steps(head, o, 1, y, target, step, steps, &squared);
    return squared;
}

#define HEAD_BACK_CASE(block)                                                                                \
    case block:                                                                                              \
        held_load(units, y + j, block);                                                                      \
        head_back(head, j, v8_all(steps[0]), steps, units, block, 1, delta);                                 \
        held_store(deltas + j, delta, block);                                                                \
        break;

/* head_back for any width, with learning. */
RTID_INLINE void head_back_any(head_layer head, const float *steps, const float *y, float *deltas) {
    for (ptrdiff_t j = 0; j < head.bypass_at; j += 8 * HEAD_BLOCK) {
        v8 units[HEAD_BLOCK], delta[HEAD_BLOCK];
        HELD_HIDE(head.outputs);
        switch (rtid_min_int((int)(head.bypass_at - j) >> 3, HEAD_BLOCK)) { HEAD_BLOCKS(HEAD_BACK_CASE) }
    }
}

#ifdef RTID_PAIRED
V16_INLINE float head_paired_error(head_layer head, const float *row, const v16 *y, int width, float target) {
    v8 sum = v8_all(-0.0f);
    HELD_EACH(k, width / 2) {
        const v16 products = v16_load(row + 16 * k) * y[k];
        sum = v8_add(v8_add(sum, v16_low(products)), v16_high(products));
    }
    if (width & 1) held_add_row(&sum, v16_low(y[width / 2]), row + 8 * (width - 1), 1);
    return v8_lowest(head_error(head, row, sum, target));
}

V16_INLINE void head_paired_back(head_layer head, float *row, float step, const v16 *y, int width,
                                 v16 *delta) {
    v16 weights[PAIRED_MOST / 2];
    paired_load(weights, row, width);
    HELD_EACH(k, (width + 1) / 2) {
        V16_KEEP(weights[k]);
        delta[k] += weights[k] * step, weights[k] += y[k] * step;
    }
    paired_store(row, weights, width);
    head_learn_rest(head, row, v8_all(step));
}

/* head_descend */
V16_INLINE float head_paired_descend(head_layer head, const float *target, float step, float *steps,
                                     const v16 *y, int width, v16 *delta) {
    float *row = head.rows;
    const float first_error = head_paired_error(head, row, y, width, target[0]);
    float squared = first_error * first_error;
    for (ptrdiff_t o = 1; o < head.outputs; o++) {
        const float error = head_paired_error(head, row += head.stride, y, width, target[o]);
        squared += error * error, steps[o] = step * error;
    }
    if (head_diverged(squared)) return RTID_DIVERGED;
    HELD_EACH(k, (width + 1) / 2) delta[k] = v16_all(-0.0f);
    head_paired_back(head, row = head.rows, step * first_error, y, width, delta);
    for (ptrdiff_t o = 1; o < head.outputs; o++)
        head_paired_back(head, row += head.stride, steps[o], y, width, delta);
    HELD_EACH(k, (width + 1) / 2) delta[k] = paired_through_tanh(delta[k], y[k]);
    return squared;
}
#endif

#endif
