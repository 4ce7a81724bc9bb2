#include "rtid_state_space.h"

#include "rtid_stuck.h"

/* Rows that a frozen model keeps: a power of two above the longest dead time. */
#define STATE_SPACE_RECENT 64
/* Healthy error over free-run error, which is of unseen samples but varies with the motion. */
#define STATE_SPACE_HEALTHY_MARGIN 2.0f
/* The least healthy error, in deviations: a very good fit must not make a harmless error an alarm. */
#define STATE_SPACE_HEALTHY_FLOOR 0.03f
/* Time scales for which the states remember motion outside the training range. */
#define STATE_SPACE_UNFAMILIAR 16.0f
/* Samples in the recent size of an output. Where that is over its deviation, so is a healthy error. */
#define STATE_SPACE_SWING_MEMORY 64.0f
/* A model vouches for its fit below this free-run error, for inputs within so many times its own speed. */
#define STATE_SPACE_VOUCHED 0.1f
#define STATE_SPACE_ALIKE 2.0f

typedef struct {
    rtid_bank bank;
    rtid_school school;
    int learns;
    rtid_stuck stuck;
    rtid_tape recent;
    float *sample, *predicted, *linear;
    rtid_variogram *heard;   /* of each input, since it was frozen */
    float *speeds;           /* of each input in training: its step over its deviation, squared */
    float *swings;           /* of each output: the recent mean square of its predictions, in deviations */
    float *low, *high;       /* of each channel, in training */
    float *mean, *deviation; /* of each output */
    float *errors;           /* each output's free-run error, or RTID_UNTRIED */
    float unfamiliar;        /* time scales until change detection goes on */
    int32_t was_frozen;
} rtid_state_space;
RTID_SIZE_32(rtid_state_space, 372);

RTID_INLINE int state_space_learns(const rtid_state_space *model) {
    return !RTID_PREDICT_ONLY && model->learns;
}

static void *state_space_place(const void *configuration, rtid_arena *arena) {
    const rtid_state_space_config *config = (const rtid_state_space_config *)configuration;
    rtid_state_space measured, *placed = RTID_TAKE(arena, rtid_state_space, 1),
                               *model = placed ? placed : &measured;
    const int outputs = config->bank.outputs, channels = outputs + config->bank.inputs;
    model->learns = config->learns;
    rtid_bank_place(&model->bank, &config->bank, config->learns, arena);
    if (state_space_learns(model)) rtid_school_place(&model->school, &model->bank, config->seed, arena);
    rtid_stuck_place(&model->stuck, channels, outputs, arena);
    rtid_tape_place(&model->recent, channels, STATE_SPACE_RECENT, arena);
    model->sample = rtid_take_floats(arena, channels);
    model->predicted = rtid_take_floats(arena, outputs);
    model->linear = rtid_take_floats(arena, outputs);
    model->heard = RTID_TAKE(arena, rtid_variogram, config->bank.inputs);
    model->speeds = rtid_take_floats(arena, config->bank.inputs);
    model->swings = rtid_take_floats(arena, outputs);
    model->low = rtid_take_floats(arena, channels);
    model->high = rtid_take_floats(arena, channels);
    model->mean = rtid_take_floats(arena, outputs);
    model->deviation = rtid_take_floats(arena, outputs);
    model->errors = rtid_take_floats(arena, outputs);
    return placed;
}

static void state_space_reset(rtid_identifier *identifier) {
    rtid_state_space *model = (rtid_state_space *)identifier->model;
    rtid_bank_reset(&model->bank);
    if (state_space_learns(model)) rtid_school_reset(&model->school, &model->bank);
    rtid_stuck_reset(&model->stuck);
    rtid_tape_reset(&model->recent);
    rtid_fill(model->low, RTID_HUGE, model->recent.channels);
    rtid_fill(model->high, -RTID_HUGE, model->recent.channels);
    rtid_fill(model->errors, RTID_UNTRIED, identifier->outputs);
}

static void state_space_start(rtid_identifier *identifier) { (void)identifier; }

/* Returns whether it predicted the sample. */
static int state_space_learn(rtid_identifier *identifier, rtid_state_space *model, int measured,
                             int starts_run) {
    const rtid_excitation *excitation = &model->school.excitation;
    if (!rtid_school_teach(&model->school, &model->bank, model->sample, measured, starts_run,
                           model->predicted, model->errors, &identifier->observer))
        return 0;
    for (int c = 0; c < excitation->tape.channels; c++) {
        model->low[c] = rtid_min(model->low[c], excitation->low[c]);
        model->high[c] = rtid_max(model->high[c], excitation->high[c]);
    }
    for (int i = 0; i < excitation->inputs; i++)
        model->speeds[i] = rtid_variogram_speed(&excitation->variograms[excitation->outputs + i]);
    for (int o = 0; o < identifier->outputs; o++) {
        const rtid_outcome outcome = {model->sample[o], model->predicted[o], 0.0f, 0.0f, 0, 0};
        model->mean[o] = excitation->variograms[o].origin + excitation->variograms[o].mean;
        model->deviation[o] = rtid_variogram_deviation(&excitation->variograms[o]);
        if (rtid_tape_measured(&excitation->tape, rtid_tape_newest(&excitation->tape)) &&
            model->errors[o] >= 0.0f)
            rtid_score_add(&identifier->scores[o], &outcome);
    }
    return 1;
}

/* Whether the inputs move about as fast as in training. Other frequencies are outside its range too. */
static int state_space_is_alike(rtid_state_space *model, int outputs) {
    const float most = STATE_SPACE_ALIKE * STATE_SPACE_ALIKE;
    int alike = 1;
    for (int i = 0; i < model->bank.config->inputs; i++) {
        rtid_variogram_add(&model->heard[i], &model->recent, rtid_tape_newest(&model->recent), 1,
                           outputs + i);
        const float speed = rtid_variogram_speed(&model->heard[i]);
        alike &= speed <= most * model->speeds[i] && model->speeds[i] <= most * speed;
    }
    return alike;
}

static float state_space_swing(rtid_state_space *model, int o) {
    const float away =
        rtid_abs(model->predicted[o] - model->mean[o]) / rtid_max(model->deviation[o], RTID_TINY);
    const float squared = rtid_square(rtid_clamp(away, RTID_TINY, RTID_RECURRENT_MOST));
    model->swings[o] += (squared - model->swings[o]) / STATE_SPACE_SWING_MEMORY;
    return rtid_sqrt(model->swings[o]);
}

/* An output is outside its range only if its prediction is too. One alone is a change, or a poor model. */
static void state_space_score(rtid_identifier *identifier, rtid_state_space *model) {
    const int alike = state_space_is_alike(model, identifier->outputs);
    int outside = 0;
    for (int c = 0; c < model->recent.channels; c++) {
        const float value = model->sample[c],
                    predicted = c < identifier->outputs ? model->predicted[c] : value;
        outside |= rtid_max(value, predicted) < model->low[c] || rtid_min(value, predicted) > model->high[c];
    }
    model->unfamiliar = outside ? STATE_SPACE_UNFAMILIAR
                                : rtid_max(model->unfamiliar - model->bank.entries[0].net.pace, 0.0f);
    for (int o = 0; o < identifier->outputs; o++) {
        const rtid_outcome outcome = {model->sample[o], model->predicted[o],
                                      model->linear[o], model->mean[o],
                                      outside,          model->unfamiliar == 0.0f};
        rtid_score_add(&identifier->scores[o], &outcome);
        identifier->scores[o].watch.noise = identifier->scores[o].healthy * state_space_swing(model, o);
        identifier->scores[o].watch.vouched = alike && model->errors[o] < STATE_SPACE_VOUCHED;
        rtid_identifier_watch(identifier, o, &outcome, (float)identifier->clock.rate);
    }
}

RTID_INLINE int state_space_settles(const rtid_state_space *model) {
    return rtid_tape_age(&model->recent, rtid_tape_newest(&model->recent)) < RTID_STATE_SPACE_SETTLING;
}

static int state_space_predict(rtid_identifier *identifier, rtid_state_space *model, int measured,
                               int starts_run) {
    rtid_bank *bank = &model->bank;
    rtid_tape_add(&model->recent, model->sample, measured, starts_run);
    if (rtid_bank_leader(bank) < 0) return 0;
    const int newest = rtid_tape_newest(&model->recent), outputs = identifier->outputs;
    const int settling = state_space_settles(model);
    rtid_fill(model->predicted, 0.0f, outputs);
    for (int i = 0; i <= bank->config->forms; i++) {
        rtid_entry *entry = &bank->entries[i];
        int wanted = i == bank->config->linear;
        for (int o = 0; o < outputs; o++) wanted |= entry->shares[o] > 0.0f;
        if (!wanted) continue;
        const int row = rtid_bank_read(bank, entry, &model->recent, newest);
        if (settling || !identifier->free_run)
            rtid_bank_follow(bank, entry, &entry->net, &entry->tracker, row);
        else
            rtid_bank_run(bank, entry, &entry->net, entry->tracker.state);
        rtid_bank_blend(bank, entry, model->predicted);
        if (i == bank->config->linear) rtid_copy(model->linear, bank->given, outputs);
    }
    if (measured && !settling) state_space_score(identifier, model);
    return 1;
}

static void state_space_take_tick(const rtid_identifier *identifier, rtid_state_space *model) {
    for (int i = 0; i < model->recent.channels; i++) model->sample[i] = (float)identifier->clock.tick[i];
}

RTID_API void rtid_state_space_rehearse(rtid_identifier *identifier, int index, float *predicted,
                                        float *slopes) {
    rtid_state_space *model = (rtid_state_space *)identifier->model;
    rtid_bank *bank = &model->bank;
    rtid_entry *entry = &bank->entries[index];
    rtid_tracker *tracker = slopes ? &model->school.members[entry->form].replay : &entry->tracker;
    const int outputs = identifier->outputs, count = rtid_recurrent_weights(&entry->net.shape);
    state_space_take_tick(identifier, model);
    rtid_tape_add(&model->recent, model->sample, identifier->clock.measured, identifier->clock.starts_run);
    const int row = rtid_bank_read(bank, entry, &model->recent, rtid_tape_newest(&model->recent));
    if (row & RTID_READ_BEGINS) rtid_tracker_begin(tracker, &entry->net, bank->scaled);
    for (int o = 0; slopes && o < outputs; o++) {
        rtid_tracker_measure(tracker, &entry->net, bank->scaled + outputs, o, 1.0f, &bank->work);
        for (int i = 0; i < count; i++) slopes[o * count + i] = entry->scale[o] * bank->work.gradient[i];
    }
    if (state_space_settles(model) || slopes)
        rtid_bank_follow(bank, entry, &entry->net, tracker, state_space_settles(model) ? row : 0);
    else
        rtid_bank_run(bank, entry, &entry->net, tracker->state);
    rtid_copy(predicted, bank->given, outputs);
}

static void state_space_tick(rtid_identifier *identifier) {
    rtid_state_space *model = (rtid_state_space *)identifier->model;
    const rtid_clock *clock = &identifier->clock;
    const int measured =
        clock->measured && !rtid_stuck_check(&model->stuck, clock->tick, &identifier->observer);
    const int starts_run = clock->starts_run || model->was_frozen != identifier->frozen;
    model->was_frozen = identifier->frozen;
    state_space_take_tick(identifier, model);
    const int predicted = state_space_learns(model) && !identifier->frozen
                              ? state_space_learn(identifier, model, measured, starts_run)
                              : state_space_predict(identifier, model, measured, starts_run);
    const rtid_example example = {0.0f,          1,
                                  measured,      model->sample + identifier->outputs,
                                  model->sample, predicted ? model->predicted : NULL};
    if (identifier->observer.example) identifier->observer.example(&identifier->observer, &example);
}

/* An integrator's error grows without bound on a healthy rig too, so it can show no change. */
static void state_space_begin_watch(rtid_identifier *identifier) {
    const rtid_state_space *model = (const rtid_state_space *)identifier->model;
    for (int i = 0; i < model->bank.config->inputs; i++) rtid_variogram_reset(&model->heard[i]);
    for (int o = 0; o < identifier->outputs; o++) {
        int watched = model->errors[o] >= 0.0f;
        for (int i = 0; i <= model->bank.config->forms; i++)
            watched &=
                !(model->bank.entries[i].net.shape.integrating && model->bank.entries[i].shares[o] > 0.0f);
        if (watched)
            identifier->scores[o].healthy =
                rtid_max(STATE_SPACE_HEALTHY_MARGIN * model->errors[o], STATE_SPACE_HEALTHY_FLOOR) *
                model->deviation[o];
    }
}

static void state_space_visit_state(rtid_identifier *identifier, rtid_visitor *visitor) {
    rtid_state_space *model = (rtid_state_space *)identifier->model;
    rtid_bank_visit_state(&model->bank, visitor);
    rtid_visit_floats(visitor, "low", RTID_LASTING, model->low, model->recent.channels);
    rtid_visit_floats(visitor, "high", RTID_LASTING, model->high, model->recent.channels);
    rtid_visit_floats(visitor, "mean", RTID_LASTING, model->mean, identifier->outputs);
    rtid_visit_floats(visitor, "deviation", RTID_LASTING, model->deviation, identifier->outputs);
    rtid_visit_floats(visitor, "free_run_errors", RTID_LASTING, model->errors, identifier->outputs);
    rtid_visit_floats(visitor, "input_speeds", RTID_LASTING, model->speeds, model->bank.config->inputs);
    if (state_space_learns(model)) rtid_school_visit_state(&model->school, &model->bank, visitor);
    rtid_stuck_visit_state(&model->stuck, visitor);
    rtid_tape_visit_state(&model->recent, "recent", "recent_counts", RTID_RUNNING, visitor);
    for (int i = 0; i < model->bank.config->inputs; i++)
        rtid_variogram_visit_state(&model->heard[i], "heard", RTID_RUNNING, visitor);
    rtid_visit_floats(visitor, "swings", RTID_RUNNING, model->swings, identifier->outputs);
    rtid_visit_floats(visitor, "unfamiliar", RTID_RUNNING, &model->unfamiliar, 1);
    rtid_visit_int(visitor, "was_frozen", RTID_RUNNING, &model->was_frozen, 0, 1);
}

RTID_API const rtid_model_kind *rtid_state_space_kind(void) {
    static const rtid_model_kind kind = {state_space_place,       RTID_IF_LEARNING(state_space_reset),
                                         state_space_start,       state_space_tick,
                                         state_space_begin_watch, state_space_visit_state};
    return &kind;
}
