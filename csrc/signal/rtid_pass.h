/* One pass over the kept samples: an archive, and then its tape, up to the row that was the newest when the
 * pass got there. It must go faster than the tape is written. */
#ifndef RTID_PASS_H
#define RTID_PASS_H

#include "rtid_archive.h"

/* Rows at a full tape's old end that are left out, since a model may look back so far from any row. */
#define RTID_PASS_MARGIN 40

enum { PASS_AT_START, PASS_IN_ARCHIVE, PASS_ON_TAPE };

typedef struct {
    int32_t part, at, left;
} rtid_pass;

typedef struct {
    const rtid_tape *tape; /* null once the pass is over */
    int index;
    int jumped; /* it does not follow the row before */
} rtid_stored_row;

RTID_INLINE void rtid_pass_start(rtid_pass *pass) { pass->part = PASS_AT_START, pass->left = 0; }

RTID_PRIVATE rtid_stored_row rtid_pass_next(rtid_pass *pass, const rtid_archive *archive,
                                            const rtid_tape *tape) {
    rtid_stored_row row = {NULL, 0, !pass->left};
    if (pass->part == PASS_AT_START)
        pass->part = PASS_IN_ARCHIVE, pass->at = 0, pass->left = archive->tape.count;
    if (pass->part == PASS_IN_ARCHIVE && !pass->left) {
        pass->part = PASS_ON_TAPE,
        pass->left = rtid_min_int((int)tape->count, tape->capacity - RTID_PASS_MARGIN);
        pass->at = rtid_tape_wrap(tape, (int)(tape->next - pass->left));
    }
    if (!pass->left) return row;
    row.tape = pass->part == PASS_ON_TAPE ? tape : &archive->tape, row.index = (int)pass->at;
    pass->at = rtid_tape_wrap(tape, row.index + 1), pass->left--;
    return row;
}

RTID_PRIVATE void rtid_pass_visit_state(rtid_pass *pass, rtid_visitor *visitor) {
    rtid_visit_int(visitor, "passes", RTID_LEARNED, &pass->part, PASS_AT_START, PASS_ON_TAPE);
    rtid_visit_int(visitor, "passes", RTID_LEARNED, &pass->at, 0, RTID_TAPE_OLD);
    rtid_visit_int(visitor, "passes", RTID_LEARNED, &pass->left, 0, RTID_TAPE_OLD);
}

#endif
