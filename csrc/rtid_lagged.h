/* Outputs from inputs and from the recent past of both: NARX, or with no lags a plain map.
 * Channels: outputs, then inputs. Features: each output's y[k-1..k-n], then each input's u[k..k-n]. */
#ifndef RTID_LAGGED_H
#define RTID_LAGGED_H

#include "rtid_regression.h"
#include "rtid_stuck.h"

typedef struct {
    int inputs, outputs, lags;
    rtid_regression_config regression;
} rtid_lagged_config;

RTID_API const rtid_model_kind *rtid_lagged_kind(void);

#endif
