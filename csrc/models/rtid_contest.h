/* Tries each entry of a bank by the free runs of its snapshots (rtid_trial.h), and shares each output out
 * among the best. With S an entry's score, B the best one, and F a floor that no model can get below:
 *
 *     share ~ ((B - F) / (S - F))^2,   F = 0.9 min(B, the best entry's mean squared innovation)
 *
 * Less the floor, which is the noise, the scores tell models apart that noise would make look alike. */
#ifndef RTID_CONTEST_H
#define RTID_CONTEST_H

#include "rtid_bank.h"
#include "rtid_excitation.h"

/* Times an integrating entry's score. It must win clearly, since its drift outgrows any trial. */
#define RTID_INTEGRATING_HANDICAP 2.0f

typedef struct {
    float *snapshot;
    float *state;        /* of the run through the window */
    rtid_tracker replay; /* of the long run */
    rtid_pass pass;
    int32_t entered;    /* the snapshot is on trial */
    rtid_trial *trials; /* one for each output */
} rtid_contestant;
RTID_SIZE_32(rtid_contestant, 48);

RTID_API void rtid_contestant_place(rtid_contestant *contestant, const rtid_bank *bank, int entry,
                                    rtid_arena *arena);

/* Forgets its scores. */
RTID_API void rtid_contestant_reset(rtid_contestant *contestant, int outputs);

/* Opens a window with the entry's weights as they are. The owner writes the state. */
RTID_API void rtid_contestant_enter(rtid_contestant *contestant, const rtid_entry *entry);

/* Runs through the tape's newest row, and a few rows of the long run. `gains` are one over each output's
 * deviation, and `tracked` is a state that has followed the measured outputs up to and including that row. */
RTID_API void rtid_contestant_run(rtid_contestant *contestant, rtid_bank *bank, const rtid_entry *entry,
                                  const rtid_excitation *kept, const float *gains, const float *tracked);

/* Ends the window after `samples` in all. Writes the shares, and each output's free-run error, once known. */
RTID_API void rtid_contest_close(rtid_contestant *contestants, rtid_bank *bank, const float *gains,
                                 int samples, float *errors);

RTID_API void rtid_contestant_visit_state(rtid_contestant *contestant, const rtid_bank *bank, int entry,
                                          rtid_visitor *visitor);

#endif
