/* Keeps stretches of the rows that fall off a tape, spread evenly over the whole run. Without them, a model
 * would forget a sweep's start or an earlier operating point, and so would its score.
 *
 * The rows are cut into stretches, and every stride-th one is kept. Once the archive is full the stride
 * doubles, and new stretches take the places of those that it no longer falls on. A stretch far
 * quieter than an earlier one does not count, or a long quiet end would thin out the motion that matters. */
#ifndef RTID_ARCHIVE_H
#define RTID_ARCHIVE_H

#include "rtid_tape.h"

/* More would cover the run more finely, but each starts from an unknown state. */
#define ARCHIVE_STRETCHES 8
/* The count of stretches stops here, and the archive then stays as it is. */
#define ARCHIVE_MOST (1 << 24)
/* Of the largest so far. In a quiet stretch, every channel's range and path are under this share. */
#define ARCHIVE_QUIET 0.33f

typedef struct {
    rtid_tape tape;
    float *peaks;                       /* each channel's largest range in a stretch, and its longest path */
    int32_t numbers[ARCHIVE_STRETCHES]; /* of the stretch in each place */
    int32_t number, row;                /* of the next stretch; and within this one */
    int32_t stride, place;              /* where this stretch goes, or -1 */
} rtid_archive;

RTID_PRIVATE void rtid_archive_place(rtid_archive *archive, int channels, int capacity, rtid_arena *arena) {
    rtid_tape_place(&archive->tape, channels, capacity, arena);
    archive->peaks = rtid_take_floats(arena, 2 * channels);
}

RTID_PRIVATE void rtid_archive_clear(rtid_archive *archive) {
    rtid_fill(archive->peaks, 0.0f, 2 * archive->tape.channels);
    archive->tape.next = archive->tape.count = archive->number = archive->row = 0;
    archive->stride = 1, archive->place = -1;
}

/* Of the oldest `length` rows of a full tape. */
RTID_PRIVATE int archive_is_quiet(rtid_archive *archive, const rtid_tape *from, int length) {
    int quiet = 1;
    for (int c = 0; c < from->channels; c++) {
        float last = rtid_tape_row(from, (int)from->next)[c], low = last, high = last, path = 0.0f;
        for (int i = 1; i < length; i++) {
            const float value = rtid_tape_row(from, (int)from->next + i)[c];
            low = rtid_min(low, value), high = rtid_max(high, value), path += rtid_abs(value - last),
            last = value;
        }
        float *peaks = archive->peaks + 2 * c;
        peaks[0] = rtid_max(peaks[0], high - low), peaks[1] = rtid_max(peaks[1], path);
        quiet &= high - low <= ARCHIVE_QUIET * peaks[0] && path <= ARCHIVE_QUIET * peaks[1];
    }
    return quiet;
}

/* Counts a stretch, and returns its place or -1. */
RTID_PRIVATE int archive_choose_place(rtid_archive *archive) {
    const int number = (int)archive->number;
    if (number >= ARCHIVE_MOST) return -1;
    archive->number++;
    if (number / archive->stride >= ARCHIVE_STRETCHES) archive->stride *= 2;
    for (int i = 0; number % archive->stride == 0 && i < ARCHIVE_STRETCHES; i++)
        if (number < ARCHIVE_STRETCHES ? i == number : archive->numbers[i] % archive->stride) {
            archive->numbers[i] = number;
            return i;
        }
    return -1;
}

/* Call it before each row is added to `from`, whose capacity is the archive's. */
RTID_PRIVATE void rtid_archive_catch(rtid_archive *archive, const rtid_tape *from) {
    rtid_tape *tape = &archive->tape;
    const int length = tape->capacity / ARCHIVE_STRETCHES, row = (int)archive->row;
    if (from->count < from->capacity) return;
    if (!row) archive->place = archive_is_quiet(archive, from, length) ? -1 : archive_choose_place(archive);
    if (archive->place >= 0) {
        const int first = (int)archive->place * length;
        for (int i = 0; !row && i < length; i++) rtid_tape_mark(tape, first + i, RTID_UNMEASURED);
        float *to = rtid_tape_row(tape, first + row);
        rtid_copy(to, rtid_tape_row(from, (int)from->next), tape->channels + TAPE_MARKS);
        to[tape->channels + TAPE_AGE] = (float)rtid_min_int(rtid_tape_age(from, (int)from->next), row);
        tape->count = rtid_min_int(rtid_max_int((int)tape->count, first + row + 1), tape->capacity);
        tape->next = rtid_tape_wrap(tape, (int)tape->count);
    }
    archive->row = (row + 1) % length;
}

RTID_PRIVATE void rtid_archive_visit_state(rtid_archive *archive, rtid_visitor *visitor) {
    rtid_tape_visit_state(&archive->tape, "archive", "archive_counts", RTID_LEARNED, visitor);
    rtid_visit_floats(visitor, "archive_peaks", RTID_LEARNED, archive->peaks, 2 * archive->tape.channels);
    for (int i = 0; i < ARCHIVE_STRETCHES; i++)
        rtid_visit_int(visitor, "archived", RTID_LEARNED, &archive->numbers[i], 0, ARCHIVE_MOST);
    rtid_visit_int(visitor, "archived", RTID_LEARNED, &archive->number, 0, ARCHIVE_MOST);
    rtid_visit_int(visitor, "archived", RTID_LEARNED, &archive->row, 0, archive->tape.capacity);
    rtid_visit_int(visitor, "archived", RTID_LEARNED, &archive->stride, 1, ARCHIVE_MOST);
    rtid_visit_int(visitor, "archived", RTID_LEARNED, &archive->place, -1, ARCHIVE_STRETCHES - 1);
}

#endif
