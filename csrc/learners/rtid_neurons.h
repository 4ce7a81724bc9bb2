/* A network of dynamic neurons. Each passes its weighted sum n through a first-order low-pass:
 *
 *     x <- x + b (n - x),   b = 1 - exp(-r)
 *
 * Hidden neurons output tanh x, output neurons x. Each learns ln r, where r is its rate per step.
 *
 * Gradients come from forward sensitivities, called effects here. For a neuron's own parameters:
 *
 *     dx/dw    <- dx/dw + b (input - dx/dw)
 *     dx/dln r <- (1 - b) (dx/dln r + r (n - x))
 *
 * The distributed rule passes these to the outputs by static backpropagation, which ignores the memory of
 * later neurons. The exact rule is real-time recurrent learning: every neuron also filters its
 * sensitivities to the parameters of all earlier layers.
 *
 * A layer is a matrix: a row per input, then the biases, then ln r; packed vectors are in that order. */
#ifndef RTID_NEURONS_H
#define RTID_NEURONS_H

#include "rtid_optimizer.h"
#include "rtid_tanh.h"

typedef struct {
    int layers; /* counts the inputs and the outputs */
    const int32_t *sizes;
    int exact;
    float slowest, fastest; /* the initial rates are log-uniform between these */
    rtid_optimizer_config optimizer;
    uint32_t seed;
} rtid_neurons_config;

typedef struct {
    int inputs, units, width; /* `width` is the units, padded */
    int earlier;              /* floats in all the matrices before this one */
    float *weights, *effects; /* the parameters, and the sensitivity of each one's own neuron */
    float *inherited;         /* for the exact rule: `earlier` sensitivities for each unit */
    float *states, *outputs, *rates, *shares, *deltas; /* x, f(x), r, b and the backpropagated error */
} rtid_neuron_layer;
RTID_SIZE_32(rtid_neuron_layer, 48);

typedef struct {
    const rtid_neurons_config *config;
    int count, weight_count;
    rtid_neuron_layer *layers;
    rtid_optimizer optimizer;
    rtid_noise *noises; /* for rtid_neurons_update */
    float *input, *errors, *spread, *total;
    float *stash; /* the states saved by rtid_neurons_rehearse */
} rtid_neurons;
RTID_SIZE_32(rtid_neurons, 124);

RTID_API void rtid_neurons_place(rtid_neurons *net, const rtid_neurons_config *config, rtid_arena *arena);

/* `pace` multiplies the configured rates. */
RTID_API void rtid_neurons_reset(rtid_neurons *net, float pace);

/* Starts a run: in the steady state of `input`, or with zero states if it is null. */
RTID_API void rtid_neurons_settle(rtid_neurons *net, const float *input);

/* The same, but the sensitivities stay as they are. */
RTID_API void rtid_neurons_settle_states(rtid_neurons *net, const float *input);

/* With `begin`, saves the states and zeroes them, for a separate simulation. Without it, restores them. */
RTID_API void rtid_neurons_rehearse(rtid_neurons *net, int begin);

/* One step; returns the outputs. Without `track`, the sensitivities are not advanced. */
RTID_API const float *rtid_neurons_step(rtid_neurons *net, const float *input, int track);

/* After a tracked step: the packed gradient of the outputs, each weighted by `blend`. */
RTID_API void rtid_neurons_gradient(rtid_neurons *net, const float *blend, float *packed);

/* After a tracked step. */
RTID_API void rtid_neurons_correct(rtid_neurons *net, const float *target, const rtid_noise *noises);

/* A step and its correction. Returns the squared error before it, RTID_BAD_SAMPLE or RTID_DIVERGED. */
RTID_API float rtid_neurons_update(rtid_neurons *net, const float *input, const float *target);

RTID_API void rtid_neurons_visit_state(rtid_neurons *net, rtid_visitor *visitor);

RTID_INLINE rtid_neuron_layer *rtid_neurons_last(const rtid_neurons *net) {
    return &net->layers[net->count - 1];
}

#endif
