/* From each axis's position and input to the signals that terms are made of.
 *
 * Ticks are averaged down to about 1 kHz. Position and input then pass the same parabolic (Epanechnikov)
 * window of about 10 ms to each side, so that all signals have one delay. With q smoothed, central
 * differences give
 *
 *     dq = (q[k+1] - q[k-1]) rate / 2,   ddq = (q[k+1] - 2 q[k] + q[k-1]) rate^2
 *
 * sign(dq) is taken from the unsmoothed position, with a dead band, and smoothed afterwards.
 *
 * It also detects stiction. Friction then balances the other forces, and the equation of motion does not
 * hold. A "move" is the change of position over one decimated sample. */
#ifndef RTID_MOTION_H
#define RTID_MOTION_H

#include "rtid_despiker.h"
#include "rtid_state.h"
#include "rtid_terms.h"

typedef struct {
    double position_sum, position, carried; /* `position` is where the newest move ends */
    float input_sum;
    float *moves, *inputs, *directions; /* newest first */
    float smooth_move, smooth_inputs[2], smooth_direction;

    float noise;           /* the mean size of a third difference */
    float speed;           /* the mean size of a move, while moving */
    float travel, heading; /* distance since the dead band was last crossed, and that crossing's sign */
    int32_t still, speeds_seen;
    int held;    /* set by the owner: the noise and the speed stay as they are */
    int trusted; /* it has moved recently enough to learn from */
    int stuck;   /* it has been still for longer than a reversal takes */
} rtid_axis_motion;
RTID_SIZE_32(rtid_axis_motion, 96);

typedef struct {
    int axes, from_velocity;
    int decimation, half, ahead; /* `half` of the window; how far `ahead` of it a direction is sought */
    int span, length;            /* of the window and of the history, padded */
    int slack;                   /* free floats below each history */
    float rate;                  /* after decimation */
    float *window, *reach;
    rtid_axis_motion *each;
    int32_t summed, filled, seen;
} rtid_motion;

RTID_API void rtid_motion_place(rtid_motion *motion, int axes, int from_velocity, rtid_arena *arena);
RTID_API void rtid_motion_reset(rtid_motion *motion);

/* `bandwidth` is the highest frequency that must get through, or 0. */
RTID_API void rtid_motion_start(rtid_motion *motion, double rate, float bandwidth);
RTID_API void rtid_motion_new_run(rtid_motion *motion);

/* Takes positions or velocities, then inputs. Returns 1 when it has written every axis's signals. */
RTID_API int rtid_motion_push(rtid_motion *motion, const rtid_despiker *despiker, const float *steps,
                              float *signals);

/* How many ticks old the signals are. */
RTID_INLINE float rtid_motion_age(const rtid_motion *motion) {
    return (float)(motion->decimation * (motion->ahead + motion->half + 1)) +
           0.5f * (float)(motion->decimation - 1);
}

RTID_API void rtid_motion_visit_state(rtid_motion *motion, rtid_visitor *visitor);

#endif
