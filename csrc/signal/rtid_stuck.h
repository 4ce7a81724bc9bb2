/* Detects a stuck sensor by a run-length test: a channel that seldom repeats a value repeats one while
 * others move. With p its running fraction of repeats over n ticks, it is flagged after k repeats in a row
 * once
 *
 *     (p + 4 / n)^k < 1e-6   and   p < 0.2
 *
 * An input may really be held, so it is flagged only when held far outside its range. An output may really
 * saturate, so it is not flagged at an end of its range that it reached by a usual step. If it leaves that
 * by one jump, or later passes it, it was stuck there after all, which is then reported. */
#ifndef RTID_STUCK_H
#define RTID_STUCK_H

#include "rtid_observer.h"
#include "rtid_state.h"

/* Ticks in p: trades steadiness against following a change. */
#define STUCK_MEMORY 256
/* The probability of the run on a healthy channel. Lower gives fewer false alarms, later. */
#define STUCK_CHANCE 1e-6f
/* Repeats added to those seen, so that a short history never makes one look impossible. */
#define STUCK_PSEUDOCOUNT 4.0f
/* A channel that repeats more often is coarsely quantised, and is never flagged. */
#define STUCK_MOST_REPEATS 0.2f
/* Ranges: a value so far outside the range, or a step so large, is implausible. */
#define STUCK_FAR_SPANS 2.0f
/* Ticks during which any step widens the range, which is not yet known. */
#define STUCK_WARM 16
/* p decays on a healthy channel; this is negligible beside 4 / n. */
#define STUCK_FLUSH 1e-9f
/* Times the largest recent step: a larger one is a jump. Lower takes more saturations for faults. */
#define STUCK_JUMP 2.0f
/* Per move: that step is remembered for about a thousand, so that a spike is forgotten. */
#define STUCK_STEP_DECAY 0.999f

/* Where a channel's value lies. A limit is an end of the range that it has held, or has met twice. */
enum { STUCK_INSIDE, STUCK_JUMPED_OFF, STUCK_AT_END, STUCK_AT_LIMIT, STUCK_HELD_AT_LIMIT };
enum { STUCK_LOW = 1, STUCK_HIGH = 2 };

typedef struct {
    float last, low, high;
    float repeats; /* the share of ticks that repeat the last */
    float chance;  /* the probability of the present run of repeats */
    int32_t flagged;
    float step; /* the largest recent one */
    int32_t place;
    int32_t held; /* the ends that it has held, as bits */
} rtid_stuck_channel;
RTID_SIZE_32(rtid_stuck_channel, 36);

typedef struct {
    int channels, sensors; /* the inputs follow the sensors */
    rtid_stuck_channel *each;
    int32_t seen;
} rtid_stuck;

RTID_PRIVATE void rtid_stuck_place(rtid_stuck *stuck, int channels, int sensors, rtid_arena *arena) {
    stuck->channels = channels, stuck->sensors = sensors;
    stuck->each = RTID_TAKE(arena, rtid_stuck_channel, channels);
}

RTID_PRIVATE void rtid_stuck_reset(rtid_stuck *stuck) {
    const rtid_stuck_channel fresh = {0.0f, RTID_HUGE, -RTID_HUGE, 0.0f, 1.0f, 0, 0.0f, STUCK_INSIDE, 0};
    for (int i = 0; i < stuck->channels; i++) stuck->each[i] = fresh;
    stuck->seen = 0;
}

/* Takes an output's move to a new value, before that widens the range. Returns whether the move shows that
 * a limit which it held was none. */
RTID_INLINE int stuck_follow(rtid_stuck_channel *channel, float value) {
    const float step = rtid_min(rtid_abs(value - channel->last), RTID_HUGE),
                largest = rtid_clamp(channel->step, 0.0f, RTID_HUGE);
    const int jumped = largest > 0.0f && step > STUCK_JUMP * largest;
    const int passed = jumped ? 0 : STUCK_LOW * (value < channel->low) + STUCK_HIGH * (value > channel->high);
    /* A fast fall from a limit goes on, and a sensor that comes back jumps only once. */
    const int refuted =
        (channel->held & passed) || (channel->place == STUCK_JUMPED_OFF && STUCK_JUMP * step < largest);
    channel->held = refuted ? 0 : channel->held;
    channel->step = rtid_flush(rtid_max(STUCK_STEP_DECAY * largest, jumped ? STUCK_JUMP * largest : step),
                               RTID_TINY_SQUARED);
    if (jumped)
        channel->place = channel->place == STUCK_HELD_AT_LIMIT ? STUCK_JUMPED_OFF : STUCK_INSIDE;
    else if (value == channel->low || value == channel->high)
        channel->place = STUCK_AT_LIMIT;
    else
        channel->place = passed ? STUCK_AT_END : STUCK_INSIDE;
    return refuted;
}

/* Returns whether any channel is stuck. The first `outputs` sensors may saturate. */
RTID_PRIVATE int rtid_stuck_check_some(rtid_stuck *stuck, int outputs, const double *tick,
                                       rtid_observer *observer) {
    int moving = 0, found = 0;
    for (int i = 0; i < stuck->sensors; i++) moving |= (float)tick[i] != stuck->each[i].last;
    for (int i = stuck->sensors; stuck->sensors == 1 && i < stuck->channels; i++)
        moving |= (float)tick[i] != stuck->each[i].last;
    stuck->seen += stuck->seen < STUCK_MEMORY;
    for (int i = 0; i < stuck->channels; i++) {
        rtid_stuck_channel *channel = &stuck->each[i];
        float value = (float)tick[i], span = channel->high - channel->low;
        int repeated = value == channel->last;
        int suspect = i < stuck->sensors || value > channel->high + STUCK_FAR_SPANS * span ||
                      value < channel->low - STUCK_FAR_SPANS * span;
        if (!repeated) {
            if (i < outputs && stuck->seen > 1 && stuck_follow(channel, value))
                rtid_report(observer, RTID_EVENT_STUCK, i);
            /* Only a value reached by a plausible step widens the range. */
            if (stuck->seen > 1 && !channel->flagged &&
                (span <= 0.0f || rtid_abs(value - channel->last) <= STUCK_FAR_SPANS * span ||
                 stuck->seen < STUCK_WARM))
                channel->low = rtid_min(channel->low, value), channel->high = rtid_max(channel->high, value);
            channel->chance = 1.0f, channel->flagged = 0;
        } else if (moving)
            channel->chance = rtid_flush(
                channel->chance * rtid_min(channel->repeats + STUCK_PSEUDOCOUNT / (float)stuck->seen, 1.0f),
                RTID_FLUSH_CUBED);
        channel->last = value;
        if (!channel->flagged && suspect && channel->chance < STUCK_CHANCE &&
            channel->repeats < STUCK_MOST_REPEATS) {
            channel->flagged = channel->place < STUCK_AT_END;
            if (channel->flagged)
                rtid_report(observer, RTID_EVENT_STUCK, i);
            else {
                channel->place = STUCK_HELD_AT_LIMIT;
                channel->held |= value < channel->high ? STUCK_LOW : STUCK_HIGH;
            }
        }
        found |= (int)channel->flagged;
        if (!channel->flagged && channel->place < STUCK_AT_LIMIT)
            channel->repeats = rtid_flush(
                channel->repeats + ((float)repeated - channel->repeats) / (float)stuck->seen, STUCK_FLUSH);
    }
    return found;
}

/* The same where every sensor is an output. */
RTID_INLINE int rtid_stuck_check(rtid_stuck *stuck, const double *tick, rtid_observer *observer) {
    return rtid_stuck_check_some(stuck, stuck->sensors, tick, observer);
}

RTID_PRIVATE void rtid_stuck_visit_state(rtid_stuck *stuck, rtid_visitor *visitor) {
    rtid_visit_int(visitor, "stuck_seen", RTID_RUNNING, &stuck->seen, 0, STUCK_MEMORY);
    for (int i = 0; i < stuck->channels; i++) {
        rtid_stuck_channel *channel = &stuck->each[i];
        float *floats[] = {&channel->last, &channel->low, &channel->high, &channel->repeats,
                           &channel->chance};
        for (int j = 0; j < 5; j++) rtid_visit_floats(visitor, "stuck", RTID_RUNNING, floats[j], 1);
        rtid_visit_int(visitor, "stuck_flagged", RTID_RUNNING, &channel->flagged, 0, 1);
        rtid_visit_floats(visitor, "stuck_step", RTID_RUNNING, &channel->step, 1);
        rtid_visit_int(visitor, "stuck_place", RTID_RUNNING, &channel->place, 0, STUCK_HELD_AT_LIMIT);
        rtid_visit_int(visitor, "stuck_held", RTID_RUNNING, &channel->held, 0, STUCK_LOW | STUCK_HIGH);
    }
}

#endif
