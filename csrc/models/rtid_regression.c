#include "rtid_regression.h"

/* At a standstill, learning stops after this many samples, before one point can outweigh the rest. */
#define REGRESSION_IDLE 16
/* Scaled units; a sample beyond them may be a spike, and does not widen the training range. */
#define REGRESSION_PLAUSIBLE 3.0f
/* Owed replays in a tick, for a learner that usually has fewer: more would make that tick longer. */
#define REGRESSION_FEWEST_OWED 2
/* The new model takes over once it has met every sample, and owes at most this share of its passes. Waiting
 * for all would keep the old one on motion that it has never seen. */
#define REGRESSION_TAKE_OVER 0.75f

/* Healthy error over running error, which is mostly of replayed samples and so understates that on new
 * ones. */
#define REGRESSION_HEALTHY_MARGIN 1.5f
/* A relative error on the kept samples beyond which a fit is poor, and vouches for nothing. */
#define REGRESSION_POOR_FIT 0.1f
/* Healthy error over that error, in full from 1.5 times a poor fit's. The error is then systematic, and
 * stays well above its RMS for as long as the rig stays in one region. */
#define REGRESSION_POOR_MARGIN 3.0f
/* Scaled units; caps what a kept spike adds to that error. */
#define REGRESSION_MOST_MISS 0.5f
/* The least healthy error, in scaled units: a very good fit must not make a harmless error an alarm. */
#define REGRESSION_HEALTHY_FLOOR 0.01f
/* Healthy errors: just under sqrt(MONITOR_REFERENCE), below which an error cannot raise the CUSUM. */
#define REGRESSION_SEARCH_ERROR 1.7f
/* A sample is near the training data within this many mean nearest-neighbour distances. More covers more
 * states, but takes extrapolation for a change. */
#define REGRESSION_NEAR_SPACINGS 2.0f
/* The scaled range, squared: caps what an isolated sample adds to that mean. */
#define REGRESSION_MOST_SPACING 4.0f
/* That mean is over as many samples as this many differences allow, but at least these. */
#define REGRESSION_SPACING_WORK 131072
#define REGRESSION_FEWEST_SPACINGS 32

/* The floats of a model: its scaling, its weights and its baseline's, and what it knows of its samples. */
static int regression_model_floats(const rtid_regression *regression) {
    const rtid_regression_config *config = regression->config;
    if (RTID_PREDICT_ONLY || !config->passes) return 0;
    return 4 * config->features + config->targets * (4 + regression->linear.rls.stride) + 1 +
           regression->kind->weights(config->learner, NULL, NULL);
}

/* Writes the model in place aside, and with `swap` puts the other in place. */
static void regression_trade(rtid_regression *regression, int swap) {
    const rtid_reservoir *reservoir = &regression->reservoir;
    const int features = reservoir->features, targets = regression->config->targets;
    float *weights = NULL, *aside = regression->aside;
    const int count = regression->kind->weights(regression->config->learner, regression->learner, &weights);
    const struct {
        float *start;
        int count;
    } parts[] = {{reservoir->centre, reservoir->channels},
                 {reservoir->gain, reservoir->channels},
                 {weights, count},
                 {regression->linear.weights, targets * regression->linear.rls.stride},
                 {regression->low, features},
                 {regression->high, features},
                 {regression->mean, targets},
                 {&regression->learned, 1}};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; aside += parts[i++].count)
        rtid_trade(parts[i].start, aside, parts[i].count, swap);
    for (int o = 0; o < targets; o++) rtid_trade(&regression->noises[o].variance, aside + o, 1, swap);
}

RTID_API void rtid_regression_place(rtid_regression *regression, const rtid_regression_config *config,
                                    rtid_arena *arena) {
    const int features = config->features, targets = config->targets;
    regression->config = config;
    regression->kind = config->kind();
    regression->learner = regression->kind->place(config->learner, arena);
    const rtid_reservoir_config reservoir_config = {features, targets, config->capacity, config->growth,
                                                    config->patience};
    rtid_reservoir_place(&regression->reservoir, &reservoir_config, arena);
    rtid_linear_place(&regression->linear, features + 1, targets, RTID_LINEAR_PRIOR, arena);
    regression->noises = RTID_TAKE(arena, rtid_noise, targets);
    regression->sample = rtid_take_floats(arena, features + targets);
    regression->scaled = rtid_take_floats(arena, features + targets);
    regression->predicted = rtid_take_floats(arena, targets);
    regression->linear_predicted = rtid_take_floats(arena, targets);
    regression->low = rtid_take_floats(arena, features);
    regression->high = rtid_take_floats(arena, features);
    regression->mean = rtid_take_floats(arena, targets);
    regression->aside = RTID_TAKE(arena, float, regression_model_floats(regression));
}

static void regression_forget(rtid_regression *regression) {
    regression->kind->reset(regression->learner);
    rtid_linear_reset(&regression->linear);
    for (int o = 0; o < regression->config->targets; o++)
        regression->noises[o].variance = RTID_FIRST_VARIANCE;
    rtid_fill(regression->low, RTID_HUGE, regression->config->features);
    rtid_fill(regression->high, -RTID_HUGE, regression->config->features);
    rtid_fill(regression->mean, 0.0f, regression->config->targets);
    regression->learned = 0.0f;
}

RTID_API void rtid_regression_reset(rtid_regression *regression) {
    rtid_reservoir_reset(&regression->reservoir, regression->config->seed);
    regression_forget(regression);
    regression->idle = regression->owed = regression->relearning = 0;
    regression->reach = 0.0f;
}

static const float *regression_unscale(const rtid_regression *regression, const float *scaled, float *raw) {
    for (int o = 0; o < regression->config->targets; o++)
        raw[o] = rtid_reservoir_unscale(&regression->reservoir, regression->config->features + o,
                                        rtid_clamp(scaled[o], -RTID_SCALED_MOST, RTID_SCALED_MOST));
    return raw;
}

static void regression_load_linear(rtid_regression *regression) {
    regression->linear.row[0] = 1.0f;
    rtid_copy(regression->linear.row + 1, regression->scaled, regression->config->features);
}

RTID_API const float *rtid_regression_predict(rtid_regression *regression, const float *features) {
    rtid_reservoir_scale(&regression->reservoir, features, regression->config->features, regression->scaled);
    return regression_unscale(regression, regression->kind->predict(regression->learner, regression->scaled),
                              regression->predicted);
}

RTID_API const float *rtid_regression_predict_linear(rtid_regression *regression, const float *features) {
    rtid_reservoir_scale(&regression->reservoir, features, regression->config->features, regression->scaled);
    regression_load_linear(regression);
    return regression_unscale(regression, rtid_linear_predict(&regression->linear),
                              regression->linear_predicted);
}

/* Updates the learner on regression->scaled, given its prediction. A learner that has diverged is reset. */
static void regression_correct(rtid_regression *regression, const float *predicted) {
    const float *targets = regression->scaled + regression->config->features;
    for (int o = 0; o < regression->config->targets; o++) {
        if (!(rtid_abs(predicted[o]) < RTID_SCALED_DIVERGED)) {
            regression->kind->reset(regression->learner);
            return;
        }
        rtid_noise_add(&regression->noises[o], targets[o] - predicted[o]);
    }
    regression->kind->correct(regression->learner, regression->scaled, targets, regression->noises);
}

/* Updates the baseline, the training range and the mean: once per sample, not on its replays. */
static void regression_add_statistics(rtid_regression *regression, const float *sample) {
    const int features = regression->config->features;
    regression_load_linear(regression);
    rtid_linear_add(&regression->linear, regression->scaled + features, regression->noises);
    for (int i = 0; i < features; i++)
        if (rtid_abs(regression->scaled[i]) < REGRESSION_PLAUSIBLE)
            regression->low[i] = rtid_min(regression->low[i], sample[i]),
            regression->high[i] = rtid_max(regression->high[i], sample[i]);
    regression->learned = rtid_min(regression->learned + 1.0f, RTID_MOST_COUNTED);
    for (int o = 0; o < regression->config->targets; o++)
        regression->mean[o] += (sample[features + o] - regression->mean[o]) / regression->learned;
}

static void regression_replay(rtid_regression *regression, const float *sample, int first_time) {
    const rtid_reservoir *reservoir = &regression->reservoir;
    if (rtid_reservoir_scale(reservoir, sample, reservoir->channels, regression->scaled)) return;
    regression_correct(regression, regression->kind->predict(regression->learner, regression->scaled));
    if (first_time) regression_add_statistics(regression, sample);
}

/* The replays of one tick. Those of unsifted samples come first. */
static void regression_rehearse(rtid_regression *regression) {
    rtid_reservoir *reservoir = &regression->reservoir;
    const int replays = regression->config->replays, passes = regression->config->passes;
    const int extra = regression->owed ? rtid_max_int(replays, REGRESSION_FEWEST_OWED) : 0;
    int work = rtid_reservoir_sifting_work(reservoir), done = 0;
    for (; reservoir->unsifted && done < replays + extra; done++) {
        const float *sample = rtid_reservoir_sift(reservoir, &work);
        if (!sample) break;
        regression_replay(regression, sample, 1);
    }
    /* Least squares takes one pass, and must not count a sample twice. */
    regression->owed = rtid_max_int(passes > 1 ? regression->owed - extra : 0, reservoir->unsifted > 0);
    if (!reservoir->unsifted &&
        (float)regression->owed <= REGRESSION_TAKE_OVER * (float)(passes * reservoir->kept))
        regression->relearning = 0;
    for (const int sifted = reservoir->kept - reservoir->unsifted;
         done < (passes > 1 ? replays + extra : replays) && sifted; done++)
        regression_replay(regression,
                          rtid_reservoir_sample(reservoir, rtid_random_below(&reservoir->random, sifted)), 0);
}

/* Starts the learner again on a new scale. What it knew stands in, unless it had yet to meet every sample. */
static RTID_APART int regression_rescale(rtid_regression *regression) {
    rtid_reservoir *reservoir = &regression->reservoir;
    const int was_relearning = regression->relearning, had_model = reservoir->scaled;
    const int stands_in = had_model && !(was_relearning && reservoir->unsifted);
    if (!was_relearning) rtid_regression_predict(regression, regression->sample);
    if (stands_in) regression_trade(regression, 0);
    rtid_reservoir_rescale(reservoir);
    regression_forget(regression);
    regression->owed = regression->config->passes * reservoir->kept, regression->relearning = had_model;
    return RTID_RESCALED | (!had_model || (stands_in && was_relearning) ? RTID_REPLACED : 0);
}

/* With the learner's own model in place. */
RTID_INLINE void regression_learn_sample(rtid_regression *regression, rtid_identifier *identifier,
                                         int flags) {
    const rtid_regression_config *config = regression->config;
    const rtid_reservoir *reservoir = &regression->reservoir;
    const int answers = !regression->relearning, sifts = reservoir->unsifted > 0;
    const int learns = reservoir->scaled && !(flags & RTID_IS_FAR) &&
                       !(regression->idle == REGRESSION_IDLE && config->replays);
    const float *predicted = regression->kind->predict(regression->learner, regression->scaled);
    if (answers) regression_unscale(regression, predicted, regression->predicted);
    if (flags & RTID_IS_FAR && reservoir->settled) rtid_report(&identifier->observer, RTID_EVENT_FAR, 0.0);
    for (int o = 0; learns && answers && reservoir->settled && o < config->targets; o++) {
        rtid_outcome outcome = {
            regression->sample[config->features + o], regression->predicted[o], 0.0f, 0.0f, 0, 0};
        rtid_score_add(&identifier->scores[o], &outcome);
    }
    if (learns) {
        regression_correct(regression, predicted);
        regression_add_statistics(regression, regression->sample);
    }
    if (learns || regression->owed || !answers) regression_rehearse(regression);
    if (sifts || (learns && flags & RTID_IS_NEW)) rtid_linear_solve(&regression->linear);
}

RTID_INLINE int regression_is_busy(const rtid_regression *regression) {
    return regression->owed || regression->reservoir.unmeasured;
}

RTID_API int rtid_regression_learn(rtid_regression *regression, rtid_identifier *identifier) {
    const int was_relearning = regression->relearning, was_busy = regression_is_busy(regression);
    if (RTID_PREDICT_ONLY) return 0;
    if (was_relearning) {
        rtid_regression_predict(regression, regression->sample);
        regression_trade(regression, 1);
    }
    int flags = rtid_reservoir_offer(&regression->reservoir, regression->sample, regression->scaled);
    regression->idle = flags & RTID_IS_NEW ? 0 : rtid_min_int(regression->idle + 1, REGRESSION_IDLE);
    if (flags & RTID_OUTGROWN) {
        if (regression->reservoir.settled) rtid_report(&identifier->observer, RTID_EVENT_RESCALE, 0.0);
        flags |= regression_rescale(regression);
    } else
        regression_learn_sample(regression, identifier, flags);
    if (was_busy || regression_is_busy(regression)) identifier->work = 2;
    if (regression->relearning) regression_trade(regression, 1);
    return was_relearning && !regression->relearning ? flags | RTID_REPLACED : flags;
}

RTID_API rtid_outcome rtid_regression_compare(const rtid_regression *regression, int target) {
    const float *sample = regression->sample;
    const rtid_reservoir *reservoir = &regression->reservoir;
    rtid_outcome outcome = {sample[reservoir->features + target],
                            regression->predicted[target],
                            regression->linear_predicted[target],
                            regression->mean[target],
                            0,
                            0};
    for (int i = 0; i < reservoir->features; i++)
        outcome.outside |= sample[i] < regression->low[i] || sample[i] > regression->high[i];
    return outcome;
}

RTID_API rtid_outcome rtid_regression_outcome(const rtid_regression *regression,
                                              const rtid_identifier *identifier, int target) {
    const float *sample = regression->sample;
    const rtid_reservoir *reservoir = &regression->reservoir;
    rtid_outcome outcome = rtid_regression_compare(regression, target);
    /* A sample within every feature's range may still be far from the data. The nearest-neighbour search
     * runs only for an error large enough to count. */
    outcome.familiar =
        !outcome.outside &&
        (rtid_abs(outcome.target - outcome.predicted) <
             REGRESSION_SEARCH_ERROR * rtid_score_healthy(&identifier->scores[target]) ||
         rtid_reservoir_first_near(reservoir, sample, reservoir->kept, regression->reach) < reservoir->kept);
    return outcome;
}

/* Sets one target's healthy error. The running error is of weights that follow the latest samples, so the
 * frozen ones are also tried on the kept samples. */
static void regression_set_healthy(rtid_regression *regression, int target, rtid_score *score) {
    const rtid_reservoir *reservoir = &regression->reservoir;
    const int channel = reservoir->features + target;
    const float *scaled = regression->scaled, kept = (float)reservoir->kept;
    float sum = 0.0f, squares = 0.0f, errors = 0.0f;
    for (int i = 0; i < reservoir->kept; i++) {
        rtid_reservoir_scale(reservoir, rtid_reservoir_sample(reservoir, i), reservoir->channels,
                             regression->scaled);
        const float miss = scaled[channel] - regression->kind->predict(regression->learner, scaled)[target];
        sum += scaled[channel], squares += rtid_square(scaled[channel]);
        errors += rtid_square(rtid_clamp(rtid_abs(miss), RTID_SCALED_TINY, REGRESSION_MOST_MISS));
    }
    const float error = rtid_sqrt(errors / kept);
    const float poor =
        REGRESSION_POOR_FIT * rtid_sqrt(rtid_max((squares - sum * sum / kept) / kept, RTID_SCALED_TINY));
    const float margin = REGRESSION_POOR_MARGIN * rtid_clamp(2.0f * (error / poor - 1.0f), 0.0f, 1.0f);
    const float running = REGRESSION_HEALTHY_MARGIN * rtid_sqrt(regression->noises[target].variance);
    score->healthy = rtid_max(rtid_max(running, margin * error), REGRESSION_HEALTHY_FLOOR) /
                     rtid_max(reservoir->gain[channel], RTID_LEAST_GAIN);
    score->watch.vouched = error < poor;
}

RTID_API void rtid_regression_freeze(rtid_regression *regression, rtid_identifier *identifier) {
    const rtid_reservoir *reservoir = &regression->reservoir;
    const int kept = reservoir->kept,
              affordable = REGRESSION_SPACING_WORK / rtid_max_int(kept * reservoir->features, 1);
    const int count = rtid_min_int(rtid_max_int(affordable, REGRESSION_FEWEST_SPACINGS), kept);
    float spacing = 0.0f;
    for (int i = 0; i < count; i++)
        spacing += rtid_sqrt(rtid_reservoir_spacing(reservoir, i * kept / count, REGRESSION_MOST_SPACING));
    regression->reach = rtid_square(REGRESSION_NEAR_SPACINGS * spacing / (float)rtid_max_int(count, 1));
    for (int o = 0; reservoir->kept && o < regression->config->targets; o++)
        regression_set_healthy(regression, o, &identifier->scores[o]);
}

RTID_API void rtid_regression_visit_state(rtid_regression *regression, rtid_visitor *visitor) {
    const rtid_regression_config *config = regression->config;
    regression->kind->visit_state(regression->learner, visitor);
    rtid_reservoir_visit_state(&regression->reservoir, visitor);
    rtid_linear_visit_state(&regression->linear, "linear_weights", visitor);
    rtid_visit_floats(visitor, "low", RTID_LASTING, regression->low, config->features);
    rtid_visit_floats(visitor, "high", RTID_LASTING, regression->high, config->features);
    rtid_visit_floats(visitor, "mean", RTID_LASTING, regression->mean, config->targets);
    rtid_visit_floats(visitor, "learned", RTID_LASTING, &regression->learned, 1);
    for (int o = 0; o < config->targets; o++)
        rtid_visit_floats(visitor, "variance", RTID_LASTING, &regression->noises[o].variance, 1);
    rtid_visit_int(visitor, "idle", RTID_RUNNING, &regression->idle, 0, REGRESSION_IDLE);
    rtid_visit_floats(visitor, "reach", RTID_RUNNING, &regression->reach, 1);
    if (RTID_PREDICT_ONLY || !config->passes) return;
    rtid_visit_int(visitor, "relearning", RTID_RUNNING, &regression->relearning, 0, 1);
    rtid_visit_int(visitor, "relearning_owed", RTID_RUNNING, &regression->owed, 0,
                   config->passes * config->capacity);
    rtid_visit_floats(visitor, "relearned", RTID_RUNNING, regression->aside,
                      regression_model_floats(regression));
}
