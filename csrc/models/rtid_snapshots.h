/* Puts snapshots of a learning model on trial (rtid_trial.h), for a model that has one set of weights.
 *
 * A snapshot is swapped into the model's own kernel for its steps, so learning keeps its bits. It has two
 * runs. One starts from the model's state and follows the samples as they come, until the window ends. The
 * other goes through the stored samples from the oldest, in at most SNAPSHOT_STEPS + 1 steps an update.
 *
 * A second entrant may take the same trial with weights that stay as they are. */
#ifndef RTID_SNAPSHOTS_H
#define RTID_SNAPSHOTS_H

#include "rtid_reservoir.h"
#include "rtid_trial.h"

/* Stored samples. More would show a slower drift, for more steps and a larger model file. */
#define SNAPSHOT_MOST_ROWS 16384
/* Many channels get fewer rows, to stay within this many floats, but never fewer than these. */
#define SNAPSHOT_MOST_FLOATS 131072
#define SNAPSHOT_FEWEST_ROWS 1024
/* A window is long enough for the long run to need no more steps than this for each of its samples. */
#define SNAPSHOT_STEPS 8
/* One part in this many of the long run only lets its unknown starting state die away. */
#define SNAPSHOT_LEAD_IN 4
/* A long run's squared error is at least this share of the last one's. Where snapshots fail now and then,
 * one that happens to hold does not vouch for the weights that follow it. */
#define SNAPSHOT_LINGERING 0.25f
#define SNAPSHOT_ENTRANTS 2
/* Scaled units squared; an output with less variance is constant, and has no relative error. */
#define SNAPSHOT_LEAST_VARIANCE 1e-12f

/* What a row is to a run. A stored row holds the outputs, the inputs, then one of the first three. */
enum { RTID_ROW_MISSING, RTID_ROW_MEASURED, RTID_ROW_STARTS_RUN, RTID_ROW_JOINS_RUN };

typedef struct {
    /* Where the reservoir has a channel. */
    int (*column)(const void *model, int channel);
    /* Writes the model's weights, and with `swap` gives it the ones that were there. */
    void (*trade)(void *model, float *weights, int swap);
    /* Writes the state of a run that goes on from the model's own. */
    void (*follow)(void *model, float *state);
    /* Returns the predicted outputs, or null while it reads the measured ones. */
    const float *(*step)(void *model, float *state, const float *row, int mark);
} rtid_snapshot_kind;

typedef struct {
    float *weights;
    float *near, *far; /* of the window's run and the long run: the last usable row, then the state */
    rtid_trial *trials;
} rtid_entrant;

typedef struct {
    int outputs, channels, weights, states, entrants;
    int long_runs; /* without them no rows are kept, and the windows are the same */
} rtid_snapshot_sizes;

typedef struct {
    const rtid_snapshot_kind *kind;
    void *model;
    const rtid_reservoir *reservoir;
    rtid_snapshot_sizes sizes;
    rtid_entrant entrants[SNAPSHOT_ENTRANTS];
    float *ring, *gains;
    float *spare; /* scratch: a run, then each output's squared errors */
    int rows;
    int32_t head, stored, broken; /* broken: the next row does not follow the last */
    int32_t samples, left;        /* since the scaling changed; until the window ends */
    int32_t cursor, length, done; /* of the long run */
    float error;                  /* of the last entrant's worst output, or RTID_UNTRIED */
} rtid_snapshots;
RTID_SIZE_32(rtid_snapshots, 120);

RTID_PRIVATE void rtid_snapshots_place(rtid_snapshots *all, const rtid_snapshot_kind *kind, void *model,
                                       const rtid_reservoir *reservoir, const rtid_snapshot_sizes *sizes,
                                       rtid_arena *arena) {
    all->kind = kind, all->model = model, all->reservoir = reservoir, all->sizes = *sizes;
    for (rtid_entrant *each = all->entrants; each < all->entrants + sizes->entrants; each++) {
        each->weights = rtid_take_floats(arena, sizes->weights);
        each->near = rtid_take_floats(arena, sizes->channels + sizes->states);
        each->far = rtid_take_floats(arena, sizes->channels + sizes->states);
        each->trials = RTID_TAKE(arena, rtid_trial, sizes->outputs);
    }
    all->rows = rtid_min_int(rtid_max_int(SNAPSHOT_MOST_FLOATS / (sizes->channels + 1), SNAPSHOT_FEWEST_ROWS),
                             SNAPSHOT_MOST_ROWS);
    all->ring = rtid_take_floats(arena, (sizes->long_runs ? all->rows : 1) * (sizes->channels + 1));
    all->gains = rtid_take_floats(arena, sizes->outputs);
    all->spare =
        rtid_take_floats(arena, sizes->long_runs ? sizes->channels + sizes->states + sizes->outputs : 0);
}

/* The model has started again, so its earlier trials say nothing. The samples stay. */
RTID_PRIVATE void rtid_snapshots_forget(rtid_snapshots *all) {
    for (int e = 0; e < all->sizes.entrants; e++)
        for (int o = 0; o < all->sizes.outputs; o++) rtid_trial_reset(&all->entrants[e].trials[o]);
    all->samples = all->left = all->cursor = all->length = all->done = 0;
    all->error = RTID_UNTRIED;
}

RTID_PRIVATE void rtid_snapshots_reset(rtid_snapshots *all) {
    rtid_snapshots_forget(all);
    all->head = all->stored = 0, all->broken = 1;
}

RTID_INLINE float *snapshots_row(const rtid_snapshots *all, int index) {
    return all->ring + (all->sizes.long_runs ? index * (all->sizes.channels + 1) : 0);
}

/* One over an output's standard deviation, or zero. The reservoir gives one that no rest can shrink. */
RTID_PRIVATE float snapshots_gain(const rtid_reservoir *reservoir, int column) {
    const float count = (float)rtid_max_int(reservoir->kept, 1), gain = reservoir->gain[column];
    float sum = 0.0f, squares = 0.0f;
    for (int i = 0; i < reservoir->kept; i++) {
        const float scaled = rtid_scaling_limit(
            (rtid_reservoir_sample(reservoir, i)[column] - reservoir->centre[column]) * gain);
        sum += scaled, squares += scaled * scaled;
    }
    const float variance = squares / count - rtid_square(sum / count);
    return variance > SNAPSHOT_LEAST_VARIANCE ? gain / rtid_sqrt(variance) : 0.0f;
}

RTID_PRIVATE void snapshots_start_run(rtid_snapshots *all, float *run) {
    for (int c = 0; c < all->sizes.channels; c++)
        run[c] = all->reservoir->centre[all->kind->column(all->model, c)];
    all->kind->follow(all->model, run + all->sizes.channels);
}

/* Takes the snapshot, after the newest row. */
RTID_PRIVATE void snapshots_open(rtid_snapshots *all, int entrants) {
    float *weights = all->entrants[0].weights;
    all->kind->trade(all->model, weights, 0);
    for (int i = 0; i < all->sizes.weights; i++) weights[i] = rtid_clamp(weights[i], -RTID_HUGE, RTID_HUGE);
    for (rtid_entrant *each = all->entrants; each < all->entrants + entrants; each++) {
        snapshots_start_run(all, each->near);
        snapshots_start_run(all, each->far);
    }
    for (int o = 0; o < all->sizes.outputs; o++)
        all->gains[o] = snapshots_gain(all->reservoir, all->kind->column(all->model, o));
    all->left = rtid_max_int(rtid_trial_window(all->samples), all->stored / SNAPSHOT_STEPS);
    all->length = all->stored, all->done = 0;
    all->cursor = (all->head + all->rows - all->stored) % all->rows;
}

/* One step of a run. Returns the predictions if they can be scored. A far value is a spike, and is held. */
RTID_PRIVATE const float *snapshots_step(rtid_snapshots *all, float *run, const float *row, int joins) {
    const rtid_reservoir *reservoir = all->reservoir;
    const int channels = all->sizes.channels;
    int mark = row[channels] == (float)RTID_ROW_STARTS_RUN ? RTID_ROW_STARTS_RUN
               : joins                                     ? RTID_ROW_JOINS_RUN
               : row[channels] == (float)RTID_ROW_MEASURED ? RTID_ROW_MEASURED
                                                           : RTID_ROW_MISSING;
    for (int c = 0; c < channels; c++) {
        const int at = all->kind->column(all->model, c);
        if (rtid_abs((row[c] - reservoir->centre[at]) * reservoir->gain[at]) < RTID_FAR)
            run[c] = row[c];
        else if (mark == RTID_ROW_MEASURED)
            mark = RTID_ROW_MISSING;
    }
    const float *predicted = all->kind->step(all->model, run + channels, run, mark);
    return mark == RTID_ROW_MEASURED ? predicted : NULL;
}

RTID_PRIVATE void snapshots_run(rtid_snapshots *all, rtid_entrant *entrant, const float *newest, int steps) {
    all->kind->trade(all->model, entrant->weights, 1);
    const float *predicted = snapshots_step(all, entrant->near, newest, 0);
    for (int o = 0; predicted && o < all->sizes.outputs; o++)
        rtid_trial_add(&entrant->trials[o], newest[o], predicted[o], all->gains[o]);
    for (int i = 0, at = all->cursor; all->sizes.long_runs && i < steps;
         i++, at = at + 1 < all->rows ? at + 1 : 0) {
        const float *row = snapshots_row(all, at);
        predicted = snapshots_step(all, entrant->far, row, all->done + i == 0);
        if (all->done + i < all->length / SNAPSHOT_LEAD_IN) continue;
        for (int o = 0; predicted && o < all->sizes.outputs; o++)
            rtid_trial_add_long(&entrant->trials[o], row[o], predicted[o], all->gains[o]);
    }
    all->kind->trade(all->model, entrant->weights, 1);
}

RTID_PRIVATE void rtid_snapshots_report(rtid_snapshots *all, const rtid_entrant *entrant) {
    float worst = RTID_UNTRIED;
    int known = 1;
    for (int o = 0; o < all->sizes.outputs; o++) {
        const float error = rtid_trial_error(&entrant->trials[o]);
        known &= error >= 0.0f || all->gains[o] == 0.0f;
        worst = rtid_max(error, worst);
    }
    all->error = known ? worst : RTID_UNTRIED;
}

RTID_PRIVATE void snapshots_close(const rtid_snapshots *all, rtid_entrant *entrant) {
    for (int o = 0; o < all->sizes.outputs; o++) {
        rtid_trial *trial = &entrant->trials[o];
        const float count = rtid_max(trial->count, 1.0f);
        /* A rest fills the ring too, and its long runs would clear a model that drifts. */
        if (!(trial->squares / count - rtid_square(trial->sum / count) > TRIAL_QUIET))
            rtid_trial_discard(trial);
        const float lingering = rtid_flush(SNAPSHOT_LINGERING * trial->long_error, RTID_TINY_SQUARED);
        rtid_trial_close(trial, all->samples);
        trial->long_error = rtid_max(lingering, trial->long_error);
    }
}

/* Call it after the model has learned the tick. Returns whether a window has ended, to be closed and
 * reported. Its snapshot lasts until rtid_snapshots_next. */
RTID_PRIVATE int rtid_snapshots_add(rtid_snapshots *all, const double *tick, int measured, int entrants) {
    const int channels = all->sizes.channels;
    float *newest = snapshots_row(all, all->head);
    if (all->broken && !measured) return 0;
    for (int c = 0; c < channels; c++) newest[c] = rtid_flush((float)tick[c], RTID_TINY_SQUARED);
    newest[channels] = all->broken ? RTID_ROW_STARTS_RUN : measured ? RTID_ROW_MEASURED : RTID_ROW_MISSING;
    all->broken = 0;
    all->head = (all->head + 1) % all->rows;
    /* One row stays free, so that the newest never lands on the long run's first. */
    all->stored = rtid_min_int(all->stored + 1, all->rows - 1);
    all->samples += all->samples < RTID_TRIAL_MEMORY;
    if (!all->left) return 0;
    const int unread = rtid_max_int(all->length - all->done, 0),
              steps = rtid_min_int((unread + all->left - 1) / all->left, SNAPSHOT_STEPS + 1);
    for (int e = 0; e < entrants; e++) snapshots_run(all, &all->entrants[e], newest, steps);
    all->cursor = (all->cursor + steps) % all->rows, all->done += steps;
    return !--all->left;
}

RTID_PRIVATE void rtid_snapshots_close(rtid_snapshots *all, int entrants) {
    for (int e = 0; e < entrants; e++) snapshots_close(all, &all->entrants[e]);
}

/* Call it last in each tick. */
RTID_INLINE void rtid_snapshots_next(rtid_snapshots *all, int entrants) {
    if (!all->left && all->reservoir->scaled) snapshots_open(all, entrants);
}

/* The free-run error, or RTID_UNTRIED. The weights move with every sample, and may have turned unstable since
 * the last snapshot. So the present ones take a whole long run here, outside any update. It changes no state.
 */
RTID_PRIVATE float rtid_snapshots_error(rtid_snapshots *all) {
    float *run = all->spare, *errors = run + all->sizes.channels + all->sizes.states;
    float count = 0.0f, worst = all->error;
    if (worst < 0.0f) return RTID_UNTRIED;
    snapshots_start_run(all, run);
    rtid_fill(errors, 0.0f, all->sizes.outputs);
    for (int i = 0; i < all->stored; i++) {
        const float *row = snapshots_row(all, (all->head + all->rows - all->stored + i) % all->rows),
                    *predicted = snapshots_step(all, run, row, i == 0);
        if (!predicted || i < all->stored / SNAPSHOT_LEAD_IN) continue;
        for (int o = 0; o < all->sizes.outputs; o++)
            errors[o] += rtid_trial_square((row[o] - predicted[o]) * all->gains[o]);
        count += 1.0f;
    }
    for (int o = 0; o < all->sizes.outputs; o++)
        worst = rtid_max(rtid_sqrt(errors[o] / rtid_max(count, 1.0f)), worst);
    return rtid_min(worst, RTID_TRIAL_MOST_ERROR);
}

RTID_PRIVATE void rtid_snapshots_visit_state(rtid_snapshots *all, rtid_visitor *visitor) {
    const rtid_snapshot_sizes *sizes = &all->sizes;
    for (rtid_entrant *each = all->entrants; each < all->entrants + sizes->entrants; each++) {
        rtid_visit_floats(visitor, "trial_weights", RTID_RUNNING, each->weights, sizes->weights);
        rtid_visit_floats(visitor, "trial_runs", RTID_RUNNING, each->near, sizes->channels + sizes->states);
        rtid_visit_floats(visitor, "trial_runs", RTID_RUNNING, each->far, sizes->channels + sizes->states);
        for (int o = 0; o < sizes->outputs; o++)
            rtid_trial_visit_state(&each->trials[o], RTID_RUNNING, visitor);
    }
    rtid_visit_int(visitor, "trial_head", RTID_RUNNING, &all->head, 0, all->rows - 1);
    rtid_visit_int(visitor, "trial_stored", RTID_RUNNING, &all->stored, 0, all->rows - 1);
    const int rows = all->stored < all->rows - 1 ? all->stored : all->rows;
    if (sizes->long_runs)
        rtid_visit_floats(visitor, "trial_ring", RTID_RUNNING, all->ring, rows * (sizes->channels + 1));
    rtid_visit_floats(visitor, "trial_gains", RTID_RUNNING, all->gains, sizes->outputs);
    rtid_visit_int(visitor, "trial_broken", RTID_RUNNING, &all->broken, 0, 1);
    rtid_visit_int(visitor, "trial_samples", RTID_RUNNING, &all->samples, 0, RTID_TRIAL_MEMORY);
    rtid_visit_int(visitor, "trial_left", RTID_RUNNING, &all->left, 0, RTID_LONGEST_WINDOW);
    rtid_visit_int(visitor, "trial_cursor", RTID_RUNNING, &all->cursor, 0, all->rows - 1);
    rtid_visit_int(visitor, "trial_length", RTID_RUNNING, &all->length, 0, all->rows);
    rtid_visit_int(visitor, "trial_done", RTID_RUNNING, &all->done, 0, all->rows);
    rtid_visit_floats(visitor, "trial_error", RTID_RUNNING, &all->error, 1);
}

#endif
