/* A ring of the latest samples in their order, to be played again. Channels: outputs, then inputs. */
#ifndef RTID_TAPE_H
#define RTID_TAPE_H

#include "rtid_state.h"
#include "rtid_vector.h"

/* A row counts the rows of its run before it, up to this many. */
#define RTID_TAPE_OLD 4096

/* What follows the channels in a row. */
enum { TAPE_AGE, TAPE_QUALITY, TAPE_MARKS };

/* Unmeasured, the outputs are unknown and the inputs a guess. A stray row is measured, but may be a glitch.
 */
enum { RTID_UNMEASURED, RTID_MEASURED, RTID_STRAY };

typedef struct {
    int channels, capacity; /* a power of two */
    float *rows;
    int32_t next, count; /* where the next row goes, and how many there are */
} rtid_tape;

RTID_PRIVATE void rtid_tape_place(rtid_tape *tape, int channels, int capacity, rtid_arena *arena) {
    tape->channels = channels, tape->capacity = capacity;
    tape->rows = rtid_take_floats(arena, capacity * (channels + TAPE_MARKS));
}

RTID_PRIVATE void rtid_tape_reset(rtid_tape *tape) {
    rtid_fill(tape->rows, 0.0f, tape->capacity * (tape->channels + TAPE_MARKS));
    tape->next = tape->count = 0;
}

/* Any index is taken round the ring. */
RTID_INLINE int rtid_tape_wrap(const rtid_tape *tape, int index) {
    return (int)((unsigned)index & (unsigned)(tape->capacity - 1));
}

RTID_INLINE float *rtid_tape_row(const rtid_tape *tape, int index) {
    return tape->rows + rtid_tape_wrap(tape, index) * (tape->channels + TAPE_MARKS);
}

RTID_INLINE int rtid_tape_newest(const rtid_tape *tape) { return tape->next - 1; }

RTID_INLINE int rtid_tape_age(const rtid_tape *tape, int index) {
    return rtid_round(rtid_tape_row(tape, index)[tape->channels + TAPE_AGE], 0, RTID_TAPE_OLD);
}

RTID_INLINE int rtid_tape_measured(const rtid_tape *tape, int index) {
    return rtid_tape_row(tape, index)[tape->channels + TAPE_QUALITY] != (float)RTID_UNMEASURED;
}

RTID_INLINE int rtid_tape_trusted(const rtid_tape *tape, int index) {
    return rtid_tape_row(tape, index)[tape->channels + TAPE_QUALITY] == (float)RTID_MEASURED;
}

RTID_INLINE void rtid_tape_mark(rtid_tape *tape, int index, int quality) {
    rtid_tape_row(tape, index)[tape->channels + TAPE_QUALITY] = (float)quality;
}

/* How many rows before the newest are of its run, and still here. */
RTID_INLINE int rtid_tape_reach(const rtid_tape *tape) {
    return rtid_min_int(rtid_tape_age(tape, rtid_tape_newest(tape)), tape->count - 1);
}

RTID_INLINE void rtid_tape_write(rtid_tape *tape, int index, const float *sample, int measured) {
    rtid_copy(rtid_tape_row(tape, index), sample, tape->channels);
    rtid_tape_mark(tape, index, measured ? RTID_MEASURED : RTID_UNMEASURED);
}

RTID_PRIVATE void rtid_tape_add(rtid_tape *tape, const float *sample, int measured, int starts_run) {
    const int age = starts_run || !tape->count ? 0 : rtid_tape_age(tape, rtid_tape_newest(tape)) + 1;
    rtid_tape_write(tape, tape->next, sample, measured);
    rtid_tape_row(tape, tape->next)[tape->channels + TAPE_AGE] = (float)rtid_min_int(age, RTID_TAPE_OLD);
    tape->next = rtid_tape_wrap(tape, tape->next + 1);
    tape->count += tape->count < tape->capacity;
}

RTID_PRIVATE void rtid_tape_visit_state(rtid_tape *tape, const char *name, const char *counts_name, int role,
                                        rtid_visitor *visitor) {
    rtid_visit_floats(visitor, name, role, tape->rows, tape->capacity * (tape->channels + TAPE_MARKS));
    rtid_visit_int(visitor, counts_name, role, &tape->next, 0, tape->capacity - 1);
    rtid_visit_int(visitor, counts_name, role, &tape->count, 0, tape->capacity);
}

#endif
