/* Joins the fits of the axes and of the levels into one value and half-width for each parameter.
 *
 * Each axis is fitted at every level (rtid_level_fit.h). A level's cost is the mean log half-width of the
 * axis's inertia and friction. The axes are joined at their cheapest levels, and again at the levels around
 * those. With a weight of exp(-3 cost) for each such join,
 *
 *     value        = the weighted mean
 *     half-width^2 = (2 deviations)^2 + pull^2 + floor^2 + 4 (the weighted variance between the joins)
 *
 * where the first three are those of the cheapest. The pull is the bias that noise in the acceleration would
 * cause, if it were all of the residual that the next level does not have. */
#ifndef RTID_JOIN_H
#define RTID_JOIN_H

#include "rtid_estimate.h"
#include "rtid_level_fit.h"

/* Deviations in a 95% half-width. */
#define RTID_JOIN_DEVIATIONS 2.0f
/* The least part of a residual's energy that counts as position noise, and the least that counts as misfit.
 */
#define RTID_JOIN_LEAST_PART 0.25f

/* Floats of one axis's comparison: these for each level, and then its cheapest level. */
enum { RTID_JOIN_COST, RTID_JOIN_NOISE, RTID_JOIN_MEAN_SQUARE, RTID_JOIN_PER_LEVEL };
#define RTID_JOIN_PER_AXIS (RTID_JOIN_PER_LEVEL * RTID_LEVELS + 1)
/* Columns of the joined equations after the parameters. */
enum { RTID_JOIN_TARGET, RTID_JOIN_PULL, RTID_JOIN_EXTRA };

typedef struct {
    const rtid_probes *probes;
    int count, size, stride; /* of the parameters, and of the joined matrix */
    float *joined;
    float *scales;        /* the root of each parameter's information, were the others known */
    float *energies;      /* the same without the probes, squared */
    float *shares;        /* the largest share of an input that a unit of each parameter explains */
    float *mean, *spread; /* weighted sums of each value's distance from the cheapest, and of its square */
    float *levels;
    const float *prior;
} rtid_join;

RTID_API void rtid_join_place(rtid_physical *model, rtid_arena *arena);

/* Lays out its room, which rtid_join_place has taken. */
RTID_API void rtid_join_begin(rtid_join *work, const rtid_physical *model);

/* Fits every level of every axis, from the slowest up, for its cost. */
RTID_API void rtid_join_compare_levels(const rtid_join *work);

/* An axis's cheapest level, or -1 if none can tell. */
RTID_API int rtid_join_cheapest(const rtid_join *work, int axis);

/* That level's floats. */
RTID_API float *rtid_join_level(const rtid_join *work, int axis, int level);

/* Starts a join. */
RTID_API void rtid_join_clear(const rtid_join *work);

/* Adds the normal equations whose solution is an axis's own, in the parameters' units. After the join, the
 * corner holds the chi-squared of the axes' disagreement. */
RTID_API void rtid_join_add_axis(const rtid_join *work, const rtid_level_fit *fit, float noise);

/* The same from the axis's plain fit in the frozen band, which also has the rows near rest. */
RTID_API void rtid_join_add_plain(const rtid_join *work, const rtid_physical *model, int axis);

/* Adds the priors of an earlier model, and solves. */
RTID_API void rtid_join_solve(const rtid_join *work);

/* Whether any axis has informed a parameter. */
RTID_API int rtid_join_knows(const rtid_join *work, int p);

/* `extra` is RTID_JOIN_TARGET for the value, or RTID_JOIN_PULL. */
RTID_API float rtid_join_solution(const rtid_join *work, int p, int extra);

/* The value, the half-width and the verdict that the joins alone give. */
RTID_API void rtid_join_estimate(const rtid_join *work, rtid_estimate *estimates);

#endif
