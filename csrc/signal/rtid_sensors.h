/* Tells a failed sensor from a rig that is doing something unusual.
 *
 * A position that holds one value is stuck if the input meanwhile swings by more than friction could hold
 * back: by a large part of its range, and by several times the drag, the mean input along the motion. */
#ifndef RTID_SENSORS_H
#define RTID_SENSORS_H

#include "rtid_despiker.h"

/* Of the input's range: the least swing that can show a stuck sensor. */
#define SENSORS_SWING 0.5f
/* Drags: static friction of twice the sliding kind holds a swing of four. */
#define SENSORS_DRAGS 4.0f
/* Ticks in the drag: some periods of most motions. */
#define SENSORS_MEMORY 2048
/* Moves before the drag and the range are known well enough. */
#define SENSORS_ARMED 256
/* Ticks at one value before it can count as stuck. A slower sensor repeats its value for fewer. */
#define SENSORS_LONGEST_REPEAT 32
/* A wrap is this many times the steps beside it, and its ends mirror each other to the same part. */
#define SENSORS_WRAP 10.0f

typedef struct {
    float low, high; /* of the input, while the position has held */
    float drag;
    int16_t moved; /* ticks in the drag */
    int8_t held;   /* ticks at this value, up to SENSORS_LONGEST_REPEAT */
    int8_t stuck;
} rtid_stillness;

RTID_INLINE void rtid_stillness_reset(rtid_stillness *stillness) {
    stillness->low = stillness->high = stillness->drag = 0.0f;
    stillness->moved = 0, stillness->held = 0, stillness->stuck = 0;
}

/* Takes the middle ticks of a position and its input. Returns 1 at the
 * tick where the sensor is found stuck. */
RTID_INLINE int rtid_stillness_push(rtid_stillness *still, const rtid_despiked *position,
                                    const rtid_despiked *input) {
    const float move = position->stride, u = input->middle;
    if (move != 0.0f) {
        if (!still->stuck) {
            const float weight =
                still->moved < SENSORS_MEMORY ? 1.0f / (float)++still->moved : 1.0f / SENSORS_MEMORY;
            /* A product with the sign: a branch on it would be mispredicted at every flicker. */
            const float along = (float)((move > 0.0f) - (move < 0.0f)) * u;
            still->drag = rtid_flush(still->drag + weight * (along - still->drag), RTID_FLUSH_STATE);
        }
        still->held = still->stuck = 0;
        return 0;
    }
    if (still->moved < SENSORS_ARMED || still->stuck) return 0;
    if (still->held < SENSORS_LONGEST_REPEAT) {
        still->held++, still->low = RTID_HUGE, still->high = -RTID_HUGE;
        return 0;
    }
    /* Only a level that lasts through the window counts. Noise does not, nor a step that is about to move it.
     */
    float least = u, most = u;
    for (int i = 0; i < RTID_DESPIKER_WINDOW; i++)
        least = rtid_min(least, (float)input->window[i]), most = rtid_max(most, (float)input->window[i]);
    still->low = rtid_min(still->low, most), still->high = rtid_max(still->high, least);
    const float swing = still->high - still->low;
    if (!(swing > SENSORS_SWING * (input->high - input->low))) return 0;
    if (!(swing > SENSORS_DRAGS * rtid_abs(still->drag))) return 0;
    still->stuck = 1;
    return 1;
}

/* The narrow fields pass through whole words. */
RTID_PRIVATE void rtid_stillness_visit_state(rtid_stillness *still, rtid_visitor *visitor) {
    int32_t moved = still->moved, held = still->held, stuck = still->stuck;
    float *floats[] = {&still->low, &still->high, &still->drag};
    for (int i = 0; i < 3; i++) rtid_visit_floats(visitor, "stillness", RTID_RUNNING, floats[i], 1);
    rtid_visit_int(visitor, "stillness_moved", RTID_RUNNING, &moved, 0, SENSORS_MEMORY);
    rtid_visit_int(visitor, "stillness_held", RTID_RUNNING, &held, 0, SENSORS_LONGEST_REPEAT);
    rtid_visit_int(visitor, "stillness_stuck", RTID_RUNNING, &stuck, 0, 1);
    still->moved = (int16_t)moved, still->held = (int8_t)held, still->stuck = (int8_t)stuck;
}

/* Whether a velocity has passed from one end of its range to the other, as an integer does that overflows. */
RTID_INLINE int rtid_velocity_wraps(const rtid_despiked *velocity) {
    const double *v = velocity->window + RTID_DESPIKER_DELAY;
    const float step = rtid_abs(velocity->stride);
    if (!(step > (1.0f - 1.0f / SENSORS_WRAP) * (velocity->high - velocity->low))) return 0;
    const float beside = rtid_max(rtid_abs((float)(v[1] - v[2])), rtid_abs((float)(v[-1] - v[0])));
    return beside > 0.0f && step > SENSORS_WRAP * rtid_max(beside, rtid_abs((float)(v[0] + v[1])));
}

#endif
