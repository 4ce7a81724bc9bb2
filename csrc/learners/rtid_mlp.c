#include "rtid_mlp.h"

#include "rtid_layer.h"

/* LeCun initialisation: a uniform weight within +-sqrt(3 / n) has variance 1 / n. */
#define MLP_UNIFORM_VARIANCE 3.0f
/* Shrinks the first output weights beside a bypass, so that the model starts nearly linear. */
#define MLP_BYPASSED_START 0.1f

/* With vector registers, the usual networks take the shortcuts of rtid_wide.h. The loops here then stay in
 * functions of their own, so that a shortcut does not pay for their stack frames. */
#ifdef RTID_WIDE
#include "rtid_wide.h"
#define MLP_GENERAL static RTID_APART
#else
#define MLP_GENERAL RTID_INLINE
#endif

#ifdef RTID_FIXED_SHAPE
#define MLP_SHAPE(net) ((void)(net), &RTID_FIXED_SHAPE)
#else
#define MLP_SHAPE(net) (&(net)->shape)
#endif

/* Where the output layer starts, and how one output neuron's row is laid out. */
typedef struct {
    float *weights, *input, *input_delta;
    int inputs, outputs, bypassed;
    int bypass_at, bias_at, stride;
} mlp_head;

RTID_INLINE mlp_head mlp_head_at(const rtid_mlp *net, int weights_at, int activity_at) {
    const rtid_mlp_shape *shape = MLP_SHAPE(net);
    mlp_head head;
    head.weights = net->weights + weights_at;
    LAYER_REBASE(head.weights);
    head.input = net->activity + activity_at;
    head.input_delta = net->deltas + activity_at;
    head.inputs = shape->sizes[shape->layers - 2];
    head.outputs = shape->sizes[shape->layers - 1];
    head.bypassed = shape->bypass && shape->layers > 2 ? shape->sizes[0] : 0;
    head.bypass_at = RTID_PADDED(head.inputs);
    head.bias_at = head.bypass_at + RTID_PADDED(head.bypassed);
    head.stride = head.bias_at + 8;
    return head;
}

RTID_INLINE mlp_head mlp_find_head(const rtid_mlp *net) {
    const int32_t *sizes = MLP_SHAPE(net)->sizes;
    int weights_at = 0, activity_at = 0;
    LAYER_UNROLL
    for (int l = 1; l < MLP_SHAPE(net)->layers - 1; l++) {
        weights_at += (sizes[l - 1] + 1) * RTID_PADDED(sizes[l]);
        activity_at += RTID_PADDED(sizes[l - 1]);
    }
    return mlp_head_at(net, weights_at, activity_at);
}

RTID_API void rtid_mlp_place(rtid_mlp *net, const rtid_mlp_shape *shape, rtid_arena *arena) {
    const int32_t *sizes = shape->sizes, last = shape->layers - 1;
    int bypassed = shape->bypass && last > 1 ? sizes[0] : 0, neurons = 0;
    net->shape = *shape;
    net->weight_count = sizes[last] * bypassed;
    for (int l = 1; l <= last; l++) {
        net->weight_count += (sizes[l - 1] + 1) * sizes[l];
        neurons += RTID_PADDED(sizes[l - 1]);
    }
    net->weights = rtid_take_floats(arena, rtid_mlp_padded_count(shape));
    net->activity = rtid_take_floats(arena, neurons);
    net->deltas = rtid_take_floats(arena, neurons);
    int outputs = shape->output_unit == RTID_LINEAR ? sizes[last] : RTID_PADDED(sizes[last]);
    net->output = RTID_TAKE(arena, float, outputs);
    net->output_delta = RTID_TAKE(arena, float, outputs);
}

RTID_API void rtid_mlp_randomize(rtid_mlp *net, uint32_t *random) {
    const int32_t *sizes = MLP_SHAPE(net)->sizes;
    float *row = net->weights;
    mlp_head head = mlp_find_head(net);
    for (int l = 1; l < MLP_SHAPE(net)->layers - 1; l++) {
        /* Inputs of about unit size then reach the nonlinear part of each unit, whatever its slope. */
        float limit = rtid_sqrt(MLP_UNIFORM_VARIANCE / (float)(sizes[l - 1] + 1)) / MLP_SHAPE(net)->slope;
        for (int i = 0; i <= sizes[l - 1]; i++, row += RTID_PADDED(sizes[l]))
            for (int j = 0; j < sizes[l]; j++) row[j] = limit * rtid_random_signed(random);
    }
    for (int o = 0; o < head.outputs; o++, row += head.stride) {
        float limit = (head.bypassed ? MLP_BYPASSED_START : 1.0f) / rtid_sqrt((float)head.inputs);
        rtid_fill(row, 0.0f, head.stride);
        for (int i = 0; i < head.inputs; i++) row[i] = limit * rtid_random_signed(random);
    }
}

/* `neurons` says how many lanes are real: the others must stay at zero. */
RTID_INLINE v8 mlp_activate(v8 sum, int unit, float slope, int neurons) {
    if (unit == RTID_TANH) return v8_tanh(slope == 1.0f ? sum : v8_mul(sum, v8_all(slope)));
    if (unit == RTID_LINEAR) return sum;
    v8 half = v8_mul(v8_all(0.5f), v8_first(rtid_min_int(neurons, 8)));
    return v8_add_product(half, half, v8_tanh(v8_mul(sum, v8_all(0.5f * slope))));
}

RTID_INLINE v8 mlp_derivative(v8 y, int unit, float slope) {
    v8 one = v8_all(1.0f);
    if (unit == RTID_LINEAR) return one;
    v8 derivative = v8_mul(v8_sub(one, y), unit == RTID_TANH ? v8_add(one, y) : y);
    return slope == 1.0f ? derivative : v8_mul(derivative, v8_all(slope));
}

RTID_INLINE void mlp_forward_block(const rtid_mlp *net, const float *weights, const float *input, int inputs,
                                   int neurons, int first, int width, float *output) {
    v8 sums[LAYER_BLOCK];
    layer_sums(weights + first, RTID_PADDED(neurons), input, inputs, width, sums);
    for (int j = 0; j < width; j++)
        layer_store(output + first + 8 * j,
                    LAYER_FIXED ? sums[j]
                                : mlp_activate(sums[j], MLP_SHAPE(net)->hidden_unit, MLP_SHAPE(net)->slope,
                                               neurons - first - 8 * j),
                    neurons - first - 8 * j);
}

#if LAYER_FIXED
__attribute__((noinline))
#endif
RTID_PRIVATE void mlp_activate_each(const rtid_mlp *net, float *sums, int neurons) {
    for (int j = 0; j < neurons; j += LAYER_STEP)
        layer_put(sums + j, mlp_activate(layer_get(sums + j), MLP_SHAPE(net)->hidden_unit,
                                         MLP_SHAPE(net)->slope, neurons - j));
}

RTID_INLINE mlp_head mlp_forward(rtid_mlp *net, const float *input) {
    const int32_t *sizes = MLP_SHAPE(net)->sizes;
    int weights_at = 0, activity_at = 0;
    for (int i = 0; i < sizes[0]; i++) net->activity[i] = rtid_flush(input[i], RTID_TINY);
    LAYER_UNROLL
    for (int l = 1; l < MLP_SHAPE(net)->layers - 1; l++) {
        const float *weights = net->weights + weights_at, *from = net->activity + activity_at;
        int inputs = sizes[l - 1], neurons = sizes[l], padded = RTID_PADDED(neurons), first = 0;
        activity_at += RTID_PADDED(inputs);
        weights_at += (inputs + 1) * padded;
        float *to = net->activity + activity_at;
#ifdef RTID_WIDE
        for (; first + 32 <= padded; first += 32)
            mlp_forward_block(net, weights, from, inputs, neurons, first, 4, to);
        if (padded - first == 24)
            mlp_forward_block(net, weights, from, inputs, neurons, first, 3, to);
        else if (padded - first == 16)
            mlp_forward_block(net, weights, from, inputs, neurons, first, 2, to);
        else if (padded - first == 8)
            mlp_forward_block(net, weights, from, inputs, neurons, first, 1, to);
#else
        LAYER_UNROLL
        for (; first < padded; first += 8)
            mlp_forward_block(net, weights, from, inputs, neurons, first, 1, to);
        if (LAYER_FIXED) mlp_activate_each(net, to, neurons);
#endif
    }
    mlp_head head = mlp_head_at(net, weights_at, activity_at);
    const float *row = head.weights;
    for (int o = 0; o < head.outputs; o++, row += head.stride) {
        float rest = row[head.bias_at];
        if (head.bypassed) rest += rtid_dot(row + head.bypass_at, net->activity, RTID_PADDED(head.bypassed));
        net->output[o] = rtid_dot(row, head.input, head.bypass_at) + rest;
    }
    if (MLP_SHAPE(net)->output_unit != RTID_LINEAR)
        for (int o = 0; o < head.outputs; o += 8)
            v8_store(net->output + o, mlp_activate(v8_load(net->output + o), MLP_SHAPE(net)->output_unit,
                                                   MLP_SHAPE(net)->slope, 8));
    return head;
}

RTID_INLINE void mlp_sweep(float *weights, const float *input, int inputs, const float *delta, int neurons,
                           int jobs, float *back) {
    if (LAYER_FIXED)
        layer_sweep_held(weights, input, inputs, delta, neurons, jobs, back);
    else
        layer_sweep(weights, input, inputs, delta, RTID_PADDED(neurons) / 8, jobs, back);
}

/* Backpropagates net->output_delta to every hidden layer. With LAYER_LEARN it also updates the weights. */
RTID_INLINE void mlp_backward(rtid_mlp *net, mlp_head head, int learn) {
    const rtid_mlp_shape *shape = MLP_SHAPE(net);
    float *weights = head.weights, *activity = head.input, *delta = head.input_delta;
    if (shape->output_unit != RTID_LINEAR)
        for (int o = 0; o < head.outputs; o += 8)
            v8_store(net->output_delta + o,
                     v8_mul(v8_load(net->output_delta + o),
                            mlp_derivative(v8_load(net->output + o), shape->output_unit, shape->slope)));
    for (int j = 0; j < head.inputs; j += LAYER_STEP) {
        v8 back = v8_all(0.0f), y = layer_get(activity + j);
        for (int o = 0; o < head.outputs; o++) {
            float *at = weights + o * head.stride + j;
            v8 weight = layer_get(at), d = v8_all(net->output_delta[o]);
            back = o ? v8_add_product(back, weight, d) : v8_mul(weight, d);
            if (learn) layer_put(at, v8_add_product(weight, y, d));
        }
        layer_put(delta + j, v8_mul(back, mlp_derivative(y, shape->hidden_unit, shape->slope)));
    }
    for (int o = 0; learn && o < head.outputs; o++) {
        float *row = weights + o * head.stride;
        rtid_add_scaled(row + head.bypass_at, net->output_delta[o], net->activity,
                        RTID_PADDED(head.bypassed));
        row[head.bias_at] += net->output_delta[o];
    }
    LAYER_UNROLL
    for (int l = shape->layers - 2; l >= 1; l--) {
        int inputs = shape->sizes[l - 1], neurons = shape->sizes[l];
        float *back = delta - RTID_PADDED(inputs);
        weights -= (inputs + 1) * RTID_PADDED(neurons);
        activity -= RTID_PADDED(inputs);
        if (l == 1) {
            if (learn) mlp_sweep(weights, activity, inputs, delta, neurons, LAYER_LEARN, back);
            break;
        }
        mlp_sweep(weights, activity, inputs, delta, neurons, learn | LAYER_PASS_BACK, back);
        for (int j = 0; j < inputs; j += LAYER_STEP)
            layer_put(back + j,
                      v8_mul(layer_get(back + j),
                             mlp_derivative(layer_get(activity + j), shape->hidden_unit, shape->slope)));
        delta = back;
    }
}

MLP_GENERAL void mlp_predict(rtid_mlp *net, const float *input) { mlp_forward(net, input); }

RTID_API void rtid_mlp_forward(rtid_mlp *net, const float *input) {
#ifdef RTID_WIDE
    if (wide_suits(&net->shape))
        wide_forward(net, input);
    else
#endif
        mlp_predict(net, input);
}

MLP_GENERAL float mlp_descend(rtid_mlp *net, const float *input, const float *target, float step) {
    const int32_t *sizes = MLP_SHAPE(net)->sizes;
    float squared = 0.0f;
    if (!rtid_all_usable(input, sizes[0]) || !rtid_all_usable(target, sizes[MLP_SHAPE(net)->layers - 1]))
        return RTID_BAD_SAMPLE;
    if (LAYER_FIXED) rtid_mlp_forward(net, input); /* not inlined, to save flash */
    mlp_head head = LAYER_FIXED ? mlp_find_head(net) : mlp_forward(net, input);
    for (int o = 0; o < head.outputs; o++) {
        float error = target[o] - net->output[o];
        if (rtid_abs(error) < RTID_TINY) error = 0.0f;
        squared += error * error;
        net->output_delta[o] = step * error;
    }
    if (!(squared < RTID_HUGE * RTID_HUGE)) return RTID_DIVERGED;
    mlp_backward(net, head, LAYER_LEARN);
    return squared;
}

MLP_GENERAL void mlp_correct(rtid_mlp *net, const float *steps) {
    mlp_head head = mlp_find_head(net);
    rtid_copy(net->output_delta, steps, head.outputs);
    mlp_backward(net, head, LAYER_LEARN);
}

MLP_GENERAL void mlp_gradient(rtid_mlp *net, const float *blend, float *packed) {
    const int32_t *sizes = MLP_SHAPE(net)->sizes;
    const float *activity = net->activity, *delta = net->deltas;
    mlp_head head = mlp_find_head(net);
    rtid_copy(net->output_delta, blend, head.outputs);
    mlp_backward(net, head, 0);
    for (int l = 1; l < MLP_SHAPE(net)->layers - 1; l++) {
        delta += RTID_PADDED(sizes[l - 1]);
        for (int i = 0; i < sizes[l - 1]; i++) packed = layer_pack(packed, activity[i], delta, sizes[l]);
        packed = layer_pack(packed, 1.0f, delta, sizes[l]);
        activity += RTID_PADDED(sizes[l - 1]);
    }
    for (int o = 0; o < head.outputs; o++) {
        packed = layer_pack(packed, net->output_delta[o], head.input, head.inputs);
        packed = layer_pack(packed, net->output_delta[o], net->activity, head.bypassed);
        *packed++ = net->output_delta[o];
    }
    v8_store(packed, v8_all(0.0f));
}

MLP_GENERAL void mlp_add(rtid_mlp *net, const float *packed) {
    const int32_t *sizes = MLP_SHAPE(net)->sizes;
    float *row = net->weights;
    mlp_head head = mlp_find_head(net);
    for (int l = 1; l < MLP_SHAPE(net)->layers - 1; l++)
        for (int i = 0; i <= sizes[l - 1]; i++, row += RTID_PADDED(sizes[l]))
            packed = layer_add_packed(row, 1.0f, packed, sizes[l]);
    for (int o = 0; o < head.outputs; o++, row += head.stride) {
        packed = layer_add_packed(row, 1.0f, packed, head.inputs);
        packed = layer_add_packed(row + head.bypass_at, 1.0f, packed, head.bypassed);
        row[head.bias_at] += *packed++;
    }
}

RTID_API float rtid_mlp_descend(rtid_mlp *net, const float *input, const float *target, float step) {
#ifdef RTID_WIDE
    if (wide_suits(&net->shape)) return wide_descend(net, input, target, step);
#endif
    return mlp_descend(net, input, target, step);
}

RTID_API void rtid_mlp_correct(rtid_mlp *net, const float *steps) {
#ifdef RTID_WIDE
    if (wide_suits(&net->shape))
        wide_correct(net, steps);
    else
#endif
        mlp_correct(net, steps);
}

RTID_API void rtid_mlp_gradient(rtid_mlp *net, const float *blend, float *packed) {
#ifdef RTID_WIDE
    const narrow_learner *narrow = wide_suits(&net->shape) ? narrow_find_learner(&net->shape) : NULL;
    if (narrow)
        narrow->gradient(net, blend, packed);
    else
#endif
        mlp_gradient(net, blend, packed);
}

RTID_API void rtid_mlp_add(rtid_mlp *net, const float *packed) {
#ifdef RTID_WIDE
    const narrow_learner *narrow = wide_suits(&net->shape) ? narrow_find_learner(&net->shape) : NULL;
    if (narrow)
        narrow->add(net, packed);
    else
#endif
        mlp_add(net, packed);
}

RTID_API void rtid_mlp_visit_state(rtid_mlp *net, rtid_visitor *visitor) {
    const int32_t *sizes = MLP_SHAPE(net)->sizes;
    float *row = net->weights;
    mlp_head head = mlp_find_head(net);
    for (int l = 1; l < MLP_SHAPE(net)->layers - 1; l++)
        for (int i = 0; i <= sizes[l - 1]; i++, row += RTID_PADDED(sizes[l]))
            rtid_visit_floats(visitor, "weights", RTID_LASTING, row, sizes[l]);
    for (int o = 0; o < head.outputs; o++, row += head.stride) {
        rtid_visit_floats(visitor, "weights", RTID_LASTING, row, head.inputs);
        rtid_visit_floats(visitor, "weights", RTID_LASTING, row + head.bypass_at, head.bypassed);
        rtid_visit_floats(visitor, "weights", RTID_LASTING, row + head.bias_at, 1);
    }
}
