#include "rtid_dynamic.h"

#include "rtid_linear.h"
#include "rtid_reservoir.h"
#include "rtid_snapshots.h"
#include "rtid_stuck.h"

/* The growth in range that forces a rescale. Large, because without replay a rescale loses all that was
 * learned. */
#define DYNAMIC_GROWTH 3.0f
/* At a standstill, learning stops after this many ticks: time to learn the settling, but not to forget the
 * motion. */
#define DYNAMIC_IDLE 256
/* Ticks in the outputs' mean speed: trades steadiness against following a change. */
#define DYNAMIC_SPEED_MEMORY 128.0f
/* Bounds on the outputs' rate per tick, so that the neurons start neither frozen nor without memory. */
#define DYNAMIC_LEAST_PACE 1e-4f
#define DYNAMIC_MOST_PACE 0.3f
/* Ticks at the start of a run that change detection skips, for the initial transient. */
#define DYNAMIC_WATCH_AGE (2 * RTID_DYNAMIC_LAGS)
/* The count of a run's ticks stops here, above every threshold on it. */
#define DYNAMIC_MOST_AGE (4 * RTID_DYNAMIC_LAGS)
/* Healthy error over running error. While learning, the weights follow the latest samples, so the running
 * error understates a frozen one. */
#define DYNAMIC_HEALTHY_MARGIN 4.0f
/* The least healthy error, in scaled units: a very good fit must not make a harmless error an alarm. */
#define DYNAMIC_HEALTHY_FLOOR 0.03f

typedef struct {
    rtid_neurons net;
    int inputs, outputs;
    rtid_reservoir reservoir; /* only for its scaling */
    rtid_stuck stuck;
    rtid_linear linear;
    float *lags; /* the linear model's terms: past outputs, inputs, and a one */
    float *sample, *scaled, *predicted;
    float *held; /* the last scaled inputs that were not far */
    float *low, *high, *mean;
    float learned;
    float *speeds; /* the mean move of each output, then its last value */
    float ticks;
    int32_t age, valid, idle;
} rtid_dynamic;
RTID_SIZE_32(rtid_dynamic, 324);

RTID_INLINE int dynamic_terms(const rtid_dynamic *model) {
    return model->outputs * RTID_DYNAMIC_LAGS + model->inputs * (RTID_DYNAMIC_LAGS + 1) + 1;
}

RTID_INLINE void dynamic_place_within(rtid_dynamic *model, const rtid_neurons_config *config,
                                      rtid_arena *arena) {
    const int inputs = model->inputs = (int)config->sizes[0],
              outputs = model->outputs = (int)config->sizes[config->layers - 1];
    rtid_neurons_place(&model->net, config, arena);
    const rtid_reservoir_config reservoir_config = {outputs + inputs, 0, RTID_DYNAMIC_KEPT, DYNAMIC_GROWTH,
                                                    RTID_LONGEST_SPIKE};
    rtid_reservoir_place(&model->reservoir, &reservoir_config, arena);
    rtid_stuck_place(&model->stuck, outputs + inputs, outputs, arena);
    rtid_linear_place(&model->linear, dynamic_terms(model), outputs, RTID_LINEAR_PRIOR, arena);
    model->lags = rtid_take_floats(arena, dynamic_terms(model));
    model->sample = rtid_take_floats(arena, outputs + inputs);
    model->scaled = rtid_take_floats(arena, outputs + inputs);
    model->predicted = rtid_take_floats(arena, outputs);
    model->held = rtid_take_floats(arena, inputs);
    model->low = rtid_take_floats(arena, inputs);
    model->high = rtid_take_floats(arena, inputs);
    model->mean = rtid_take_floats(arena, outputs);
    model->speeds = rtid_take_floats(arena, 2 * outputs);
}

static void *dynamic_place(const void *config, rtid_arena *arena) {
    rtid_dynamic measured, *placed = RTID_TAKE(arena, rtid_dynamic, 1);
    dynamic_place_within(placed ? placed : &measured, (const rtid_neurons_config *)config, arena);
    return placed;
}

/* The outputs' characteristic rate per tick: their mean speed in scaled units. */
static float dynamic_pace(const rtid_dynamic *model) {
    float pace = 0.0f;
    for (int o = 0; o < model->outputs; o++)
        pace += rtid_min(rtid_abs(model->speeds[o]) * model->reservoir.gain[o], 1.0f) / (float)model->outputs;
    return rtid_clamp(pace, DYNAMIC_LEAST_PACE, DYNAMIC_MOST_PACE);
}

static void dynamic_forget(rtid_dynamic *model) {
    rtid_neurons_reset(&model->net, dynamic_pace(model));
    rtid_linear_reset(&model->linear);
    rtid_fill(model->low, RTID_HUGE, model->inputs);
    rtid_fill(model->high, -RTID_HUGE, model->inputs);
    rtid_fill(model->mean, 0.0f, model->outputs);
    model->learned = 0.0f;
    model->age = model->valid = model->idle = 0;
}

static void dynamic_reset(rtid_identifier *identifier) {
    rtid_dynamic *model = (rtid_dynamic *)identifier->model;
    rtid_reservoir_reset(&model->reservoir, model->net.config->seed);
    rtid_stuck_reset(&model->stuck);
    rtid_fill(model->speeds, 0.0f, 2 * model->outputs);
    model->ticks = 0.0f;
    dynamic_forget(model);
}

static void dynamic_start(rtid_identifier *identifier) { (void)identifier; }

/* A run starts from rest if the rig has been seen without input, and else from its first input. */
RTID_INLINE void dynamic_first_input(const rtid_dynamic *model, int from_rest, float *input) {
    const float *centre = model->reservoir.centre + model->outputs,
                *gain = model->reservoir.gain + model->outputs;
    for (int i = 0; i < model->inputs; i++) {
        int rests = from_rest && rtid_abs(centre[i]) * gain[i] < RTID_DYNAMIC_RESTING;
        input[i] = rests ? -centre[i] * gain[i] : model->scaled[model->outputs + i];
    }
}

static void dynamic_begin(rtid_dynamic *model, int from_rest) {
    dynamic_first_input(model, from_rest, model->held);
    rtid_neurons_settle(&model->net, model->held);
    rtid_copy(rtid_neurons_last(&model->net)->states, model->scaled, model->outputs);
}

static void dynamic_measure_speed(rtid_dynamic *model, int starts_run) {
    model->ticks = rtid_min(model->ticks + 1.0f, DYNAMIC_SPEED_MEMORY);
    for (int o = 0; o < model->outputs; o++) {
        float *last = &model->speeds[model->outputs + o],
              move = starts_run ? 0.0f : rtid_abs(model->sample[o] - *last);
        model->speeds[o] =
            rtid_flush(model->speeds[o] + (move - model->speeds[o]) / model->ticks, RTID_FLUSH_STATE);
        *last = model->sample[o];
    }
}

static void dynamic_learn(rtid_dynamic *model) {
    rtid_neurons *net = &model->net;
    for (int o = 0; o < model->outputs; o++)
        rtid_noise_add(&net->noises[o], model->scaled[o] - rtid_neurons_last(net)->outputs[o]);
    rtid_neurons_correct(net, model->scaled, net->noises);
    if (model->valid == RTID_DYNAMIC_LAGS) rtid_linear_add(&model->linear, model->scaled, net->noises);
    model->learned = rtid_min(model->learned + 1.0f, RTID_MOST_COUNTED);
    for (int o = 0; o < model->outputs; o++)
        model->mean[o] += (model->sample[o] - model->mean[o]) / model->learned;
    for (int i = 0; i < model->inputs; i++) {
        float input = model->sample[model->outputs + i];
        model->low[i] = rtid_min(model->low[i], input), model->high[i] = rtid_max(model->high[i], input);
    }
}

static void dynamic_score(rtid_identifier *identifier, const rtid_dynamic *model, const float *linear) {
    int outside = 0;
    for (int i = 0; i < model->inputs; i++)
        outside |= model->sample[model->outputs + i] < model->low[i] ||
                   model->sample[model->outputs + i] > model->high[i];
    for (int o = 0; o < model->outputs; o++) {
        rtid_outcome outcome = {model->sample[o],
                                model->predicted[o],
                                rtid_reservoir_unscale(&model->reservoir, o, linear[o]),
                                model->mean[o],
                                outside,
                                !outside && model->age > DYNAMIC_WATCH_AGE};
        rtid_score_add(&identifier->scores[o], &outcome);
        rtid_identifier_watch(identifier, o, &outcome, (float)identifier->clock.rate);
    }
}

enum { DYNAMIC_MEASURED = 1, DYNAMIC_FORGOT = 2 };

/* Returns those flags. */
RTID_INLINE int dynamic_step(rtid_identifier *identifier) {
    rtid_dynamic *model = (rtid_dynamic *)identifier->model;
    const rtid_clock *clock = &identifier->clock;
    const int outputs = model->outputs, frozen = identifier->frozen;
    int measured = clock->measured && !rtid_stuck_check(&model->stuck, clock->tick, &identifier->observer),
        flags;
    float *input_lags = model->lags + outputs * RTID_DYNAMIC_LAGS;
    for (int i = 0; i < outputs + model->inputs; i++) model->sample[i] = (float)clock->tick[i];
    if (frozen || !measured)
        flags =
            rtid_reservoir_scale(&model->reservoir, model->sample, outputs + model->inputs, model->scaled);
    else {
        int settled = model->reservoir.settled;
        flags = rtid_reservoir_offer(&model->reservoir, model->sample, model->scaled);
        if (!(flags & RTID_IS_FAR) || flags & RTID_IS_NEW) dynamic_measure_speed(model, clock->starts_run);
        if (flags & RTID_OUTGROWN) {
            rtid_reservoir_rescale(&model->reservoir);
            flags = (flags & ~RTID_IS_FAR) | rtid_reservoir_scale(&model->reservoir, model->sample,
                                                                  outputs + model->inputs, model->scaled);
            dynamic_forget(model);
        } else
            for (int work = rtid_reservoir_sifting_work(&model->reservoir);
                 rtid_reservoir_sift(&model->reservoir, &work);)
                continue;
        if (settled && flags & (RTID_OUTGROWN | RTID_IS_FAR))
            rtid_report(&identifier->observer, flags & RTID_OUTGROWN ? RTID_EVENT_RESCALE : RTID_EVENT_FAR,
                        0.0);
    }
    if (clock->starts_run) model->age = model->valid = 0;
    if (!model->age) dynamic_begin(model, clock->starts_run);
    for (int i = 0; i < model->inputs; i++) {
        if (frozen || rtid_abs(model->scaled[outputs + i]) < RTID_FAR)
            model->held[i] = model->scaled[outputs + i];
        rtid_shift_in(input_lags + i * (RTID_DYNAMIC_LAGS + 1), RTID_DYNAMIC_LAGS + 1, model->held[i]);
    }
    model->lags[dynamic_terms(model) - 1] = 1.0f;
    rtid_copy(model->linear.row, model->lags, dynamic_terms(model));
    const float *output = rtid_neurons_step(&model->net, model->held, !frozen), *linear = model->scaled;
    if (!(rtid_abs(output[0]) < RTID_SCALED_DIVERGED) && !frozen) {
        dynamic_forget(model);
        return DYNAMIC_FORGOT;
    }
    for (int o = 0; o < outputs; o++)
        model->predicted[o] = rtid_reservoir_unscale(
            &model->reservoir, o, rtid_clamp(output[o], -RTID_SCALED_MOST, RTID_SCALED_MOST));

    int valid = measured && !(flags & RTID_IS_FAR);
    model->idle = flags & RTID_IS_NEW ? 0 : rtid_min_int(model->idle + 1, DYNAMIC_IDLE);
    if (frozen && model->age >= RTID_DYNAMIC_LAGS) linear = rtid_linear_predict(&model->linear);
    if (frozen ? measured : valid && model->reservoir.settled) dynamic_score(identifier, model, linear);
    if (!frozen && valid && model->idle < DYNAMIC_IDLE) dynamic_learn(model);
    if (flags & RTID_IS_NEW) rtid_linear_solve(&model->linear);
    for (int o = 0; o < outputs; o++)
        rtid_shift_in(
            model->lags + o * RTID_DYNAMIC_LAGS, RTID_DYNAMIC_LAGS,
            rtid_flush(rtid_clamp(linear[o], -RTID_SCALED_MOST, RTID_SCALED_MOST), RTID_SCALED_TINY));
    model->age += model->age < DYNAMIC_MOST_AGE;
    model->valid = valid ? rtid_min_int(model->valid + 1, RTID_DYNAMIC_LAGS) : 0;

    rtid_example example = {0.0f, 1, valid, model->sample + outputs, model->sample, model->predicted};
    if (identifier->observer.example) identifier->observer.example(&identifier->observer, &example);
    return (measured ? DYNAMIC_MEASURED : 0) | (flags & RTID_OUTGROWN ? DYNAMIC_FORGOT : 0);
}

static void dynamic_tick(rtid_identifier *identifier) { dynamic_step(identifier); }

static void dynamic_begin_watch(rtid_identifier *identifier) {
    const rtid_dynamic *model = (const rtid_dynamic *)identifier->model;
    for (int o = 0; model->learned > 0.0f && o < model->outputs; o++)
        identifier->scores[o].healthy =
            rtid_max(DYNAMIC_HEALTHY_MARGIN * rtid_sqrt(model->net.noises[o].variance),
                     DYNAMIC_HEALTHY_FLOOR) /
            rtid_max(model->reservoir.gain[o], RTID_LEAST_GAIN);
}

static void dynamic_visit_state(rtid_identifier *identifier, rtid_visitor *visitor) {
    rtid_dynamic *model = (rtid_dynamic *)identifier->model;
    rtid_neurons_visit_state(&model->net, visitor);
    rtid_reservoir_visit_state(&model->reservoir, visitor);
    rtid_stuck_visit_state(&model->stuck, visitor);
    rtid_linear_visit_state(&model->linear, "linear_weights", visitor);
    rtid_visit_floats(visitor, "low", RTID_LASTING, model->low, model->inputs);
    rtid_visit_floats(visitor, "high", RTID_LASTING, model->high, model->inputs);
    rtid_visit_floats(visitor, "mean", RTID_LASTING, model->mean, model->outputs);
    rtid_visit_floats(visitor, "learned", RTID_LASTING, &model->learned, 1);
    rtid_visit_floats(visitor, "lags", RTID_RUNNING, model->lags, dynamic_terms(model));
    rtid_visit_floats(visitor, "held", RTID_RUNNING, model->held, model->inputs);
    rtid_visit_floats(visitor, "speeds", RTID_RUNNING, model->speeds, 2 * model->outputs);
    rtid_visit_floats(visitor, "speeds", RTID_RUNNING, &model->ticks, 1);
    rtid_visit_int(visitor, "age", RTID_RUNNING, &model->age, 0, DYNAMIC_MOST_AGE);
    rtid_visit_int(visitor, "sound", RTID_RUNNING, &model->valid, 0, RTID_DYNAMIC_LAGS);
    rtid_visit_int(visitor, "idle", RTID_RUNNING, &model->idle, 0, DYNAMIC_IDLE);
}

RTID_API const rtid_model_kind *rtid_dynamic_kind(void) {
    static const rtid_model_kind kind = {dynamic_place, dynamic_reset,       dynamic_start,
                                         dynamic_tick,  dynamic_begin_watch, dynamic_visit_state};
    return &kind;
}

typedef struct {
    rtid_dynamic dynamic;
    rtid_snapshots snapshots;
} rtid_tried_dynamic;
RTID_SIZE_32(rtid_tried_dynamic, rtid_size_32_of_rtid_dynamic + rtid_size_32_of_rtid_snapshots);

static int dynamic_column(const void *model, int channel) { return (void)model, channel; }

static void dynamic_trade(void *model, float *weights, int swap) {
    const rtid_neurons *net = &((rtid_dynamic *)model)->net;
    for (const rtid_neuron_layer *layer = net->layers; layer < net->layers + net->count; layer++)
        rtid_trade(layer->weights, weights + layer->earlier, (layer->inputs + 2) * layer->width, swap);
}

/* A run's state is that of every neuron. What it keeps is finite, even of a snapshot that diverges. */
static void dynamic_trade_states(const rtid_neurons *net, float *state, int swap, int keeps) {
    for (const rtid_neuron_layer *layer = net->layers; layer < net->layers + net->count;
         state += layer++->units) {
        rtid_trade(layer->states, state, layer->units, swap);
        for (int j = 0; keeps && j < layer->units; j++)
            state[j] = rtid_clamp(state[j], -RTID_HUGE, RTID_HUGE);
    }
}

static void dynamic_follow(void *model, float *state) {
    dynamic_trade_states(&((rtid_dynamic *)model)->net, state, 0, 1);
}

static const float *dynamic_run(void *owner, float *state, const float *row, int mark) {
    rtid_dynamic *model = (rtid_dynamic *)owner;
    rtid_neurons *net = &model->net;
    rtid_reservoir_scale(&model->reservoir, row, model->outputs + model->inputs, model->scaled);
    dynamic_trade_states(net, state, 1, 0);
    if (mark >= RTID_ROW_STARTS_RUN) {
        dynamic_first_input(model, mark == RTID_ROW_STARTS_RUN, net->input);
        rtid_neurons_settle_states(net, net->input);
        rtid_copy(rtid_neurons_last(net)->states, model->scaled, model->outputs);
    }
    const float *output = rtid_neurons_step(net, model->scaled + model->outputs, 0);
    for (int o = 0; o < model->outputs; o++)
        model->predicted[o] = rtid_reservoir_unscale(&model->reservoir, o, output[o]);
    dynamic_trade_states(net, state, 1, 1);
    return model->predicted;
}

static void *tried_dynamic_place(const void *configuration, rtid_arena *arena) {
    static const rtid_snapshot_kind kind = {dynamic_column, dynamic_trade, dynamic_follow, dynamic_run};
    const rtid_neurons_config *config = (const rtid_neurons_config *)configuration;
    rtid_tried_dynamic measured, *placed = RTID_TAKE(arena, rtid_tried_dynamic, 1),
                                 *model = placed ? placed : &measured;
    dynamic_place_within(&model->dynamic, config, arena);
    rtid_snapshot_sizes sizes = {
        model->dynamic.outputs, model->dynamic.outputs + model->dynamic.inputs, 0, 0, 1, 1};
    for (int l = 1; l < config->layers; l++) {
        sizes.weights += (int)((config->sizes[l - 1] + 2) * RTID_PADDED(config->sizes[l]));
        sizes.states += (int)config->sizes[l];
    }
    rtid_snapshots_place(&model->snapshots, &kind, model, &model->dynamic.reservoir, &sizes, arena);
    return placed;
}

static void tried_dynamic_reset(rtid_identifier *identifier) {
    dynamic_reset(identifier);
    rtid_snapshots_reset(&((rtid_tried_dynamic *)identifier->model)->snapshots);
}

static void tried_dynamic_tick(rtid_identifier *identifier) {
    rtid_snapshots *all = &((rtid_tried_dynamic *)identifier->model)->snapshots;
    const int flags = dynamic_step(identifier);
    all->broken |= identifier->frozen || identifier->clock.starts_run;
    if (identifier->frozen) return;
    if (flags & DYNAMIC_FORGOT) rtid_snapshots_forget(all);
    if (rtid_snapshots_add(all, identifier->clock.tick, flags & DYNAMIC_MEASURED, 1)) {
        rtid_snapshots_close(all, 1);
        rtid_snapshots_report(all, all->entrants);
    }
    rtid_snapshots_next(all, 1);
}

static void tried_dynamic_visit_state(rtid_identifier *identifier, rtid_visitor *visitor) {
    dynamic_visit_state(identifier, visitor);
    rtid_snapshots_visit_state(&((rtid_tried_dynamic *)identifier->model)->snapshots, visitor);
}

RTID_API const rtid_model_kind *rtid_tried_dynamic_kind(void) {
    static const rtid_model_kind kind = {tried_dynamic_place, tried_dynamic_reset, dynamic_start,
                                         tried_dynamic_tick,  dynamic_begin_watch, tried_dynamic_visit_state};
    return &kind;
}

RTID_API float rtid_dynamic_free_run_error(rtid_identifier *identifier) {
    if (identifier->kind != rtid_tried_dynamic_kind()) return RTID_UNTRIED;
    return rtid_snapshots_error(&((rtid_tried_dynamic *)identifier->model)->snapshots);
}
