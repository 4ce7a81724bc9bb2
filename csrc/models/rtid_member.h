/* Trains one entry of a bank. A Kalman filter on the weights is taught by two trackers: one on the live
 * samples, and one that replays the tape.
 *
 * The noise follows the error. With E the running mean of the squared innovation, s the oversampling and P0
 * a weight's prior variance:
 *
 *     R = 3 s E,   Q = drift min(E, 0.003) P0 / (s + steps / 10000)
 *
 * The entry receives a running average of the weights, which is steadier than they are. */
#ifndef RTID_MEMBER_H
#define RTID_MEMBER_H

#include "rtid_bank.h"
#include "rtid_ekf.h"

typedef struct {
    rtid_recurrent net;
    rtid_ekf ekf;
    rtid_tracker live, replay;
    int is_twin; /* of the form before it, so it starts elsewhere */
    float steps;
    int32_t failed; /* it has diverged, and must start again */
} rtid_member;
RTID_SIZE_32(rtid_member, 100);

RTID_API void rtid_member_place(rtid_member *member, const rtid_bank_config *config, int form,
                                rtid_arena *arena);

RTID_API void rtid_member_reset(rtid_member *member);

/* Starts from new weights, at the entry's pace. */
RTID_API void rtid_member_restart(rtid_member *member, rtid_entry *entry, uint32_t seed);

/* Goes on gently from these weights. */
RTID_API void rtid_member_resume(rtid_member *member, rtid_entry *entry, const float *weights);

/* Learns the row that the bank has read, by one of its trackers. Writes bank->given before it does. */
RTID_API void rtid_member_learn(rtid_member *member, rtid_tracker *tracker, rtid_bank *bank,
                                rtid_entry *entry, int row);

/* Moves the entry's weights towards its own, by what `steps` steps are worth. */
RTID_API void rtid_member_publish(const rtid_member *member, rtid_entry *entry, int steps);

/* Writes the live state as it would be under the entry's weights. `room` is for a vector of weights. */
RTID_API void rtid_member_state(const rtid_member *member, const rtid_entry *entry, float *room,
                                float *state);

RTID_API void rtid_member_visit_state(rtid_member *member, rtid_visitor *visitor);

#endif
