/* The plain estimates and 95% confidence intervals of a physical model. It chooses a band, then joins the
 * axes' factors by weighted least squares. With v_a the residual variance of axis a:
 *
 *     information  G = sum_a X_a' X_a / v_a
 *     statistical  h = shift + t(0.975, degrees of freedom) sqrt(inflation * inverse(G)_pp)
 *     half-width     = sqrt(h^2 + floor^2) + |value| noise / (1 - noise)
 *
 * The value itself weights the axes by 1 / sqrt(v_a), and `shift` is its distance from the estimate that G
 * gives. `inflation` grows when axes disagree, `floor` covers systematic errors, and the last term is the
 * errors-in-variables bias of an inertia.
 *
 * It runs when asked, not per sample, and changes nothing that was learned. */
#ifndef RTID_ESTIMATE_H
#define RTID_ESTIMATE_H

#include "rtid_physical.h"

enum {
    RTID_UNEXCITED,  /* its term has been zero; there is no value */
    RTID_ENTANGLED,  /* its term is collinear with others */
    RTID_UNCERTAIN,  /* too much noise for the data so far */
    RTID_NO_INERTIA, /* its axes show no inertia, so a perfect fit would prove nothing */
    RTID_MISFIT,     /* the model leaves too much of the input unexplained */
    RTID_IDENTIFIED,
    RTID_NEGLIGIBLE
};

/* Identified: the half-width is within this fraction of the value. */
#define RTID_TIGHT 0.25f
/* Negligible: anywhere in its interval, the term explains under this fraction of the input. */
#define RTID_SMALL 0.01f

typedef struct rtid_estimate {
    float value;
    float half_width; /* of the 95% interval; RTID_HUGE where there is none */
    int verdict;
} rtid_estimate;
RTID_SIZE_32(rtid_estimate, 12);

typedef struct {
    float count;               /* of independent rows */
    float input, acceleration; /* RMS, in the band */
    float residual;            /* as a share of the input */
    float inertia;             /* the mean effective inertia in the axis's own fit */
    float noise;               /* the share of the acceleration's variance that is position noise */
    float coarseness; /* the position's step, over the usual travel within which a direction is sought */
} rtid_axis_fit;

RTID_API void rtid_estimate_place(rtid_physical *model, rtid_arena *arena);

/* The highest band whose relative residual is close to the smallest. From there it goes higher while the
 * residual stays small and grows more slowly than noise would: it is then model error. */
RTID_API int rtid_estimate_band(const rtid_physical *model);

/* Fits only the terms that have all of `traits`. */
RTID_API void rtid_estimate_values(rtid_physical *model, int band, int traits, float *values);

/* The values that a coupled model predicts with. No run decides all of its many parameters, and least squares
 * gives the rest any size. So each has a prior about zero. */
RTID_API void rtid_estimate_shrunk(rtid_physical *model, int band, float *values);

/* The information of those priors, once that has run. */
RTID_INLINE float *rtid_estimate_shrinkage(const rtid_physical *model) {
    return model->work + model->joined.stride;
}

RTID_API void rtid_estimate_axis(rtid_identifier *identifier, int band, int axis, rtid_axis_fit *fit);

/* Of the stated terms alone. Returns the band that it used. */
RTID_API int rtid_estimate_plain(rtid_identifier *identifier, rtid_estimate *estimates);

/* The same, but where the model has probes it allows for what they show (rtid_probed.h). */
RTID_API int rtid_estimate_all(rtid_identifier *identifier, rtid_estimate *estimates);

#endif
