/* Equation-error (inverse dynamics) least squares on the terms of an equation of motion. For each axis,
 * with F a Butterworth low-pass:
 *
 *     F u = sum_p theta_p F term_p(q, dq, ddq) + residual
 *
 * Every term is evaluated first, and then passes the same filter as the input, so the equation stays
 * exact. No one cutoff suits all rigs: unless it is given, a bank of them runs side by side, an octave
 * apart. Each axis has its own least-squares factor in each band; rtid_estimate.h joins them.
 *
 * That is the plain fit. Unless it is all that is wanted, the probes of rtid_probes.h run beside it.
 * Channels: positions, then the driven axes' inputs. */
#ifndef RTID_PHYSICAL_H
#define RTID_PHYSICAL_H

#include "rtid_despiker.h"
#include "rtid_filter.h"
#include "rtid_identifier.h"
#include "rtid_motion.h"
#include "rtid_probes.h"
#include "rtid_rls.h"
#include "rtid_sensors.h"

#define RTID_BANDS 7 /* cutoffs from 1/8 to 1/512 of the rate; each costs a filter and a factor per axis */

typedef struct {
    int axes, parameters;
    int from_velocity; /* the first channels are velocities */
    int knows_inertia; /* an inertia is fixed, and not at zero */
    float bandwidth;   /* Hz, or 0 for the bank */
    float memory;      /* seconds, or 0 to keep everything */
    rtid_program program;
    /* For each axis: its count of terms n, their n parameters, and the n + 2 registers that hold the
     * terms, the target, and the axis's acceleration. */
    const int32_t *layout;
    const int32_t *traits;
    int plain; /* it runs no probes */
    /* For each axis: a bit for each probe that its terms do not already hold, and whether any is fixed. */
    const int32_t *probes;
    uint32_t passive; /* a bit for each axis that has no input channel and no score; its input is zero */
    /* Its inertial terms also hold gravity and other axes' motion, so they need not follow an axis's own. */
    int coupled;
    /* Only if coupled. For each axis, the RMS on a lively motion of every parameter's term, and then of the
     * axis's acceleration. */
    const float *lively;
} rtid_physical_config;

typedef struct {
    rtid_rls rls;
    float *filter_states;
    float count; /* of independent rows */
} rtid_band_fit;
RTID_SIZE_32(rtid_band_fit, 28);

typedef struct {
    int terms;
    const int32_t *parameters, *registers;
    rtid_band_fit *fits;
    float fade; /* a factor on the whole row, so it leaves the equation true */
    rtid_stillness stillness;
} rtid_equation;
RTID_SIZE_32(rtid_equation, 36);

typedef struct {
    rtid_filter filter;
    float cutoff;
    int stride; /* a band learns from every so many rows: the rest are redundant */
} rtid_band;
RTID_SIZE_32(rtid_band, 32);

typedef struct {
    const rtid_physical_config *config;
    rtid_despiker despiker;
    rtid_motion motion;
    int16_t band_count, widest;
    rtid_band *bands;
    rtid_equation *equations;
    float *registers, *row, *filtered, *shown;
    int32_t phase;
    int32_t undefined; /* rows on which a term was not finite */
    float *prior;      /* each parameter's value, then its information, from an earlier model */

    rtid_probes *probes; /* null for a plain model */

    rtid_rls joined; /* room for rtid_estimate.h to work in */
    float *work;

    int32_t frozen_band;
    float *frozen_values; /* the estimates, then those of the linear terms alone */
    float *frozen_spans;  /* the RMS of each axis's acceleration in training */
} rtid_physical;
RTID_SIZE_32(rtid_physical, 180);

/* Takes the memory that holds nothing from one call to the next. Placing the model does so too. */
RTID_API void rtid_physical_place_scratch(rtid_physical *model, rtid_arena *arena);

RTID_API const rtid_model_kind *rtid_physical_kind(void);

#endif
