#include "rtid_response.h"

#include "rtid_sensors.h"
#include "rtid_stuck.h"

#define RESPONSE_HISTORY 2 /* ticks that the differences need */

#define RESPONSE_MOVING_MEMORY 256 /* ticks in the share of them at which a position has moved */
#define RESPONSE_LEAST_MOVING 0.5f /* with less, a hold may be motion that has shrunk below one count */

typedef struct {
    rtid_stillness stillness;
    float moving;
} rtid_encoder_watch;
RTID_SIZE_32(rtid_encoder_watch, 20);

typedef struct {
    const rtid_response_config *config;
    rtid_despiker despiker;
    rtid_encoder_watch *watches; /* of positions */
    rtid_stuck stuck;            /* of any other outputs */
    rtid_octaves octaves;
    double *past; /* each channel's last two values, or its first */
    float *sample;
    rtid_complex *spectra; /* of the bin in hand: each channel's H, then each one's E */
    double *learned, *tried;
    int32_t age; /* ticks of this run, up to the history */
} rtid_response;
RTID_SIZE_32(rtid_response, 428);

RTID_INLINE int response_channels(const rtid_response_config *config) {
    return config->outputs + config->inputs + config->references;
}

RTID_INLINE int response_positions(const rtid_response_config *config) {
    return config->differences == 2 ? config->outputs : 0;
}

RTID_INLINE int response_sums_per_bin(const rtid_response_config *config) {
    return 1 + response_channels(config) * response_channels(config) + RTID_BIN_MOMENTS * config->inputs;
}

/* In the stages before this one. */
RTID_INLINE int response_bins_before(int stage) {
    const int skipped = RTID_OCTAVE_FIRST_BIN - 1;
    return stage ? rtid_octave_last_bin(0) - skipped + (stage - 1) * (rtid_octave_last_bin(1) - skipped) : 0;
}

RTID_INLINE int response_sums(const rtid_response_config *config) {
    return response_bins_before(RTID_OCTAVE_STAGES) * response_sums_per_bin(config);
}

static void *response_place(const void *configuration, rtid_arena *arena) {
    const rtid_response_config *config = (const rtid_response_config *)configuration;
    rtid_response measured, *placed = RTID_TAKE(arena, rtid_response, 1),
                            *model = placed ? placed : &measured;
    const int channels = response_channels(config), positions = response_positions(config);
    model->config = config;
    rtid_despiker_place(&model->despiker, channels, positions, arena);
    model->despiker.clean = rtid_take_doubles(arena, channels);
    model->watches = RTID_TAKE(arena, rtid_encoder_watch, config->outputs);
    rtid_stuck_place(&model->stuck, positions ? 0 : config->outputs + config->inputs,
                     config->outputs - positions, arena);
    rtid_octaves_place(&model->octaves, channels, arena);
    model->past = rtid_take_doubles(arena, RESPONSE_HISTORY * channels);
    model->sample = rtid_take_floats(arena, channels);
    model->spectra = RTID_TAKE(arena, rtid_complex, 2 * channels);
    model->learned = rtid_take_doubles(arena, response_sums(config));
    model->tried = rtid_take_doubles(arena, response_sums(config));
    return placed;
}

static void response_restart(rtid_response *model) {
    if (model->age) rtid_octaves_restart(&model->octaves);
    model->age = 0;
}

static void response_freeze(rtid_identifier *identifier) {
    rtid_response *model = (rtid_response *)identifier->model;
    for (int i = 0, count = response_sums(model->config); i < count; i++) model->tried[i] = 0.0;
    response_restart(model);
}

static void response_reset(rtid_identifier *identifier) {
    rtid_response *model = (rtid_response *)identifier->model;
    rtid_despiker_reset(&model->despiker);
    for (int o = 0; o < model->config->outputs; o++)
        rtid_stillness_reset(&model->watches[o].stillness), model->watches[o].moving = 0.0f;
    rtid_stuck_reset(&model->stuck);
    rtid_octaves_reset(&model->octaves);
    model->age = 0;
    for (int i = 0, count = response_sums(model->config); i < count; i++)
        model->learned[i] = model->tried[i] = 0.0;
}

static void response_start(rtid_identifier *identifier) { (void)identifier; }

RTID_INLINE double response_real_product(rtid_complex a, rtid_complex b) {
    return (double)a.real * (double)b.real + (double)a.imaginary * (double)b.imaginary;
}

static void response_add_bin(rtid_response *model, int stage, int k, double *sums) {
    const int channels = model->octaves.channels, instruments = model->config->inputs;
    rtid_complex *hann = model->spectra, *slope = hann + channels;
    for (int c = 0; c < channels; c++)
        rtid_octave_windowed(&model->octaves, stage, c, k, &hann[c], &slope[c]);
    *sums++ += 1.0;
    for (int a = 0; a < channels; a++) {
        const rtid_complex turned = {hann[a].imaginary, -hann[a].real};
        for (int b = a; b < channels; b++) {
            sums[a * channels + b] += response_real_product(hann[a], hann[b]);
            if (b > a) sums[b * channels + a] += response_real_product(turned, hann[b]);
        }
    }
    sums += channels * channels;
    for (int c = channels - instruments; c < channels; c++, sums += RTID_BIN_MOMENTS) {
        const double power = response_real_product(hann[c], hann[c]);
        sums[RTID_BIN_OFFSET] += response_real_product(slope[c], hann[c]);
        sums[RTID_BIN_SPREAD] += response_real_product(slope[c], slope[c]);
        sums[RTID_BIN_BURSTS] += power * power;
    }
}

/* This sample's share of the last whole segment: from the highest bin down, which are used the most. */
static void response_add_share(rtid_response *model, int stage, double *sums) {
    const rtid_octave *octave = &model->octaves.stages[stage];
    const int last = rtid_octave_last_bin(stage), share = (last + OCTAVE_BLOCK - 1) / OCTAVE_BLOCK;
    const int first = last - share * octave->place;
    if (octave->whole < OCTAVE_BLOCKS) return;
    for (int k = first; k > first - share && k >= RTID_OCTAVE_FIRST_BIN; k--) {
        const int bin = response_bins_before(stage) + k - RTID_OCTAVE_FIRST_BIN;
        response_add_bin(model, stage, k, sums + bin * response_sums_per_bin(model->config));
    }
}

/* Returns 1 as the sensor is found stuck. Here every swing of the input counts, since it may be noise. */
static int response_watch(rtid_encoder_watch *watch, const rtid_despiked *position, rtid_despiked input) {
    const float moved = (float)(position->stride != 0.0f);
    if (watch->stillness.held < SENSORS_LONGEST_REPEAT)
        watch->moving =
            rtid_flush(watch->moving + (moved - watch->moving) / RESPONSE_MOVING_MEMORY, RTID_FLUSH_STATE);
    for (int i = 0; i < RTID_DESPIKER_WINDOW; i++) input.window[i] = input.window[RTID_DESPIKER_DELAY];
    if (!rtid_stillness_push(&watch->stillness, position, &input)) return 0;
    watch->stillness.stuck = watch->moving > RESPONSE_LEAST_MOVING;
    return watch->stillness.stuck;
}

static int response_has_stuck(rtid_response *model, rtid_observer *observer) {
    const rtid_response_config *config = model->config;
    const rtid_despiked *each = model->despiker.each;
    int stuck = 0;
    if (!response_positions(config)) return rtid_stuck_check(&model->stuck, model->despiker.clean, observer);
    for (int o = 0; o < config->outputs; o++) {
        const rtid_despiked *input = &each[config->outputs + rtid_min_int(o, config->inputs - 1)];
        if (response_watch(&model->watches[o], &each[o], *input)) rtid_report(observer, RTID_EVENT_STUCK, o);
        stuck |= model->watches[o].stillness.stuck;
    }
    return stuck;
}

static void response_difference(rtid_response *model) {
    const rtid_response_config *config = model->config;
    for (int c = 0; c < model->octaves.channels; c++) {
        const int differences =
            c < config->outputs ? config->differences : c >= config->outputs + config->inputs;
        double *past = model->past + RESPONSE_HISTORY * c;
        const double value = model->despiker.clean[c];
        if (!model->age) past[0] = past[1] = value;
        const double step = value - past[0];
        model->sample[c] = (float)(differences == 2 ? step - (past[0] - past[1]) : step);
        if (differences) past[1] = past[0], past[0] = value;
    }
}

static void response_tick(rtid_identifier *identifier) {
    rtid_response *model = (rtid_response *)identifier->model;
    const rtid_clock *clock = &identifier->clock;
    if (clock->starts_run) rtid_despiker_new_run(&model->despiker);
    if (!rtid_despiker_push(&model->despiker, clock->tick, clock->step, &identifier->observer) ||
        response_has_stuck(model, &identifier->observer)) {
        response_restart(model);
        return;
    }
    response_difference(model);
    if (model->age < RESPONSE_HISTORY) {
        model->age++;
        return;
    }
    double *sums = identifier->frozen ? model->tried : model->learned;
    const int other = rtid_octaves_push(&model->octaves, model->sample);
    response_add_share(model, 0, sums);
    if (other) response_add_share(model, other, sums);
}

static void response_visit_state(rtid_identifier *identifier, rtid_visitor *visitor) {
    rtid_response *model = (rtid_response *)identifier->model;
    const rtid_response_config *config = model->config;
    rtid_despiker_visit_state(&model->despiker, visitor);
    for (int o = 0; o < response_positions(config); o++) {
        rtid_stillness_visit_state(&model->watches[o].stillness, visitor);
        rtid_visit_floats(visitor, "moving", RTID_RUNNING, &model->watches[o].moving, 1);
    }
    rtid_stuck_visit_state(&model->stuck, visitor);
    rtid_octaves_visit_state(&model->octaves, visitor);
    rtid_visit_int(visitor, "age", RTID_RUNNING, &model->age, 0, RESPONSE_HISTORY);
    rtid_visit(visitor, "past", RTID_RUNNING, RTID_DOUBLE, model->past,
               RESPONSE_HISTORY * response_channels(config));
    rtid_visit(visitor, "spectra", RTID_LASTING, RTID_DOUBLE, model->learned, response_sums(config));
    rtid_visit(visitor, "tried_spectra", RTID_RUNNING, RTID_DOUBLE, model->tried, response_sums(config));
}

RTID_API const rtid_model_kind *rtid_response_kind(void) {
    static const rtid_model_kind kind = {response_place, response_reset,  response_start,
                                         response_tick,  response_freeze, response_visit_state};
    return &kind;
}
