#include "rtid_motion.h"

/* Hz; faster ticks are averaged down, which bounds the cost. A little over 1 kHz, so that a 1 kHz clock is
 * not halved. */
#define MOTION_FASTEST 1050.0f
/* A high given bandwidth raises that limit to this many samples per period, for accurate differences. */
#define MOTION_OVERSAMPLING 16.0f
/* Only keeps the count within an int. */
#define MOTION_MOST_DECIMATION 1000000

/* Seconds: trades noise in the products of rates against distortion of fast motion. */
#define MOTION_HALF_WINDOW 0.01f
/* The most half-width, in periods of a given bandwidth: a wider window would attenuate that frequency too
 * much. */
#define MOTION_WINDOW_PERIODS 0.4f
/* The most half-width in samples: MOTION_HALF_WINDOW at 1 kHz. */
#define MOTION_WIDEST 10
/* Half-widths over which a direction is sought: trades resolving slow reversals against delay. */
#define MOTION_LOOK_AHEAD 3
/* Floats in a window. */
#define MOTION_SPAN RTID_PADDED(2 * MOTION_WIDEST + 1)
/* Floats in a history, which reaches as far back as ahead. */
#define MOTION_LENGTH RTID_PADDED(2 * MOTION_LOOK_AHEAD * MOTION_WIDEST)
/* Spare floats below a history, which is then shifted only every third sample. */
#define MOTION_SLACK 3

/* The dead band in encoder steps: just over a flicker of one count. */
#define MOTION_DEAD_STEPS 1.25f
/* The dead band in mean third differences: about four deviations of the difference of two noisy positions. */
#define MOTION_DEAD_NOISE 1.6f
/* Encoder steps; a smaller difference is rounding error, and has no direction. */
#define MOTION_ZERO_STEPS 0.01f
/* Samples in the mean noise and speed: trades steadiness against following a change. */
#define MOTION_MEMORY 2048

/* An axis slower than this fraction of its mean speed counts as stuck. Higher discards more slow motion. */
#define MOTION_CREEP 0.04f
/* Dead bands of travel that confirm motion: one crossing alone may be flicker. */
#define MOTION_CROSSINGS 2.0f
/* Dead bands that the mean speed must cover in the look-ahead for a stop to be seen in advance: twice
 * MOTION_CROSSINGS. */
#define MOTION_RESOLVED 4.0f
/* Half-widths of creeping: the least travel that counts as a crossing, for a position with no dead band. */
#define MOTION_CREEP_WINDOW 0.5f
/* Half-widths: the least time without motion before an axis counts as stuck, so that a reversal does not. */
#define MOTION_SHORTEST_WAIT 4
/* The longest such wait, in seconds. Longer would keep slower motion on a coarse encoder, but also more of
 * a standstill. */
#define MOTION_LONGEST_WAIT 2.0f
/* The floor of that limit in samples, for very low rates. */
#define MOTION_WAIT_SAMPLES 8.0f
/* The count of still samples stops here, above any wait. */
#define MOTION_LONG_STILL 100000
/* Rows are learned from only in the first half of the wait, since the axis may already have stopped. */
#define MOTION_TRUSTED_DIVISOR 2

RTID_API void rtid_motion_place(rtid_motion *motion, int axes, int from_velocity, rtid_arena *arena) {
    motion->axes = axes;
    motion->from_velocity = from_velocity;
    motion->span = motion->length = motion->slack = 0;
    arena->use = RTID_CONSTANT;
    motion->window = rtid_take_floats(arena, MOTION_SPAN);
    motion->reach = rtid_take_floats(arena, MOTION_LENGTH);
    arena->use = RTID_CHANGING;
    motion->each = RTID_TAKE(arena, rtid_axis_motion, axes);
    for (int a = 0; a < axes; a++) {
        rtid_axis_motion measured, *axis = motion->each ? &motion->each[a] : &measured;
        axis->moves = RTID_TAKE(arena, float, MOTION_LENGTH + MOTION_SLACK);
        axis->inputs = RTID_TAKE(arena, float, MOTION_LENGTH + MOTION_SLACK);
        axis->directions = RTID_TAKE(arena, float, MOTION_SPAN + MOTION_SLACK);
    }
}

RTID_API void rtid_motion_new_run(rtid_motion *motion) {
    motion->summed = motion->filled = 0;
    for (int a = 0; a < motion->axes; a++) {
        rtid_axis_motion *axis = &motion->each[a];
        axis->position_sum = axis->position = 0.0;
        axis->input_sum = axis->travel = axis->heading = 0.0f;
        axis->still = MOTION_LONG_STILL;
        rtid_clear(axis->moves, MOTION_LENGTH);
    }
}

RTID_API void rtid_motion_reset(rtid_motion *motion) {
    motion->seen = 0;
    for (int a = 0; a < motion->axes; a++) {
        motion->each[a].noise = motion->each[a].speed = 0.0f;
        motion->each[a].speeds_seen = 0;
    }
    rtid_motion_new_run(motion);
}

RTID_API void rtid_motion_start(rtid_motion *motion, double rate, float bandwidth) {
    float fastest = rtid_max(MOTION_FASTEST, MOTION_OVERSAMPLING * bandwidth), total = 0.0f, tail = 0.0f;
    motion->decimation = rtid_round((float)rate / fastest + 0.5f, 1, MOTION_MOST_DECIMATION);
    motion->rate = (float)(rate / motion->decimation);
    float seconds = bandwidth > 0.0f ? rtid_min(MOTION_HALF_WINDOW, MOTION_WINDOW_PERIODS / bandwidth)
                                     : MOTION_HALF_WINDOW;
    int half = motion->half = rtid_round(seconds * motion->rate, 1, MOTION_WIDEST);
    motion->ahead = MOTION_LOOK_AHEAD * half;
    motion->span = RTID_PADDED(2 * half + 1);
    motion->length = RTID_PADDED(rtid_max_int(2 * motion->ahead, motion->ahead + motion->span));
    if (RTID_GIVEN_BLOCKS) return;
    /* A parabola: of all windows this wide, it gives the least noisy velocity. */
    for (int j = 0; j < MOTION_SPAN; j++)
        total += motion->window[j] = j <= 2 * half ? (float)((j + 1) * (2 * half + 1 - j)) : 0.0f;
    rtid_fill(motion->reach, 0.0f, MOTION_LENGTH);
    rtid_fill(motion->reach, 1.0f, motion->ahead);
    for (int j = 2 * half; j >= 0; j--) {
        motion->reach[motion->ahead + j] = (tail += motion->window[j]) / total;
        motion->window[j] /= total;
    }
}

/* A history grows down into its slack, and is moved back up only when that has run out. */
RTID_INLINE void motion_shift_in(const rtid_motion *motion, float **history, int padded, float newest) {
    float *start = *history;
    if (!motion->slack) {
        for (int i = padded - 8; i >= 0; i -= 8) rtid_move_eight(start + i + MOTION_SLACK, start + i);
        start += MOTION_SLACK;
    }
    *--start = newest;
    *history = start;
}

/* The sign of the narrowest central difference that clears the dead band, or else of the widest. */
static float motion_direction(const float *moves, int middle, float dead_band, float step) {
    float difference = 0.0f;
    for (int j = 0; j < middle && rtid_abs(difference) <= dead_band; j++)
        difference += moves[middle - 1 - j] + moves[middle + j];
    return rtid_sign(rtid_flush(difference, MOTION_ZERO_STEPS * step));
}

/* An encoder at rest flickers back and forth, so only a second crossing of the dead band in the same
 * direction counts as motion. */
static void motion_detect_stiction(const rtid_motion *motion, rtid_axis_motion *axis, float dead_band) {
    const float creep = rtid_max(MOTION_CREEP * axis->speed, RTID_TINY_SQUARED);
    float move = axis->moves[motion->ahead];
    axis->travel += move;
    axis->still += axis->still < MOTION_LONG_STILL;
    if (rtid_abs(axis->travel) > rtid_max(dead_band, creep * (float)motion->half * MOTION_CREEP_WINDOW)) {
        float heading = rtid_sign(axis->travel);
        if (heading == axis->heading) axis->still = 0;
        axis->heading = heading, axis->travel = 0.0f;
    }
    int wait = MOTION_SHORTEST_WAIT * motion->half; /* a longer one matters only once half of this is over */
    if (MOTION_TRUSTED_DIVISOR * axis->still > wait) {
        const float longest = rtid_max(MOTION_LONGEST_WAIT * motion->rate, MOTION_WAIT_SAMPLES);
        wait = rtid_round(rtid_min(rtid_min(MOTION_CROSSINGS * dead_band, longest * creep) / creep, longest),
                          wait, MOTION_LONG_STILL - 1);
    }
    axis->trusted = MOTION_TRUSTED_DIVISOR * axis->still <= wait;
    /* Where the resolution allows, a stop is detected in the look-ahead, before it reaches the window. */
    if (axis->speed * (float)motion->ahead > MOTION_RESOLVED * dead_band) {
        float travel_ahead = 0.0f;
        for (int i = 0; i < motion->ahead && rtid_abs(travel_ahead) <= MOTION_CROSSINGS * dead_band; i++)
            travel_ahead += axis->moves[i];
        axis->trusted &= rtid_abs(travel_ahead) > MOTION_CROSSINGS * dead_band;
    }
    if (MOTION_TRUSTED_DIVISOR * axis->still <= wait && !axis->held) {
        axis->speeds_seen += axis->speeds_seen < MOTION_MEMORY;
        const float change = rtid_abs(move) - axis->speed; /* the constant divisor costs only a product */
        axis->speed +=
            axis->speeds_seen < MOTION_MEMORY ? change / (float)axis->speeds_seen : change / MOTION_MEMORY;
    }
    axis->stuck = axis->still > wait;
}

static void motion_advance(const rtid_motion *motion, rtid_axis_motion *axis, float step, float *signals) {
    const float *moves = axis->moves, *window = motion->window, rate = motion->rate;
    const int ahead = motion->ahead, span = motion->span;
    if (motion->filled > 3 && !axis->held) {
        float third_difference = rtid_abs(moves[0] - 2.0f * moves[1] + moves[2]);
        axis->noise = rtid_flush(axis->noise + (third_difference - axis->noise) / (float)(motion->seen + 1),
                                 RTID_FLUSH_STATE);
    }
    float dead_band = rtid_max(MOTION_DEAD_STEPS * step, MOTION_DEAD_NOISE * axis->noise);
    motion_detect_stiction(motion, axis, dead_band);
    motion_shift_in(motion, &axis->directions, span, motion_direction(moves, ahead, dead_band, step));

    float move = rtid_dot(window, moves + ahead, span), input = rtid_dot(window, axis->inputs + ahead, span);
    rtid_signals_set_position(signals, axis->position,
                              rtid_dot(motion->reach, moves, RTID_PADDED(ahead + span)));
    signals[RTID_DQ] = 0.5f * rate * (move + axis->smooth_move);
    signals[RTID_DDQ] = rate * rate * (move - axis->smooth_move);
    signals[RTID_U] = axis->smooth_inputs[0];
    signals[RTID_DU] = 0.5f * rate * (input - axis->smooth_inputs[1]);
    signals[RTID_DIRECTION] = axis->smooth_direction;
    axis->smooth_move = move;
    axis->smooth_inputs[1] = axis->smooth_inputs[0], axis->smooth_inputs[0] = input;
    axis->smooth_direction = rtid_dot(window, axis->directions, span);
}

static float motion_move(const rtid_motion *motion, const rtid_despiker *despiker, int a) {
    rtid_axis_motion *axis = &motion->each[a];
    const rtid_despiked *channel = &despiker->each[a];
    double mean = motion->decimation > 1 ? axis->position_sum / motion->decimation : axis->position_sum;
    float move;
    /* The usual case needs no arithmetic in double precision: the despiker has done it. */
    if (motion->decimation == 1 && motion->filled && despiker->exact >> a & 1u &&
        rtid_abs(channel->stride) > RTID_FLUSH_SIGNAL &&
        rtid_bits_of(axis->position) == rtid_bits_of(channel->window[RTID_DESPIKER_DELAY + 1])) {
        axis->position = mean;
        return channel->stride;
    }
    if (motion->from_velocity) {
        /* Half of this velocity belongs to the next move. */
        double half_move = mean * (0.5 / (double)motion->rate);
        move = motion->filled ? (float)(half_move + axis->carried) : 0.0f;
        axis->carried = half_move;
    } else {
        if (!motion->filled) axis->position = mean;
        move = (float)(mean - axis->position);
    }
    move = rtid_flush(move, RTID_FLUSH_SIGNAL);
    axis->position += (double)move;
    return move;
}

RTID_API int rtid_motion_push(rtid_motion *motion, const rtid_despiker *despiker, const float *steps,
                              float *signals) {
    const double *tick = despiker->clean;
    const int complete = ++motion->summed >= motion->decimation,
              needed = motion->ahead + 2 * motion->half + 3;
    for (int a = 0; a < motion->axes; a++) {
        rtid_axis_motion *axis = &motion->each[a];
        axis->position_sum = motion->summed > 1 ? axis->position_sum + tick[a] : tick[a];
        axis->input_sum += despiker->each[motion->axes + a].middle;
        if (!complete) continue;
        motion_shift_in(motion, &axis->moves, motion->length, motion_move(motion, despiker, a));
        if (motion->decimation > 1) axis->input_sum /= (float)motion->decimation;
        motion_shift_in(motion, &axis->inputs, motion->length,
                        rtid_flush(axis->input_sum, RTID_FLUSH_SIGNAL));
        axis->input_sum = 0.0f;
        motion_advance(motion, axis, motion->from_velocity ? 0.0f : steps[a], signals + a * RTID_SIGNALS);
    }
    if (!complete) return 0;
    motion->slack = (motion->slack ? motion->slack : MOTION_SLACK) - 1;
    motion->summed = 0;
    motion->seen += motion->filled > 3 && motion->seen < MOTION_MEMORY;
    if (motion->filled >= needed) return 1;
    motion->filled++;
    return 0;
}

RTID_API void rtid_motion_visit_state(rtid_motion *motion, rtid_visitor *visitor) {
    rtid_visit_int(visitor, "motion_summed", RTID_RUNNING, &motion->summed, 0, MOTION_MOST_DECIMATION);
    rtid_visit_int(visitor, "motion_filled", RTID_RUNNING, &motion->filled, 0, MOTION_LENGTH);
    rtid_visit_int(visitor, "motion_seen", RTID_RUNNING, &motion->seen, 0, MOTION_MEMORY);
    for (int a = 0; a < motion->axes; a++) {
        rtid_axis_motion *axis = &motion->each[a];
        double *doubles[] = {&axis->position_sum, &axis->position, &axis->carried};
        float *floats[] = {&axis->input_sum,
                           &axis->smooth_move,
                           &axis->smooth_inputs[0],
                           &axis->smooth_inputs[1],
                           &axis->smooth_direction,
                           &axis->noise,
                           &axis->speed,
                           &axis->travel,
                           &axis->heading};
        for (int i = 0; i < 3; i++)
            rtid_visit(visitor, "motion_position", RTID_RUNNING, RTID_DOUBLE, doubles[i], 1);
        for (int i = 0; i < 9; i++) rtid_visit_floats(visitor, "motion", RTID_RUNNING, floats[i], 1);
        rtid_visit_floats(visitor, "motion", RTID_RUNNING, axis->moves, motion->length);
        rtid_visit_floats(visitor, "motion", RTID_RUNNING, axis->inputs, motion->length);
        rtid_visit_floats(visitor, "motion", RTID_RUNNING, axis->directions, motion->span);
        rtid_visit_int(visitor, "motion_still", RTID_RUNNING, &axis->still, 0, MOTION_LONG_STILL);
        rtid_visit_int(visitor, "motion_speeds", RTID_RUNNING, &axis->speeds_seen, 0, MOTION_MEMORY);
    }
}
