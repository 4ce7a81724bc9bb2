/* Resamples rows, with or without timestamps, to the ticks of a uniform clock by linear interpolation:
 *
 *     x(t) = x_k + (t - t_k) / (t_(k+1) - t_k) * (x_(k+1) - x_k)
 *
 * A row within a thousandth of a period of its tick is that tick, bit for bit. Jitter and short gaps are
 * interpolated; a long gap or a clock that goes back starts a new run. Timestamps too coarse to place a
 * row are smoothed by a second-order phase-locked loop. An unknown rate is estimated from the first
 * RTID_CLOCK_RATE_ROWS rows, which are held until then. Angles are unwrapped first. */
#ifndef RTID_CLOCK_H
#define RTID_CLOCK_H

#include "rtid_observer.h"
#include "rtid_state.h"

/* More rows would give a better rate, but a later start and a larger queue. */
#define RTID_CLOCK_RATE_ROWS 128
/* The longest gap that is interpolated. Longer ones would save restarts, but invent more of the motion. */
#define CLOCK_BRIDGE_SECONDS 0.02
/* Its floor in ticks, for low rates: eight periods, and half of one for jitter. */
#define CLOCK_BRIDGE_FEWEST 8.5
/* Its cap in ticks. */
#define RTID_CLOCK_MOST_BRIDGED 2000

typedef struct {
    int channels;
    uint32_t angles; /* a bit for each of the first 32 channels that wraps once a turn */
    int stepped;     /* how many of the first channels are positions, whose step is measured */
    double rate;     /* 0: take it from the timestamps */
} rtid_clock_config;

typedef struct {
    int64_t samples, rejected, missing, restarts;
    int64_t ticks; /* stream time, gaps included */
} rtid_counts;

typedef struct {
    rtid_clock_config config;
    rtid_counts counts;
    double rate;
    double coarseness; /* the resolution of coarse timestamps, in seconds; else 0 */
    float *step;       /* the smallest change seen in each position, or 0; then each one's latest change */

    double *queue; /* rows waiting: a header, then the channels */
    int32_t capacity, head, queued;
    int64_t rows;
    int32_t lost, break_before; /* what happened since the last row pushed */

    double *earlier, *later, *turns; /* the two rows that ticks lie between, and the unwrapping */
    double earlier_row, later_row, time;
    double interval, phase; /* from the earlier row to the later one, and to the next tick */
    double lag, pace;       /* the loop on coarse timestamps: its phase error, and ticks per row */
    float debt;             /* a leaky sum of the rows' lateness, in ticks */
    int32_t running, bridging;
    int32_t pending; /* ticks may lie before the later row, or on it */

    /* The tick that rtid_clock_next made. */
    const double *tick;
    double *between;
    float share; /* how far it lies from the earlier row to the later */
    int starts_run, measured;
} rtid_clock;

/* The longest gap that is bridged, in ticks. */
RTID_INLINE double rtid_clock_longest_gap(double rate, double coarseness) {
    const double ticks = (CLOCK_BRIDGE_SECONDS + coarseness) * rate;
    return ticks < CLOCK_BRIDGE_FEWEST       ? CLOCK_BRIDGE_FEWEST
           : ticks < RTID_CLOCK_MOST_BRIDGED ? ticks
                                             : RTID_CLOCK_MOST_BRIDGED;
}

RTID_API void rtid_clock_place(rtid_clock *clock, const rtid_clock_config *config, rtid_arena *arena);
RTID_API void rtid_clock_reset(rtid_clock *clock);

/* Whether a row is finite and can be placed in time. `time` is in seconds, or null. */
RTID_API int rtid_clock_is_usable(const rtid_clock *clock, const double *time, const double *values);

/* Null `values` stand for a row that is not usable, which is only counted. Take every tick before pushing
 * again. */
RTID_API void rtid_clock_push(rtid_clock *clock, const double *time, const double *values);
RTID_API int rtid_clock_next(rtid_clock *clock, rtid_observer *observer);

/* Where the last tick lies among the rows pushed. */
RTID_INLINE double rtid_clock_row(const rtid_clock *clock) {
    return clock->later_row - (double)(1.0f - clock->share) * (clock->later_row - clock->earlier_row);
}

/* The ticks from the last one to the row that it was made from. */
RTID_INLINE float rtid_clock_unmade(const rtid_clock *clock) {
    return clock->pending ? rtid_max((float)(clock->interval - clock->phase) + 1.0f, 0.0f) : 0.0f;
}

/* Rows that were lost on the way. Where there are timestamps, those count them instead. */
RTID_API void rtid_clock_skip(rtid_clock *clock, int32_t rows);

/* The next row starts a new run. An unknown rate is estimated now, from however few rows are held. */
RTID_API void rtid_clock_break(rtid_clock *clock);

RTID_API void rtid_clock_visit_state(rtid_clock *clock, rtid_visitor *visitor);

#endif
