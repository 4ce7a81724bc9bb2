#include "rtid_network.h"

/* Initial EKF variance of a weight from a hidden unit to an output, in scaled units. Larger priors learn
 * faster, but move further on a poor linearisation. */
#define NETWORK_OUTPUT_PRIOR 0.2f
/* The same for a weight from an input, in a network without hidden layers. */
#define NETWORK_DIRECT_PRIOR 1.0f
/* The same for a bypass weight or an output's bias. */
#define NETWORK_BYPASS_PRIOR 0.3f
/* Caps step * |x|^2 at 1/2, as in normalised LMS: the bypass then corrects at most half of an error. */
#define NETWORK_STEP_MARGIN 2.0f

/* Inlined, the other optimizers would make plain descent pay for their vector stack frame. */
#ifdef RTID_WIDE
#define NETWORK_GENERAL static RTID_APART
#else
#define NETWORK_GENERAL static
#endif

RTID_INLINE int network_outputs(const rtid_network *network) {
    return network->mlp.shape.sizes[network->mlp.shape.layers - 1];
}

RTID_API void rtid_network_place(rtid_network *network, const rtid_network_config *config,
                                 rtid_arena *arena) {
    rtid_mlp_place(&network->mlp, &config->shape, arena);
    rtid_optimizer_place(&network->optimizer, &config->optimizer, network->mlp.weight_count, arena);
    network->errors = RTID_TAKE(arena, float, network_outputs(network));
    network->noises = RTID_TAKE(arena, rtid_noise, network_outputs(network));
    network->seed = config->seed;
}

/* A hidden weight's prior is divided by the fan-in, so that every unit's sum has the same variance. */
static void network_set_priors(rtid_network *network) {
    const rtid_mlp_shape *shape = &network->mlp.shape;
    const int last = shape->layers - 1, inputs = (int)shape->sizes[0],
              bypassed = shape->bypass && last > 1 ? inputs : 0;
    float *priors = network->optimizer.ekf.priors, prior = network->optimizer.config.prior;
    for (int l = 1; l < last; l++) {
        int count = (int)((shape->sizes[l - 1] + 1) * shape->sizes[l]);
        rtid_fill(priors, prior / (float)(shape->sizes[l - 1] + 1), count);
        priors += count;
    }
    for (int o = 0; o < shape->sizes[last]; o++, priors += shape->sizes[last - 1] + bypassed + 1) {
        rtid_fill(priors, last > 1 ? NETWORK_OUTPUT_PRIOR : NETWORK_DIRECT_PRIOR,
                  (int)shape->sizes[last - 1]);
        rtid_fill(priors + shape->sizes[last - 1], NETWORK_BYPASS_PRIOR, bypassed + 1);
    }
}

RTID_API void rtid_network_reset(rtid_network *network) {
    uint32_t seed = network->seed, random = rtid_random(&seed);
    rtid_mlp_randomize(&network->mlp, &random);
    if (rtid_optimizer_kind(&network->optimizer) == RTID_EKF) network_set_priors(network);
    rtid_optimizer_reset(&network->optimizer);
    for (int o = 0; o < network_outputs(network); o++)
        network->noises[o].variance = RTID_FIRST_VARIANCE, network->noises[o].trust = 1.0f;
}

/* Sequential EKF updates: each output is linearised at the weights that the previous one left. */
static void network_kalman_step(rtid_network *network, const float *input, const float *target,
                                const rtid_noise *noises) {
    rtid_mlp *mlp = &network->mlp;
    for (int o = 0, outputs = network_outputs(network); o < outputs; o++) {
        if (o) rtid_mlp_forward(mlp, input);
        rtid_fill(network->errors, 0.0f, outputs);
        network->errors[o] = 1.0f;
        rtid_mlp_gradient(mlp, network->errors, network->optimizer.gradient);
        float error = rtid_flush(target[o] - mlp->output[o], RTID_TINY);
        rtid_mlp_add(mlp, rtid_optimizer_measure(&network->optimizer, error, &noises[o]));
    }
}

static void network_descend(rtid_network *network, const float *target, const rtid_noise *noises) {
    rtid_mlp *mlp = &network->mlp;
    int plain = rtid_optimizer_is_plain(&network->optimizer);
    float step = plain ? rtid_optimizer_step(&network->optimizer) : 1.0f;
    /* On a large input, the bypass alone would overshoot the target. */
    if (plain && mlp->shape.bypass)
        step /=
            rtid_max(1.0f, NETWORK_STEP_MARGIN * step *
                               rtid_dot(mlp->activity, mlp->activity, RTID_PADDED((int)mlp->shape.sizes[0])));
    for (int o = 0; o < network_outputs(network); o++)
        network->errors[o] = step * noises[o].trust * rtid_flush(target[o] - mlp->output[o], RTID_TINY);
    if (plain) {
        rtid_mlp_correct(mlp, network->errors);
        return;
    }
    rtid_mlp_gradient(mlp, network->errors, network->optimizer.gradient);
    rtid_mlp_add(mlp, rtid_optimizer_descend(&network->optimizer));
}

static void network_correct(void *learner, const float *input, const float *target,
                            const rtid_noise *noises) {
    rtid_network *network = (rtid_network *)learner;
    if (rtid_optimizer_kind(&network->optimizer) == RTID_EKF)
        network_kalman_step(network, input, target, noises);
    else
        network_descend(network, target, noises);
    rtid_optimizer_count(&network->optimizer);
}

NETWORK_GENERAL float network_update_by_gradient(rtid_network *network, const float *input,
                                                 const float *target) {
    rtid_mlp *mlp = &network->mlp;
    int outputs = network_outputs(network);
    float squared = 0.0f;
    if (!rtid_all_usable(input, mlp->shape.sizes[0]) || !rtid_all_usable(target, outputs))
        return RTID_BAD_SAMPLE;
    rtid_mlp_forward(mlp, input);
    if (!rtid_all_usable(mlp->output, outputs)) return RTID_DIVERGED;
    for (int o = 0; o < outputs; o++) {
        float error = rtid_flush(target[o] - mlp->output[o], RTID_TINY);
        squared += error * error;
        if (rtid_optimizer_kind(&network->optimizer) == RTID_EKF) rtid_noise_add(&network->noises[o], error);
    }
    network_correct(network, input, target, network->noises);
    return squared;
}

RTID_API float rtid_network_update(rtid_network *network, const float *input, const float *target) {
    rtid_optimizer *optimizer = &network->optimizer;
    if (!rtid_optimizer_is_plain(optimizer)) return network_update_by_gradient(network, input, target);
    float squared = rtid_mlp_descend(&network->mlp, input, target, rtid_optimizer_step(optimizer));
    if (squared >= 0.0f) rtid_optimizer_count(optimizer);
    return squared;
}

RTID_API void rtid_network_visit_state(rtid_network *network, rtid_visitor *visitor) {
    rtid_mlp_visit_state(&network->mlp, visitor);
    rtid_optimizer_visit_state(&network->optimizer, visitor);
    for (int o = 0; rtid_optimizer_kind(&network->optimizer) == RTID_EKF && o < network_outputs(network); o++)
        rtid_visit_floats(visitor, "error_variance", RTID_LEARNED, &network->noises[o].variance, 1);
}

static void *network_place(const void *config, rtid_arena *arena) {
    rtid_network measured, *placed = RTID_TAKE(arena, rtid_network, 1);
    rtid_network_place(placed ? placed : &measured, (const rtid_network_config *)config, arena);
    return placed;
}

static const float *network_predict(void *learner, const float *input) {
    rtid_mlp *mlp = &((rtid_network *)learner)->mlp;
    rtid_mlp_forward(mlp, input);
    return mlp->output;
}

static void network_reset(void *learner) { rtid_network_reset((rtid_network *)learner); }
static void network_visit_state(void *learner, rtid_visitor *visitor) {
    rtid_network_visit_state((rtid_network *)learner, visitor);
}

static int network_weights(const void *config, void *learner, float **start) {
    if (learner) *start = ((rtid_network *)learner)->mlp.weights;
    return rtid_mlp_padded_count(&((const rtid_network_config *)config)->shape);
}

RTID_API const rtid_learner_kind *rtid_network_kind(void) {
    static const rtid_learner_kind kind = {network_place,
                                           RTID_IF_LEARNING(network_reset),
                                           network_predict,
                                           RTID_IF_LEARNING(network_correct),
                                           network_visit_state,
                                           NULL,
                                           RTID_IF_LEARNING(network_weights)};
    return &kind;
}
