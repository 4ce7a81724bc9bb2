/* A multilayer perceptron of any depth, with per-sample backpropagation:
 *
 *     a_0 = x,   a_l = f(W_l' a_(l-1) + b_l),   y = g(V a_last + B x + c)
 *
 * f and g are tanh, logistic or linear, and B is the optional linear bypass.
 *
 * Hidden layers are stored input by input, the bias last, each row padded to eight neurons; the output
 * layer neuron by neuron. Without the padding that is also the order of a packed vector: hidden layers,
 * then for each output its weights, its bypass weights and its bias. */
#ifndef RTID_MLP_H
#define RTID_MLP_H

#include "rtid_state.h"
#include "rtid_tanh.h"

#define RTID_MOST_LAYERS 32 /* a limit on what a caller may ask for; far above any useful depth */

enum { RTID_TANH, RTID_LOGISTIC, RTID_LINEAR };

typedef struct {
    int layers; /* counts the inputs and the outputs, so at least 2 */
    const int32_t *sizes;
    int hidden_unit, output_unit;
    float slope; /* a unit is tanh(slope * x) or 1 / (1 + exp(-slope * x)) */
    int bypass;  /* adds a linear path from the inputs to the output neurons */
} rtid_mlp_shape;

typedef struct {
    rtid_mlp_shape shape;
    int weight_count; /* packed */
    float *weights;
    float *activity, *deltas; /* each layer's, padded, one after another */
    float *output, *output_delta;
} rtid_mlp;

/* Floats to allocate for a packed vector: rows are moved eight floats at a time. */
#define RTID_PACKED_ROOM(count) (RTID_PADDED(count) + 8)

/* The floats at net->weights. */
RTID_INLINE int rtid_mlp_padded_count(const rtid_mlp_shape *shape) {
    const int32_t *sizes = shape->sizes, last = shape->layers - 1;
    int bypassed = shape->bypass && last > 1 ? sizes[0] : 0;
    int padded = sizes[last] * (RTID_PADDED(sizes[last - 1]) + RTID_PADDED(bypassed) + 8);
    for (int l = 1; l < last; l++) padded += (sizes[l - 1] + 1) * RTID_PADDED(sizes[l]);
    return padded;
}

RTID_API void rtid_mlp_place(rtid_mlp *net, const rtid_mlp_shape *shape, rtid_arena *arena);
RTID_API void rtid_mlp_randomize(rtid_mlp *net, uint32_t *random);

/* Leaves the result in net->output. */
RTID_API void rtid_mlp_forward(rtid_mlp *net, const float *input);

/* One step of plain gradient descent. Returns the squared error before it, or, having changed
 * nothing, RTID_BAD_SAMPLE or RTID_DIVERGED. */
RTID_API float rtid_mlp_descend(rtid_mlp *net, const float *input, const float *target, float step);

/* After a forward pass: adds the gradient of the outputs, each weighted by `steps`. */
RTID_API void rtid_mlp_correct(rtid_mlp *net, const float *steps);

/* After a forward pass: the packed gradient of the outputs, each weighted by `blend`. */
RTID_API void rtid_mlp_gradient(rtid_mlp *net, const float *blend, float *packed);

/* Adds a packed vector to the weights. */
RTID_API void rtid_mlp_add(rtid_mlp *net, const float *packed);
RTID_API void rtid_mlp_visit_state(rtid_mlp *net, rtid_visitor *visitor);

#endif
