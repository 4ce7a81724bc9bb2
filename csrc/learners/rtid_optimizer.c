#include "rtid_optimizer.h"

/* The cap on the error variance that `caution` inflates. A larger error is model error, and inflating R
 * for it would only slow its removal. */
#define OPTIMIZER_CAUTION_CAP 3e-4f
/* The floor of R: below this, float32 cannot keep the covariance positive. */
#define OPTIMIZER_LEAST_NOISE 1e-5f
/* The floor of the Huber weight, so that R stays finite. */
#define OPTIMIZER_LEAST_TRUST 1e-6f
/* Process noise frees the weights from their first, poor linearisation, and later only adds variance. It
 * is divided by 1 + this * updates. */
#define OPTIMIZER_DRIFT_DECAY (1.0f / 32768)
/* That divisor stops here, so that the filter can still follow a slow change. */
#define OPTIMIZER_MOST_DRIFT_DIVISOR 256.0f
/* The same for the thaw, before it is squared: it lasts for a few hundred updates. */
#define OPTIMIZER_THAW_DECAY 0.01f

#define ADAM_MEAN_DECAY 0.9f     /* b1, at Adam's usual default */
#define ADAM_ENERGY_DECAY 0.999f /* b2, likewise */
#define ADAM_EPSILON 1e-8f       /* likewise; bounds the step where gradients vanish */
#define ADAM_BIAS_FLUSH 1e-8f    /* below this, 1 - b^n rounds to 1 in float32 */

RTID_API void rtid_optimizer_place(rtid_optimizer *optimizer, const rtid_optimizer_config *config,
                                   int weights, rtid_arena *arena) {
    optimizer->config = *config;
    int room = rtid_optimizer_is_plain(optimizer) ? 0 : RTID_PADDED(weights) + 8,
        kind = rtid_optimizer_kind(optimizer);
    optimizer->weights = room && kind != RTID_EKF ? weights : 0;
    optimizer->gradient = rtid_take_floats(arena, room);
    optimizer->velocity = rtid_take_floats(arena, kind == RTID_EKF ? 0 : room);
    optimizer->energy = rtid_take_floats(arena, kind == RTID_ADAM ? room : 0);
    optimizer->change = rtid_take_floats(arena, kind == RTID_ADAM ? room : 0);
    rtid_ekf_place(&optimizer->ekf, kind == RTID_EKF ? weights : 0, arena);
}

RTID_API void rtid_optimizer_reset(rtid_optimizer *optimizer) {
    optimizer->updates = 0;
    optimizer->fading[0] = optimizer->fading[1] = 1.0f;
    rtid_fill(optimizer->velocity, 0.0f, optimizer->weights);
    if (rtid_optimizer_kind(optimizer) == RTID_ADAM) rtid_fill(optimizer->energy, 0.0f, optimizer->weights);
    if (rtid_optimizer_kind(optimizer) == RTID_EKF) rtid_ekf_reset(&optimizer->ekf);
}

static const float *optimizer_adam(rtid_optimizer *optimizer) {
    float *decay_powers = optimizer->fading;
    decay_powers[0] = rtid_flush(decay_powers[0] * ADAM_MEAN_DECAY, ADAM_BIAS_FLUSH);
    decay_powers[1] = rtid_flush(decay_powers[1] * ADAM_ENERGY_DECAY, ADAM_BIAS_FLUSH);
    float root = rtid_sqrt(1.0f - decay_powers[1]);
    v8 step = v8_all(rtid_optimizer_step(optimizer) * root / (1.0f - decay_powers[0])),
       epsilon = v8_all(ADAM_EPSILON * root);
    for (int i = 0; i < optimizer->weights; i += 8) {
        v8 gradient = v8_flush(v8_load(optimizer->gradient + i), RTID_TINY);
        v8 mean = v8_mul(v8_all(ADAM_MEAN_DECAY), v8_load(optimizer->velocity + i));
        v8 mean_square = v8_mul(v8_all(ADAM_ENERGY_DECAY), v8_load(optimizer->energy + i));
        gradient = v8_min(v8_max(gradient, v8_all(-RTID_HUGE)), v8_all(RTID_HUGE));
        mean = v8_flush(v8_add_product(mean, v8_all(1.0f - ADAM_MEAN_DECAY), gradient), RTID_TINY);
        mean_square = v8_flush(
            v8_add_product(mean_square, v8_all(1.0f - ADAM_ENERGY_DECAY), v8_mul(gradient, gradient)),
            RTID_TINY_SQUARED);
        v8_store(optimizer->velocity + i, mean);
        v8_store(optimizer->energy + i, mean_square);
        v8_store(optimizer->change + i, v8_div(v8_mul(step, mean), v8_add(v8_sqrt(mean_square), epsilon)));
    }
    return optimizer->change;
}

RTID_API const float *rtid_optimizer_descend(rtid_optimizer *optimizer) {
    if (rtid_optimizer_kind(optimizer) == RTID_ADAM) return optimizer_adam(optimizer);
    v8 step = v8_all(rtid_optimizer_step(optimizer)), momentum = v8_all(optimizer->config.momentum);
    for (int i = 0; i < optimizer->weights; i += 8) {
        v8 kept = v8_mul(momentum, v8_load(optimizer->velocity + i));
        v8_store(optimizer->velocity + i,
                 v8_flush(v8_add_product(kept, step, v8_load(optimizer->gradient + i)), RTID_TINY));
    }
    return optimizer->velocity;
}

RTID_API const float *rtid_optimizer_measure(rtid_optimizer *optimizer, float error,
                                             const rtid_noise *noise) {
    const rtid_optimizer_config *config = &optimizer->config;
    float variance = rtid_min(config->caution * noise->variance,
                              config->caution * OPTIMIZER_CAUTION_CAP + noise->variance);
    variance = rtid_max(variance, OPTIMIZER_LEAST_NOISE);
    float drift = config->drift / rtid_min(1.0f + (float)optimizer->updates * OPTIMIZER_DRIFT_DECAY,
                                           OPTIMIZER_MOST_DRIFT_DIVISOR);
    if (optimizer->updates < RTID_THAW_UPDATES)
        drift += config->thaw / rtid_square(1.0f + (float)optimizer->updates * OPTIMIZER_THAW_DECAY);
    return rtid_ekf_update(&optimizer->ekf, optimizer->gradient, error,
                           variance / rtid_max(noise->trust, OPTIMIZER_LEAST_TRUST), drift * variance);
}

RTID_API void rtid_optimizer_visit_state(rtid_optimizer *optimizer, rtid_visitor *visitor) {
    rtid_visit_int(visitor, "updates", RTID_LEARNED, &optimizer->updates, 0, INT32_MAX);
    rtid_visit_floats(visitor, "velocity", RTID_LEARNED, optimizer->velocity, optimizer->weights);
    if (rtid_optimizer_kind(optimizer) == RTID_ADAM) {
        rtid_visit_floats(visitor, "energy", RTID_LEARNED, optimizer->energy, optimizer->weights);
        rtid_visit_floats(visitor, "fading", RTID_LEARNED, optimizer->fading, 2);
    }
    if (rtid_optimizer_kind(optimizer) == RTID_EKF) rtid_ekf_visit_state(&optimizer->ekf, visitor);
}
