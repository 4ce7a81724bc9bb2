#include "rtid_clock.h"

#include "rtid_rate_estimator.h"

/* Periods; a row this close to its tick is not interpolated, so rounded timestamps change no bits. */
#define CLOCK_ON_TICK 1e-3
/* Larger samples are rejected, which leaves their differences room under RTID_HUGE. */
#define CLOCK_MOST_VALUE 1e12
/* Caps the ticks counted for one gap, so that rounding and the cast are defined. */
#define CLOCK_MOST_LOST 1e15
/* Ticks; an interval this close to one period is accepted without the slower checks. */
#define CLOCK_USUAL_JITTER 0.5f

/* The loop's phase gain is one over this many timestamp steps. A slower loop has less jitter, but corrects
 * a wrong rate later. */
#define CLOCK_LOOP_STEPS 64.0
/* Frequency gain = phase gain^2 / 4 gives critical damping. */
#define CLOCK_LOOP_DAMPING 0.25
/* Timestamp steps; quantisation explains a phase error of one, so a larger one means lost rows. */
#define CLOCK_LOOP_GAP 1.5
/* Ticks per row: the loop stays within an octave of the nominal rate. */
#define CLOCK_LEAST_PACE 0.5
#define CLOCK_MOST_PACE 2.0
/* Ticks; time always advances from one row to the next. */
#define CLOCK_LEAST_INTERVAL 0.25

/* Per row: lateness is remembered for about eight rows, so a slightly wrong rate is not counted as loss. */
#define CLOCK_DEBT_DECAY 0.875f
/* Ticks; less lateness counts as none. */
#define CLOCK_DEBT_FLUSH 1e-3f
/* Rows are missing once the lateness is nearly a whole tick. A lower value would count jitter as loss. */
#define CLOCK_DEBT_MISSING 0.75f
/* Ticks; and only on an interval that is itself clearly long. */
#define CLOCK_LATE_INTERVAL 1.25f
/* Twice RTID_CLOCK_MOST_BRIDGED: the longest interval within a run. */
#define CLOCK_MOST_MISSING 4000

#define CLOCK_MOST_INTERVAL 2.0            /* times the longest bridged gap: the cap on a smoothed interval */
#define CLOCK_REPEATED (2 * CLOCK_ON_TICK) /* ticks; two rows this close could both lie on one tick */

/* The header of a queued row. */
enum { CLOCK_TIME, CLOCK_ROW, CLOCK_LOST, CLOCK_FLAGS, CLOCK_HEADER };
enum { CLOCK_TIMED = 1, CLOCK_BREAK = 2 };

/* What clock->pending holds. */
enum { CLOCK_NO_TICK, CLOCK_TICKS_BETWEEN, CLOCK_TICK_ON_ROW };

/* For a number that is not NaN. */
RTID_INLINE int clock_positive(double value) { return rtid_bits_of(value) > 0; }

/* False for NaN too. */
RTID_INLINE int clock_is_under(double value, double limit) {
    return (rtid_bits_of(value) & INT64_MAX) < rtid_bits_of(limit);
}

RTID_API void rtid_clock_place(rtid_clock *clock, const rtid_clock_config *config, rtid_arena *arena) {
    int channels = config->channels;
    clock->config = *config;
    clock->capacity = config->rate > 0.0 ? 2 : RTID_CLOCK_RATE_ROWS;
    clock->queue = rtid_take_doubles(arena, clock->capacity * (CLOCK_HEADER + channels));
    clock->earlier = rtid_take_doubles(arena, channels);
    clock->later = rtid_take_doubles(arena, channels);
    clock->turns = rtid_take_doubles(arena, channels);
    clock->between = rtid_take_doubles(arena, channels);
    clock->step = RTID_TAKE(arena, float, 2 * config->stepped);
}

RTID_API void rtid_clock_reset(rtid_clock *clock) {
    rtid_counts none = {0, 0, 0, 0, 0};
    clock->counts = none;
    clock->rate = clock->config.rate;
    clock->coarseness = 0.0;
    clock->rows = 0;
    clock->head = clock->queued = clock->lost = clock->break_before = clock->running = clock->pending = 0;
    for (int i = 0; i < clock->config.stepped; i++) clock->step[i] = 0.0f;
}

static double *clock_entry(const rtid_clock *clock, int index) {
    return clock->queue + index * (CLOCK_HEADER + clock->config.channels);
}

static int clock_flags(const double *entry) { return rtid_round((float)entry[CLOCK_FLAGS], 0, 3); }

static void clock_drop_taken(rtid_clock *clock) {
    const double *from = clock_entry(clock, clock->head);
    clock->queued = rtid_max_int(clock->queued - clock->head, 0);
    clock->head = 0;
    for (int i = 0; i < clock->queued * (CLOCK_HEADER + clock->config.channels); i++)
        clock->queue[i] = from[i];
}

static void clock_refuse_head(rtid_clock *clock) {
    clock->head++;
    clock->counts.samples--;
    clock->counts.rejected++;
}

RTID_API void rtid_clock_skip(rtid_clock *clock, int32_t rows) {
    clock->lost = rows < INT32_MAX - clock->lost ? clock->lost + rows : INT32_MAX;
}

static void clock_find_rate(rtid_clock *clock) {
    float intervals[RTID_CLOCK_RATE_ROWS];
    int count = 0;
    double before = clock_entry(clock, 0)[CLOCK_TIME];
    for (int i = 1; i < clock->queued; i++) {
        const double *entry = clock_entry(clock, i);
        double time = entry[CLOCK_TIME];
        const double after = i + 1 < clock->queued ? clock_entry(clock, i + 1)[CLOCK_TIME] : time;
        /* A stamp that is out of order between two that are in order is damaged. */
        if (before <= after && (time < before || time > after)) time = 0.5 * (before + after);
        const float interval = (float)(time - before);
        if (interval >= 0.0f && !(clock_flags(entry) & CLOCK_BREAK)) intervals[count++] = interval;
        before = time;
    }
    clock->rate = rtid_estimate_rate(intervals, count, &clock->coarseness);
    while (clock->rate == 0.0 && clock->head < clock->queued) clock_refuse_head(clock);
}

RTID_API void rtid_clock_break(rtid_clock *clock) {
    clock->break_before = 1;
    if (clock->rate == 0.0 && clock->queued > 1 && !clock->head) clock_find_rate(clock);
}

static double clock_longest_gap(const rtid_clock *clock) {
    return rtid_clock_longest_gap(clock->rate, clock->coarseness);
}

/* In ticks. A 16-, 31- or 32-bit counter of seconds, milliseconds or microseconds may have wrapped in
 * between. */
static double clock_elapsed(const rtid_clock *clock, double from, double to) {
    static const double counts[3] = {65536.0, 2147483648.0, 4294967296.0}, units[3] = {1.0, 1e-3, 1e-6};
    double ticks = (to - from) * clock->rate;
    for (int i = 0; clock_positive(-ticks) && i < 9; i++) {
        double span = counts[i % 3] * units[i / 3], unwrapped = ticks + span * clock->rate;
        if (from < span && unwrapped > 0.0 && unwrapped <= clock_longest_gap(clock) && unwrapped < -ticks)
            return unwrapped;
    }
    return ticks;
}

/* Whether a row this many ticks after the last one continues the run. */
static int clock_continues_run(const rtid_clock *clock, double ticks) {
    if (rtid_abs((float)ticks - 1.0f) < CLOCK_USUAL_JITTER) return 1;
    return ticks <= clock_longest_gap(clock) &&
           (clock->coarseness > 0.0 ? ticks >= 0.0 : ticks > CLOCK_REPEATED);
}

/* The phase-locked loop: rows with coarse timestamps are taken as evenly spaced, at a pace that follows
 * the timestamps slowly. Returns the interval in ticks. */
static double clock_smooth_interval(rtid_clock *clock, double stamped, double rows) {
    double ticks = rows * clock->pace, resolution = clock->coarseness * clock->rate,
           error = clock->lag + stamped - ticks;
    if (error > CLOCK_LOOP_GAP * resolution)
        ticks += rtid_nearest(error - 0.5 * resolution);
    else {
        double gain = 1.0 / (CLOCK_LOOP_STEPS * (resolution > 1.0 ? resolution : 1.0));
        ticks += gain * error;
        clock->pace += CLOCK_LOOP_DAMPING * gain * gain * error;
        clock->pace = clock->pace < CLOCK_LEAST_PACE  ? CLOCK_LEAST_PACE
                      : clock->pace > CLOCK_MOST_PACE ? CLOCK_MOST_PACE
                                                      : clock->pace;
    }
    /* The upper bound limits the work after a huge count of lost rows, or with a damaged state. */
    ticks = ticks > CLOCK_LEAST_INTERVAL ? (ticks < CLOCK_MOST_INTERVAL * clock_longest_gap(clock)
                                                ? ticks
                                                : CLOCK_MOST_INTERVAL * clock_longest_gap(clock))
                                         : CLOCK_LEAST_INTERVAL;
    clock->lag += stamped - ticks;
    return ticks;
}

/* Late rows are usually followed by early ones, so only a lasting delay counts as missing rows. */
static void clock_count_missing(rtid_clock *clock, float ticks) {
    clock->debt = rtid_flush(CLOCK_DEBT_DECAY * clock->debt + (ticks - 1.0f), CLOCK_DEBT_FLUSH);
    clock->bridging = clock->debt > CLOCK_DEBT_MISSING && ticks > CLOCK_LATE_INTERVAL;
    if (!clock->bridging) return;
    int missing = rtid_round(clock->debt, 1, CLOCK_MOST_MISSING);
    clock->counts.missing += missing;
    clock->debt -= (float)missing;
}

/* Undoes a wrap of one channel, and measures its step. */
static void clock_follow(rtid_clock *clock, int channel, int is_angle) {
    double *later = &clock->later[channel], *turns = &clock->turns[channel];
    const double value = *later, earlier = clock->earlier[channel];
    if (is_angle && rtid_bits_of(*turns)) *later = value + *turns;
    const double jump = *later - earlier;
    float move = (float)jump;
    if (is_angle && rtid_abs(move) > RTID_PI) {
        *turns -= jump - rtid_within_turn(jump);
        *later = value + *turns;
        move = (float)(*later - earlier);
    }
    if (channel >= clock->config.stepped) return;
    const float change = rtid_abs(clock->step[clock->config.stepped + channel] = move);
    if (change >= RTID_TINY && (change < clock->step[channel] || clock->step[channel] == 0.0f))
        clock->step[channel] = change;
}

/* Makes a row the later one, so many `ticks` after the last. */
static void clock_take(rtid_clock *clock, const double *values, double row, double ticks) {
    double *later = clock->earlier;
    uint32_t angles = clock->config.angles;
    clock->earlier = clock->later, clock->later = later;
    for (int i = 0; i < clock->config.channels; i++, angles >>= 1) {
        later[i] = values[i];
        if (!clock->running)
            clock->turns[i] = 0.0, clock->earlier[i] = values[i];
        else if (angles & 1u || i < clock->config.stepped)
            clock_follow(clock, i, angles & 1u);
    }
    clock->earlier_row = clock->later_row, clock->later_row = row;
    clock->starts_run = !clock->running;
    if (clock->running)
        clock_count_missing(clock, (float)ticks);
    else
        clock->phase = ticks = clock->pace = 1.0, clock->lag = 0.0, clock->debt = 0.0f, clock->bridging = 0;
    clock->interval = ticks;
    clock->running = 1;
    clock->pending =
        rtid_bits_of(ticks) == rtid_bits_of(clock->phase) ? CLOCK_TICK_ON_ROW : CLOCK_TICKS_BETWEEN;
}

RTID_API int rtid_clock_is_usable(const rtid_clock *clock, const double *time, const double *values) {
    int usable = time ? clock_is_under(*time, (double)RTID_HUGE) : clock_positive(clock->rate);
    for (int i = 0; i < clock->config.channels; i++) usable &= clock_is_under(values[i], CLOCK_MOST_VALUE);
    return usable;
}

RTID_API void rtid_clock_push(rtid_clock *clock, const double *time, const double *values) {
    if (clock->head) clock_drop_taken(clock);
    const double row = (double)clock->rows++;
    if (!values || clock->queued >= clock->capacity) {
        clock->counts.rejected++;
        rtid_clock_skip(clock, 1);
        return;
    }
    clock->counts.samples++;
    if (!(time || clock->queued || clock->lost || clock->break_before)) { /* there is nothing to decide */
        clock->time = 0.0;
        clock_take(clock, values, row, 1.0);
        return;
    }
    double *entry = clock_entry(clock, clock->queued++);
    entry[CLOCK_TIME] = time ? *time : 0.0;
    entry[CLOCK_ROW] = row;
    entry[CLOCK_LOST] = clock->lost;
    entry[CLOCK_FLAGS] = (time ? CLOCK_TIMED : 0) | (clock->break_before ? CLOCK_BREAK : 0);
    for (int i = 0; i < clock->config.channels; i++) entry[CLOCK_HEADER + i] = values[i];
    clock->lost = clock->break_before = 0;
}

static void clock_end_run(rtid_clock *clock, double ticks, rtid_observer *observer) {
    clock->running = 0;
    if (ticks < 0.0) {
        clock->counts.restarts++;
        rtid_report(observer, RTID_EVENT_RESTART, 0.0);
        return;
    }
    double lost = ticks < CLOCK_MOST_LOST ? rtid_nearest(ticks - 1.0) : CLOCK_MOST_LOST;
    rtid_report(observer, RTID_EVENT_GAP, lost);
    if (lost < 0.0 || clock->counts.ticks > INT64_MAX / 2) return;
    clock->counts.missing += (int64_t)lost;
    clock->counts.ticks += (int64_t)lost;
}

/* Accepts or rejects the oldest row waiting. Returns 0 if the decision needs another row. */
static int clock_admit(rtid_clock *clock, rtid_observer *observer) {
    const double *entry = clock_entry(clock, clock->head), *next = clock_entry(clock, clock->head + 1);
    int flags = clock_flags(entry);
    double rows = clock_positive(entry[CLOCK_LOST]) ? 1.0 + entry[CLOCK_LOST] : 1.0, ticks = rows;
    if (flags & CLOCK_BREAK) clock->running = 0;
    if (!(flags & CLOCK_TIMED)) {
        if (clock->running && ticks > clock_longest_gap(clock)) clock_end_run(clock, ticks, observer);
    } else if (clock->running) {
        ticks = clock_elapsed(clock, clock->time, entry[CLOCK_TIME]);
        if (!clock_continues_run(clock, ticks)) {
            /* One damaged or repeated stamp must not pass for a restart, so the next row decides. */
            int repeated = ticks >= 0.0 && ticks < 1.0;
            if (!repeated && clock->head + 1 >= clock->queued) return 0;
            if (repeated ||
                (clock_flags(next) == CLOCK_TIMED &&
                 clock_continues_run(clock, clock_elapsed(clock, clock->time, next[CLOCK_TIME])))) {
                clock_refuse_head(clock);
                rtid_report(observer, RTID_EVENT_BAD_TIME, entry[CLOCK_ROW]);
                return 1;
            }
            clock_end_run(clock, ticks, observer);
        } else if (clock_positive(clock->coarseness))
            ticks = clock_smooth_interval(clock, ticks, rows);
    }
    clock->time = entry[CLOCK_TIME], clock->head++;
    clock_take(clock, entry + CLOCK_HEADER, entry[CLOCK_ROW], ticks);
    return 1;
}

/* A position may not fit a float, though its change does. Every model narrows its other channels. */
static void clock_interpolate(rtid_clock *clock, float early) {
    const int stepped = clock->config.stepped;
    const float phase = (float)clock->phase, share = clock->share = phase / (phase + early);
    for (int i = 0; i < stepped; i++)
        clock->between[i] = clock->earlier[i] + (double)(share * clock->step[stepped + i]);
    for (int i = stepped; i < clock->config.channels; i++) {
        const float earlier = (float)clock->earlier[i];
        clock->between[i] = (double)(earlier + share * ((float)clock->later[i] - earlier));
    }
    clock->tick = clock->between, clock->measured = !clock->bridging;
    clock->phase += 1.0;
}

RTID_API int rtid_clock_next(rtid_clock *clock, rtid_observer *observer) {
    if (clock->queued == RTID_CLOCK_RATE_ROWS && clock->rate == 0.0 && !clock->head) clock_find_rate(clock);
    for (;;) {
        if (clock->pending) {
            const double left = clock->pending == CLOCK_TICK_ON_ROW ? 0.0 : clock->interval - clock->phase;
            const float early = clock->pending == CLOCK_TICK_ON_ROW ? 0.0f : (float)left;
            if (rtid_abs(early) <= (float)CLOCK_ON_TICK) {
                clock->tick = clock->later, clock->share = 1.0f, clock->measured = 1;
                clock->phase = 1.0, clock->pending = CLOCK_NO_TICK;
                break;
            }
            if (early > 0.0f) {
                clock_interpolate(clock, early);
                break;
            }
            clock->phase = -left, clock->pending = CLOCK_NO_TICK;
        }
        if (clock->head >= clock->queued || !clock_positive(clock->rate) || !clock_admit(clock, observer))
            return 0;
    }
    clock->counts.ticks++;
    return 1;
}

RTID_API void rtid_clock_visit_state(rtid_clock *clock, rtid_visitor *visitor) {
    int channels = clock->config.channels;
    int64_t *counters[] = {&clock->counts.samples,  &clock->counts.rejected, &clock->counts.missing,
                           &clock->counts.restarts, &clock->counts.ticks,    &clock->rows};
    double *times[] = {&clock->coarseness, &clock->later_row, &clock->time,
                       &clock->phase,      &clock->lag,       &clock->pace};
    clock_drop_taken(clock);
    for (int i = 0; i < 6; i++) rtid_visit(visitor, "counts", RTID_RUNNING, RTID_COUNTER, counters[i], 1);
    for (int i = 0; i < 6; i++) rtid_visit(visitor, "clock", RTID_RUNNING, RTID_DOUBLE, times[i], 1);
    rtid_visit_int(visitor, "queued", RTID_RUNNING, &clock->queued, 0, clock->capacity - 1);
    rtid_visit(visitor, "queue", RTID_RUNNING, RTID_DOUBLE, clock->queue,
               clock->queued * (CLOCK_HEADER + channels));
    rtid_visit_int(visitor, "lost", RTID_RUNNING, &clock->lost, 0, INT32_MAX);
    rtid_visit_int(visitor, "break_before", RTID_RUNNING, &clock->break_before, 0, 1);
    rtid_visit_int(visitor, "running", RTID_RUNNING, &clock->running, 0, 1);
    rtid_visit(visitor, "last_row", RTID_RUNNING, RTID_DOUBLE, clock->later, channels);
    rtid_visit(visitor, "turns", RTID_RUNNING, RTID_DOUBLE, clock->turns, channels);
    rtid_visit_floats(visitor, "debt", RTID_RUNNING, &clock->debt, 1);
    rtid_visit_floats(visitor, "step", RTID_RUNNING, clock->step, clock->config.stepped);
    /* A loaded phase bounds the number of ticks that one row can make. */
    if (!(clock->phase > 0.0 && clock->phase <= 1.0)) clock->phase = 1.0;
}
