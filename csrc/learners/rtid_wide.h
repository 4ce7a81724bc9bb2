/* Networks of tanh layers and linear outputs, of any size, with vector registers. The wide_* functions that
 * share a name with one of rtid_mlp.h give its bits. They hand small networks to rtid_narrow.h, and take the
 * others a layer at a time through the loops of rtid_held.h: in pairs of rows, where the processor has
 * AVX-512. */
#ifndef RTID_WIDE_H
#define RTID_WIDE_H

#include "rtid_narrow.h"

RTID_INLINE int wide_suits(const rtid_mlp_shape *shape) {
    return shape->layers > 2 && shape->hidden_unit == RTID_TANH && shape->output_unit == RTID_LINEAR &&
           shape->slope == 1.0f;
}

/* Copies the inputs, flushed. With `check`, it returns whether all are usable. */
RTID_INLINE int wide_take_input(rtid_mlp *net, const float *input, int check) {
    float *x = net->activity;
    ptrdiff_t left = net->shape.sizes[0];
    for (; left > 8; left -= 8, input += 8, x += 8) {
        if (check && !v8_usable(v8_load(input))) return 0;
        v8_store(x, v8_flush(v8_load(input), RTID_TINY));
    }
    const v8 rest = v8_load_first(input, left);
    v8_store(x, v8_flush(rest, RTID_TINY));
    return !check || v8_usable(rest);
}

/* A hidden layer. */
typedef struct {
    const int32_t *sizes; /* its inputs, its units, and those of the next layer */
    float *weights;
    ptrdiff_t at; /* where its inputs are in net->activity, and their deltas in net->deltas */
} wide_layer;

RTID_INLINE ptrdiff_t wide_width(wide_layer layer) { return held_width(layer.sizes[1]); }

RTID_INLINE wide_layer wide_above(wide_layer layer) {
    const ptrdiff_t inputs = layer.sizes[0];
    layer.weights += (inputs + 1) * 8 * wide_width(layer), layer.at += 8 * held_width(inputs), layer.sizes++;
    return layer;
}

RTID_INLINE wide_layer wide_below(wide_layer layer) {
    const ptrdiff_t inputs = *--layer.sizes;
    layer.weights -= (inputs + 1) * 8 * wide_width(layer), layer.at -= 8 * held_width(inputs);
    return layer;
}

RTID_INLINE head_layer wide_head(const rtid_mlp *net, wide_layer last) {
    return head_at(net, wide_above(last).weights, last.sizes[2], wide_width(last), net->shape.bypass);
}

/* Returns the layer's outputs. */
RTID_INLINE const float *wide_run(rtid_mlp *net, wide_layer layer) {
    float *y = net->activity + wide_above(layer).at;
    held_forward_any(layer.weights, net->activity + layer.at, layer.sizes[0], wide_width(layer), y);
    return y;
}

/* The last hidden layer. With `run`, the layers below it are run on the way. */
RTID_INLINE wide_layer wide_climb(rtid_mlp *net, int run) {
    wide_layer layer = {net->shape.sizes, net->weights, 0};
    for (int left = net->shape.layers - 3; left; left--) {
        const wide_layer above = wide_above(layer);
        if (run) wide_run(net, layer);
        layer = above;
    }
    return layer;
}

/* Updates a layer, whose deltas are at `above` in net->deltas, and those below it. */
RTID_INLINE void wide_learn(rtid_mlp *net, wide_layer layer, ptrdiff_t above) {
    for (; layer.at; above = layer.at, layer = wide_below(layer))
        held_sweep_any(layer.weights, net->activity + layer.at, layer.sizes[0], wide_width(layer),
                       net->deltas + above, net->deltas + layer.at);
    held_learn_any(layer.weights, net->activity, layer.sizes[0], wide_width(layer), net->deltas + above);
}

static RTID_APART void wide_correct_any(rtid_mlp *net, const float *steps) {
    const wide_layer last = wide_climb(net, 0);
    const ptrdiff_t above = wide_above(last).at;
    head_back_any(wide_head(net, last), steps, net->activity + above, net->deltas + above);
    wide_learn(net, last, above);
}

/* Descent from the last hidden layer, which stays in registers from its sums to its update. */
RTID_INLINE float wide_turn(rtid_mlp *net, float *weights, ptrdiff_t at, const float *target, float step,
                            int width) {
    const int32_t *sizes = net->shape.sizes + net->shape.layers - 3;
    const ptrdiff_t inputs = sizes[0];
    const float *x = net->activity + at;
    v8 y[HELD_MOST], delta[HELD_MOST];
    held_forward(weights, 8 * width, x, inputs, width, y);
    const head_layer head =
        head_at(net, weights + (inputs + 1) * 8 * width, sizes[2], width, net->shape.bypass);
    const float squared = head_descend(head, target, step, net->output_delta, y, width, delta);
    if (squared < 0.0f) return squared;
    if (at)
        held_sweep(weights, x, inputs, delta, width, net->deltas + at);
    else
        held_learn(weights, 8 * width, x, inputs, delta, width);
    return squared;
}

#define WIDE_DEFINE_TURN(width)                                                                              \
    static float wide_turn_##width(rtid_mlp *net, float *weights, ptrdiff_t at, const float *target,         \
                                   float step) {                                                             \
        return wide_turn(net, weights, at, target, step, width);                                             \
    }
#define WIDE_NAME_TURN(width) wide_turn_##width,

HELD_WIDTHS(WIDE_DEFINE_TURN)

static float (*const wide_turns[])(rtid_mlp *, float *, ptrdiff_t, const float *,
                                   float) = {HELD_WIDTHS(WIDE_NAME_TURN)};

static RTID_APART float wide_descend_deep(rtid_mlp *net, const float *target, float step) {
    const wide_layer last = wide_climb(net, 1);
    const float squared = wide_turns[wide_width(last) - 1](net, last.weights, last.at, target, step);
    if (squared >= 0.0f) wide_learn(net, wide_below(last), last.at);
    return squared;
}

/* For a last hidden layer that does not fit in registers. */
static RTID_APART float wide_descend_long(rtid_mlp *net, const float *target, float step) {
    const wide_layer last = wide_climb(net, 1);
    const float *y = wide_run(net, last);
    const float squared = head_steps_any(wide_head(net, last), y, target, step, net->output_delta);
    if (head_diverged(squared)) return RTID_DIVERGED;
    wide_correct_any(net, net->output_delta);
    return squared;
}

#ifdef RTID_PAIRED
/* Units; up to this many, the shorter chain of steps with AVX2 outweighs the width of AVX-512. */
#define WIDE_MOST_UNPAIRED 24

RTID_INLINE int wide_suits_pairs(const rtid_mlp_shape *shape) {
    int32_t widest = shape->sizes[1];
    if (!v16_present()) return 0;
    for (int l = 2; l < shape->layers - 1; l++) {
        HELD_HIDE(widest); /* or so short a loop is vectorised */
        if (shape->sizes[l] > widest) widest = shape->sizes[l];
    }
    return widest > WIDE_MOST_UNPAIRED && widest <= 8 * PAIRED_MOST;
}

/* Updates the layer whose inputs are `x`. With a target, it is the last one of a network without a bypass,
 * and is run first as in wide_turn; without, its deltas are in net->deltas. `backs` is for paired_fold, and
 * null in the first layer.
 */
V16_INLINE float wide_paired_turn(const rtid_mlp *net, float *weights, const float *x, ptrdiff_t inputs,
                                  const float *target, float step, v16 *backs, int width) {
    v16 y[PAIRED_MOST / 2], delta[PAIRED_MOST / 2];
    float squared = 0.0f;
    if (target) {
        paired_forward(weights, x, inputs, width, y);
        const head_layer head = head_at(net, weights + (inputs + 1) * 8 * width,
                                        net->shape.sizes[net->shape.layers - 1], width, 0);
        squared = head_paired_descend(head, target, step, net->output_delta, y, width, delta);
        if (squared < 0.0f) return squared;
    } else
        paired_load(delta, net->deltas + (x - net->activity) + 8 * held_width(inputs), width);
    if (!backs)
        paired_sweep(weights, x, inputs, delta, width, 0, 0, NULL);
    else if (paired_shifted(weights, width))
        paired_sweep(weights, x, inputs, delta, width, 1, 1, backs);
    else
        paired_sweep(weights, x, inputs, delta, width, 0, 1, backs);
    return squared;
}

#define WIDE_DEFINE_PAIRED(width)                                                                            \
    static V16_TARGET void wide_paired_run_##width(const float *weights, const float *x, ptrdiff_t inputs,   \
                                                   float *to) {                                              \
        v16 y[PAIRED_MOST / 2];                                                                              \
        paired_forward(weights, x, inputs, width, y), paired_store(to, y, width);                            \
    }                                                                                                        \
    static V16_TARGET float wide_paired_turn_##width(const rtid_mlp *net, float *weights, const float *x,    \
                                                     ptrdiff_t inputs, const float *target, float step,      \
                                                     v16 *backs) {                                           \
        return wide_paired_turn(net, weights, x, inputs, target, step, backs, width);                        \
    }
#define WIDE_NAME_PAIRED(width) {wide_paired_run_##width, wide_paired_turn_##width},

PAIRED_WIDTHS(WIDE_DEFINE_PAIRED)

static const struct {
    void (*run)(const float *, const float *, ptrdiff_t, float *);
    float (*turn)(const rtid_mlp *, float *, const float *, ptrdiff_t, const float *, float, v16 *);
} wide_paired[] = {PAIRED_WIDTHS(WIDE_NAME_PAIRED)};

/* Runs the first `count` hidden layers, and returns the next. */
RTID_INLINE wide_layer wide_paired_climb(rtid_mlp *net, int count) {
    wide_layer layer = {net->shape.sizes, net->weights, 0};
    for (; count; count--) {
        const wide_layer above = wide_above(layer);
        wide_paired[wide_width(layer) - 1].run(layer.weights, net->activity + layer.at, layer.sizes[0],
                                               net->activity + above.at);
        layer = above;
    }
    return layer;
}

/* Updates the last hidden layer and those below it. The target is that of wide_paired_turn. */
V16_INLINE float wide_paired_learn(rtid_mlp *net, wide_layer layer, const float *target, float step) {
    v16 backs[8 * PAIRED_MOST / 2];
    float squared = 0.0f;
    for (;; layer = wide_below(layer), target = NULL) {
        const float *x = net->activity + layer.at;
        const ptrdiff_t inputs = layer.sizes[0];
        v16 *last_fold = backs + ((inputs - 1) >> 4) * 8; /* it reads more rows than are written */
        if (layer.at) HELD_EACH(k, 8) last_fold[k] = v16_all(0.0f);
        const float result = wide_paired[wide_width(layer) - 1].turn(net, layer.weights, x, inputs, target,
                                                                     step, layer.at ? backs : NULL);
        if (target) squared = result;
        if (!layer.at || result < 0.0f) return squared;
        paired_fold(backs, x, inputs, net->deltas + layer.at);
    }
}

static V16_TARGET RTID_APART float wide_paired_descend_deep(rtid_mlp *net, const float *target, float step) {
    return wide_paired_learn(net, wide_paired_climb(net, net->shape.layers - 3), target, step);
}

RTID_INLINE float wide_paired_descend(rtid_mlp *net, const float *target, float step) {
    const int32_t *sizes = net->shape.sizes;
    if (net->shape.layers > 3) return wide_paired_descend_deep(net, target, step);
    return wide_paired[held_width(sizes[1]) - 1].turn(net, net->weights, net->activity, sizes[0], target,
                                                      step, NULL);
}

static V16_TARGET RTID_APART void wide_paired_correct(rtid_mlp *net, const float *steps) {
    const wide_layer last = wide_climb(net, 0);
    const ptrdiff_t above = wide_above(last).at;
    head_back_any(wide_head(net, last), steps, net->activity + above, net->deltas + above);
    wide_paired_learn(net, last, NULL, 0.0f);
}
#endif

RTID_INLINE float wide_descend(rtid_mlp *net, const float *input, const float *target, float step) {
    const int32_t *last = net->shape.sizes + net->shape.layers - 2;
    const narrow_descent narrow = narrow_find_descent(&net->shape);
    ptrdiff_t o = last[1];
    do {
        if (!rtid_usable(target[o - 1])) return RTID_BAD_SAMPLE;
    } while (--o);
    if (!wide_take_input(net, input, 1)) return RTID_BAD_SAMPLE;
#ifdef RTID_PAIRED
    const int thin = last[0] <= WIDE_MOST_UNPAIRED || net->shape.sizes[1] <= WIDE_MOST_UNPAIRED;
    if (!(narrow && thin) && !net->shape.bypass && wide_suits_pairs(&net->shape))
        return wide_paired_descend(net, target, step);
#endif
    if (narrow) return narrow(net, target, step);
    if (last[0] > 8 * HELD_MOST) return wide_descend_long(net, target, step);
    if (net->shape.layers > 3) return wide_descend_deep(net, target, step);
    return wide_turns[held_width(last[0]) - 1](net, net->weights, 0, target, step);
}

/* Runs every hidden layer, and returns the last. */
RTID_INLINE wide_layer wide_run_all(rtid_mlp *net) {
#ifdef RTID_PAIRED
    if (wide_suits_pairs(&net->shape)) return wide_below(wide_paired_climb(net, net->shape.layers - 2));
#endif
    const wide_layer last = wide_climb(net, 1);
    wide_run(net, last);
    return last;
}

static RTID_APART void wide_forward_any(rtid_mlp *net) {
    const wide_layer last = wide_run_all(net);
    const float *y = net->activity + wide_above(last).at;
    const head_layer head = wide_head(net, last);
    for (ptrdiff_t o = 0; o < head.outputs; o++) {
        const float *row = head.rows + o * head.stride;
        net->output[o] = v8_lowest(head_output(head, row, head_products_any(row, y, head.bypass_at)));
    }
}

RTID_INLINE void wide_forward(rtid_mlp *net, const float *input) {
    const narrow_learner *narrow = narrow_find_learner(&net->shape);
    wide_take_input(net, input, 0);
    (narrow ? narrow->forward : wide_forward_any)(net);
}

RTID_INLINE void wide_correct(rtid_mlp *net, const float *steps) {
    const narrow_learner *narrow = narrow_find_learner(&net->shape);
    void (*correct)(rtid_mlp *, const float *) = narrow ? narrow->correct : wide_correct_any;
#ifdef RTID_PAIRED
    if (!narrow && wide_suits_pairs(&net->shape)) correct = wide_paired_correct;
#endif
    correct(net, steps);
}

#endif
