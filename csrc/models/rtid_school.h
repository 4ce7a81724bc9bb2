/* Teaches a bank, sample by sample: when its members start, on which rows they learn, and when they are
 * tried.
 *
 * Each sample costs the same: one live step and two replayed ones for each member, and a few free steps of
 * each snapshot. So nothing ever has to catch up. Replay passes over the kept samples again and
 * again.
 *
 * The members start afresh when a channel's deviation has doubled, when the dead time changes, and, early
 * in a run, when the time scale has moved twofold. That takes the place of the sample's steps. */
#ifndef RTID_SCHOOL_H
#define RTID_SCHOOL_H

#include "rtid_contest.h"
#include "rtid_excitation.h"
#include "rtid_member.h"
#include "rtid_strays.h"

/* Rows on the tape, and in its archive. More would remember rarer motion, and relearn more slowly after a
 * restart. */
#define RTID_SCHOOL_TAPE 4096

typedef struct {
    uint32_t seed;
    rtid_excitation excitation;
    rtid_dead_time dead_time;
    rtid_member *members;
    rtid_contestant *contestants;
    rtid_strays *strays; /* of each output */
    float *gains;        /* one over each output's deviation */
    float *origins;      /* of each channel */
    int32_t *probation;  /* for each member that has diverged, the windows until that is forgiven */
    int32_t teaching;
    int32_t seen; /* samples that the members have had: those on the tape at their start, and all since */
    int32_t window_left;
    rtid_pass replay;
} rtid_school;

RTID_API void rtid_school_place(rtid_school *school, const rtid_bank *bank, uint32_t seed, rtid_arena *arena);
RTID_API void rtid_school_reset(rtid_school *school, const rtid_bank *bank);

/* Returns whether it wrote `predicted`, which it does before it learns. `errors` are the free-run errors. */
RTID_API int rtid_school_teach(rtid_school *school, rtid_bank *bank, const float *sample, int measured,
                               int starts_run, float *predicted, float *errors, rtid_observer *observer);

RTID_API void rtid_school_visit_state(rtid_school *school, const rtid_bank *bank, rtid_visitor *visitor);

#endif
