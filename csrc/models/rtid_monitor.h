/* Scores predictions, and detects a change in the rig from a frozen model's error.
 *
 * The detector is a one-sided CUSUM on the clipped squared error. With z the error over its healthy size:
 *
 *     S <- max(0, S + min(1, 100 / rate) (min(z^2, 9) - 3)),   alarm at S >= 200
 *
 * Clipping makes it robust to outliers. The weight counts at most 100 samples a second, because the errors
 * of faster ones are correlated.
 *
 * An alarm is a change only if the model is known to fit the rig: it has predicted this run's motion, and
 * that has stayed within the training range; or it vouches for its fit near the training data. Any other
 * alarm is a mismatch, which a poor model explains as well as a changed rig. So is one from noise: a
 * change's errors follow the motion, and change sign about as often as the predictions cross the mean. */
#ifndef RTID_MONITOR_H
#define RTID_MONITOR_H

#include "rtid_observer.h"
#include "rtid_state.h"

/* The largest z that counts, so that one outlier adds little. */
#define MONITOR_CLIP 3.0f
/* The CUSUM's reference value: S rises while the RMS error is over sqrt(3) times healthy. Lower sees
 * smaller changes, with more false alarms. */
#define MONITOR_REFERENCE 3.0f
/* The threshold on S, which trades delay against false alarms. At 9 - 3 a step, it takes at least 34
 * steps. */
#define MONITOR_ALARM 200.0f
/* S jumps here at an alarm, and must fall to zero before the next. */
#define MONITOR_LATCH (10.0f * MONITOR_ALARM)
/* The most samples a second whose errors are taken as independent. */
#define MONITOR_INDEPENDENT_HZ 100.0f
/* A smaller z is lost beside the reference value, and its square could be subnormal. */
#define MONITOR_FLUSH 1e-6f
/* Steps in the share of samples outside the range: about as long as an excursion upsets a model's states. */
#define MONITOR_OUTSIDE_MEMORY 200.0f
/* The share that a run like the training one may have. */
#define MONITOR_USUAL_OUTSIDE 0.05f
/* Steps of motion with S at zero that show a model to fit. More trades an early change for a surer one. */
#define MONITOR_PROOF 200.0f
/* Steps in the share of sign changes: about those of one alarm. */
#define MONITOR_FLIP_MEMORY 50.0f
/* That share, less the predictions' own, above which errors are noise. White ones have a half. */
#define MONITOR_NOISY_FLIPS 0.33f
/* A mean squared error, over the variance, that is hardly below the mean's. */
#define MONITOR_USELESS 0.9

enum {
    RTID_COUNT,
    RTID_OUTSIDE,
    RTID_SUM,
    RTID_SQUARES,
    RTID_ERROR,
    RTID_LINEAR_ERROR,
    RTID_TRIVIAL_ERROR,
    RTID_TOTALS
};

/* What tells a change from a mismatch. */
typedef struct {
    int32_t alarmed;
    int32_t vouched;  /* `healthy` holds for any familiar sample */
    float noise;      /* a least healthy size, where the model knows this run's noise */
    float outside;    /* the recent share of samples outside the training range */
    float proof;      /* steps of motion with S at zero */
    float calm_error; /* the mean squared error when S was last zero */
    float flips;      /* the share of errors that change sign, less that of predictions */
    int32_t signs;    /* of the last error and prediction, as bits */
} rtid_watch;

typedef struct {
    double totals[RTID_TOTALS];
    float origin;   /* the first target, subtracted against cancellation in the variance */
    float healthy;  /* the size of a healthy error; 0 turns detection off */
    float evidence; /* S */
    rtid_watch watch;
} rtid_score;
RTID_SIZE_32(rtid_score, 104);

enum { RTID_NO_ALARM, RTID_CHANGED, RTID_MISMATCHED };

typedef struct {
    float target, predicted, linear, trivial;
    int outside;  /* of the range that the model was trained on */
    int familiar; /* close enough to the training data to count for change detection */
} rtid_outcome;

RTID_PRIVATE void rtid_score_clear(rtid_score *score) {
    for (int i = 0; i < RTID_TOTALS; i++) score->totals[i] = 0.0;
    score->origin = score->healthy = score->evidence = 0.0f;
    score->watch.noise = score->watch.outside = 0.0f;
    score->watch.proof = score->watch.calm_error = score->watch.flips = 0.0f;
    score->watch.alarmed = score->watch.vouched = score->watch.signs = 0;
}

RTID_INLINE double monitor_square(float error) {
    return (double)rtid_square(rtid_flush(rtid_clamp(error, -RTID_HUGE, RTID_HUGE), RTID_TINY));
}

RTID_PRIVATE void rtid_score_add(rtid_score *score, const rtid_outcome *outcome) {
    double *totals = score->totals;
    if (totals[RTID_COUNT] == 0.0) score->origin = outcome->target;
    totals[RTID_COUNT] += 1.0;
    totals[RTID_OUTSIDE] += outcome->outside;
    totals[RTID_SUM] += (double)(outcome->target - score->origin);
    totals[RTID_SQUARES] += monitor_square(outcome->target - score->origin);
    totals[RTID_ERROR] += monitor_square(outcome->target - outcome->predicted);
    totals[RTID_LINEAR_ERROR] += monitor_square(outcome->target - outcome->linear);
    totals[RTID_TRIVIAL_ERROR] += monitor_square(outcome->target - outcome->trivial);
}

/* The healthy size in this run. */
RTID_INLINE float rtid_score_healthy(const rtid_score *score) {
    return rtid_min(rtid_max(score->healthy, score->watch.noise), RTID_HUGE);
}

RTID_INLINE float monitor_follow(float share, int value, float rate) {
    return rtid_flush(rtid_clamp(share + rate * ((float)value - share), -1.0f, 1.0f), MONITOR_FLUSH);
}

RTID_INLINE void monitor_count_flips(rtid_score *score, const rtid_outcome *outcome, float weight) {
    const int above =
        (double)(outcome->predicted - score->origin) * score->totals[RTID_COUNT] > score->totals[RTID_SUM];
    const int signs = (outcome->target > outcome->predicted) + 2 * above,
              flipped = signs ^ (int)score->watch.signs;
    score->watch.flips =
        monitor_follow(score->watch.flips, (flipped & 1) - (flipped >> 1), weight / MONITOR_FLIP_MEMORY);
    score->watch.signs = signs;
}

RTID_INLINE void monitor_note_calm(rtid_score *score, int moved, float weight) {
    const double *totals = score->totals, most = (double)(RTID_HUGE * RTID_HUGE);
    const double error = totals[RTID_COUNT] >= 1.0 ? totals[RTID_ERROR] / totals[RTID_COUNT] : 0.0;
    score->watch.calm_error = error > (double)RTID_TINY_SQUARED ? (float)(error < most ? error : most) : 0.0f;
    if (moved) score->watch.proof = rtid_min(score->watch.proof + weight, MONITOR_PROOF);
    score->watch.alarmed = 0;
}

/* Whether the model is known to have fitted the rig until S began to rise. */
RTID_INLINE int monitor_fitted(const rtid_score *score) {
    const double *totals = score->totals, count = totals[RTID_COUNT];
    if (score->watch.proof < MONITOR_PROOF || count < 1.0) return (int)score->watch.vouched;
    const double spread = totals[RTID_SQUARES] - totals[RTID_SUM] * (totals[RTID_SUM] / count);
    return (double)score->watch.calm_error * count < MONITOR_USELESS * spread &&
           (score->watch.vouched || score->watch.outside < MONITOR_USUAL_OUTSIDE);
}

/* Returns the alarm as it is raised. There is no other until the error has been healthy for a while. */
RTID_PRIVATE int rtid_score_watch(rtid_score *score, const rtid_outcome *outcome, float rate) {
    if (!(score->healthy > 0.0f)) return RTID_NO_ALARM;
    const float weight = rtid_min(1.0f, MONITOR_INDEPENDENT_HZ / rate);
    score->watch.outside =
        monitor_follow(score->watch.outside, outcome->outside, weight / MONITOR_OUTSIDE_MEMORY);
    if (!outcome->familiar) return RTID_NO_ALARM;

    monitor_count_flips(score, outcome, weight);
    const float healthy = rtid_score_healthy(score);
    const float z =
        rtid_min(rtid_abs(outcome->target - outcome->predicted), MONITOR_CLIP * healthy) / healthy;
    const float step = weight * (rtid_square(rtid_flush(z, MONITOR_FLUSH)) - MONITOR_REFERENCE);
    score->evidence = rtid_clamp(score->evidence + step, 0.0f, MONITOR_LATCH);
    if (score->evidence == 0.0f)
        monitor_note_calm(score, rtid_abs(outcome->target - score->origin) > healthy, weight);
    if (score->watch.alarmed || score->evidence < MONITOR_ALARM) return RTID_NO_ALARM;
    score->evidence = MONITOR_LATCH, score->watch.alarmed = 1;
    if (monitor_fitted(score) && score->watch.flips < MONITOR_NOISY_FLIPS) return RTID_CHANGED;
    score->watch.proof = 0.0f, score->watch.vouched = 0;
    return RTID_MISMATCHED;
}

RTID_PRIVATE void rtid_score_visit_state(rtid_score *score, rtid_visitor *visitor) {
    rtid_visit(visitor, "score_totals", RTID_RUNNING, RTID_DOUBLE, score->totals, RTID_TOTALS);
    rtid_visit_floats(visitor, "score", RTID_RUNNING, &score->origin, 1);
    rtid_visit_floats(visitor, "score", RTID_RUNNING, &score->healthy, 1);
    rtid_visit_floats(visitor, "score", RTID_RUNNING, &score->evidence, 1);
    rtid_visit_int(visitor, "score_alarmed", RTID_RUNNING, &score->watch.alarmed, 0, 1);
    rtid_visit_int(visitor, "score_vouched", RTID_RUNNING, &score->watch.vouched, 0, 1);
    rtid_visit_int(visitor, "score_signs", RTID_RUNNING, &score->watch.signs, 0, 3);
    float *floats[] = {&score->watch.noise, &score->watch.outside, &score->watch.proof,
                       &score->watch.calm_error, &score->watch.flips};
    for (int i = 0; i < 5; i++) rtid_visit_floats(visitor, "score_watch", RTID_RUNNING, floats[i], 1);
}

#endif
