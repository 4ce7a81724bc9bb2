/* An output-error model: a network of dynamic neurons (rtid_neurons.h) simulates the outputs from the
 * inputs alone, and learns from the simulation error. Channels: outputs, then inputs.
 *
 * A linear ARX model learns beside it as the baseline, and runs free when frozen:
 *
 *     y[k] = sum_(i=1..3) A_i y[k-i] + sum_(i=0..3) B_i u[k-i] + c
 */
#ifndef RTID_DYNAMIC_H
#define RTID_DYNAMIC_H

#include "rtid_identifier.h"
#include "rtid_neurons.h"

/* Lags of the baseline: enough for a resonance and a first-order lag. */
#define RTID_DYNAMIC_LAGS 3
/* Samples in the reservoir, which here only finds the scaling. */
#define RTID_DYNAMIC_KEPT 256
/* Scaled units; if zero input lies within them, the rig has been seen near it, and a run starts at rest. */
#define RTID_DYNAMIC_RESTING 1.5f

/* Its configuration is an rtid_neurons_config, whose rates are multiples of the outputs' own. */
RTID_API const rtid_model_kind *rtid_dynamic_kind(void);

/* The same model, which also measures its free-run error while it learns (rtid_snapshots.h). */
RTID_API const rtid_model_kind *rtid_tried_dynamic_kind(void);

/* Negative until it is known, and of any other kind. */
RTID_API float rtid_dynamic_free_run_error(rtid_identifier *identifier);

#endif
