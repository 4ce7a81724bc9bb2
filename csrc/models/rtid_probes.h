/* Gathers what it takes to fit the stated terms together with the probes of rtid_flaws.h, at every time
 * scale. Each level reads one stage of the pyramid. From its last four moves m0..m3 and five inputs,
 *
 *     v = (m1 + m2) / 2,   a = m1 - m2 + (m0 - 3 m1 + 3 m2 - m3) / 12,   u = (u1 + 4 u2 + u3) / 6
 *
 * which all share one smoothing, up to fourth order. A gate w drops reversals and rests, where no simple
 * friction law holds. With least = min(s m_i), and a floor from the position's noise,
 *
 *     w = smoothstep(least / floor - 1)
 *
 * Every column of the row, times w, passes a Butterworth low-pass at 1/16 of the level's rate. Every fourth
 * filtered row x is added to the Gram matrix G = sum x x'. rtid_level_fit.h solves it. */
#ifndef RTID_PROBES_H
#define RTID_PROBES_H

#include "rtid_correction.h"
#include "rtid_knots.h"
#include "rtid_pyramid.h"

/* An export of a plain model defines this as 0, and so leaves the probes' code out. */
#ifndef RTID_WITH_PROBES
#define RTID_WITH_PROBES 1
#endif

#define RTID_LEVELS 9       /* cutoffs from 1/16 to 1/4,096 of the rate */
#define RTID_LEVEL_STRIDE 4 /* rows for each one that is summed: twice the Nyquist rate of the cutoff */

/* Sums over the rows, each weighted by w^2, that follow a Gram matrix. */
enum {
    RTID_SUM_ROWS,
    RTID_SUM_INPUT_SQUARED,
    RTID_SUM_SLOPES, /* by u, of each droop probe, of the deadband and of the load */
    RTID_SUM_UNGATED = RTID_SUM_SLOPES + RTID_DROOP_KNOTS + 2, /* the moving rows, unweighted */
    RTID_SUMS
};

/* One axis at one time scale. */
typedef struct {
    /* Lower triangles with padded rows, then the sums. Float32 cannot add one small row to a long past,
     * so rows gather in `recent` first. */
    float *past, *recent;
    float *filter_states;
    float peak, noise; /* of the least move, and the mean size of a third difference */
    float gate;        /* the last weight */
    float slips[RTID_SLIPS];
    float unfaded; /* seconds of motion since the past last faded */
    int32_t seen, closed, gathered;
    int16_t speed_shifts, droop_shifts; /* of the knots, put off until the level's next turn */
} rtid_level;
RTID_SIZE_32(rtid_level, 52);

typedef struct {
    int terms;
    const int32_t *parameters, *registers; /* as in rtid_equation */
    uint32_t probes;                       /* a bit for each one that the stated terms do not already hold */
    int has_fixed;                         /* terms, so that its target is not its input */
    rtid_flaw_scales scales;
    rtid_level *levels;
    int32_t moving;       /* set by the owner */
    float moves, repeats; /* ticks of fast motion, and those among them that repeat a position */
    rtid_correction correction;
} rtid_probed_axis;
RTID_SIZE_32(rtid_probed_axis, 96);

typedef struct {
    int axes, level_count, first_stage;
    int from_velocity;
    float rate, memory, cutoff; /* the last as a share of a level's rate */
    const rtid_program *program;
    const int32_t *traits;
    rtid_pyramid pyramid;
    rtid_filter filter;
    rtid_probed_axis *each;
    int32_t begun;
    float *room; /* these three are for a result to work in */
    struct rtid_estimate *plain;
    int32_t *flags;
} rtid_probes;
RTID_SIZE_32(rtid_probes, 156);

RTID_INLINE int rtid_probes_columns(const rtid_probed_axis *axis) { return RTID_COLUMN_TERMS + axis->terms; }

/* Of both parts of a level's Gram matrix. */
RTID_INLINE float rtid_level_gram(const rtid_level *level, int i, int j) {
    const int at = rtid_triangle_row(rtid_max_int(i, j)) + rtid_min_int(i, j);
    return level->past[at] + level->recent[at];
}

RTID_INLINE float rtid_level_sum(const rtid_probed_axis *axis, const rtid_level *level, int sum) {
    const int at = rtid_triangle_row(rtid_probes_columns(axis)) + sum;
    return level->past[at] + level->recent[at];
}

RTID_INLINE float rtid_level_rate(const rtid_probes *probes, int level) {
    return probes->rate / (float)(1 << (probes->first_stage + level));
}

/* The owner then sets each axis's registers and probes. */
RTID_API void rtid_probes_place_axis(rtid_probed_axis *axis, int terms, int level_count, rtid_arena *arena);
RTID_API void rtid_probes_reset(rtid_probes *probes);

/* With a `bandwidth`, there is one level, at that cutoff. */
RTID_API void rtid_probes_start(rtid_probes *probes, float rate, float bandwidth);
RTID_API void rtid_probes_restart(rtid_probes *probes);

/* Learns one tick of positions or velocities, then inputs. `registers` is room for the program, and `row`
 * for two padded rows. */
RTID_API void rtid_probes_push(rtid_probes *probes, const double *tick, const float *steps, float *registers,
                               float *row);

/* Call it before reading a level. It changes no result. */
RTID_API void rtid_probes_settle(const rtid_probes *probes);

RTID_API void rtid_probes_visit_state(rtid_probes *probes, rtid_visitor *visitor);

#endif
