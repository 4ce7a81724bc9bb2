#include "rtid_restoring.h"
#include "rtid_dahl.h"
#include "rtid_despiker.h"
#include "rtid_integrator.h"
#include "rtid_smoother.h"
#include "rtid_stuck.h"

#define RESTORING_ALL_KINDS 16 /* the bit after RTID_HAS_INPUT */

/* The Dahl range is replaced once it is under this fraction of the position's half range. Higher keeps it
 * closer, but restarts learning more often. */
#define RESTORING_OUTGROWN 0.5f
/* The new Dahl range over that half range, with room for further growth. */
#define RESTORING_HEADROOM 1.3f

/* Healthy error over the noise that differencing leaves in the inertial force. */
#define RESTORING_NOISE_MARGIN 1.3f
/* The least healthy error from accelerations alone, in scaled units. The high-pass distorts a nonlinear
 * force by about this much, which a model that learned from positions has not seen. */
#define RESTORING_INTEGRATED_ERROR 0.06f

#define RESTORING_DIRECT (RTID_HAS_POSITION | RTID_HAS_VELOCITY | RTID_HAS_ACCELERATION)
#define RESTORING_STATE (RTID_HAS_POSITION | RTID_HAS_VELOCITY)

typedef struct {
    rtid_regression regression;
    const rtid_restoring_config *config;
    int direct, smoothed, integrated; /* exactly one of them */
    rtid_stuck stuck;
    rtid_despiker despiker;
    rtid_smoother smoother;
    rtid_integrator integrator;
    rtid_dahl *dahls;   /* for the samples that it learns from, then for undelayed predictions */
    float *dahl_ranges; /* the range that each position's Dahl lengths are fractions of */
    float *accelerations, *undelayed;
} rtid_restoring;
RTID_SIZE_32(rtid_restoring, 348);

/* Where a kind of channel starts; for RESTORING_ALL_KINDS, how many channels there are. */
RTID_INLINE int restoring_start(const rtid_restoring_config *config, int kind) {
    int before = config->measured & (kind - 1);
    return config->freedoms * ((before & 1) + (before >> 1 & 1) + (before >> 2 & 1) + (before >> 3 & 1));
}

static void *restoring_place(const void *configuration, rtid_arena *arena) {
    const rtid_restoring_config *config = (const rtid_restoring_config *)configuration;
    const int n = config->freedoms, channels = restoring_start(config, RESTORING_ALL_KINDS);
    rtid_restoring measured, *placed = RTID_TAKE(arena, rtid_restoring, 1),
                             *model = placed ? placed : &measured;
    model->config = config;
    model->direct = (config->measured & RESTORING_DIRECT) == RESTORING_DIRECT;
    model->integrated = !(config->measured & RTID_HAS_POSITION);
    model->smoothed = !model->direct && !model->integrated;
    rtid_regression_place(&model->regression, &config->regression, arena);
    rtid_stuck_place(&model->stuck, channels, restoring_start(config, RTID_HAS_INPUT), arena);
    rtid_despiker_place(&model->despiker, model->direct ? 0 : channels, model->smoothed ? n : 0, arena);
    model->despiker.clean = rtid_take_doubles(arena, model->despiker.channels);
    if (model->smoothed) rtid_smoother_place(&model->smoother, channels, n, arena);
    rtid_integrator_place(&model->integrator, model->integrated ? n : 0, arena);
    model->dahls = RTID_TAKE(arena, rtid_dahl, config->hysteresis ? 2 * n : 0);
    model->dahl_ranges = rtid_take_floats(arena, config->hysteresis ? n : 0);
    model->accelerations = rtid_take_floats(arena, n);
    model->undelayed = rtid_take_floats(arena, config->regression.features);
    return placed;
}

static void restoring_new_run(rtid_restoring *model) {
    rtid_despiker_new_run(&model->despiker);
    if (model->smoothed) rtid_smoother_new_run(&model->smoother);
    rtid_integrator_new_run(&model->integrator);
}

static void restoring_reset_hysteresis(rtid_restoring *model) {
    for (int i = 0; model->config->hysteresis && i < 2 * model->config->freedoms; i++)
        rtid_dahl_reset(&model->dahls[i]);
}

static void restoring_reset(rtid_identifier *identifier) {
    rtid_restoring *model = (rtid_restoring *)identifier->model;
    rtid_regression_reset(&model->regression);
    rtid_stuck_reset(&model->stuck);
    rtid_despiker_reset(&model->despiker);
    if (model->smoothed) rtid_smoother_reset(&model->smoother);
    rtid_integrator_reset(&model->integrator);
    restoring_reset_hysteresis(model);
    if (model->config->hysteresis) rtid_fill(model->dahl_ranges, 0.0f, model->config->freedoms);
}

static void restoring_start_clock(rtid_identifier *identifier) { (void)identifier; }

/* Turns the inputs in `forces` into restoring forces. */
static void restoring_subtract_inertia(const rtid_restoring *model, float *forces) {
    const int n = model->config->freedoms;
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) forces[i] -= model->config->mass[i * n + j] * model->accelerations[j];
}

static void restoring_read(const rtid_restoring *model, const double *tick, int kind, float *values) {
    const rtid_restoring_config *config = model->config;
    for (int i = 0; i < config->freedoms; i++)
        values[i] = config->measured & kind ? (float)tick[restoring_start(config, kind) + i] : 0.0f;
}

static int restoring_smooth(rtid_restoring *model, const double *tick, float rate, float *features,
                            float *forces) {
    const rtid_restoring_config *config = model->config;
    const rtid_smoother *smoother = &model->smoother;
    if (!rtid_smoother_push(&model->smoother, tick)) return 0;
    for (int i = 0, n = config->freedoms; i < n; i++) {
        features[i] = rtid_smoother_read(smoother, i, 0);
        features[n + i] = config->measured & RTID_HAS_VELOCITY ? rtid_smoother_read(smoother, n + i, 0)
                                                               : rate * rtid_smoother_read(smoother, i, 1);
        model->accelerations[i] = config->measured & RTID_HAS_ACCELERATION
                                      ? rtid_smoother_read(smoother, n + i, 0)
                                      : rate * rate * rtid_smoother_read(smoother, i, 2);
        forces[i] = config->measured & RTID_HAS_INPUT
                        ? rtid_smoother_read(smoother, restoring_start(config, RTID_HAS_INPUT) + i, 0)
                        : 0.0f;
    }
    return 1;
}

static int restoring_integrate(rtid_restoring *model, const double *tick, float rate, float *features,
                               float *forces) {
    const int n = model->config->freedoms;
    /* The period comes from the restoring force, which follows the position; the acceleration need not. */
    restoring_read(model, tick, RTID_HAS_ACCELERATION, model->accelerations);
    restoring_read(model, tick, RTID_HAS_INPUT, forces);
    restoring_subtract_inertia(model, forces);
    for (int i = 0; i < n; i++)
        rtid_period_add(&model->integrator.periods[i], rtid_clamp(forces[i], -RTID_HUGE, RTID_HUGE));
    int settled = rtid_integrator_tune(&model->integrator);
    restoring_read(model, tick, RTID_HAS_INPUT, forces);
    for (int i = 0; i < n; i++) {
        rtid_kinematics motion =
            rtid_integrator_run(&model->integrator, i, model->accelerations[i], forces[i]);
        features[i] = motion.position / rate / rate, features[n + i] = motion.velocity / rate;
        model->accelerations[i] = motion.acceleration, forces[i] = motion.force;
    }
    return settled;
}

/* Writes the hysteresis features. A position far outside the range is a spike, and moves no state. */
static void restoring_add_hysteresis(const rtid_restoring *model, rtid_dahl *dahls, float *features) {
    const rtid_reservoir *reservoir = &model->regression.reservoir;
    for (int i = 0, n = model->config->freedoms; model->config->hysteresis && i < n; i++) {
        const float centre = rtid_regression_centres(&model->regression)[i],
                    gain = rtid_regression_gains(&model->regression)[i];
        if (reservoir->far_run > reservoir->patience || rtid_abs(features[i] - centre) * gain < RTID_FAR)
            rtid_dahl_move(&dahls[i], features[i], model->dahl_ranges[i]);
        rtid_copy(features + 2 * n + RTID_DAHL_STATES * i, dahls[i].states, RTID_DAHL_STATES);
    }
}

/* New Dahl lengths change the meaning of the features, so learning starts again. */
static void restoring_review_dahl_ranges(rtid_restoring *model) {
    const float *gains = rtid_regression_gains(&model->regression);
    int outgrown = 0;
    for (int i = 0; i < model->config->freedoms; i++)
        outgrown |= model->dahl_ranges[i] * gains[i] < RESTORING_OUTGROWN;
    if (!outgrown) return;
    for (int i = 0; i < model->config->freedoms; i++)
        model->dahl_ranges[i] = rtid_max(model->dahl_ranges[i], RESTORING_HEADROOM / gains[i]);
    rtid_regression_reset(&model->regression);
}

/* Fills in the regression's sample, and the example's age. Returns whether there is one. */
static int restoring_observe(rtid_identifier *identifier, rtid_restoring *model, rtid_example *example) {
    const rtid_clock *clock = &identifier->clock;
    float *features = model->regression.sample, *forces = features + model->config->regression.features;
    if (model->direct) {
        restoring_read(model, clock->tick, RTID_HAS_POSITION, features);
        restoring_read(model, clock->tick, RTID_HAS_VELOCITY, features + model->config->freedoms);
        restoring_read(model, clock->tick, RTID_HAS_ACCELERATION, model->accelerations);
        restoring_read(model, clock->tick, RTID_HAS_INPUT, forces);
        example->trusted &= clock->measured;
    } else {
        if (!example->trusted ||
            !rtid_despiker_push(&model->despiker, clock->tick, clock->step, &identifier->observer))
            return 0;
        if (!(model->smoothed ? restoring_smooth : restoring_integrate)(model, model->despiker.clean,
                                                                        (float)clock->rate, features, forces))
            return 0;
        example->age = RTID_DESPIKER_DELAY + (model->smoothed ? rtid_smoother_age(&model->smoother) : 0.0f);
        example->spacing = model->smoothed ? (int)model->smoother.decimation : 1;
    }
    restoring_subtract_inertia(model, forces);
    if (!rtid_all_usable(features, 2 * model->config->freedoms) ||
        !rtid_all_usable(forces, model->config->freedoms))
        return 0;
    restoring_add_hysteresis(model, model->dahls, features);
    return 1;
}

/* The RMS noise of a force whose accelerations come from the positions. The model may have learned from
 * better channels, so its own healthy error need not hold this. */
static float restoring_derived_noise(const rtid_restoring *model, int force, float rate) {
    const rtid_smoother *smoother = &model->smoother;
    const float *window = smoother->windows + 2 * RTID_SMOOTHER_LENGTH;
    const float gain = rtid_dot(window, window, RTID_SMOOTHER_LENGTH) / (float)smoother->decimation;
    float noise = 0.0f;
    for (int j = 0, n = model->config->freedoms; j < n; j++)
        noise += rtid_abs(model->config->mass[force * n + j]) *
                 rtid_sqrt(rtid_clamp(smoother->each[j].period.noise, RTID_TINY_SQUARED, RTID_HUGE));
    return rtid_clamp(noise * rtid_sqrt(gain) * rate * rate, RTID_TINY, RTID_HUGE);
}

static void restoring_score(rtid_identifier *identifier, rtid_restoring *model, int spacing) {
    rtid_regression *regression = &model->regression;
    const float rate = (float)identifier->clock.rate / (float)spacing;
    rtid_regression_predict_linear(regression, regression->sample);
    for (int i = 0; i < identifier->outputs; i++) {
        if (model->smoothed && !(model->config->measured & RTID_HAS_ACCELERATION))
            identifier->scores[i].watch.noise =
                RESTORING_NOISE_MARGIN * restoring_derived_noise(model, i, rate);
        rtid_outcome outcome = rtid_regression_outcome(regression, identifier, i);
        rtid_score_add(&identifier->scores[i], &outcome);
        rtid_identifier_watch(identifier, i, &outcome, rate);
    }
}

static void restoring_tick(rtid_identifier *identifier) {
    rtid_restoring *model = (rtid_restoring *)identifier->model;
    const rtid_restoring_config *config = model->config;
    const rtid_clock *clock = &identifier->clock;
    rtid_regression *regression = &model->regression;
    rtid_observer *observer = &identifier->observer;
    rtid_example example = {0.0f,
                            1,
                            1,
                            regression->sample,
                            regression->sample + config->regression.features,
                            regression->predicted};
    /* A clipped motion breaks the force balance, so no sensor here may saturate. */
    example.trusted = !rtid_stuck_check_some(&model->stuck, 0, clock->tick, observer);
    if (clock->starts_run) restoring_reset_hysteresis(model);
    if (clock->starts_run || !example.trusted) restoring_new_run(model);
    int observed = restoring_observe(identifier, model, &example);
    if (model->despiker.jumped) restoring_new_run(model);
    if (observed && (identifier->frozen || !example.trusted))
        rtid_regression_predict(regression, regression->sample);
    if (observed && example.trusted) {
        if (identifier->frozen)
            restoring_score(identifier, model, example.spacing);
        else if (rtid_regression_learn(regression, identifier) & RTID_RESCALED && config->hysteresis)
            restoring_review_dahl_ranges(model);
    }
    if (identifier->frozen && !model->direct && (config->measured & RESTORING_STATE) == RESTORING_STATE) {
        /* The force needs no acceleration to be predicted, and so no delay. */
        rtid_example undelayed = {0.0f, 1, 0, model->undelayed, NULL, regression->predicted};
        restoring_read(model, clock->tick, RTID_HAS_POSITION, model->undelayed);
        restoring_read(model, clock->tick, RTID_HAS_VELOCITY, model->undelayed + config->freedoms);
        restoring_add_hysteresis(model, model->dahls + config->freedoms, model->undelayed);
        rtid_regression_predict(regression, model->undelayed);
        example = undelayed, observed = 1;
    }
    if (observed && observer->example) observer->example(observer, &example);
}

static void restoring_begin_watch(rtid_identifier *identifier) {
    rtid_restoring *model = (rtid_restoring *)identifier->model;
    const rtid_reservoir *reservoir = &model->regression.reservoir;
    rtid_regression_freeze(&model->regression, identifier);
    for (int i = 0; model->integrated && i < identifier->outputs; i++)
        identifier->scores[i].watch.noise =
            RESTORING_INTEGRATED_ERROR / rtid_max(reservoir->gain[reservoir->features + i], RTID_LEAST_GAIN);
}

static void restoring_visit_state(rtid_identifier *identifier, rtid_visitor *visitor) {
    rtid_restoring *model = (rtid_restoring *)identifier->model;
    rtid_regression_visit_state(&model->regression, visitor);
    rtid_stuck_visit_state(&model->stuck, visitor);
    rtid_despiker_visit_state(&model->despiker, visitor);
    if (model->smoothed) rtid_smoother_visit_state(&model->smoother, visitor);
    rtid_integrator_visit_state(&model->integrator, visitor);
    if (!model->config->hysteresis) return;
    rtid_visit_floats(visitor, "hysteresis_range", RTID_LASTING, model->dahl_ranges, model->config->freedoms);
    for (int i = 0; i < 2 * model->config->freedoms; i++) rtid_dahl_visit_state(&model->dahls[i], visitor);
}

RTID_API const rtid_model_kind *rtid_restoring_kind(void) {
    static const rtid_model_kind kind = {restoring_place, restoring_reset,       restoring_start_clock,
                                         restoring_tick,  restoring_begin_watch, restoring_visit_state};
    return &kind;
}
