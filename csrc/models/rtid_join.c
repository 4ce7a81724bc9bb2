#include "rtid_join.h"

#include "rtid_sweep.h"

/* How sharply a wider interval lowers a level's weight: at twice the width it counts an eighth. */
#define JOIN_SHARPNESS 3.0f
/* The levels to each side of the cheapest that may count, and the weight under which one is not fitted. */
#define JOIN_REACH 4
#define JOIN_LEAST_WEIGHT 0.002f
/* The least half-width over the value: no probe list is complete. */
#define JOIN_FLOOR 0.003f
/* Chi-squared per parameter that the axes may disagree by before intervals widen. */
#define JOIN_DISAGREEMENT 2.0f
/* A term of which the others leave less than so many ridges is decided by the ridge. */
#define JOIN_SEPARATE 10.0f

static int join_fit_floats(const rtid_physical *model) { return rtid_level_fit_floats(model->widest - 2); }

RTID_API void rtid_join_place(rtid_physical *model, rtid_arena *arena) {
    const int size = model->config->parameters + RTID_JOIN_EXTRA;
    float *room = rtid_take_floats(arena, join_fit_floats(model) + (size + 5) * RTID_PADDED(size) +
                                              model->config->axes * RTID_JOIN_PER_AXIS);
    rtid_estimate *plain = RTID_TAKE(arena, rtid_estimate, model->config->parameters);
    int32_t *flags = RTID_TAKE(arena, int32_t, model->config->parameters);
    if (model->probes) model->probes->room = room, model->probes->plain = plain, model->probes->flags = flags;
}

RTID_API void rtid_join_begin(rtid_join *work, const rtid_physical *model) {
    float *room = model->probes->room + join_fit_floats(model);
    float **rows[] = {&work->scales, &work->energies, &work->shares,
                      &work->mean,   &work->spread,   &work->joined};
    rtid_probes_settle(model->probes);
    work->probes = model->probes, work->prior = model->prior;
    work->count = model->config->parameters, work->size = work->count + RTID_JOIN_EXTRA,
    work->stride = RTID_PADDED(work->size);
    for (int i = 0; i < 6; i++) rtid_fill(*rows[i] = room + i * work->stride, 0.0f, work->stride);
    work->levels = work->joined + work->size * work->stride;
}

RTID_API float *rtid_join_level(const rtid_join *work, int axis, int level) {
    return work->levels + axis * RTID_JOIN_PER_AXIS + level * RTID_JOIN_PER_LEVEL;
}

RTID_API int rtid_join_cheapest(const rtid_join *work, int axis) {
    return (int)*rtid_join_level(work, axis, RTID_LEVELS);
}

/* The bias of the normal equations for each unit of a term's correlation with the acceleration. */
static float join_pull(const rtid_level_fit *fit, float noise) {
    float variance;
    rtid_level_fit_select_inertia(fit);
    const float inertia = rtid_abs(rtid_level_fit_combine(fit, &variance)) * fit->divisor;
    return noise / rtid_max(inertia, RTID_LEVEL_RIDGE);
}

static float join_cost(const rtid_level_fit *fit, float noise) {
    const float pull = join_pull(fit, noise);
    float logs = 0.0f, counted = 0.0f, unsure = 0.0f, inertias = 0.0f;
    int traits = 0;
    for (int i = RTID_COLUMN_TERMS; i < fit->columns; i++)
        traits |= rtid_level_fit_has(fit, i, RTID_POSITIVE);
    for (int i = RTID_COLUMN_TERMS; i < fit->columns; i++) {
        if (!(fit->norms[i] > 0.0f) || (traits && !rtid_level_fit_has(fit, i, RTID_POSITIVE))) continue;
        float variance;
        rtid_level_fit_select_inertia(fit);
        const float bias =
            pull * rtid_dot(fit->matrix + i * fit->stride, fit->work, fit->stride) / fit->divisor;
        rtid_fill(fit->work, 0.0f, fit->stride);
        fit->work[i] = 1.0f;
        const float value = rtid_abs(rtid_level_fit_combine(fit, &variance));
        const float half = rtid_sqrt(rtid_square(RTID_JOIN_DEVIATIONS) * variance + bias * bias +
                                     rtid_square(JOIN_FLOOR * value));
        logs += rtid_log(rtid_clamp(half * (fit->norms[RTID_COLUMN_TARGET] / fit->norms[i]),
                                    RTID_TINY_SQUARED, RTID_HUGE)),
            counted += 1.0f;
        /* A level that shows no inertia may still fit friction closely, and must not win by that. */
        if (traits && rtid_level_fit_has(fit, i, RTID_INERTIAL))
            unsure += rtid_log(rtid_clamp(half / rtid_max(value, RTID_TINY), RTID_TIGHT, RTID_HUGE)),
                inertias += 1.0f;
    }
    return logs / rtid_max(counted, 1.0f) + unsure / rtid_max(inertias, 1.0f);
}

RTID_API void rtid_join_compare_levels(const rtid_join *work) {
    for (int a = 0; a < work->probes->axes; a++) {
        float slower = 0.0f, least = RTID_HUGE;
        *rtid_join_level(work, a, RTID_LEVELS) = -1.0f;
        for (int l = RTID_LEVELS - 1; l >= 0; l--) {
            float *level = rtid_join_level(work, a, l);
            rtid_level_fit fit;
            level[RTID_JOIN_COST] = RTID_HUGE, level[RTID_JOIN_MEAN_SQUARE] = 0.0f;
            if (l >= work->probes->level_count || !rtid_level_fit_run(&fit, work->probes, a, l, ~0u))
                continue;
            const float input = rtid_square(fit.norms[RTID_COLUMN_TARGET] / fit.norms[RTID_PROBE_OFFSET]);
            level[RTID_JOIN_NOISE] = rtid_max(fit.residual - slower / rtid_max(input, RTID_TINY_SQUARED),
                                              RTID_JOIN_LEAST_PART * fit.residual);
            level[RTID_JOIN_MEAN_SQUARE] = slower = fit.residual * input;
            level[RTID_JOIN_COST] = join_cost(&fit, level[RTID_JOIN_NOISE]);
            if (level[RTID_JOIN_COST] < least)
                least = level[RTID_JOIN_COST], *rtid_join_level(work, a, RTID_LEVELS) = (float)l;
        }
    }
}

/* The level so many from an axis's cheapest, or the cheapest where that one cannot tell. */
static int join_level_near(const rtid_join *work, int axis, int shift) {
    const int cheapest = rtid_join_cheapest(work, axis), level = cheapest + shift;
    return cheapest >= 0 && level >= 0 && level < RTID_LEVELS &&
                   rtid_join_level(work, axis, level)[RTID_JOIN_COST] < RTID_HUGE
               ? level
               : cheapest;
}

static float join_weight(const rtid_join *work, int shift) {
    float extra = 0.0f, shifted = 0.0f;
    for (int a = 0; a < work->probes->axes; a++) {
        const int level = join_level_near(work, a, shift), cheapest = rtid_join_cheapest(work, a);
        if (level == cheapest) continue;
        extra += rtid_join_level(work, a, level)[RTID_JOIN_COST] -
                 rtid_join_level(work, a, cheapest)[RTID_JOIN_COST],
            shifted += 1.0f;
    }
    return shifted > 0.0f ? rtid_exp(-JOIN_SHARPNESS * extra / shifted) : 0.0f;
}

RTID_API void rtid_join_clear(const rtid_join *work) {
    rtid_fill(work->joined, 0.0f, work->size * work->stride);
    rtid_fill(work->energies, 0.0f, work->count);
}

RTID_API void rtid_join_add_axis(const rtid_join *work, const rtid_level_fit *fit, float noise) {
    const float pull = join_pull(fit, noise), deviation = rtid_sqrt(fit->variance);
    const float *weights = fit->weights + RTID_COLUMN_TERMS;
    const int32_t *parameters = fit->axis->parameters;
    float *gains = fit->work + RTID_COLUMN_TERMS;
    rtid_level_fit_eliminate(fit);
    for (int i = 0; i < fit->axis->terms; i++) {
        const float share = fit->norms[RTID_COLUMN_TERMS + i] / fit->norms[RTID_COLUMN_TARGET];
        gains[i] = rtid_flush(rtid_min(share * fit->divisor / deviation, RTID_HUGE), RTID_TINY);
        work->shares[parameters[i]] = rtid_max(work->shares[parameters[i]], share / fit->size);
    }
    for (int i = 0; i < fit->axis->terms; i++) {
        const int column = RTID_COLUMN_TERMS + i;
        float *row = work->joined + parameters[i] * work->stride, projection = 0.0f;
        for (int j = 0; j < fit->axis->terms; j++) {
            const float information = fit->matrix[column * fit->stride + RTID_COLUMN_TERMS + j] +
                                      (i == j ? RTID_LEVEL_RIDGE : 0.0f);
            row[parameters[j]] += gains[i] * gains[j] * information;
            projection += information * weights[j];
        }
        row[work->count + RTID_JOIN_TARGET] += gains[i] * (projection / deviation);
        if (rtid_level_fit_has(fit, column, RTID_INERTIAL))
            row[work->count + RTID_JOIN_PULL] +=
                gains[i] *
                (pull * rtid_level_fit_correlation(fit, column, RTID_COLUMN_ACCELERATION) / deviation);
        work->energies[parameters[i]] += gains[i] * gains[i];
        work->joined[(work->count + RTID_JOIN_TARGET) * (work->stride + 1)] +=
            projection * weights[i] / fit->variance;
    }
}

RTID_API void rtid_join_add_plain(const rtid_join *work, const rtid_physical *model, int axis) {
    const rtid_equation *equation = &model->equations[axis];
    const rtid_band_fit *fit = &equation->fits[model->frozen_band];
    const int terms = equation->terms;
    const float residual =
        rtid_max(fit->rls.information[terms], RTID_LEVEL_RIDGE * rtid_rls_energy(&fit->rls, terms));
    const float variance = rtid_level_variance(residual, fit->count, (float)terms);
    float *row = model->row;
    if (!(fit->count > 0.0f && variance > RTID_TINY_SQUARED)) return;
    for (int k = 0; k < terms; k++) {
        const float scale = rtid_sqrt(fit->rls.information[k] / variance);
        rtid_rls_row(&fit->rls, k, row);
        for (int i = k; i <= terms; i++) row[i] = rtid_flush(scale * row[i], RTID_TINY);
        if (!rtid_all_usable(row + k, terms + 1 - k)) continue;
        for (int i = k; i < terms; i++) {
            float *joined = work->joined + equation->parameters[i] * work->stride;
            for (int j = k; j < terms; j++) joined[equation->parameters[j]] += row[i] * row[j];
            joined[work->count + RTID_JOIN_TARGET] += row[i] * row[terms];
            work->energies[equation->parameters[i]] += row[i] * row[i];
        }
    }
}

static float join_at(const rtid_join *work, int p, int column) {
    return work->joined[p * work->stride + column];
}

RTID_API int rtid_join_knows(const rtid_join *work, int p) {
    return work->scales[p] > 0.0f &&
           rtid_usable(join_at(work, p, work->count + RTID_JOIN_TARGET) / work->scales[p]);
}

RTID_API float rtid_join_solution(const rtid_join *work, int p, int extra) {
    return rtid_join_knows(work, p) ? join_at(work, p, work->count + extra) / work->scales[p] : 0.0f;
}

RTID_API void rtid_join_solve(const rtid_join *work) {
    float *joined = work->joined;
    for (int p = 0; p < work->count; p++) {
        const float information = work->prior[work->count + p];
        float *row = joined + p * work->stride;
        row[p] += information, row[work->count + RTID_JOIN_TARGET] += information * work->prior[p];
        joined[(work->count + RTID_JOIN_TARGET) * (work->stride + 1)] +=
            information * work->prior[p] * work->prior[p];
        work->scales[p] = row[p] > RTID_TINY_SQUARED ? rtid_sqrt(row[p]) : 0.0f;
    }
    for (int p = 0; p < work->count; p++)
        for (int q = p; q < work->size; q++) {
            const float scale = work->scales[p] * (q < work->count ? work->scales[q] : 1.0f);
            joined[p * work->stride + q] = joined[q * work->stride + p] =
                scale > 0.0f ? joined[p * work->stride + q] / scale : 0.0f;
        }
    for (int p = 0; p < work->count; p++)
        if (work->scales[p] > 0.0f) rtid_sweep(joined, work->size, p, 0.5f * RTID_LEVEL_RIDGE);
}

static void join_at_shift(const rtid_join *work, int shift) {
    rtid_join_clear(work);
    for (int a = 0; a < work->probes->axes; a++) {
        const int level = join_level_near(work, a, shift);
        rtid_level_fit fit;
        if (level >= 0 && rtid_level_fit_run(&fit, work->probes, a, level, ~0u))
            rtid_join_add_axis(work, &fit, rtid_join_level(work, a, level)[RTID_JOIN_NOISE]);
    }
    rtid_join_solve(work);
}

RTID_API void rtid_join_estimate(const rtid_join *work, rtid_estimate *estimates) {
    float total = 1.0f;
    join_at_shift(work, 0);
    const float disagreement = join_at(work, work->count + RTID_JOIN_TARGET, work->count + RTID_JOIN_TARGET);
    const float inflation = work->probes->axes > 1
                                ? rtid_max(disagreement / (JOIN_DISAGREEMENT * (float)work->count), 1.0f)
                                : 1.0f;
    for (int p = 0; p < work->count; p++) {
        rtid_estimate *estimate = &estimates[p];
        const rtid_estimate *plain = &work->probes->plain[p];
        estimate->half_width = RTID_HUGE;
        if (estimate->verdict > RTID_UNCERTAIN) estimate->verdict = RTID_UNCERTAIN;
        if (!rtid_join_knows(work, p)) continue;
        const float deviation = rtid_sqrt(rtid_max(-join_at(work, p, p), 1.0f) * inflation) / work->scales[p];
        estimate->value = rtid_join_solution(work, p, RTID_JOIN_TARGET);
        estimate->half_width = rtid_sqrt(rtid_square(RTID_JOIN_DEVIATIONS * deviation) +
                                         rtid_square(rtid_join_solution(work, p, RTID_JOIN_PULL)));
        /* Where the ridge alone tells a term from the rest, the plain fit must have told it from the other
         * terms. */
        const int by_ridge =
            deviation * deviation * work->energies[p] * (JOIN_SEPARATE * RTID_LEVEL_RIDGE) > inflation;
        const int borne_out = plain->verdict >= RTID_IDENTIFIED &&
                              rtid_abs(plain->value - estimate->value) < estimate->half_width;
        estimate->verdict = by_ridge && !borne_out ? RTID_ENTANGLED : RTID_UNCERTAIN;
    }
    for (int shift = -JOIN_REACH; shift <= JOIN_REACH; shift++) {
        const float weight = join_weight(work, shift);
        if (!(weight > JOIN_LEAST_WEIGHT)) continue;
        join_at_shift(work, shift);
        total += weight;
        for (int p = 0; p < work->count; p++) {
            const float distance = rtid_join_knows(work, p)
                                       ? rtid_join_solution(work, p, RTID_JOIN_TARGET) - estimates[p].value
                                       : 0.0f;
            work->mean[p] += weight * distance, work->spread[p] += weight * distance * distance;
        }
    }
    for (int p = 0; p < work->count; p++) {
        rtid_estimate *estimate = &estimates[p];
        const float mean = work->mean[p] / total,
                    spread = rtid_max(work->spread[p] / total - mean * mean, 0.0f);
        if (!(estimate->half_width < RTID_HUGE)) {
            estimate->half_width = RTID_HUGE;
            continue;
        }
        estimate->value += mean;
        estimate->half_width =
            rtid_min(rtid_sqrt(rtid_square(estimate->half_width) + rtid_square(JOIN_FLOOR * estimate->value) +
                               rtid_square(RTID_JOIN_DEVIATIONS) * spread),
                     RTID_HUGE);
    }
}
