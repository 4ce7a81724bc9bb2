/* Networks of one or two narrow tanh layers and linear outputs, with vector registers.
 *
 * Such an update is one long chain of dependent steps, so its time is their latency. Here each layer's
 * values stay in registers from one step to the next. The operations and their order are those of
 * rtid_mlp.c, and so are the bits. Only the padded widths are constants; the sizes come at run time.
 * `width` is that of the last hidden layer, and `lower` that of the one below it, or zero without one. */
#ifndef RTID_NARROW_H
#define RTID_NARROW_H

#include "rtid_head.h"
#include "rtid_layer.h"

/* The widest layers, in vectors; each pair of widths costs one copy of the code. A learner's functions get
 * fewer: beyond those widths, its optimizer takes nearly all the time. */
#define NARROW_MOST_DESCENDING 4
#define NARROW_MOST 2

typedef struct {
    ptrdiff_t inputs, fan_in, units; /* of the network; of the last hidden layer; in that layer */
    ptrdiff_t bypassed;
    float *first, *last;   /* the weights of the first and of the last hidden layer */
    float *x, *hidden, *y; /* the inputs; those of the last hidden layer; its outputs */
    head_layer head;
} narrow_net;

RTID_INLINE narrow_net narrow_view(const rtid_mlp *net, int lower, int width, int bypass) {
    const int32_t *sizes = net->shape.sizes, *later = sizes + (lower > 0);
    narrow_net view;
    view.inputs = sizes[0], view.fan_in = later[0], view.units = later[1];
    view.bypassed = bypass ? view.inputs : 0;
    view.first = net->weights, view.last = view.first + (view.inputs + 1) * 8 * lower;
    view.x = net->activity, view.hidden = view.x + (lower ? 8 * held_width(view.inputs) : 0);
    view.y = view.hidden + 8 * (lower ? lower : held_width(view.inputs));
    view.head = head_at(net, view.last + (view.fan_in + 1) * 8 * width, later[2], width, bypass);
    return view;
}

RTID_INLINE void narrow_hidden(narrow_net view, int lower, int width, v8 *y) {
    if (lower)
        held_forward(view.first, 8 * lower, view.x, view.inputs, lower, y), held_store(view.hidden, y, lower);
    held_forward(view.last, 8 * width, view.hidden, view.fan_in, width, y);
}

/* The deltas of the lower layer. With `learn`, the last hidden layer learns on the way. */
RTID_INLINE void narrow_back(narrow_net view, int lower, int width, const v8 *delta, int learn, v8 *below) {
    held_pass pass = {view.last, view.hidden, view.fan_in, delta[0], delta[0]};
    held_sweep_pair(&pass, 0, 8 * (lower - 1) + 1, delta, width, learn);
    HELD_EACH(j, lower) below[j] = held_sweep_eight(&pass, 8 * (lower - 1 - j) + 1, delta, width, learn);
}

RTID_INLINE void narrow_learn(narrow_net view, int lower, int width, const v8 *delta) {
    v8 below[NARROW_MOST_DESCENDING];
    if (!lower) {
        held_learn(view.last, 8 * width, view.x, view.inputs, delta, width);
        return;
    }
    narrow_back(view, lower, width, delta, 1, below);
    held_learn(view.first, 8 * lower, view.x, view.inputs, below, lower);
    held_learn_biases(view.last + view.fan_in * 8 * width, delta, width);
}

/* Packs x d' and then d, in rows of `units`. It writes up to seven floats past them. */
RTID_INLINE float *narrow_pack(float *packed, const float *x, ptrdiff_t inputs, const v8 *delta, int width,
                               ptrdiff_t units) {
    const float *end = x + inputs;
    do {
        const v8 input = v8_all(*x);
        HELD_EACH(j, width) v8_store(packed + 8 * j, v8_mul(input, delta[j]));
        packed += units;
        HELD_HIDE(packed);
    } while (++x != end);
    held_store(packed, delta, width);
    return packed + units;
}

/* Adds `count` packed rows of `units` to padded ones, leaving the padding at zero. */
RTID_INLINE const float *narrow_add_packed(float *row, const float *packed, ptrdiff_t count, int width,
                                           ptrdiff_t units) {
    const v8 real = v8_first((int)units - 8 * (width - 1));
    do {
        v8 change[NARROW_MOST];
        held_load(change, packed, width);
        change[width - 1] = v8_mul(change[width - 1], real);
        held_learn_biases(row, change, width);
        row += 8 * width, packed += units;
        HELD_HIDE(packed);
    } while (--count);
    return packed;
}

/* These follow the rtid_mlp_* functions of the same names, with the inputs already in net->activity. */

RTID_INLINE float narrow_descend(rtid_mlp *net, const float *target, float step, int lower, int width) {
    const narrow_net view = narrow_view(net, lower, width, 0);
    v8 y[NARROW_MOST_DESCENDING], delta[NARROW_MOST_DESCENDING];
    narrow_hidden(view, lower, width, y);
    const float squared = head_descend(view.head, target, step, net->output_delta, y, width, delta);
    if (squared >= 0.0f) narrow_learn(view, lower, width, delta);
    return squared;
}

RTID_INLINE void narrow_forward(rtid_mlp *net, int lower, int width) {
    const narrow_net view = narrow_view(net, lower, width, net->shape.bypass);
    const float *row = view.head.rows;
    v8 y[NARROW_MOST];
    narrow_hidden(view, lower, width, y);
    held_store(view.y, y, width);
    for (ptrdiff_t o = 0; o < view.head.outputs; o++, row += view.head.stride)
        net->output[o] = v8_lowest(head_output(view.head, row, head_products(row, y, width)));
}

RTID_INLINE void narrow_correct(rtid_mlp *net, const float *steps, int lower, int width) {
    const narrow_net view = narrow_view(net, lower, width, net->shape.bypass);
    v8 y[NARROW_MOST], delta[NARROW_MOST];
    held_load(y, view.y, width);
    head_back(view.head, 0, v8_all(steps[0]), steps, y, width, 1, delta);
    narrow_learn(view, lower, width, delta);
}

RTID_INLINE void narrow_gradient(rtid_mlp *net, const float *blend, float *packed, int lower, int width) {
    const narrow_net view = narrow_view(net, lower, width, net->shape.bypass);
    v8 y[NARROW_MOST], delta[NARROW_MOST], below[NARROW_MOST];
    held_load(y, view.y, width);
    head_back(view.head, 0, v8_all(blend[0]), blend, y, width, 0, delta);
    if (lower) {
        narrow_back(view, lower, width, delta, 0, below);
        packed = narrow_pack(packed, view.x, view.inputs, below, lower, view.fan_in);
    }
    packed = narrow_pack(packed, view.hidden, view.fan_in, delta, width, view.units);
    for (ptrdiff_t o = 0; o < view.head.outputs; o++) {
        const float weight = blend[o];
        HELD_EACH(j, width) v8_store(packed + 8 * j, v8_mul(v8_all(weight), y[j]));
        packed = layer_pack(packed + view.units, weight, view.x, (int)view.bypassed);
        *packed++ = weight;
    }
    v8_store(packed, v8_all(0.0f));
}

RTID_INLINE void narrow_add(rtid_mlp *net, const float *packed, int lower, int width) {
    const narrow_net view = narrow_view(net, lower, width, net->shape.bypass);
    float *row = view.head.rows;
    if (lower) packed = narrow_add_packed(view.first, packed, view.inputs + 1, lower, view.fan_in);
    packed = narrow_add_packed(view.last, packed, view.fan_in + 1, width, view.units);
    for (ptrdiff_t o = 0; o < view.head.outputs; o++, row += view.head.stride) {
        packed = narrow_add_packed(row, packed, 1, width, view.units);
        packed = layer_add_packed(row + view.head.bypass_at, 1.0f, packed, (int)view.bypassed);
        row[view.head.bias_at] += *packed++;
    }
}

typedef float (*narrow_descent)(rtid_mlp *net, const float *target, float step);

typedef struct {
    void (*forward)(rtid_mlp *net);
    void (*correct)(rtid_mlp *net, const float *steps);
    void (*gradient)(rtid_mlp *net, const float *blend, float *packed);
    void (*add)(rtid_mlp *net, const float *packed);
} narrow_learner;

/* clang-format off */
#define NARROW_LEARNERS(X) X(0, 1) X(0, 2) X(1, 1) X(1, 2) X(2, 1) X(2, 2)
#define NARROW_DESCENTS_ON(X, lower) X(lower, 1) X(lower, 2) X(lower, 3) X(lower, 4)
#define NARROW_DESCENTS(X) NARROW_DESCENTS_ON(X, 0) NARROW_DESCENTS_ON(X, 1) NARROW_DESCENTS_ON(X, 2) \
    NARROW_DESCENTS_ON(X, 3) NARROW_DESCENTS_ON(X, 4)
/* clang-format on */

#define NARROW_DEFINE_DESCENT(lower, width)                                                                  \
    static float narrow_descend_##lower##_##width(rtid_mlp *net, const float *target, float step) {          \
        return narrow_descend(net, target, step, lower, width);                                              \
    }
#define NARROW_DEFINE_LEARNER(lower, width)                                                                  \
    static void narrow_forward_##lower##_##width(rtid_mlp *net) { narrow_forward(net, lower, width); }       \
    static void narrow_correct_##lower##_##width(rtid_mlp *net, const float *steps) {                        \
        narrow_correct(net, steps, lower, width);                                                            \
    }                                                                                                        \
    static void narrow_gradient_##lower##_##width(rtid_mlp *net, const float *blend, float *packed) {        \
        narrow_gradient(net, blend, packed, lower, width);                                                   \
    }                                                                                                        \
    static void narrow_add_##lower##_##width(rtid_mlp *net, const float *packed) {                           \
        narrow_add(net, packed, lower, width);                                                               \
    }
#define NARROW_NAME_DESCENT(lower, width) narrow_descend_##lower##_##width,
#define NARROW_NAME_LEARNER(lower, width)                                                                    \
    {narrow_forward_##lower##_##width, narrow_correct_##lower##_##width, narrow_gradient_##lower##_##width,  \
     narrow_add_##lower##_##width},

NARROW_DESCENTS(NARROW_DEFINE_DESCENT)
NARROW_LEARNERS(NARROW_DEFINE_LEARNER)

/* A shape's place in a list of widths up to `most`, or -1. */
RTID_INLINE ptrdiff_t narrow_place(const rtid_mlp_shape *shape, ptrdiff_t most) {
    if (shape->layers > 4) return -1;
    const ptrdiff_t lower = shape->layers == 4 ? held_width(shape->sizes[1]) : 0,
                    width = held_width(shape->sizes[shape->layers - 2]);
    return lower <= most && width <= most ? lower * most + width - 1 : -1;
}

/* Each is null for a network that is too large. */

RTID_INLINE narrow_descent narrow_find_descent(const rtid_mlp_shape *shape) {
    static const narrow_descent descents[] = {NARROW_DESCENTS(NARROW_NAME_DESCENT)};
    const ptrdiff_t place = narrow_place(shape, NARROW_MOST_DESCENDING);
    return place < 0 || shape->bypass ? NULL : descents[place];
}

RTID_INLINE const narrow_learner *narrow_find_learner(const rtid_mlp_shape *shape) {
    static const narrow_learner learners[] = {NARROW_LEARNERS(NARROW_NAME_LEARNER)};
    const ptrdiff_t place = narrow_place(shape, NARROW_MOST);
    return place < 0 ? NULL : learners + place;
}

#endif
