#include "rtid_lagged.h"

#include "rtid_snapshots.h"

/* Guarded weights give way to a snapshot with under this share of their squared error: less may be luck. */
#define LAGGED_BEATEN 0.8f
/* Samples before they can. Shorter runs favour weights that were learned one step ahead. */
#define LAGGED_FEWEST_TRIED 1024

typedef struct {
    rtid_regression regression;
    const rtid_lagged_config *config;
    rtid_stuck stuck;
    float *own, *linear_own; /* the features of a free run, for the model and for its baseline */
    int32_t age;             /* ticks of this run, up to the lags */
    int32_t valid;           /* likewise, of measured ticks in a row */
} rtid_lagged;
RTID_SIZE_32(rtid_lagged, 224);

RTID_INLINE void lagged_place_within(rtid_lagged *model, const rtid_lagged_config *config,
                                     rtid_arena *arena) {
    model->config = config;
    rtid_regression_place(&model->regression, &config->regression, arena);
    /* The rows of a map need not be in any order, so a repeat means nothing there. */
    rtid_stuck_place(&model->stuck, config->lags ? config->outputs + config->inputs : 0,
                     config->lags ? config->outputs : 0, arena);
    model->own = rtid_take_floats(arena, config->regression.features);
    model->linear_own = rtid_take_floats(arena, config->regression.features);
}

static void *lagged_place(const void *config, rtid_arena *arena) {
    rtid_lagged measured, *placed = RTID_TAKE(arena, rtid_lagged, 1);
    lagged_place_within(placed ? placed : &measured, (const rtid_lagged_config *)config, arena);
    return placed;
}

static void lagged_reset(rtid_identifier *identifier) {
    rtid_lagged *model = (rtid_lagged *)identifier->model;
    rtid_regression_reset(&model->regression);
    rtid_stuck_reset(&model->stuck);
    model->age = model->valid = 0;
}

static void lagged_start(rtid_identifier *identifier) { (void)identifier; }

static void lagged_shift_outputs(const rtid_lagged_config *config, float *features, const float *outputs) {
    rtid_lagged_feed_back(features, config->lags, outputs, config->outputs);
}

/* Returns the predictions: of a free run if it is asked for, else of one step. */
static const float *lagged_predict_frozen(rtid_identifier *identifier, rtid_lagged *model, int measured) {
    const rtid_lagged_config *config = model->config;
    rtid_regression *regression = &model->regression;
    const int lagged = config->outputs * config->lags, features = config->regression.features;
    const int free_run = identifier->free_run && config->lags,
              valid = measured && model->valid == config->lags;
    rtid_regression_predict(regression, regression->sample);
    rtid_regression_predict_linear(regression, regression->sample);
    for (int o = 0; valid && o < config->outputs; o++) {
        rtid_outcome outcome = rtid_regression_outcome(regression, identifier, o);
        if (config->lags) outcome.trivial = regression->sample[o * config->lags];
        rtid_identifier_watch(identifier, o, &outcome, (float)identifier->clock.rate);
        if (!free_run) rtid_score_add(&identifier->scores[o], &outcome);
    }
    if (!free_run) return regression->predicted;
    rtid_copy(model->own + lagged, regression->sample + lagged, features - lagged);
    rtid_copy(model->linear_own + lagged, regression->sample + lagged, features - lagged);
    lagged_shift_outputs(config, model->own, rtid_regression_predict(regression, model->own));
    lagged_shift_outputs(config, model->linear_own,
                         rtid_regression_predict_linear(regression, model->linear_own));
    for (int o = 0; measured && o < config->outputs; o++) {
        rtid_outcome outcome = rtid_regression_compare(regression, o);
        rtid_score_add(&identifier->scores[o], &outcome);
    }
    return regression->predicted;
}

/* Returns the regression's flags. */
RTID_INLINE int lagged_step(rtid_identifier *identifier) {
    rtid_lagged *model = (rtid_lagged *)identifier->model;
    const rtid_lagged_config *config = model->config;
    const rtid_clock *clock = &identifier->clock;
    rtid_regression *regression = &model->regression;
    const int lags = config->lags, lagged = config->outputs * lags;
    float *features = regression->sample, *targets = features + config->regression.features;
    int measured = clock->measured && !rtid_stuck_check(&model->stuck, clock->tick, &identifier->observer);
    int flags = 0;
    if (clock->starts_run) model->age = model->valid = 0;
    for (int o = 0; o < config->outputs; o++) targets[o] = (float)clock->tick[o];
    for (int i = 0; i < config->inputs; i++)
        rtid_shift_in(features + lagged + i * (lags + 1), lags + 1, (float)clock->tick[config->outputs + i]);

    rtid_example example = {0.0f, 1, measured && model->valid == lags, features, targets, NULL};
    if (identifier->frozen) {
        if (model->age == lags && (lags || measured))
            example.predictions = lagged_predict_frozen(identifier, model, measured);
    } else if (example.trusted) {
        flags = rtid_regression_learn(regression, identifier);
        example.predictions = regression->predicted;
    }
    if (identifier->observer.example) identifier->observer.example(&identifier->observer, &example);

    lagged_shift_outputs(config, features, targets);
    if (model->age < lags || !identifier->frozen) {
        rtid_copy(model->own, features, lagged);
        rtid_copy(model->linear_own, features, lagged);
    }
    model->age += model->age < lags;
    model->valid = measured ? rtid_min_int(model->valid + 1, lags) : 0;
    return flags;
}

static void lagged_tick(rtid_identifier *identifier) { lagged_step(identifier); }

static void lagged_begin_watch(rtid_identifier *identifier) {
    rtid_regression_freeze((rtid_regression *)identifier->model, identifier);
}

static void lagged_visit_state(rtid_identifier *identifier, rtid_visitor *visitor) {
    rtid_lagged *model = (rtid_lagged *)identifier->model;
    const rtid_lagged_config *config = model->config;
    rtid_regression_visit_state(&model->regression, visitor);
    rtid_stuck_visit_state(&model->stuck, visitor);
    rtid_visit_floats(visitor, "lags", RTID_RUNNING, model->regression.sample, config->regression.features);
    rtid_visit_floats(visitor, "lags", RTID_RUNNING, model->own, config->outputs * config->lags);
    rtid_visit_floats(visitor, "lags", RTID_RUNNING, model->linear_own, config->outputs * config->lags);
    rtid_visit_int(visitor, "age", RTID_RUNNING, &model->age, 0, config->lags);
    rtid_visit_int(visitor, "sound", RTID_RUNNING, &model->valid, 0, config->lags);
}

RTID_API const rtid_model_kind *rtid_lagged_kind(void) {
    static const rtid_model_kind kind = {lagged_place, lagged_reset,       lagged_start,
                                         lagged_tick,  lagged_begin_watch, lagged_visit_state};
    return &kind;
}

enum { LAGGED_UNGUARDED, LAGGED_TO_GUARD, LAGGED_GUARDED }; /* offline training writes the second */

/* Between ticks the second entrant holds the weights that learn, and within one those that are guarded. */
typedef struct {
    rtid_lagged lagged;
    rtid_snapshots snapshots;
    int32_t guard;
} rtid_tried_lagged;
RTID_SIZE_32(rtid_tried_lagged, rtid_size_32_of_rtid_lagged + rtid_size_32_of_rtid_snapshots + 4);

static int lagged_column(const void *model, int channel) {
    const rtid_lagged_config *config = ((const rtid_lagged *)model)->config;
    if (channel < config->outputs) return config->regression.features + channel;
    return config->outputs * config->lags + (channel - config->outputs) * (config->lags + 1);
}

/* The variance of their error follows the weights, since change detection rests on it. */
static void lagged_trade(void *model, float *weights, int swap) {
    rtid_regression *regression = &((rtid_lagged *)model)->regression;
    float *own = NULL;
    const int count = regression->kind->weights(regression->config->learner, regression->learner, &own);
    rtid_trade(own, weights, count, swap);
    for (int o = 0; o < regression->config->targets; o++)
        rtid_trade(&regression->noises[o].variance, weights + count + o, 1, swap);
}

/* A run's state is its features, then how many measured outputs in a row it has read. */
static void lagged_follow(void *owner, float *state) {
    rtid_lagged *model = (rtid_lagged *)owner;
    rtid_regression *regression = &model->regression;
    const int features = regression->config->features,
              far = rtid_reservoir_scale(&regression->reservoir, regression->sample, features,
                                         regression->scaled);
    rtid_copy(state, regression->sample, features);
    state[features] = far ? 0.0f : (float)model->valid;
}

static const float *lagged_run(void *owner, float *state, const float *row, int mark) {
    rtid_lagged *model = (rtid_lagged *)owner;
    const rtid_lagged_config *config = model->config;
    const int lags = config->lags, outputs = config->outputs;
    float *read = state + config->regression.features;
    if (mark >= RTID_ROW_STARTS_RUN) *read = 0.0f;
    for (int i = 0; i < config->inputs; i++)
        rtid_shift_in(state + outputs * lags + i * (lags + 1), lags + 1, row[outputs + i]);
    const float *predicted = *read < (float)lags ? NULL : rtid_regression_predict(&model->regression, state);
    if (!predicted) *read = mark == RTID_ROW_MISSING ? 0.0f : *read + 1.0f;
    lagged_shift_outputs(config, state, predicted ? predicted : row);
    return predicted;
}

static void *lagged_place_tried(const void *configuration, int long_runs, rtid_arena *arena) {
    static const rtid_snapshot_kind kind = {lagged_column, lagged_trade, lagged_follow, lagged_run};
    const rtid_lagged_config *config = (const rtid_lagged_config *)configuration;
    rtid_tried_lagged measured, *placed = RTID_TAKE(arena, rtid_tried_lagged, 1),
                                *model = placed ? placed : &measured;
    rtid_regression *regression = &model->lagged.regression;
    lagged_place_within(&model->lagged, config, arena);
    const rtid_snapshot_sizes sizes = {config->outputs,
                                       config->outputs + config->inputs,
                                       regression->kind->weights(config->regression.learner, NULL, NULL) +
                                           config->outputs,
                                       config->regression.features + 1,
                                       SNAPSHOT_ENTRANTS,
                                       long_runs};
    rtid_snapshots_place(&model->snapshots, &kind, model, &regression->reservoir, &sizes, arena);
    return placed;
}

static void *tried_lagged_place(const void *config, rtid_arena *arena) {
    return lagged_place_tried(config, 1, arena);
}

static void *guarded_lagged_place(const void *config, rtid_arena *arena) {
    return lagged_place_tried(config, 0, arena);
}

static void tried_lagged_reset(rtid_identifier *identifier) {
    rtid_tried_lagged *model = (rtid_tried_lagged *)identifier->model;
    lagged_reset(identifier);
    rtid_snapshots_reset(&model->snapshots);
    model->guard = LAGGED_UNGUARDED;
}

/* In the window that is ending, and over those before it. The long runs have no say: an export has none. */
static int lagged_snapshot_wins(const rtid_snapshots *all) {
    const rtid_entrant *snapshot = &all->entrants[0], *guarded = &all->entrants[1];
    float lead = 0.0f, latest_lead = 0.0f;
    for (int o = 0; o < all->sizes.outputs; o++) {
        const rtid_trial *ours = &snapshot->trials[o], *theirs = &guarded->trials[o];
        if (theirs->weight > 0.0f)
            lead += LAGGED_BEATEN * rtid_exp(theirs->log_error) - rtid_exp(ours->log_error);
        latest_lead += LAGGED_BEATEN * theirs->errors - ours->errors;
    }
    return all->samples >= LAGGED_FEWEST_TRIED && lead > 0.0f && latest_lead > 0.0f;
}

/* A snapshot that has won is guarded in its turn, with its record. */
static void lagged_promote(rtid_snapshots *all) {
    const rtid_entrant *snapshot = &all->entrants[0], *guarded = &all->entrants[1];
    rtid_copy(guarded->weights, snapshot->weights, all->sizes.weights);
    for (int o = 0; o < all->sizes.outputs; o++) {
        guarded->trials[o].log_error = snapshot->trials[o].log_error;
        guarded->trials[o].long_error = snapshot->trials[o].long_error;
    }
}

static void tried_lagged_tick(rtid_identifier *identifier) {
    rtid_tried_lagged *model = (rtid_tried_lagged *)identifier->model;
    rtid_snapshots *all = &model->snapshots;
    const int learns = !identifier->frozen;
    all->broken |= !learns || identifier->clock.starts_run;
    if (learns && model->guard) {
        lagged_trade(model, all->entrants[1].weights, model->guard == LAGGED_GUARDED);
        model->guard = LAGGED_GUARDED;
    }
    if (lagged_step(identifier) & RTID_REPLACED) {
        rtid_snapshots_forget(all);
        model->guard = LAGGED_UNGUARDED;
    }
    if (!learns) return;
    const int entrants = model->guard ? 2 : 1;
    if (rtid_snapshots_add(all, identifier->clock.tick, model->lagged.valid > 0, entrants)) {
        const int wins = model->guard && lagged_snapshot_wins(all);
        rtid_snapshots_close(all, entrants);
        if (wins) lagged_promote(all);
        rtid_snapshots_report(all, &all->entrants[entrants - 1]);
    }
    rtid_snapshots_next(all, entrants);
    if (model->guard) lagged_trade(model, all->entrants[1].weights, 1);
}

static void tried_lagged_visit_state(rtid_identifier *identifier, rtid_visitor *visitor) {
    rtid_tried_lagged *model = (rtid_tried_lagged *)identifier->model;
    lagged_visit_state(identifier, visitor);
    rtid_snapshots_visit_state(&model->snapshots, visitor);
    rtid_visit_int(visitor, "trial_guard", RTID_RUNNING, &model->guard, LAGGED_UNGUARDED, LAGGED_GUARDED);
}

RTID_API const rtid_model_kind *rtid_tried_lagged_kind(void) {
    static const rtid_model_kind kind = {tried_lagged_place, tried_lagged_reset, lagged_start,
                                         tried_lagged_tick,  lagged_begin_watch, tried_lagged_visit_state};
    return &kind;
}

RTID_API const rtid_model_kind *rtid_guarded_lagged_kind(void) {
    static const rtid_model_kind kind = {guarded_lagged_place, tried_lagged_reset, lagged_start,
                                         tried_lagged_tick,    lagged_begin_watch, tried_lagged_visit_state};
    return &kind;
}

RTID_API float rtid_lagged_free_run_error(rtid_identifier *identifier) {
    if (identifier->kind != rtid_tried_lagged_kind()) return RTID_UNTRIED;
    return rtid_snapshots_error(&((rtid_tried_lagged *)identifier->model)->snapshots);
}
