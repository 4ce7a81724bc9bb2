/* A multilayer perceptron (rtid_mlp.h) and its optimizer (rtid_optimizer.h): one sample in, one update of
 * the weights.
 *
 * The extended Kalman filter takes the outputs as sequential scalar measurements. The gradient methods
 * take the direction sum_o trust_o e_o dy_o/dw, with e the error and trust its Huber weight. */
#ifndef RTID_NETWORK_H
#define RTID_NETWORK_H

#include "rtid_mlp.h"
#include "rtid_optimizer.h"

typedef struct {
    rtid_mlp_shape shape;
    rtid_optimizer_config optimizer;
    uint32_t seed;
} rtid_network_config;

typedef struct {
    rtid_mlp mlp;
    rtid_optimizer optimizer;
    uint32_t seed;
    float *errors;
    rtid_noise *noises; /* for rtid_network_update; as a learner it is given them */
} rtid_network;
RTID_SIZE_32(rtid_network, 144);

RTID_API void rtid_network_place(rtid_network *network, const rtid_network_config *config, rtid_arena *arena);
RTID_API void rtid_network_reset(rtid_network *network);

/* Returns the squared error before the update, RTID_BAD_SAMPLE or RTID_DIVERGED. */
RTID_API float rtid_network_update(rtid_network *network, const float *input, const float *target);

RTID_API void rtid_network_visit_state(rtid_network *network, rtid_visitor *visitor);

/* Its configuration is an rtid_network_config. */
RTID_API const rtid_learner_kind *rtid_network_kind(void);

#endif
