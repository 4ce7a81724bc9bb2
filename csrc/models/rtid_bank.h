/* What a state-space model has learned, and how it predicts: a bank of recurrent networks, each with its own
 * scaling and dead time. Each output is their blend, by shares that add up to one.
 *
 * There is an entry for each form of network, and a last one, the keeper. That holds a copy of any of the
 * others, and answers for them while they learn afresh. */
#ifndef RTID_BANK_H
#define RTID_BANK_H

#include "rtid_dead_time.h"
#include "rtid_pass.h"
#include "rtid_tracker.h"
#include "rtid_trial.h"

typedef struct {
    int inputs, outputs, forms;
    const int32_t *states, *hidden, *integrating; /* of each form */
    int linear;                                   /* the form that is the baseline */
} rtid_bank_config;

typedef struct {
    rtid_recurrent net;
    int32_t form, delay;
    float *centre, *scale; /* of each channel: outputs, then inputs */
    float *noises;         /* each output's mean squared innovation, scaled */
    float *shares;
    float *errors;        /* each output's free-run error, or RTID_UNTRIED */
    rtid_tracker tracker; /* of these weights, on the latest samples */
} rtid_entry;
RTID_SIZE_32(rtid_entry, 76);

typedef struct {
    const rtid_bank_config *config;
    rtid_recurrent_shape largest;
    int most_weights;
    rtid_entry *entries;
    float *scaled; /* the row that was read last: outputs, then inputs */
    float *given;  /* what the last step predicted, unscaled */
    rtid_tracker_work work;
} rtid_bank;

/* What rtid_bank_read says of a row. */
enum { RTID_READ_MEASURED = 1, RTID_READ_BEGINS = 2 };

/* With `learns`, the shared work has room for sensitivities. */
RTID_API void rtid_bank_place(rtid_bank *bank, const rtid_bank_config *config, int learns, rtid_arena *arena);
RTID_API void rtid_bank_reset(rtid_bank *bank);

RTID_API rtid_recurrent_shape rtid_bank_shape(const rtid_bank_config *config, int form);

RTID_INLINE rtid_entry *rtid_bank_keeper(const rtid_bank *bank) {
    return &bank->entries[bank->config->forms];
}

/* The most that an entry may have to hold. */
RTID_INLINE int rtid_bank_states(const rtid_bank *bank, int entry) {
    return entry < bank->config->forms ? (int)bank->config->states[entry] : bank->largest.states;
}

RTID_API int rtid_bank_weights(const rtid_bank *bank, int entry);

/* The entry with the largest shares, or -1 if none has any. */
RTID_API int rtid_bank_leader(const rtid_bank *bank);

/* Copies an entry into the keeper, which takes every share. */
RTID_API void rtid_bank_keep(rtid_bank *bank, int entry);

/* Writes bank->scaled as an entry sees a row. A state begins anew until the delayed input is of this run. */
RTID_API int rtid_bank_read(rtid_bank *bank, const rtid_entry *entry, const rtid_tape *tape, int index);

RTID_INLINE int rtid_bank_read_stored(rtid_bank *bank, const rtid_entry *entry, const rtid_stored_row *row) {
    return rtid_bank_read(bank, entry, row->tape, row->index) | (row->jumped ? RTID_READ_BEGINS : 0);
}

/* R of an entry's filter, and the samples that count as one. */
RTID_API float rtid_entry_measurement_noise(const rtid_entry *entry, int output);
RTID_API float rtid_entry_oversampling(const rtid_entry *entry);

/* Advances a tracker past the row that was read. `slack` is more Q, in mean squared innovations. */
RTID_API void rtid_bank_advance(rtid_bank *bank, const rtid_entry *entry, const rtid_recurrent *net,
                                rtid_tracker *tracker, float slack);

/* Each takes one step on the row that was read, and writes bank->given. The first runs free. The second
 * then corrects the state by the measured outputs. */
RTID_API void rtid_bank_run(rtid_bank *bank, const rtid_entry *entry, const rtid_recurrent *net,
                            float *state);
RTID_API void rtid_bank_follow(rtid_bank *bank, const rtid_entry *entry, const rtid_recurrent *net,
                               rtid_tracker *tracker, int row);

RTID_API void rtid_bank_unscale(rtid_bank *bank, const rtid_entry *entry, int output, float scaled);

/* Adds an entry's share of bank->given. */
RTID_API void rtid_bank_blend(const rtid_bank *bank, const rtid_entry *entry, float *sum);

RTID_API void rtid_bank_visit_state(rtid_bank *bank, rtid_visitor *visitor);

#endif
