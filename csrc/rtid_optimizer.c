#include "rtid_optimizer.h"

RTID_API void rtid_optimizer_place(rtid_optimizer *optimizer, const rtid_optimizer_config *config,
                                   int weights, rtid_arena *arena) {
    optimizer->config = *config;
    optimizer->weights = rtid_optimizer_is_plain(optimizer) ? 0 : weights;
    int room = optimizer->weights ? RTID_PADDED(weights) + 8 : 0;
    optimizer->gradient = rtid_take_floats(arena, room);
    optimizer->velocity = rtid_take_floats(arena, room);
}

RTID_API void rtid_optimizer_reset(rtid_optimizer *optimizer) {
    optimizer->updates = 0;
    rtid_fill(optimizer->velocity, 0.0f, optimizer->weights);
}

RTID_API const float *rtid_optimizer_descend(rtid_optimizer *optimizer) {
    v8 step = v8_all(rtid_optimizer_step(optimizer)), momentum = v8_all(optimizer->config.momentum);
    for (int i = 0; i < optimizer->weights; i += 8) {
        v8 kept = v8_mul(momentum, v8_load(optimizer->velocity + i));
        v8_store(optimizer->velocity + i,
                 v8_flush(v8_add_product(kept, step, v8_load(optimizer->gradient + i)), RTID_TINY));
    }
    return optimizer->velocity;
}

RTID_API void rtid_optimizer_walk(rtid_optimizer *optimizer, rtid_walker *walker) {
    rtid_walk_int(walker, "updates", RTID_LEARNED, &optimizer->updates, 0, INT32_MAX);
    rtid_walk_floats(walker, "velocity", RTID_LEARNED, optimizer->velocity, optimizer->weights);
}
