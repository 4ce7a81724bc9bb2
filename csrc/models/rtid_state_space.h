/* A model from inputs to outputs through hidden states, with no order, lags or dead time to choose: a bank of
 * recurrent networks (rtid_bank.h) that learn side by side (rtid_school.h). Channels: outputs, then inputs.
 *
 * Frozen, it takes its state from the outputs of a run's first samples, and then runs free. */
#ifndef RTID_STATE_SPACE_H
#define RTID_STATE_SPACE_H

#include "rtid_identifier.h"
#include "rtid_school.h"

/* Samples of a run whose outputs a frozen model reads. They are not scored. */
#define RTID_STATE_SPACE_SETTLING 50

typedef struct {
    rtid_bank_config bank;
    int learns; /* without it, there is no memory for learning */
    uint32_t seed;
} rtid_state_space_config;

/* For offline training, on a model that learns and will then be dropped. It takes the clock's tick through
 * one entry as a frozen model would, and writes the outputs. `slopes` may be null, or else receives each
 * output's derivatives by the weights, a row of the entry's weights for each. */
RTID_API void rtid_state_space_rehearse(rtid_identifier *identifier, int entry, float *predicted,
                                        float *slopes);

RTID_API const rtid_model_kind *rtid_state_space_kind(void);

#endif
