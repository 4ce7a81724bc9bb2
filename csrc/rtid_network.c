#include "rtid_network.h"

RTID_API void rtid_network_place(rtid_network *network, const rtid_network_config *config,
                                 rtid_arena *arena) {
    rtid_mlp_place(&network->mlp, &config->shape, arena);
    rtid_optimizer_place(&network->optimizer, &config->optimizer, network->mlp.weight_count, arena);
    network->errors = rtid_take_floats(arena, config->shape.sizes[config->shape.layers - 1]);
    network->seed = config->seed;
}

RTID_API void rtid_network_reset(rtid_network *network) {
    uint32_t seed = network->seed, random = rtid_random(&seed);
    rtid_mlp_randomize(&network->mlp, &random);
    rtid_optimizer_reset(&network->optimizer);
}

static float network_update_by_gradient(rtid_network *network, const float *input, const float *target) {
    rtid_mlp *mlp = &network->mlp;
    int outputs = mlp->shape.sizes[mlp->shape.layers - 1];
    float squared = 0.0f;
    if (!rtid_all_usable(input, mlp->shape.sizes[0]) || !rtid_all_usable(target, outputs))
        return RTID_BAD_SAMPLE;
    rtid_mlp_forward(mlp, input);
    if (!rtid_all_usable(mlp->output, outputs)) return RTID_DIVERGED;
    for (int o = 0; o < outputs; o++) {
        network->errors[o] = rtid_flush(target[o] - mlp->output[o], RTID_TINY);
        squared += rtid_square(network->errors[o]);
    }
    rtid_mlp_gradient(mlp, network->errors, network->optimizer.gradient);
    rtid_mlp_add(mlp, 1.0f, rtid_optimizer_descend(&network->optimizer));
    return squared;
}

RTID_API float rtid_network_update(rtid_network *network, const float *input, const float *target) {
    rtid_optimizer *optimizer = &network->optimizer;
    float squared = rtid_optimizer_is_plain(optimizer)
                        ? rtid_mlp_descend(&network->mlp, input, target, rtid_optimizer_step(optimizer))
                        : network_update_by_gradient(network, input, target);
    if (squared >= 0.0f) rtid_optimizer_count(optimizer);
    return squared;
}

RTID_API void rtid_network_walk(rtid_network *network, rtid_walker *walker) {
    rtid_mlp_walk(&network->mlp, walker);
    rtid_optimizer_walk(&network->optimizer, walker);
}
