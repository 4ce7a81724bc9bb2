#include "rtid_physical.h"

#include "rtid_probed.h"

/* The rate over the highest cutoff: above that, central differences lose accuracy. */
#define PHYSICAL_TOP_BAND 8
/* Bounds on a given cutoff, over the rate: float32's resolution, and a margin under Nyquist. */
#define PHYSICAL_LEAST_CUTOFF 1e-5f
#define PHYSICAL_MOST_CUTOFF 0.45f
/* Rows learned per period of a given cutoff: four times the Nyquist rate, so that little aliases. */
#define PHYSICAL_ROWS_PER_PERIOD 8.0f
/* The most rows between updates at a given cutoff; a longer stride would save little. */
#define PHYSICAL_MOST_STRIDE 64
/* With so many, a tick that runs the bands costs two that do not. */
#define PHYSICAL_MANY_AXES 3

/* Seconds of fade-in: an abrupt start would turn one encoder count into an impulse. */
#define PHYSICAL_FADE 0.2f
/* Per row: at low rates, the fade still takes eight rows. */
#define PHYSICAL_FASTEST_FADE 0.125f
/* Per update: a very short memory must still keep earlier rows. */
#define PHYSICAL_MOST_FORGETTING 0.5f
/* Rows; beyond this many, float32 cannot add another accurately, so the oldest are forgotten. */
#define PHYSICAL_LONGEST 1e6f

/* Times the training RMS: a larger acceleration is outside the training range, and is not evidence of a
 * change. */
#define PHYSICAL_OUTSIDE 4.0f
/* Healthy error over the training residual: filtered errors are correlated, so they need more margin than
 * white ones. */
#define PHYSICAL_HEALTHY_MARGIN 2.0f
/* The least healthy error, over the RMS input: a very good fit must not make a harmless error an alarm. */
#define PHYSICAL_HEALTHY_FLOOR 0.015f

RTID_API void rtid_physical_place_scratch(rtid_physical *model, rtid_arena *arena) {
    const rtid_physical_config *config = model->config;
    arena->use = RTID_UPDATE_SCRATCH;
    model->registers = rtid_take_floats(arena, rtid_terms_registers(&config->program));
    model->row =
        rtid_take_floats(arena, config->plain ? model->widest : 2 * (model->widest + RTID_COLUMN_TERMS));
    model->filtered = rtid_take_floats(arena, model->widest);
    model->shown = rtid_take_floats(arena, 2 * config->axes);
    model->despiker.clean = rtid_take_doubles(arena, 2 * config->axes);
    arena->use = RTID_CHANGING;
    if (model->registers) rtid_terms_start(&config->program, model->registers);
}

static rtid_probes *physical_place_probes(const rtid_physical_config *config, rtid_arena *arena) {
    rtid_probes measured, *placed = RTID_TAKE(arena, rtid_probes, 1), *probes = placed ? placed : &measured;
    const int32_t *layout = config->layout;
    probes->axes = config->axes, probes->from_velocity = config->from_velocity;
    probes->level_count = config->bandwidth > 0.0f ? 1 : RTID_LEVELS;
    probes->memory = config->memory, probes->program = &config->program, probes->traits = config->traits;
    rtid_pyramid_place(&probes->pyramid, config->axes, arena);
    probes->each = RTID_TAKE(arena, rtid_probed_axis, config->axes);
    for (int a = 0; a < config->axes; a++, layout += 2 * layout[0] + 3) {
        rtid_probed_axis spare, *axis = placed ? &probes->each[a] : &spare;
        rtid_probes_place_axis(axis, (int)layout[0], probes->level_count, arena);
        axis->parameters = layout + 1, axis->registers = layout + 1 + layout[0];
        axis->probes = (uint32_t)config->probes[2 * a], axis->has_fixed = config->probes[2 * a + 1] != 0;
    }
    return placed;
}

static void *physical_place(const void *configuration, rtid_arena *arena) {
    const rtid_physical_config *config = (const rtid_physical_config *)configuration;
    const int32_t *layout = config->layout;
    rtid_physical measured, *placed = RTID_TAKE(arena, rtid_physical, 1),
                            *model = placed ? placed : &measured;
    model->config = config;
    model->widest = 0;
    model->band_count = config->bandwidth > 0.0f ? 1 : RTID_BANDS;
    rtid_despiker_place(&model->despiker, 2 * config->axes, config->from_velocity ? 0 : config->axes, arena);
    rtid_motion_place(&model->motion, config->axes, config->from_velocity, arena);
    model->bands = RTID_TAKE(arena, rtid_band, model->band_count);
    model->equations = RTID_TAKE(arena, rtid_equation, config->axes);
    for (int a = 0; a < config->axes; a++) {
        rtid_equation spare, *equation = placed ? &model->equations[a] : &spare;
        int terms = equation->terms = (int)layout[0], width = RTID_RLS_STRIDE(terms, 2);
        equation->parameters = layout + 1;
        equation->registers = layout + 1 + terms;
        equation->fits = RTID_TAKE(arena, rtid_band_fit, model->band_count);
        for (int b = 0; b < model->band_count; b++) {
            rtid_band_fit spare_fit, *fit = placed ? &equation->fits[b] : &spare_fit;
            rtid_rls_place(&fit->rls, terms, 2, arena);
            fit->filter_states = rtid_filter_take_states(arena, terms + 2);
        }
        model->widest = (int16_t)rtid_max_int(model->widest, width);
        layout += 2 * terms + 3;
    }
    model->probes = !RTID_WITH_PROBES || config->plain ? NULL : physical_place_probes(config, arena);
    rtid_physical_place_scratch(model, arena);
    arena->use = RTID_CONSTANT;
    model->prior = rtid_take_floats(arena, 2 * config->parameters);
    arena->use = RTID_SET_BY_FREEZE;
    model->frozen_values = RTID_TAKE(arena, float, 2 * config->parameters);
    model->frozen_spans = RTID_TAKE(arena, float, config->axes);
    rtid_estimate_place(model, arena);
    return placed;
}

RTID_INLINE int physical_is_probed(const rtid_physical *model) { return RTID_WITH_PROBES && model->probes; }

/* An axis's place among the inputs and the scores, or -1. */
RTID_INLINE int physical_output(const rtid_physical *model, int axis) {
    const uint32_t passive = model->config->passive;
    int output = axis;
    if (!passive) return axis;
    for (int a = 0; a < axis; a++) output -= (int)(passive >> a & 1u);
    return passive >> axis & 1u ? -1 : output;
}

/* The tick with an input for every axis. The despiker reads each value before it writes over it. */
static RTID_APART const double *physical_widen(const rtid_physical *model, const double *tick) {
    const int axes = model->config->axes;
    double *wide = model->despiker.clean;
    for (int a = 0; a < axes; a++) {
        const int output = physical_output(model, a);
        wide[a] = tick[a], wide[axes + a] = output < 0 ? 0.0 : tick[axes + output];
    }
    return wide;
}

static void physical_restart(const rtid_physical *model, rtid_equation *equation) {
    if (physical_is_probed(model))
        rtid_correction_restart(&model->probes->each[equation - model->equations].correction);
    /* Until it fades in, its filters are clear. */
    for (int b = 0; equation->fade > 0.0f && b < model->band_count; b++)
        rtid_clear(equation->fits[b].filter_states, rtid_filter_floats(equation->terms + 2));
    equation->fade = 0.0f;
}

static RTID_APART void physical_new_run(rtid_physical *model) {
    rtid_motion_new_run(&model->motion);
    if (physical_is_probed(model)) rtid_probes_restart(model->probes);
    for (int a = 0; a < model->config->axes; a++) physical_restart(model, &model->equations[a]);
}

static void physical_reset(rtid_identifier *identifier) {
    rtid_physical *model = (rtid_physical *)identifier->model;
    rtid_despiker_reset(&model->despiker);
    rtid_motion_reset(&model->motion);
    if (physical_is_probed(model)) rtid_probes_reset(model->probes);
    if (!RTID_GIVEN_BLOCKS) rtid_fill(model->prior, 0.0f, 2 * model->config->parameters);
    model->phase = model->undefined = 0;
    for (int a = 0; a < model->config->axes; a++) {
        rtid_stillness_reset(&model->equations[a].stillness);
        model->equations[a].fade = 1.0f; /* so that the restart clears its filters */
    }
    for (int a = 0; a < model->config->axes; a++)
        for (int b = 0; b < model->band_count; b++) {
            rtid_rls_reset(&model->equations[a].fits[b].rls, 0.0f);
            model->equations[a].fits[b].count = 0.0f;
        }
    physical_new_run(model);
}

static void physical_start(rtid_identifier *identifier) {
    rtid_physical *model = (rtid_physical *)identifier->model;
    float given = model->config->bandwidth;
    rtid_motion_start(&model->motion, identifier->clock.rate, given);
    if (physical_is_probed(model)) rtid_probes_start(model->probes, (float)identifier->clock.rate, given);
    float rate = model->motion.rate;
    for (int b = 0; b < model->band_count; b++) {
        rtid_band *band = &model->bands[b];
        band->cutoff = given > 0.0f
                           ? rtid_clamp(given, PHYSICAL_LEAST_CUTOFF * rate, PHYSICAL_MOST_CUTOFF * rate)
                           : rate / (float)(PHYSICAL_TOP_BAND << b);
        /* In the bank the strides interleave, so that each row updates at most one band. */
        band->stride = given > 0.0f ? rtid_round(rate / (PHYSICAL_ROWS_PER_PERIOD * band->cutoff) - 0.5f, 1,
                                                 PHYSICAL_MOST_STRIDE)
                                    : 2 << b;
        rtid_filter_design(&band->filter, band->cutoff / rate);
    }
}

static float physical_predict(const rtid_equation *equation, const float *values, const float *row) {
    float sum = 0.0f;
    for (int i = 0; i < equation->terms; i++) sum += values[equation->parameters[i]] * row[i];
    return sum;
}

/* Copies an equation's row from the registers. Returns 0, with the row zeroed, if a term is not finite. */
static int physical_gather(const rtid_physical *model, const rtid_equation *equation, float scale) {
    const int columns = equation->terms + 2;
    const int32_t *places = equation->registers;
    const float *registers = model->registers;
    float *row = model->row, size = 0.0f;
    if (!RTID_BY_LANE) v8_store(row + RTID_PADDED(columns) - 8, v8_all(0.0f));
    for (int i = 0; i < columns; i++) size += rtid_abs(row[i] = scale * registers[places[i]]);
    if (rtid_usable(size)) return 1;
    rtid_clear(row, columns);
    return 0;
}

static void physical_learn(const rtid_physical *model, const rtid_band *band, rtid_band_fit *fit) {
    float seconds = (float)band->stride / model->motion.rate, memory = model->config->memory;
    /* A band of cutoff f holds 2 f independent samples a second, so the weights sum to their count. */
    float weight = rtid_min(2.0f * band->cutoff * seconds, 1.0f);
    float forgetting =
        memory > 0.0f ? rtid_min(-rtid_expm1(-seconds / memory), PHYSICAL_MOST_FORGETTING) : 0.0f;
    if (fit->count > weight * PHYSICAL_LONGEST) forgetting = rtid_max(forgetting, 1.0f / PHYSICAL_LONGEST);
    rtid_rls_update(&fit->rls, model->filtered, weight, forgetting);
    fit->count += weight - forgetting * fit->count;
}

static void physical_score(rtid_identifier *identifier, const rtid_physical *model, int axis,
                           float correction) {
    const rtid_equation *equation = &model->equations[axis];
    const float *row = model->filtered;
    const int output = physical_output(model, axis);
    rtid_outcome outcome;
    if (output < 0) return;
    outcome.target = row[equation->terms];
    outcome.predicted = physical_predict(equation, model->frozen_values, row) + correction;
    outcome.linear = physical_predict(equation, model->frozen_values + model->config->parameters, row);
    outcome.trivial = 0.0f;
    outcome.outside = rtid_abs(row[equation->terms + 1]) > PHYSICAL_OUTSIDE * model->frozen_spans[axis];
    outcome.familiar = !outcome.outside;
    rtid_score_add(&identifier->scores[output], &outcome);
    rtid_identifier_watch(identifier, output, &outcome, model->motion.rate);
}

/* Reports the measured and the predicted inputs to the observer, before the low-pass. */
static void physical_report_example(rtid_identifier *identifier, rtid_physical *model) {
    const int axes = model->config->axes;
    rtid_example example = {rtid_motion_age(&model->motion) + RTID_DESPIKER_DELAY,
                            model->motion.decimation,
                            1,
                            NULL,
                            model->shown,
                            model->shown + axes};
    for (int a = 0; a < axes; a++) {
        const rtid_equation *equation = &model->equations[a];
        const int output = physical_output(model, a);
        if (output < 0) continue;
        float input = model->shown[output] = model->registers[a * RTID_SIGNALS + RTID_U];
        float *predicted = &model->shown[axes + output];
        example.trusted &= physical_gather(model, equation, 1.0f);
        *predicted = physical_predict(equation, model->frozen_values, model->row) +
                     (input - model->row[equation->terms]);
        if (physical_is_probed(model)) *predicted += model->probes->each[a].correction.latest;
    }
    identifier->observer.example(&identifier->observer, &example);
}

/* Returns whether the tick can be trusted. Other axes' terms may read a failed sensor, so it stops them all.
 */
static int physical_check_sensors(rtid_identifier *identifier, rtid_physical *model) {
    const int axes = model->config->axes;
    const rtid_despiked *channels = model->despiker.each;
    int trusted = 1;
    for (int a = 0; a < axes; a++) {
        rtid_stillness *stillness = &model->equations[a].stillness;
        const int was_stuck = stillness->stuck, velocity = model->config->from_velocity;
        const int failed = velocity ? rtid_velocity_wraps(&channels[a])
                                    : rtid_stillness_push(stillness, &channels[a], &channels[axes + a]);
        if (failed) {
            rtid_report(&identifier->observer, velocity ? RTID_EVENT_WRAP : RTID_EVENT_STUCK, a);
            physical_new_run(model);
        }
        trusted &= !(failed || was_stuck);
    }
    return trusted;
}

/* The filtered correction of a frozen model. It overwrites model->row. */
static RTID_APART float physical_correct(const rtid_physical *model, int a, float fade) {
    rtid_probed_axis *axis = &model->probes->each[a];
    rtid_correction_update(&axis->correction, &axis->scales, model->registers + a * RTID_SIGNALS,
                           model->motion.rate, model->row);
    return rtid_correction_filtered(&axis->correction, &model->bands[model->frozen_band].filter, fade);
}

/* Filters an axis's row in every band, and learns or scores it. A vector store may alias anything, so what
 * the loop reads is held in locals. */
RTID_INLINE void physical_run_bands(rtid_identifier *identifier, const rtid_physical *model, int a,
                                    int trusted, float correction) {
    const int count = model->band_count, columns = model->equations[a].terms + 2;
    /* In the bank the bands take turns to learn, and in one band the axes do. */
    const int longest = model->bands[count - 1].stride,
              ahead = model->phase + (count > 1 ? 0 : a * longest / model->config->axes);
    const int phase = ahead < longest ? ahead : ahead - longest;
    const int learns = !RTID_PREDICT_ONLY && trusted && !identifier->frozen;
    const int scored = trusted && identifier->frozen ? model->frozen_band : -1;
    const rtid_band *band = model->bands;
    rtid_band_fit *fit = model->equations[a].fits;
    float *row = model->row, *filtered = model->filtered;
    for (int b = 0; b < count; b++, band++, fit++) {
        const int stride = band->stride, slot = count > 1 ? phase & (stride - 1) : phase;
        rtid_filter_run(&band->filter, fit->filter_states, row, filtered, columns);
        if (slot == stride >> 2) rtid_filter_flush(fit->filter_states, columns);
        if (slot == stride >> 1 && learns) physical_learn(model, band, fit);
        if (b == scored) physical_score(identifier, model, a, correction);
    }
}

/* At a high rate, one tick in several runs the bands, and a mechanism's are large. That tick and the one
 * before it each end a call, so that it has one to itself. The other ticks still let a backlog shrink. */
RTID_INLINE int16_t physical_work(const rtid_physical *model) {
    const rtid_motion *motion = &model->motion;
    const int spread = model->config->axes >= PHYSICAL_MANY_AXES && motion->decimation > 2;
    return spread && (motion->summed == 0 || motion->summed + 1 == motion->decimation) ? 2 : 1;
}

static void physical_tick(rtid_identifier *identifier) {
    rtid_physical *model = (rtid_physical *)identifier->model;
    const rtid_clock *clock = &identifier->clock;
    /* The intervals allow for the noise and the speed of what was learned, and must freeze with it. */
    for (int a = 0; a < model->config->axes; a++)
        model->motion.each[a].held = identifier->frozen && model->equations[a].fits[0].count > 0.0f;
    if (clock->starts_run) rtid_despiker_new_run(&model->despiker);
    const double *tick = model->config->passive ? physical_widen(model, clock->tick) : clock->tick;
    int ready = rtid_despiker_push(&model->despiker, tick, clock->step, &identifier->observer);
    if (clock->starts_run || model->despiker.jumped) physical_new_run(model);
    if (!ready || !physical_check_sensors(identifier, model)) return;
    if (!RTID_PREDICT_ONLY && physical_is_probed(model) && !identifier->frozen)
        rtid_probes_push(model->probes, model->despiker.clean, clock->step, model->registers, model->row);
    const int has_row = rtid_motion_push(&model->motion, &model->despiker, clock->step, model->registers);
    identifier->work = physical_work(model);
    if (!has_row) return;

    rtid_terms_run(&model->config->program, model->registers);
    if (++model->phase >= model->bands[model->band_count - 1].stride) model->phase = 0;
    for (int a = 0; a < model->config->axes; a++) {
        rtid_equation *equation = &model->equations[a];
        int trusted = model->motion.each[a].trusted;
        if (physical_is_probed(model)) model->probes->each[a].moving = trusted != 0;
        if (model->motion.each[a].stuck) {
            /* The filters already hold the start of the standstill, where the equation does not hold. */
            if (equation->fade > 0.0f) physical_restart(model, equation);
            continue;
        }
        if (equation->fade < 1.0f)
            equation->fade += rtid_min(1.0f / (PHYSICAL_FADE * model->motion.rate), PHYSICAL_FASTEST_FADE);
        const float fade = equation->fade = rtid_min(equation->fade, 1.0f);
        const float correction = identifier->frozen && physical_is_probed(model)
                                     ? physical_correct(model, a, rtid_smoothstep(fade))
                                     : 0.0f;
        if (!physical_gather(model, equation, rtid_smoothstep(fade)) && trusted)
            model->undefined += model->undefined < INT32_MAX;
        physical_run_bands(identifier, model, a, trusted, correction);
    }
    if (identifier->observer.example) physical_report_example(identifier, model);
}

static void physical_begin_watch(rtid_identifier *identifier) {
    rtid_physical *model = (rtid_physical *)identifier->model;
    int band = rtid_estimate_band(model);
    model->frozen_band = band;
    if (model->config->coupled)
        rtid_estimate_shrunk(model, band, model->frozen_values);
    else
        rtid_estimate_values(model, band, 0, model->frozen_values);
    rtid_estimate_values(model, band, RTID_LINEAR_TERM, model->frozen_values + model->config->parameters);
    for (int a = 0; a < model->config->axes; a++) {
        rtid_axis_fit fit;
        rtid_estimate_axis(identifier, band, a, &fit);
        model->frozen_spans[a] = fit.count > 0.0f ? fit.acceleration : RTID_HUGE;
        if (physical_output(model, a) < 0) continue;
        identifier->scores[physical_output(model, a)].healthy =
            rtid_max(PHYSICAL_HEALTHY_MARGIN * fit.residual, PHYSICAL_HEALTHY_FLOOR) * fit.input;
    }
    if (!physical_is_probed(model)) return;
    /* The probes see no frozen tick, and a correction's filter must start together with the terms'. */
    rtid_probes_restart(model->probes);
    const int corrects = rtid_probed_freeze(model);
    for (int a = 0; a < model->config->axes; a++)
        if (corrects)
            physical_restart(model, &model->equations[a]);
        else
            rtid_correction_restart(&model->probes->each[a].correction);
}

static void physical_visit_state(rtid_identifier *identifier, rtid_visitor *visitor) {
    rtid_physical *model = (rtid_physical *)identifier->model;
    const int parameters = model->config->parameters;
    rtid_despiker_visit_state(&model->despiker, visitor);
    rtid_motion_visit_state(&model->motion, visitor);
    if (physical_is_probed(model)) rtid_probes_visit_state(model->probes, visitor);
    for (int a = 0; a < model->config->axes; a++)
        for (int b = 0; b < model->band_count; b++) {
            rtid_band_fit *fit = &model->equations[a].fits[b];
            rtid_rls_visit_state(&fit->rls, visitor);
            rtid_visit_floats(visitor, "count", RTID_LEARNED, &fit->count, 1);
            rtid_filter_visit_state(fit->filter_states, fit->rls.terms + 2, "filters", visitor);
        }
    rtid_visit_floats(visitor, "prior", RTID_LEARNED, model->prior, 2 * parameters);
    for (int a = 0; a < model->config->axes; a++) {
        rtid_visit_floats(visitor, "fade", RTID_RUNNING, &model->equations[a].fade, 1);
        rtid_stillness_visit_state(&model->equations[a].stillness, visitor);
    }
    rtid_visit_int(visitor, "phase", RTID_RUNNING, &model->phase, 0, 2 << RTID_BANDS);
    rtid_visit_int(visitor, "undefined", RTID_RUNNING, &model->undefined, 0, INT32_MAX);
    rtid_visit_int(visitor, "frozen_band", RTID_RUNNING, &model->frozen_band, 0, model->band_count - 1);
    rtid_visit_floats(visitor, "frozen_values", RTID_RUNNING, model->frozen_values, 2 * parameters);
    rtid_visit_floats(visitor, "frozen_values", RTID_RUNNING, model->frozen_spans, model->config->axes);
}

RTID_API const rtid_model_kind *rtid_physical_kind(void) {
    static const rtid_model_kind kind = {
        physical_place, RTID_IF_LEARNING(physical_reset),       physical_start,
        physical_tick,  RTID_IF_LEARNING(physical_begin_watch), physical_visit_state};
    return &kind;
}
