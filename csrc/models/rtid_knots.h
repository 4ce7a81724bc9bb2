/* Moves the knots of a group of probes up, in what has been gathered of them.
 *
 * A new top knot pushes the others down. Its column's past is known, so it needs no warming up: with s the
 * direction and v the speed it is s - v / knot for a speed, and zero for an input. In a Gram matrix that is
 * a congruence. Several shifts at once give the bits of one after another, so they can be put off. */
#ifndef RTID_KNOTS_H
#define RTID_KNOTS_H

#include "rtid_flaws.h"

/* Where row `i` of a lower triangle starts. */
RTID_INLINE int rtid_triangle_row(int i) { return (i / 8 + 1) * (32 * (i / 8) + 8 * (i % 8)); }

typedef struct {
    int first, count;       /* the group's columns */
    int shifts;             /* at most `count` */
    float direction, speed; /* the first column's factors on those two. The speed's doubles with each next. */
} rtid_knot_shift;

/* Writes the first `count` of the group in one row, which may be the one it is read `from`. Adding zero
 * gives every zero one sign. */
RTID_INLINE void rtid_knots_shift_row(const rtid_knot_shift *shift, float *to, const float *from, int count,
                                      float direction, float speed) {
    float factor = shift->speed;
    for (int i = count - 1; i >= shift->shifts; i--) to[i] = from[i - shift->shifts];
    for (int i = 0; i < count && i < shift->shifts; i++, factor *= 2.0f)
        to[i] = shift->direction * direction + factor * speed + 0.0f;
}

/* Goes from the last row up, so the rows of the direction and the speed are ready when the group's need them.
 */
RTID_PRIVATE void rtid_knots_shift_gram(const rtid_knot_shift *given, float *gram, int columns) {
    const rtid_knot_shift shift = *given;
    const float *directions = gram + rtid_triangle_row(RTID_PROBE_DIRECTION),
                *speeds = gram + rtid_triangle_row(RTID_PROBE_SPEED);
    for (int i = columns - 1; i >= shift.first; i--) {
        const int place = i - shift.first, is_moved = place < shift.count && place >= shift.shifts;
        float *row = gram + rtid_triangle_row(i);
        const float *from = is_moved ? gram + rtid_triangle_row(i - shift.shifts) : row;
        if (is_moved) rtid_copy(row, from, shift.first);
        for (int j = 0; place < shift.shifts && j < shift.first; j++)
            row[j] = shift.direction * directions[j] + shift.speed * (float)(1 << place) * speeds[j] + 0.0f;
        rtid_knots_shift_row(&shift, row + shift.first, from + shift.first,
                             rtid_min_int(place + 1, shift.count),
                             i > RTID_PROBE_DIRECTION ? row[RTID_PROBE_DIRECTION] : directions[i],
                             i > RTID_PROBE_SPEED ? row[RTID_PROBE_SPEED] : speeds[i]);
    }
}

#endif
