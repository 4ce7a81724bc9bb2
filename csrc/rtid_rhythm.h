/* Follows how fast a signal swings, from its crossings of a band around its mean. */
#ifndef RTID_RHYTHM_H
#define RTID_RHYTHM_H

#include "rtid_state.h"
#include "rtid_vector.h"

#define RHYTHM_MEMORY 512.0f
#define RHYTHM_WARM 24.0f /* ticks before the noise is known */

typedef struct {
    float recent[5];
    float fresh, count; /* ticks of this run, and fourth differences so far */
    float noise, bend;  /* the mean squares of the noise, and of a second difference */
    float mean, variance;
    float seen;    /* ticks, up to a few periods */
    float side;    /* of the band that it last left; 0 before that */
    float stretch; /* ticks since it crossed */
    float period;
    float crossings; /* that the period is the mean of */
} rtid_rhythm;

RTID_INLINE void rtid_rhythm_reset(rtid_rhythm *rhythm) {
    const rtid_rhythm fresh = {
        {0.0f, 0.0f, 0.0f, 0.0f, 0.0f}, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f};
    *rhythm = fresh;
}

/* In ticks; 0 until there have been two swings. */
RTID_INLINE float rtid_rhythm_period(const rtid_rhythm *rhythm) {
    return rhythm->crossings >= 2.0f ? rhythm->period : 0.0f;
}

RTID_INLINE void rtid_rhythm_new_run(rtid_rhythm *rhythm) { rhythm->fresh = 0.0f; }

RTID_PRIVATE void rhythm_measure_noise(rtid_rhythm *rhythm, float value) {
    const float *x = rhythm->recent;
    rtid_shift_in(rhythm->recent, 5, value);
    rhythm->fresh = rtid_min(rhythm->fresh + 1.0f, 5.0f);
    if (rhythm->fresh < 5.0f) return;
    float second = rtid_flush(x[1] - 2.0f * x[2] + x[3], RTID_TINY);
    float fourth =
        rtid_flush((x[0] - 2.0f * x[1] + x[2]) - 2.0f * second + (x[2] - 2.0f * x[3] + x[4]), RTID_TINY);
    rhythm->count = rtid_min(rhythm->count + 1.0f, RHYTHM_MEMORY);
    rhythm->noise =
        rtid_flush(rhythm->noise + (fourth * fourth / 70.0f - rhythm->noise) / rhythm->count, 1e-33f);
    rhythm->bend = rtid_flush(rhythm->bend + (second * second - rhythm->bend) / rhythm->count, 1e-33f);
}

RTID_PRIVATE void rtid_rhythm_add(rtid_rhythm *rhythm, float value) {
    rhythm_measure_noise(rhythm, value);
    float period = rtid_rhythm_period(rhythm), offset = rtid_flush(value - rhythm->mean, RTID_TINY);
    rhythm->stretch = rtid_min(rhythm->stretch + 1.0f, 1e6f);
    rhythm->seen = rtid_min(rhythm->seen + 1.0f, period > 0.0f ? 8.0f * period : 1e6f);
    /* A rest must not weigh on the motion that follows it. */
    if (period == 0.0f && rhythm->variance < 2.0f * rhythm->noise + 1e-30f)
        rhythm->seen = rtid_min(rhythm->seen, RHYTHM_MEMORY);
    rhythm->mean = rtid_flush(rhythm->mean + offset / rhythm->seen, 1e-30f);
    rhythm->variance = rtid_flush(
        rhythm->variance + (offset * (value - rhythm->mean) - rhythm->variance) / rhythm->seen, 1e-30f);
    /* Noise alone must cross nothing. */
    float band = rtid_max(0.1f * rhythm->variance, 25.0f * rhythm->noise);
    if (rhythm->count < RHYTHM_WARM || offset * offset <= band || offset * rhythm->side > 0.0f) return;
    if (rhythm->side != 0.0f) {
        /* One long stretch may be a pause, so it counts for no more than a few usual ones. */
        float stretch = period > 0.0f ? rtid_min(rhythm->stretch, 1.5f * period) : rhythm->stretch;
        rhythm->crossings = rtid_min(rhythm->crossings + 1.0f, 32.0f);
        rhythm->period += (2.0f * stretch - rhythm->period) / rhythm->crossings;
    }
    rhythm->side = rtid_sign(offset), rhythm->stretch = 0.0f;
}

RTID_PRIVATE void rtid_rhythm_walk(rtid_rhythm *rhythm, rtid_walker *walker) {
    float *floats[] = {&rhythm->fresh,   &rhythm->count,    &rhythm->noise,    &rhythm->bend,
                       &rhythm->mean,    &rhythm->variance, &rhythm->seen,     &rhythm->side,
                       &rhythm->stretch, &rhythm->period,   &rhythm->crossings};
    rtid_walk_floats(walker, "rhythm", RTID_RUNNING, rhythm->recent, 5);
    for (int i = 0; i < 11; i++) rtid_walk_floats(walker, "rhythm", RTID_RUNNING, floats[i], 1);
}

#endif
