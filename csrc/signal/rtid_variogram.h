/* A channel's running mean, variance and variogram, and from those its time scale:
 *
 *     v(l) = mean of (x[k] - x[k - l])^2,   for l = 1, 2, 4 ... 2048
 *
 * The time scale is the lag at which v reaches the variance. There the correlation has fallen to a half.
 *
 * Under held steps, that is the length of a step and says nothing of the rig. Its own time scale is the
 * knee where v stops growing with the square of the lag. The rises of v from one lag to the next show that
 * knee, and white noise drops out of them. */
#ifndef RTID_VARIOGRAM_H
#define RTID_VARIOGRAM_H

#include "rtid_tape.h"

#define RTID_VARIOGRAM_LAGS 12
#define RTID_LONGEST_LAG ((float)(1 << (RTID_VARIOGRAM_LAGS - 1)))
/* Each rise is four times the last before the knee, and twice after it. */
#define VARIOGRAM_KNEE 2.5f
/* Times the lag of the knee: a little over a sine's time scale, so that the knee counts only under steps. */
#define VARIOGRAM_KNEE_SCALE 3.0f
/* A rise must be this share of the variance, and this share of v, or it may be the noise's. */
#define VARIOGRAM_LEAST_RISE 1e-3f
#define VARIOGRAM_SURE_RISE 0.2f
/* Samples: trades steadiness against following a change. */
#define VARIOGRAM_MEMORY 16384.0f
/* The same for the recent variance, which follows growing motion. */
#define VARIOGRAM_RECENT 1024.0f

typedef struct {
    float origin; /* the first value; the mean is taken from there, or float32 could not move it */
    float mean, variance;
    float recent; /* the variance over a shorter memory */
    float means[RTID_VARIOGRAM_LAGS];
    float counts[RTID_VARIOGRAM_LAGS + 1]; /* at each lag, and then of the samples */
} rtid_variogram;
RTID_SIZE_32(rtid_variogram, 116);

RTID_PRIVATE void rtid_variogram_reset(rtid_variogram *variogram) {
    variogram->origin = variogram->mean = variogram->variance = variogram->recent = 0.0f;
    rtid_fill(variogram->means, 0.0f, RTID_VARIOGRAM_LAGS);
    rtid_fill(variogram->counts, 0.0f, RTID_VARIOGRAM_LAGS + 1);
}

RTID_INLINE float variogram_rate(float *count) {
    *count = rtid_clamp(*count + 1.0f, 1.0f, VARIOGRAM_MEMORY);
    return 1.0f / *count;
}

/* Adds one row of the tape, with `reach` rows before it. */
RTID_PRIVATE void rtid_variogram_add(rtid_variogram *variogram, const rtid_tape *tape, int index, int reach,
                                     int channel) {
    const float value = rtid_tape_row(tape, index)[channel];
    if (variogram->counts[RTID_VARIOGRAM_LAGS] == 0.0f) variogram->origin = value;
    const float rate = variogram_rate(&variogram->counts[RTID_VARIOGRAM_LAGS]);
    const float away = rtid_flush(value - variogram->origin - variogram->mean, RTID_TINY);
    variogram->mean += rate * away;
    variogram->variance =
        rtid_flush((1.0f - rate) * (variogram->variance + rate * away * away), RTID_TINY_SQUARED);
    variogram->recent = rtid_flush(variogram->recent + rtid_max(rate, 1.0f / VARIOGRAM_RECENT) *
                                                           ((1.0f - rate) * away * away - variogram->recent),
                                   RTID_TINY_SQUARED);
    for (int i = 0; i < RTID_VARIOGRAM_LAGS && 1 << i <= reach; i++) {
        const float moved = rtid_flush(value - rtid_tape_row(tape, index - (1 << i))[channel], RTID_TINY);
        float *mean = &variogram->means[i];
        *mean = rtid_flush(*mean + (moved * moved - *mean) * variogram_rate(&variogram->counts[i]),
                           RTID_TINY_SQUARED);
    }
}

RTID_INLINE float rtid_variogram_deviation(const rtid_variogram *variogram) {
    return rtid_max(rtid_sqrt(variogram->variance), RTID_TINY);
}

/* The deviation to scale by: growing motion has already left the long one behind. */
RTID_INLINE float rtid_variogram_scale(const rtid_variogram *variogram) {
    return rtid_max(rtid_sqrt(variogram->recent), rtid_variogram_deviation(variogram));
}

/* The mean squared step, over the variance. */
RTID_INLINE float rtid_variogram_speed(const rtid_variogram *variogram) {
    return rtid_min(variogram->means[0] / rtid_max(variogram->variance, RTID_TINY_SQUARED), RTID_HUGE);
}

RTID_INLINE float variogram_log(const rtid_variogram *variogram, int i) {
    return rtid_log(rtid_max(variogram->means[i], RTID_TINY_SQUARED));
}

/* In samples. A channel that has not decorrelated gives the longest lag so far. */
RTID_PRIVATE float rtid_variogram_lag(const rtid_variogram *variogram) {
    const float level = rtid_max(variogram->variance, RTID_TINY_SQUARED);
    int i = 0;
    while (i < RTID_VARIOGRAM_LAGS && variogram->counts[i] > 0.0f && variogram->means[i] < level) i++;
    if (!i) return 1.0f;
    if (i == RTID_VARIOGRAM_LAGS || !(variogram->counts[i] > 0.0f)) return (float)(1 << (i - 1));
    const float below = variogram_log(variogram, i - 1);
    const float share = (rtid_log(level) - below) / rtid_max(variogram_log(variogram, i) - below, RTID_TINY);
    return (float)(1 << (i - 1)) * rtid_exp(MATH_LN2 * rtid_clamp(share, 0.0f, 1.0f));
}

/* As a time scale, or the longest lag where there is no knee. */
RTID_PRIVATE float rtid_variogram_knee(const rtid_variogram *variogram) {
    const float *v = variogram->means;
    float before = 0.0f;
    for (int i = 0; i + 2 < RTID_VARIOGRAM_LAGS && variogram->counts[i + 2] > 0.0f; i++) {
        const float rise = v[i + 1] - v[i];
        if (!(rise > rtid_max(VARIOGRAM_LEAST_RISE * variogram->variance, VARIOGRAM_SURE_RISE * v[i]) +
                         RTID_TINY_SQUARED))
            continue;
        const float growth = (v[i + 2] - v[i + 1]) / rise;
        if (growth < VARIOGRAM_KNEE) {
            const float back = before > 0.0f ? (VARIOGRAM_KNEE - growth) / (before - growth) : 0.0f;
            return VARIOGRAM_KNEE_SCALE * (float)(1 << i) * rtid_exp(-MATH_LN2 * back);
        }
        before = growth;
    }
    return RTID_LONGEST_LAG;
}

/* The RMS motion over `lag` samples. */
RTID_PRIVATE float rtid_variogram_motion(const rtid_variogram *variogram, float lag) {
    const float octaves = rtid_log(rtid_max(lag, 1.0f)) * MATH_LOG2_E;
    const int i = rtid_round(octaves - 0.5f, 0, RTID_VARIOGRAM_LAGS - 2);
    const float share = variogram->counts[i + 1] > 0.0f ? rtid_clamp(octaves - (float)i, 0.0f, 1.0f) : 0.0f;
    const float below = variogram_log(variogram, i);
    return rtid_exp(0.5f * (below + share * (variogram_log(variogram, i + 1) - below)));
}

RTID_PRIVATE void rtid_variogram_visit_state(rtid_variogram *variogram, const char *name, int role,
                                             rtid_visitor *visitor) {
    rtid_visit_floats(visitor, name, role, &variogram->origin, 1);
    rtid_visit_floats(visitor, name, role, &variogram->mean, 1);
    rtid_visit_floats(visitor, name, role, &variogram->variance, 1);
    rtid_visit_floats(visitor, name, role, &variogram->recent, 1);
    rtid_visit_floats(visitor, name, role, variogram->means, RTID_VARIOGRAM_LAGS);
    rtid_visit_floats(visitor, name, role, variogram->counts, RTID_VARIOGRAM_LAGS + 1);
}

#endif
