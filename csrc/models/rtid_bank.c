#include "rtid_bank.h"

/* Scaled units: smaller values count as zero, against subnormal products. */
#define BANK_TINY 1e-9f
/* R over the mean squared innovation. Over one, since the errors of a free run are far from independent. */
#define BANK_NOISE_MARGIN 3.0f
/* Added to that mean: float32 could not hold the covariance of a more exact fit. */
#define BANK_LEAST_NOISE 1e-7f
/* Below this pace, neighbouring samples tell the same, and each counts for less. */
#define BANK_FULL_PACE 0.1f
#define BANK_INTEGRATING_PACE 1.0f
/* Q over the mean squared innovation. A network has none, so that it learns to run free. A linear model has
 * a little, for what it cannot express, and so has an integrator, whose errors never fade. */
#define BANK_LINEAR_STATE_NOISE 0.003f
#define BANK_INTEGRATOR_NOISE 0.001f
/* Keeps a loaded pace from being divided by. */
#define BANK_LEAST_PACE 1e-6f

RTID_API rtid_recurrent_shape rtid_bank_shape(const rtid_bank_config *config, int form) {
    const rtid_recurrent_shape shape = {config->inputs, config->outputs, (int)config->states[form],
                                        (int)config->hidden[form], (int)config->integrating[form]};
    return shape;
}

RTID_API int rtid_bank_weights(const rtid_bank *bank, int entry) {
    if (entry == bank->config->forms) return bank->most_weights;
    const rtid_recurrent_shape shape = rtid_bank_shape(bank->config, entry);
    return rtid_recurrent_weights(&shape);
}

RTID_API void rtid_bank_place(rtid_bank *bank, const rtid_bank_config *config, int learns,
                              rtid_arena *arena) {
    const int channels = config->outputs + config->inputs;
    bank->config = config, bank->largest = rtid_bank_shape(config, 0), bank->most_weights = 0;
    for (int form = 0; form < config->forms; form++) {
        bank->largest.states = rtid_max_int(bank->largest.states, (int)config->states[form]);
        bank->largest.hidden = rtid_max_int(bank->largest.hidden, (int)config->hidden[form]);
        bank->most_weights = rtid_max_int(bank->most_weights, rtid_bank_weights(bank, form));
    }
    bank->entries = RTID_TAKE(arena, rtid_entry, config->forms + 1);
    for (int i = 0; i <= config->forms; i++) {
        rtid_entry measured, *entry = bank->entries ? &bank->entries[i] : &measured;
        entry->form = i < config->forms ? i : 0;
        entry->net.shape = rtid_bank_shape(config, (int)entry->form);
        entry->net.weights = rtid_take_floats(arena, RTID_RECURRENT_ROOM(rtid_bank_weights(bank, i)));
        entry->centre = rtid_take_floats(arena, channels);
        entry->scale = rtid_take_floats(arena, channels);
        entry->noises = rtid_take_floats(arena, config->outputs);
        entry->shares = rtid_take_floats(arena, config->outputs);
        entry->errors = rtid_take_floats(arena, config->outputs);
        rtid_tracker_place(&entry->tracker, rtid_bank_states(bank, i), 0, arena);
    }
    bank->scaled = rtid_take_floats(arena, channels);
    bank->given = rtid_take_floats(arena, config->outputs);
    rtid_tracker_place_work(&bank->work, &bank->largest, learns ? bank->most_weights : 0, arena);
}

/* The rest of an entry is written when it starts to learn. */
RTID_API void rtid_bank_reset(rtid_bank *bank) {
    for (int i = 0; i <= bank->config->forms; i++) {
        rtid_fill(bank->entries[i].shares, 0.0f, bank->config->outputs);
        rtid_fill(bank->entries[i].errors, RTID_UNTRIED, bank->config->outputs);
    }
}

RTID_API int rtid_bank_leader(const rtid_bank *bank) {
    int leader = -1;
    float most = 0.0f;
    for (int i = 0; i <= bank->config->forms; i++) {
        float total = 0.0f;
        for (int o = 0; o < bank->config->outputs; o++) total += bank->entries[i].shares[o];
        if (total > most) most = total, leader = i;
    }
    return leader;
}

RTID_API void rtid_bank_keep(rtid_bank *bank, int entry) {
    const rtid_entry *from = &bank->entries[entry];
    rtid_entry *keeper = rtid_bank_keeper(bank);
    const int outputs = bank->config->outputs, channels = outputs + bank->config->inputs;
    const int count = rtid_recurrent_weights(&from->net.shape);
    keeper->form = from->form, keeper->delay = from->delay, keeper->net.pace = from->net.pace;
    keeper->net.shape = rtid_bank_shape(bank->config, (int)from->form);
    for (int i = 0; i < bank->most_weights; i++)
        keeper->net.weights[i] = i < count ? from->net.weights[i] : 0.0f;
    rtid_copy(keeper->centre, from->centre, channels);
    rtid_copy(keeper->scale, from->scale, channels);
    rtid_copy(keeper->noises, from->noises, outputs);
    rtid_copy(keeper->errors, from->errors, outputs);
    for (int i = 0; i < bank->config->forms; i++) rtid_fill(bank->entries[i].shares, 0.0f, outputs);
    rtid_fill(keeper->shares, 1.0f, outputs);
}

RTID_API int rtid_bank_read(rtid_bank *bank, const rtid_entry *entry, const rtid_tape *tape, int index) {
    const int outputs = bank->config->outputs, age = rtid_tape_age(tape, index);
    const float *now = rtid_tape_row(tape, index),
                *then = rtid_tape_row(tape, index - rtid_min_int((int)entry->delay, age));
    for (int i = 0; i < tape->channels; i++) {
        const float most = i < outputs ? RTID_INTEGRATOR_MOST : RTID_RECURRENT_MOST;
        const float value =
            ((i < outputs ? now : then)[i] - entry->centre[i]) / rtid_max(entry->scale[i], RTID_TINY);
        bank->scaled[i] = rtid_flush(rtid_clamp(value, -most, most), BANK_TINY);
    }
    return (rtid_tape_measured(tape, index) ? RTID_READ_MEASURED : 0) |
           (age <= entry->delay ? RTID_READ_BEGINS : 0);
}

RTID_API float rtid_entry_oversampling(const rtid_entry *entry) {
    const float full = entry->net.shape.integrating ? BANK_INTEGRATING_PACE : BANK_FULL_PACE;
    return rtid_max(1.0f, full / rtid_max(entry->net.pace, BANK_LEAST_PACE));
}

RTID_API float rtid_entry_measurement_noise(const rtid_entry *entry, int output) {
    return BANK_NOISE_MARGIN * rtid_entry_oversampling(entry) *
           (rtid_max(entry->noises[output], 0.0f) + BANK_LEAST_NOISE);
}

RTID_API void rtid_bank_advance(rtid_bank *bank, const rtid_entry *entry, const rtid_recurrent *net,
                                rtid_tracker *tracker, float slack) {
    const int outputs = bank->config->outputs;
    float level = 0.0f;
    for (int o = 0; o < outputs; o++) level += entry->noises[o];
    level /= (float)outputs * rtid_entry_oversampling(entry);
    const float noise = net->shape.hidden || net->shape.integrating ? 0.0f : BANK_LINEAR_STATE_NOISE;
    rtid_tracker_advance(tracker, net, bank->scaled + outputs, (noise + slack) * level,
                         BANK_INTEGRATOR_NOISE * level, &bank->work);
}

RTID_API void rtid_bank_unscale(rtid_bank *bank, const rtid_entry *entry, int output, float scaled) {
    bank->given[output] =
        rtid_clamp(entry->centre[output] + scaled * entry->scale[output], -RTID_HUGE, RTID_HUGE);
}

static void bank_predict(rtid_bank *bank, const rtid_entry *entry, const rtid_recurrent *net,
                         const float *state) {
    const int outputs = bank->config->outputs;
    const float *predicted = rtid_recurrent_evaluate(net, state, bank->scaled + outputs, &bank->work.net);
    for (int o = 0; o < outputs; o++) rtid_bank_unscale(bank, entry, o, predicted[o]);
}

RTID_API void rtid_bank_run(rtid_bank *bank, const rtid_entry *entry, const rtid_recurrent *net,
                            float *state) {
    bank_predict(bank, entry, net, state);
    rtid_recurrent_advance(net, state, &bank->work.net);
}

RTID_API void rtid_bank_follow(rtid_bank *bank, const rtid_entry *entry, const rtid_recurrent *net,
                               rtid_tracker *tracker, int row) {
    const int outputs = bank->config->outputs;
    if (row & RTID_READ_BEGINS) rtid_tracker_begin(tracker, net, bank->scaled);
    bank_predict(bank, entry, net, tracker->state);
    for (int o = 0; row & RTID_READ_MEASURED && o < outputs; o++) {
        const float predicted = rtid_tracker_measure(tracker, net, bank->scaled + outputs, o,
                                                     rtid_entry_measurement_noise(entry, o), &bank->work);
        rtid_tracker_correct(tracker, net, rtid_innovation(bank->scaled[o] - predicted, bank->work.variance),
                             &bank->work);
    }
    rtid_bank_advance(bank, entry, net, tracker, 0.0f);
}

RTID_API void rtid_bank_blend(const rtid_bank *bank, const rtid_entry *entry, float *sum) {
    for (int o = 0; o < bank->config->outputs; o++) sum[o] += entry->shares[o] * bank->given[o];
}

RTID_API void rtid_bank_visit_state(rtid_bank *bank, rtid_visitor *visitor) {
    const rtid_bank_config *config = bank->config;
    rtid_entry *keeper = rtid_bank_keeper(bank);
    rtid_visit_int(visitor, "kept_form", RTID_LASTING, &keeper->form, 0, config->forms - 1);
    keeper->net.shape = rtid_bank_shape(config, (int)keeper->form);
    for (int i = 0; i <= config->forms; i++) {
        rtid_entry *entry = &bank->entries[i];
        rtid_visit_floats(visitor, "weights", RTID_LASTING, entry->net.weights, rtid_bank_weights(bank, i));
        rtid_visit_floats(visitor, "pace", RTID_LASTING, &entry->net.pace, 1);
        rtid_visit_int(visitor, "delay", RTID_LASTING, &entry->delay, 0, RTID_MOST_DELAY);
        rtid_visit_floats(visitor, "centre", RTID_LASTING, entry->centre, config->outputs + config->inputs);
        rtid_visit_floats(visitor, "scale", RTID_LASTING, entry->scale, config->outputs + config->inputs);
        rtid_visit_floats(visitor, "variance", RTID_LASTING, entry->noises, config->outputs);
        rtid_visit_floats(visitor, "shares", RTID_LASTING, entry->shares, config->outputs);
        rtid_visit_floats(visitor, "entry_errors", RTID_LASTING, entry->errors, config->outputs);
        rtid_tracker_visit_state(&entry->tracker, rtid_bank_states(bank, i), "states", "states_ages",
                                 RTID_RUNNING, visitor);
    }
}
