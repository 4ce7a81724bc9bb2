#include "rtid_level_fit.h"

#include "rtid_sweep.h"

/* Prior deviations: how large each flaw is on a usual drive. omega is RMS acceleration over RMS speed. */
#define FIT_DELAY 0.03f /* radians of phase at omega */
#define FIT_SPRING 0.1f /* of the input, as are the next five */
#define FIT_OFFSET 0.05f
#define FIT_TURN 0.02f
#define FIT_DEADBAND 0.025f
#define FIT_ASYMMETRY 0.1f
#define FIT_FRICTION 0.1f   /* where the model states none */
#define FIT_DROOP 0.03f     /* of the drive's gain, at each knot */
#define FIT_LOAD 0.01f      /* of the load */
#define FIT_LOW_SPEED 0.15f /* of Coulomb friction, as is the next */
#define FIT_PRESLIDING 0.15f
#define FIT_FLEX 0.02f /* (omega / resonance)^2 */
/* Of the RMS speed. Friction that changes above this cannot be told from viscous, and is counted as that. */
#define FIT_LOW_SPEED_REACH 0.7f
/* The same once such friction has shown itself, for it may then fade slowly. */
#define FIT_FOUND_REACH 1.4f
/* The least Coulomb friction that those priors assume, as a share of the input. */
#define FIT_LEAST_COULOMB 0.02f
/* The mean direction beyond which an axis only turns one way. A loop that holds its speed against a
 * once-a-turn load then gives most of the input's variation, so that probe is left free. */
#define FIT_ONE_WAY 0.9f
/* Beyond this there is no other way to differ from, and the parameters are those of the one. */
#define FIT_NEVER_BACK 0.999f

/* Independent rows that must be left over, for the residual to mean anything. */
#define FIT_FREEDOM 4.0f
/* Fits, with the priors scaled in between. Further ones change little. */
#define FIT_PASSES 4
/* Observations that a prior counts as against the evidence, and the most that its variance grows by. */
#define FIT_PRIOR_WEIGHT 2.0f
#define FIT_MOST_GROWTH 1000.0f
/* A smaller D means that the probes explain the input by itself. */
#define FIT_LEAST_DIVISOR 0.3f
/* A fit that leaves this share of the input is tried again for a knee, which must leave under this part of
 * that. */
#define FIT_POOR 0.05f
#define FIT_CLEAR_WIN 0.5f
/* A probe with a larger ridge can take no weight, and is left out. */
#define FIT_MOST_RIDGE 1e6f
/* Keeps a term's weight at its centre, to a thousandth of the residual. */
#define FIT_HOLDING_RIDGE 1e3f

/* An effect is named beyond this Wald statistic, 3.5 deviations for one probe, and this share of the input.
 */
#define FIT_SIGNIFICANT 12.0f
#define FIT_NOTABLE 0.005f
/* Low-speed friction also beyond this share of Coulomb friction, which may itself be small. */
#define FIT_NOTABLE_FRICTION 0.05f

/* Keeps a ratio of scales finite to the fourth power. */
#define FIT_MOST_RATIO 1e6f
/* A Gram matrix entry beyond this has overflowed. */
#define FIT_MOST_ENERGY 1e38f

/* Under a constant input these probes are constants too, and would only explain it by itself. */
#define FIT_OF_INPUT                                                                                         \
    (((2u << RTID_PROBE_LOAD) - (1u << RTID_PROBE_DROOP)) | 1u << RTID_PROBE_OFFSET |                        \
     1u << RTID_PROBE_DIRECTION)

#define FIT_AT(i, j) fit->matrix[(i) * fit->stride + (j)]

RTID_API float rtid_level_fit_correlation(const rtid_level_fit *fit, int i, int j) {
    if (!(fit->norms[i] > 0.0f && fit->norms[j] > 0.0f)) return 0.0f;
    return rtid_flush(
        rtid_clamp(rtid_level_gram(fit->level, i, j) / fit->norms[i] / fit->norms[j], -1.0f, 1.0f),
        RTID_TINY);
}

static int fit_begin(rtid_level_fit *fit, const rtid_probes *probes, int axis, int level) {
    fit->probes = probes, fit->axis = &probes->each[axis], fit->level = &fit->axis->levels[level];
    fit->columns = rtid_probes_columns(fit->axis), fit->stride = RTID_PADDED(fit->columns);
    float **rows[] = {&fit->norms,   &fit->slopes,  &fit->priors, &fit->ridges,
                      &fit->centres, &fit->weights, &fit->work,   &fit->matrix};
    for (int i = 0; i < 8; i++) rtid_fill(*rows[i] = probes->room + i * fit->stride, 0.0f, fit->stride);
    const float rows_summed = rtid_level_sum(fit->axis, fit->level, RTID_SUM_ROWS), *norms = fit->norms;
    fit->rows = 2.0f * probes->cutoff * rows_summed;
    if (!(fit->rows > FIT_FREEDOM)) return 0;
    for (int i = 0; i < fit->columns; i++) {
        const float energy = rtid_level_gram(fit->level, i, i);
        if (energy > RTID_TINY_SQUARED && energy < FIT_MOST_ENERGY) fit->norms[i] = rtid_sqrt(energy);
    }
    if (!(norms[RTID_COLUMN_TARGET] > 0.0f && norms[RTID_PROBE_SPEED] > 0.0f &&
          norms[RTID_PROBE_OFFSET] > 0.0f))
        return 0;
    const float input = rtid_sqrt(
        rtid_max(rtid_level_sum(fit->axis, fit->level, RTID_SUM_INPUT_SQUARED) / rows_summed, 0.0f));
    fit->size = fit->axis->has_fixed
                    ? rtid_max(input * norms[RTID_PROBE_OFFSET] / norms[RTID_COLUMN_TARGET], 1.0f)
                    : 1.0f;
    return 1;
}

static void fit_find_slopes(const rtid_level_fit *fit) {
    const float rows = rtid_level_sum(fit->axis, fit->level, RTID_SUM_ROWS);
    for (int k = RTID_PROBE_DROOP; k <= RTID_PROBE_LOAD; k++) {
        float slope = rtid_level_sum(fit->axis, fit->level, RTID_SUM_SLOPES + k - RTID_PROBE_DROOP) / rows;
        if (k == RTID_PROBE_DEADBAND)
            slope *= RTID_DEADBAND_RATIO / rtid_max(fit->axis->scales.top_input, RTID_FLUSH_SIGNAL);
        if (fit->norms[k] > 0.0f) fit->slopes[k] = slope * (fit->norms[RTID_COLUMN_TARGET] / fit->norms[k]);
    }
    fit->slopes[RTID_PROBE_DELAY] = rtid_level_fit_correlation(fit, RTID_PROBE_DELAY, RTID_COLUMN_TARGET);
    fit->slopes[RTID_PROBE_FLEX_INPUT] =
        rtid_level_fit_correlation(fit, RTID_PROBE_FLEX_INPUT, RTID_COLUMN_TARGET);
}

/* The share of the spring's energy that is left about the mean position. */
static float fit_spring_spread(const rtid_level_fit *fit) {
    return 1.0f - rtid_square(rtid_level_fit_correlation(fit, RTID_PROBE_SPRING, RTID_PROBE_OFFSET));
}

/* The scaled Gram matrix, with the slopes taken out and the spring measured from the mean position. */
static void fit_load(const rtid_level_fit *fit) {
    for (int i = 0; i < fit->columns; i++) {
        v8_store(&FIT_AT(i, fit->stride - 8), v8_all(0.0f));
        for (int j = 0; j <= i; j++) FIT_AT(i, j) = FIT_AT(j, i) = rtid_level_fit_correlation(fit, i, j);
    }
    rtid_gram_add_column(fit->matrix, fit->columns, RTID_PROBE_SPRING, RTID_PROBE_OFFSET,
                         -FIT_AT(RTID_PROBE_SPRING, RTID_PROBE_OFFSET));
    for (int k = 0; k < RTID_PROBES; k++)
        if (fit->slopes[k] != 0.0f)
            rtid_gram_add_column(fit->matrix, fit->columns, k, RTID_COLUMN_TARGET, -fit->slopes[k]);
}

static void fit_sweep(const rtid_level_fit *fit, int first, int end) {
    for (int i = first; i < end; i++) {
        const float pull = fit->ridges[i] * fit->centres[i];
        FIT_AT(i, i) += fit->ridges[i];
        FIT_AT(i, RTID_COLUMN_TARGET) += pull, FIT_AT(RTID_COLUMN_TARGET, i) += pull;
        FIT_AT(RTID_COLUMN_TARGET, RTID_COLUMN_TARGET) += pull * fit->centres[i];
    }
    for (int i = first; i < end; i++)
        if (fit->ridges[i] > 0.0f) rtid_sweep(fit->matrix, fit->columns, i, 0.5f * fit->ridges[i]);
}

/* How far the data, and not the prior, has decided a weight: from 0 to 1. */
static float fit_used(const rtid_level_fit *fit, int i) {
    return fit->ridges[i] > 0.0f ? rtid_clamp(1.0f + fit->ridges[i] * FIT_AT(i, i), 0.0f, 1.0f) : 0.0f;
}

/* Solves with the ridges as they are. Returns m. */
static float fit_solve(rtid_level_fit *fit) {
    float used = 0.0f;
    fit_load(fit);
    fit_sweep(fit, 0, fit->columns);
    fit->residual = FIT_AT(RTID_COLUMN_TARGET, RTID_COLUMN_TARGET), fit->divisor = 1.0f;
    for (int i = 0; i < fit->columns; i++) {
        const float weight = fit->weights[i] = fit->ridges[i] > 0.0f ? FIT_AT(i, RTID_COLUMN_TARGET) : 0.0f;
        fit->residual -= fit->ridges[i] * rtid_square(weight - fit->centres[i]);
        fit->divisor += fit->slopes[i] * weight;
        used += fit_used(fit, i);
    }
    fit->residual = rtid_max(fit->residual, RTID_LEVEL_RIDGE * rtid_square(fit->size));
    return used;
}

/* The share of the target that the terms with a trait take along a column, or `otherwise` if there is none.
 */
static float fit_share_along(const rtid_level_fit *fit, int trait, int column, float otherwise) {
    float share = 0.0f;
    int stated = 0;
    for (int i = RTID_COLUMN_TERMS; i < fit->columns; i++)
        if (rtid_level_fit_has(fit, i, trait))
            share += fit->weights[i] * rtid_level_fit_correlation(fit, i, column), stated = 1;
    return stated ? rtid_min(rtid_abs(share), fit->size) : otherwise;
}

/* What is left of a low-speed probe's prior, where friction is taken to change below `reach` times the RMS
 * speed. */
static float fit_within_reach(const rtid_level_fit *fit, int knot, float reach) {
    const float speed = fit->norms[RTID_PROBE_SPEED] / fit->norms[RTID_PROBE_OFFSET];
    const float ratio =
        rtid_min(fit->axis->scales.top_speed / ((float)(1 << knot) * reach * speed), FIT_MOST_RATIO);
    return 1.0f / (1.0f + rtid_square(ratio * ratio));
}

/* From a fit of the stated terms alone. Each prior is first in the probe's own units, over the target's RMS.
 */
static void fit_set_priors(const rtid_level_fit *fit, float rate, uint32_t wanted) {
    const float *norms = fit->norms, size = fit->size, one = norms[RTID_PROBE_OFFSET],
                speed = norms[RTID_PROBE_SPEED];
    const float target = norms[RTID_COLUMN_TARGET],
                acceleration = rtid_max(norms[RTID_COLUMN_ACCELERATION], RTID_TINY);
    const float period = speed / acceleration,
                flex = FIT_FLEX * rtid_square(rtid_min(rate * period, FIT_MOST_RATIO));
    const float coulomb =
        rtid_max(fit_share_along(fit, RTID_DIRECTED, RTID_PROBE_DIRECTION, FIT_FRICTION * size),
                 FIT_LEAST_COULOMB * size) /
        rtid_max(norms[RTID_PROBE_DIRECTION], RTID_TINY);
    const float heading = rtid_abs(rtid_level_fit_correlation(fit, RTID_PROBE_DIRECTION, RTID_PROBE_OFFSET));
    float *priors = fit->priors;
    priors[RTID_PROBE_DELAY] = FIT_DELAY * period / target;
    priors[RTID_PROBE_SPRING] =
        FIT_SPRING * size /
        rtid_max(norms[RTID_PROBE_SPRING] * rtid_sqrt(rtid_max(fit_spring_spread(fit), RTID_LEVEL_RIDGE)),
                 RTID_TINY);
    priors[RTID_PROBE_OFFSET] = FIT_OFFSET * size / one;
    rtid_fill(priors + RTID_PROBE_TURN_SIN, (heading > FIT_ONE_WAY ? 1.0f : FIT_TURN) * size / one, 2);
    rtid_fill(priors + RTID_PROBE_DROOP, FIT_DROOP / target, RTID_DROOP_KNOTS);
    priors[RTID_PROBE_DEADBAND] = FIT_DEADBAND * size / one;
    priors[RTID_PROBE_LOAD] = FIT_LOAD / target;
    for (int k = 0; k < RTID_SPEED_KNOTS; k++)
        priors[RTID_PROBE_LOW_SPEED + k] =
            FIT_LOW_SPEED * coulomb * fit_within_reach(fit, k, FIT_LOW_SPEED_REACH);
    rtid_fill(priors + RTID_PROBE_PRESLIDING, FIT_PRESLIDING * coulomb, RTID_SLIPS);
    priors[RTID_PROBE_ASYMMETRY] = heading > FIT_NEVER_BACK ? 0.0f : FIT_ASYMMETRY * size / speed;
    priors[RTID_PROBE_DIRECTION] = FIT_FRICTION * size / one;
    priors[RTID_PROBE_SPEED] = FIT_FRICTION * size / speed;
    priors[RTID_PROBE_FLEX_INPUT] = flex / target;
    priors[RTID_PROBE_FLEX_MOTION] = flex *
                                     fit_share_along(fit, RTID_INERTIAL, RTID_COLUMN_ACCELERATION, size) *
                                     (rate * rate / acceleration);
    for (int k = 0; k < RTID_PROBES; k++) {
        priors[k] = rtid_flush(priors[k] * norms[k], RTID_FLUSH_CUBED);
        if (!((wanted & fit->axis->probes) >> k & 1u && rtid_usable(priors[k]))) priors[k] = 0.0f;
    }
}

/* The probe after the last that shares its prior's scale with `first`. */
static int fit_group_end(int first) {
    switch (first) {
    case RTID_PROBE_DROOP: return first + RTID_DROOP_KNOTS;
    case RTID_PROBE_LOW_SPEED: return first + RTID_SPEED_KNOTS;
    case RTID_PROBE_TURN_SIN:
    case RTID_PROBE_PRESLIDING:
    case RTID_PROBE_FLEX_INPUT: return first + 2;
    default: return first + 1;
    }
}

/* `droop` widens the variance of that prior. */
static void fit_set_ridges(const rtid_level_fit *fit, float droop) {
    for (int first = 0, end; first < RTID_PROBES; first = end) {
        float evidence = FIT_PRIOR_WEIGHT, used = FIT_PRIOR_WEIGHT;
        end = fit_group_end(first);
        for (int k = first; k < end; k++)
            if (fit->ridges[k] > 0.0f)
                evidence += rtid_square(fit->weights[k] / fit->priors[k]), used += fit_used(fit, k);
        if (first == RTID_PROBE_DROOP) evidence *= droop;
        for (int k = first; k < end; k++) {
            const float prior = rtid_min(evidence / used, FIT_MOST_GROWTH) * rtid_square(fit->priors[k]);
            fit->ridges[k] =
                prior * FIT_MOST_RIDGE > fit->variance ? fit->variance / prior + RTID_LEVEL_RIDGE : 0.0f;
        }
    }
}

static float fit_varied(const rtid_level_fit *fit) {
    const float between = rtid_level_fit_correlation(fit, RTID_PROBE_DIRECTION, RTID_PROBE_OFFSET);
    const float level = rtid_level_fit_correlation(fit, RTID_PROBE_OFFSET, RTID_COLUMN_TARGET);
    const float directed =
        rtid_level_fit_correlation(fit, RTID_PROBE_DIRECTION, RTID_COLUMN_TARGET) - between * level;
    return rtid_sqrt(rtid_max(1.0f - level * level -
                                  directed * directed / rtid_max(1.0f - between * between, RTID_LEVEL_RIDGE),
                              0.0f));
}

/* `knee` starts the saturation probes under a prior as large as the misfit. */
static int fit_from_start(rtid_level_fit *fit, const rtid_probes *probes, int axis, int level,
                          uint32_t wanted, int knee) {
    if (!fit_begin(fit, probes, axis, level)) return 0;
    fit_find_slopes(fit);
    for (int i = RTID_COLUMN_TERMS; i < fit->columns; i++)
        fit->ridges[i] = fit->norms[i] > 0.0f ? RTID_LEVEL_RIDGE : 0.0f;
    float used = fit_solve(fit);
    rtid_copy(fit->centres, fit->weights, fit->columns);
    const int exact = fit->residual <= RTID_LEVEL_RIDGE * rtid_square(fit->size);
    const float droop = knee ? rtid_max(fit->residual / rtid_square(FIT_DROOP * fit->size), 1.0f) : 1.0f;
    fit->varied = fit_varied(fit);
    fit_set_priors(fit, rtid_level_rate(probes, level),
                   fit->varied > RTID_LEVEL_VARIED ? wanted : wanted & ~FIT_OF_INPUT);
    for (int pass = 0; pass < FIT_PASSES; pass++) {
        fit->variance = rtid_level_variance(fit->residual, fit->rows, used);
        fit_set_ridges(fit, pass ? 1.0f : droop);
        used = fit_solve(fit);
        /* Where the stated terms leave nothing, only rounding could give the probes a weight. */
        if (exact) rtid_copy(fit->weights, fit->centres, fit->columns), fit->divisor = 1.0f;
        if (pass == FIT_PASSES / 2 - 1 && rtid_level_fit_effect(fit, RTID_EFFECT_LOW_SPEED) > 0.0f)
            for (int k = 0; k < RTID_SPEED_KNOTS; k++)
                fit->priors[RTID_PROBE_LOW_SPEED + k] *=
                    fit_within_reach(fit, k, FIT_FOUND_REACH) / fit_within_reach(fit, k, FIT_LOW_SPEED_REACH);
    }
    return fit->rows - used > FIT_FREEDOM && fit->divisor > FIT_LEAST_DIVISOR && rtid_usable(fit->divisor) &&
           rtid_usable(fit->variance) && rtid_all_usable(fit->weights, fit->columns);
}

static float fit_left(const rtid_level_fit *fit) {
    return rtid_sqrt(fit->residual) / (fit->divisor * fit->size);
}

/* A hard knee shows only under a wide prior. But that prior also lets the probes explain a poor fit's input
 * by itself, so it must win clearly. */
RTID_API int rtid_level_fit_run(rtid_level_fit *fit, const rtid_probes *probes, int axis, int level,
                                uint32_t wanted) {
    if (!fit_from_start(fit, probes, axis, level, wanted, 0)) return 0;
    const float left = fit_left(fit);
    if (left < FIT_POOR) return 1;
    if (fit_from_start(fit, probes, axis, level, wanted, 1) && fit_left(fit) < FIT_CLEAR_WIN * left) return 1;
    return fit_from_start(fit, probes, axis, level, wanted, 0);
}

RTID_API float rtid_level_fit_combine(const rtid_level_fit *fit, float *variance) {
    float *gradient = fit->work, form = 0.0f;
    const float sum = rtid_dot(gradient, fit->weights, fit->stride) / fit->divisor;
    for (int i = 0; i < fit->columns; i++)
        gradient[i] = fit->ridges[i] > 0.0f ? (gradient[i] - sum * fit->slopes[i]) / fit->divisor : 0.0f;
    for (int i = 0; i < fit->columns; i++)
        if (gradient[i] != 0.0f) form -= gradient[i] * rtid_dot(&FIT_AT(i, 0), gradient, fit->stride);
    *variance = rtid_max(form, 0.0f) * fit->variance;
    return sum;
}

RTID_API void rtid_level_fit_select_inertia(const rtid_level_fit *fit) {
    for (int i = 0; i < fit->columns; i++)
        fit->work[i] = rtid_level_fit_has(fit, i, RTID_INERTIAL)
                           ? rtid_level_fit_correlation(fit, i, RTID_COLUMN_ACCELERATION)
                           : 0.0f;
}

RTID_API float rtid_level_fit_effect(const rtid_level_fit *fit, int effect) {
    const int first = rtid_effect_first_probe(effect), count = rtid_effect_first_probe(effect + 1) - first;
    const float *weights = fit->weights + first;
    /* The weights' covariance, bordered by the weights: swept, its corner is minus the Wald statistic. */
    float block[RTID_LANES][RTID_LANES], energy = 0.0f;
    rtid_fill(block[0], 0.0f, RTID_LANES * RTID_LANES);
    for (int i = 0; i < count; i++) {
        for (int j = 0; j < count; j++) {
            block[i][j] = -FIT_AT(first + i, first + j);
            energy += weights[i] * weights[j] * rtid_level_fit_correlation(fit, first + i, first + j);
        }
        block[i][count] = block[count][i] = weights[i];
    }
    for (int i = 0; i < count; i++)
        if (fit->ridges[first + i] > 0.0f)
            rtid_sweep(block[0], count + 1, i, 0.5f / (1.0f + fit->ridges[first + i]));
    if (effect == RTID_EFFECT_SPRING) energy *= fit_spring_spread(fit);
    const float share = rtid_sqrt(rtid_max(energy, 0.0f)) / (fit->divisor * fit->size);
    const float coulomb = fit_share_along(fit, RTID_DIRECTED, RTID_PROBE_DIRECTION, 1.0f) / fit->size;
    const float notable =
        effect == RTID_EFFECT_LOW_SPEED
            ? rtid_min(FIT_NOTABLE, FIT_NOTABLE_FRICTION * rtid_max(coulomb, FIT_LEAST_COULOMB))
            : FIT_NOTABLE;
    return -block[count][count] > FIT_SIGNIFICANT * fit->variance && share > notable && rtid_usable(share)
               ? share
               : 0.0f;
}

RTID_API int rtid_level_fit_given(rtid_level_fit *fit, const float *values) {
    for (int pass = 0; pass < FIT_PASSES; pass++) {
        for (int i = RTID_COLUMN_TERMS; i < fit->columns; i++) {
            if (!(fit->ridges[i] > 0.0f)) continue;
            fit->ridges[i] = FIT_HOLDING_RIDGE;
            fit->centres[i] = values[fit->axis->parameters[i - RTID_COLUMN_TERMS]] * fit->divisor *
                              (fit->norms[i] / fit->norms[RTID_COLUMN_TARGET]);
        }
        fit_solve(fit);
    }
    return fit->divisor > FIT_LEAST_DIVISOR && rtid_all_usable(fit->weights, fit->columns);
}

/* y = D X theta + (P - b y) g, linearised about the solution. */
RTID_API void rtid_level_fit_eliminate(const rtid_level_fit *fit) {
    fit_load(fit);
    for (int i = RTID_COLUMN_TERMS; i < fit->columns; i++) {
        const float parameter = fit->weights[i] / fit->divisor;
        for (int k = 0; k < RTID_PROBES; k++)
            if (fit->slopes[k] != 0.0f)
                rtid_gram_add_column(fit->matrix, fit->columns, k, i, fit->slopes[k] * parameter);
    }
    fit_sweep(fit, 0, RTID_PROBES);
}
