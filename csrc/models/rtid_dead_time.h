/* Finds the dead time from one input to the outputs. For each output it fits, by least squares,
 *
 *     y[k] = c + sum_(i=1..6) a_i y[k-i] + sum_(j=0..43) b_j u[k-j]
 *
 * With the newest inputs as the last terms, one factor gives what the fit would lose without u[k] .. u[k-d],
 * for every d. The onset is the first d at which that is more than noise could lose.
 *
 * States can make up for a dead time that is too short, but nothing can for one that is too long. So it is
 * taken a little short of the onset, and only where the onset is sharp. */
#ifndef RTID_DEAD_TIME_H
#define RTID_DEAD_TIME_H

#include "rtid_rls.h"
#include "rtid_tape.h"

#define RTID_MOST_DELAY 32
/* Lags of the output, and of the input over which an onset must rise. */
#define DEAD_TIME_ORDER 6
#define DEAD_TIME_TAPS (RTID_MOST_DELAY + 2 * DEAD_TIME_ORDER)
#define DEAD_TIME_TERMS (1 + DEAD_TIME_ORDER + DEAD_TIME_TAPS)
/* Rows before any delay is named: a few for each term. */
#define DEAD_TIME_FEWEST 128.0f
/* Deviations of the chi-squared distribution, beyond which a loss is not noise. */
#define DEAD_TIME_SIGNIFICANT 5.0f
/* A sharp onset loses this share of the residual within the order, and what so many rows of noise would. */
#define DEAD_TIME_SHARP 0.1f
#define DEAD_TIME_SHARP_ROWS 60.0f
/* A smooth input tells of itself ahead, which hides the onset. It is taken earlier by this many samples for
 * each tenfold of the input's variance over that of its news. */
#define DEAD_TIME_MARGIN 1.2f
#define DEAD_TIME_LOG_TEN 2.3025851f
/* Samples by which it must be longer than the one in use, since each change restarts the learning. */
#define DEAD_TIME_WORTH 4
/* Of the output's squares: a smaller residual is rounding, and tells no delay from another. */
#define DEAD_TIME_EXACT 1e-9f

typedef struct {
    int outputs; /* 0 where no delay is sought */
    rtid_rls *fits;
    float *row;
    float count;
} rtid_dead_time;
RTID_SIZE_32(rtid_rls, 20);

RTID_PRIVATE void rtid_dead_time_place(rtid_dead_time *dead, int outputs, rtid_arena *arena) {
    rtid_rls measured;
    dead->outputs = outputs;
    dead->fits = RTID_TAKE(arena, rtid_rls, outputs);
    for (int o = 0; o < outputs; o++)
        rtid_rls_place(dead->fits ? &dead->fits[o] : &measured, DEAD_TIME_TERMS, 1, arena);
    dead->row = rtid_take_floats(arena, RTID_RLS_STRIDE(DEAD_TIME_TERMS, 1));
}

RTID_PRIVATE void rtid_dead_time_reset(rtid_dead_time *dead) {
    for (int o = 0; o < dead->outputs; o++) rtid_rls_reset(&dead->fits[o], 0.0f);
    dead->count = 0.0f;
}

/* Adds the tape's newest row. Each channel is taken from its `origins`, against cancellation. */
RTID_PRIVATE void rtid_dead_time_add(rtid_dead_time *dead, const rtid_tape *tape, const float *origins) {
    const int now = rtid_tape_newest(tape), input = dead->outputs;
    if (!dead->outputs || rtid_tape_reach(tape) < DEAD_TIME_TAPS || !rtid_tape_measured(tape, now)) return;
    for (int i = 1; i <= DEAD_TIME_ORDER; i++)
        if (!rtid_tape_trusted(tape, now - i)) return;
    for (int o = 0; o < dead->outputs; o++) {
        float *term = dead->row;
        rtid_fill(term, 0.0f, RTID_RLS_STRIDE(DEAD_TIME_TERMS, 1));
        *term++ = 1.0f;
        for (int i = 1; i <= DEAD_TIME_ORDER; i++) *term++ = rtid_tape_row(tape, now - i)[o] - origins[o];
        for (int j = DEAD_TIME_TAPS - 1; j >= 0; j--)
            *term++ = rtid_tape_row(tape, now - j)[input] - origins[input];
        *term = rtid_tape_row(tape, now)[o] - origins[o];
        rtid_rls_update(&dead->fits[o], dead->row, 1.0f, 0.0f);
    }
    dead->count += 1.0f;
}

/* What u[k - lag] adds to the older inputs, in variances of the residual. */
RTID_INLINE float dead_time_loss(const rtid_rls *fit, int lag, float variance) {
    const int term = DEAD_TIME_TERMS - 1 - lag;
    return fit->information[term] * rtid_square(rtid_rls_factor(fit, term)[DEAD_TIME_TERMS]) / variance;
}

/* Returns 0 where there is no sharp one. */
RTID_PRIVATE int dead_time_onset(const rtid_rls *fit, float count) {
    const float residual =
        fit->information[DEAD_TIME_TERMS] + DEAD_TIME_EXACT * rtid_rls_energy(fit, DEAD_TIME_TERMS);
    const float variance = rtid_max(residual / (count - (float)DEAD_TIME_TERMS), RTID_TINY_SQUARED);
    float loss = 0.0f;
    for (int lag = 0; lag + DEAD_TIME_ORDER <= DEAD_TIME_TAPS; lag++) {
        loss += dead_time_loss(fit, lag, variance);
        if (!(loss > (float)(lag + 1) + DEAD_TIME_SIGNIFICANT * rtid_sqrt(2.0f * (float)(lag + 2)))) continue;
        for (int i = 1; i < DEAD_TIME_ORDER; i++) loss += dead_time_loss(fit, lag + i, variance);
        return loss > (float)lag + rtid_max(DEAD_TIME_SHARP * count, DEAD_TIME_SHARP_ROWS) ? lag : 0;
    }
    return 0;
}

/* `delay` is the one in use. */
RTID_PRIVATE int rtid_dead_time_choose(const rtid_dead_time *dead, int delay) {
    int onset = DEAD_TIME_TAPS;
    if (!dead->outputs || dead->count < DEAD_TIME_FEWEST) return delay;
    for (int o = 0; o < dead->outputs; o++)
        onset = rtid_min_int(onset, dead_time_onset(&dead->fits[o], dead->count));
    const float news = dead->fits->information[DEAD_TIME_TERMS - 1] /
                       (rtid_rls_energy(dead->fits, DEAD_TIME_TERMS - 1) + RTID_TINY_SQUARED);
    const float margin =
        -DEAD_TIME_MARGIN / DEAD_TIME_LOG_TEN * rtid_log(rtid_clamp(news, DEAD_TIME_EXACT, 1.0f));
    const int taken = rtid_round((float)onset - margin, 0, RTID_MOST_DELAY);
    if (delay > taken + 1) return taken < DEAD_TIME_WORTH ? 0 : taken;
    return taken >= delay + DEAD_TIME_WORTH ? taken : delay;
}

RTID_PRIVATE void rtid_dead_time_visit_state(rtid_dead_time *dead, rtid_visitor *visitor) {
    for (int o = 0; o < dead->outputs; o++) rtid_rls_visit_state(&dead->fits[o], visitor);
    rtid_visit_floats(visitor, "dead_time_rows", RTID_LEARNED, &dead->count, 1);
}

#endif
