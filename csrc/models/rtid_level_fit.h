/* Fits one axis at one level: its stated terms X freely, and its probes P under Gaussian priors that say how
 * large such flaws usually are. Every column is scaled to unit energy, so a weight is a share of the input.
 *
 * A probe that is built from the input y would explain y by itself. Its mean slope b in y is taken out, and
 * put back afterwards:
 *
 *     y = X w + (P - b y) g + residual,   parameters = w / D,   D = 1 + b' g
 *
 * The residual is mostly model error, which more rows do not average out. With n independent rows, of which
 * the fit uses up m, its variance counts as
 *
 *     variance = residual^2 (1 / n + 1 / 50) n / (n - m)
 *
 * Each group of probes then scales its prior by the evidence (MacKay's update), and the fit is repeated. */
#ifndef RTID_LEVEL_FIT_H
#define RTID_LEVEL_FIT_H

#include "rtid_probes.h"

/* Added to each column's unit energy, and the least residual: some tens of float32's rounding errors. */
#define RTID_LEVEL_RIDGE 2e-6f
/* An input that varies by a smaller share cannot tell inertia from friction. */
#define RTID_LEVEL_VARIED 0.05f
/* Independent rows, beyond which more data no longer averages the residual out. */
#define RTID_LEVEL_MOST_ROWS 50.0f

typedef struct {
    const rtid_probes *probes;
    const rtid_probed_axis *axis;
    const rtid_level *level;
    int columns, stride;
    float *matrix;  /* swept, after a fit */
    float *norms;   /* the root of each column's energy; 0 if it has none */
    float *slopes;  /* b */
    float *priors;  /* each probe's deviation as expected; 0 if it is off */
    float *ridges;  /* what was added to each column's energy; 0 if it is not fitted */
    float *centres; /* what a ridge pulls towards: for a stated term, its fit without the probes */
    float *weights; /* w and g */
    float *work;    /* a row for the caller */

    float rows;     /* n */
    float size;     /* the input over the target, in RMS; they differ by the fixed terms */
    float residual; /* squared, as a share of the target's energy */
    float variance, divisor;
    float varied; /* the share of the target that no constant friction and offset explain */
} rtid_level_fit;

/* Floats of room for a fit of so many terms. */
RTID_INLINE int rtid_level_fit_floats(int terms) {
    return (RTID_COLUMN_TERMS + terms + 7) * RTID_PADDED(RTID_COLUMN_TERMS + terms);
}

RTID_INLINE int rtid_level_fit_has(const rtid_level_fit *fit, int column, int trait) {
    return column >= RTID_COLUMN_TERMS &&
           fit->probes->traits[fit->axis->parameters[column - RTID_COLUMN_TERMS]] & trait;
}

/* The variance above, from the squared residual, n and m. */
RTID_INLINE float rtid_level_variance(float residual, float rows, float used) {
    return residual * (1.0f + rows / RTID_LEVEL_MOST_ROWS) / rtid_max(rows - used, 1.0f);
}

/* The correlation of two columns, before the fit. */
RTID_API float rtid_level_fit_correlation(const rtid_level_fit *fit, int i, int j);

/* Works in `probes->room`, with the probes that have a bit in `wanted`. Returns 0 if the level cannot tell.
 */
RTID_API int rtid_level_fit_run(rtid_level_fit *fit, const rtid_probes *probes, int axis, int level,
                                uint32_t wanted);

/* The sum of fit->work times the weights, over D, and its variance. It overwrites fit->work. */
RTID_API float rtid_level_fit_combine(const rtid_level_fit *fit, float *variance);

/* Fills fit->work with each inertial term's correlation with the acceleration. Combined, these give the share
 * of the target that inertia takes. */
RTID_API void rtid_level_fit_select_inertia(const rtid_level_fit *fit);

/* The effect's share of the input if the data shows it, and else 0. */
RTID_API float rtid_level_fit_effect(const rtid_level_fit *fit, int effect);

/* Fits the probes of a fit again, with the parameters held at `values`. Only the weights and D then mean
 * anything. Returns 0 if they are of no use. */
RTID_API int rtid_level_fit_given(rtid_level_fit *fit, const float *values);

/* Leaves in the matrix the information on D times the parameters, with the probes eliminated and the
 * uncertainty of D allowed for. The matrix is then no longer that of the fit. */
RTID_API void rtid_level_fit_eliminate(const rtid_level_fit *fit);

#endif
