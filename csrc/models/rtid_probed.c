#include "rtid_probed.h"

#include "rtid_join.h"

/* A further relative half-width, per share of the input that saturates: the knee lies between two knots. */
#define PROBED_KNEE 0.35f
/* Shares of the input. Over the first, a misfit may be friction of another form. Over the second, effects are
 * too large to trust their probes' form. */
#define PROBED_MISFIT 0.05f
#define PROBED_LARGE_EFFECTS 0.1f
/* Over this misfit the equation is not the rig's, and no term of it counts as identified. */
#define PROBED_BAD_FIT 0.15f
/* Negligible: anywhere in its interval, a term that may have either sign explains under this share. */
#define PROBED_SMALL 0.02f

/* Broadband shaking: the gate passes under this fraction of the rows, and inertia takes over this share. */
#define PROBED_FEW_PASSED 0.25f
#define PROBED_MOSTLY_INERTIA 0.9f
/* The least half-width over the value of a plain inertia that is then used: flexibility moves one by so much.
 */
#define PROBED_PLAIN_FLOOR 0.1f

/* Likewise where a given memory or bandwidth leaves the probes too few rows: usual flaws move a value so far.
 */
#define PROBED_UNPROBED 0.2f

/* In the probes' own units, with the spring measured from the first position again. */
static void probed_weights(const rtid_level_fit *fit, float *weights) {
    const float spring = fit->weights[RTID_PROBE_SPRING] *
                         rtid_level_fit_correlation(fit, RTID_PROBE_SPRING, RTID_PROBE_OFFSET);
    for (int k = 0; k < RTID_PROBES; k++) {
        const float share = (fit->weights[k] - (k == RTID_PROBE_OFFSET ? spring : 0.0f)) / fit->divisor;
        weights[k] = fit->norms[k] > 0.0f ? share * (fit->norms[RTID_COLUMN_TARGET] / fit->norms[k]) : 0.0f;
        if (!rtid_usable(weights[k])) weights[k] = 0.0f;
    }
}

static void probed_describe(const rtid_join *work, int a, rtid_axis_effects *found) {
    const rtid_probed_axis *axis = &work->probes->each[a];
    const int level = rtid_join_cheapest(work, a);
    rtid_level_fit fit;
    float variance, effects = 0.0f;
    found->level = level, found->repeats = axis->repeats / rtid_max(axis->moves, 1.0f),
    found->top_speed = axis->scales.fastest;
    found->misfit = found->varied = found->passed = found->inertia = found->inertia_half_width =
        found->delay_half_width = 0.0f;
    rtid_fill(found->shares, 0.0f, RTID_EFFECTS);
    rtid_fill(found->weights, 0.0f, RTID_PROBES);
    if (level < 0 || !rtid_level_fit_run(&fit, work->probes, a, level, ~0u)) return;
    for (int e = 0; e < RTID_EFFECTS; e++)
        effects += rtid_square(found->shares[e] = rtid_level_fit_effect(&fit, e));
    probed_weights(&fit, found->weights);
    /* White noise halves from one level to the next, and a misfit stays. */
    const float slower =
        level + 1 < RTID_LEVELS ? rtid_join_level(work, a, level + 1)[RTID_JOIN_MEAN_SQUARE] : 0.0f;
    const float lasting = slower > 0.0f && effects < rtid_square(PROBED_LARGE_EFFECTS)
                              ? 2.0f * slower / rtid_join_level(work, a, level)[RTID_JOIN_MEAN_SQUARE] - 1.0f
                              : 1.0f;
    found->misfit = rtid_sqrt(fit.residual * rtid_clamp(lasting, RTID_JOIN_LEAST_PART, 1.0f)) / fit.size;
    found->varied = fit.varied;
    found->passed = rtid_level_sum(axis, fit.level, RTID_SUM_ROWS) /
                    rtid_max(rtid_level_sum(axis, fit.level, RTID_SUM_UNGATED), 1.0f);
    rtid_level_fit_select_inertia(&fit);
    found->inertia = rtid_level_fit_combine(&fit, &variance) / fit.size;
    found->inertia_half_width = RTID_JOIN_DEVIATIONS * rtid_sqrt(variance) / fit.size;
    rtid_fill(fit.work, 0.0f, fit.stride);
    fit.work[RTID_PROBE_DELAY] =
        fit.norms[RTID_COLUMN_TARGET] / rtid_max(fit.norms[RTID_PROBE_DELAY], RTID_TINY);
    rtid_level_fit_combine(&fit, &variance);
    found->delay_half_width = RTID_JOIN_DEVIATIONS * rtid_sqrt(variance);
}

static void probed_classify(rtid_estimate *estimate, int traits, float share) {
    const float size = rtid_abs(estimate->value), half = estimate->half_width;
    const int is_inertia = traits & RTID_INERTIAL && traits & RTID_POSITIVE;
    if (estimate->verdict != RTID_UNCERTAIN || !(half < RTID_HUGE)) return;
    if (half <= RTID_TIGHT * size)
        estimate->verdict = RTID_IDENTIFIED;
    else if (share > 0.0f && !is_inertia &&
             (size + rtid_max(half, size)) * share < (traits & RTID_POSITIVE ? RTID_SMALL : PROBED_SMALL))
        estimate->verdict = RTID_NEGLIGIBLE, estimate->half_width = rtid_max(half, size);
}

/* Under broadband shaking the gate passes little, but friction is then too small to need it. The plain
 * inertia stands, widened by its distance from the probed one. */
static void probed_prefer_plain(rtid_estimate *estimate, const rtid_estimate *plain) {
    const float half =
        rtid_sqrt(rtid_square(plain->half_width) + rtid_square(plain->value - estimate->value) +
                  rtid_square(PROBED_PLAIN_FLOOR * plain->value));
    if (plain->verdict != RTID_IDENTIFIED || !(half < estimate->half_width)) return;
    estimate->value = plain->value, estimate->half_width = half;
}

/* What an axis allows of the verdict on each of its parameters, as bits. */
enum { PROBED_SHOWS_INERTIA = 1, PROBED_MISFITS = 2, PROBED_NEEDS_GATE = 4, PROBED_FITS_BADLY = 8 };

static int probed_axis_flags(rtid_identifier *identifier, int band, int axis,
                             const rtid_axis_effects *found) {
    const rtid_physical *model = (const rtid_physical *)identifier->model;
    const rtid_equation *equation = &model->equations[axis];
    int inertial = 0;
    rtid_axis_fit plain;
    rtid_estimate_axis(identifier, band, axis, &plain);
    for (int i = 0; i < equation->terms; i++)
        inertial |= (int)model->config->traits[equation->parameters[i]] & RTID_INERTIAL;
    /* Constant torque is fitted perfectly by friction alone, with tight intervals, unless that is fixed. */
    const int decided =
        model->probes->each[axis].has_fixed && found->inertia_half_width < RTID_TIGHT * found->inertia;
    const int shows =
        model->config->knows_inertia || !inertial || decided ||
        (found->varied > RTID_LEVEL_VARIED && (found->inertia > 0.0f || model->config->coupled));
    const int shaken = found->passed < PROBED_FEW_PASSED &&
                       plain.inertia * plain.acceleration > PROBED_MOSTLY_INERTIA * plain.input;
    return (shows ? PROBED_SHOWS_INERTIA : 0) | (found->misfit > PROBED_MISFIT ? PROBED_MISFITS : 0) |
           (shaken ? 0 : PROBED_NEEDS_GATE | (found->misfit > PROBED_BAD_FIT ? PROBED_FITS_BADLY : 0));
}

static int probed_is_friction(int traits) { return traits & RTID_POSITIVE && !(traits & RTID_INERTIAL); }

/* A further half-width, for a knee that the probes only approximate, and for a misfit that may be friction.
 */
static float probed_allowance(const rtid_axis_effects *found, int traits, float value, float share) {
    const float knee = PROBED_KNEE * found->shares[RTID_EFFECT_SATURATION] * rtid_abs(value);
    if (!probed_is_friction(traits) || found->misfit <= PROBED_MISFIT) return knee;
    return rtid_max(knee, rtid_min(found->misfit / rtid_max(share, RTID_TINY), RTID_HUGE));
}

RTID_API void rtid_probed_refine(rtid_identifier *identifier, int band, rtid_estimate *estimates,
                                 rtid_axis_effects *effects) {
    rtid_physical *model = (rtid_physical *)identifier->model;
    rtid_join work;
    if (!model->probes) return;
    rtid_join_begin(&work, model);
    rtid_join_compare_levels(&work);
    rtid_estimate *plain = model->probes->plain;
    int32_t *flags = model->probes->flags;
    for (int p = 0; p < work.count; p++) plain[p] = estimates[p], flags[p] = 0;
    rtid_join_estimate(&work, estimates);
    const int is_limited = model->config->memory > 0.0f || model->config->bandwidth > 0.0f;
    for (int a = 0; a < model->config->axes; a++) {
        rtid_axis_effects own, *found = effects ? &effects[a] : &own;
        probed_describe(&work, a, found);
        const int allowed = found->level < 0 ? 0 : probed_axis_flags(identifier, band, a, found);
        for (int i = 0; i < model->equations[a].terms; i++) {
            const int p = (int)model->equations[a].parameters[i];
            const float more =
                probed_allowance(found, (int)model->config->traits[p], estimates[p].value, work.shares[p]);
            flags[p] |= allowed;
            if (estimates[p].half_width < RTID_HUGE)
                estimates[p].half_width = rtid_sqrt(rtid_square(estimates[p].half_width) + more * more);
        }
    }
    for (int p = 0; p < work.count; p++) {
        const int traits = (int)model->config->traits[p], is_friction = probed_is_friction(traits);
        rtid_estimate *estimate = &estimates[p];
        if (traits & RTID_INERTIAL && flags[p] && !(flags[p] & PROBED_NEEDS_GATE))
            probed_prefer_plain(estimate, &plain[p]);
        if (is_limited && !(estimate->half_width < RTID_HUGE) && plain[p].verdict >= RTID_IDENTIFIED) {
            *estimate = plain[p];
            estimate->half_width =
                rtid_max(estimate->half_width, PROBED_UNPROBED * rtid_abs(estimate->value));
            continue;
        }
        probed_classify(estimate, traits, work.shares[p]);
        if (estimate->verdict < RTID_IDENTIFIED) continue;
        if (!(flags[p] & PROBED_SHOWS_INERTIA) && !(model->prior[work.count + p] > 0.0f))
            estimate->verdict = RTID_NO_INERTIA;
        else if (flags[p] & (is_friction ? PROBED_MISFITS : PROBED_FITS_BADLY))
            estimate->verdict = RTID_MISFIT;
    }
}

/* Fits an axis with only the probes of the effects that it shows, and sets their bits in `found`. */
static int probed_fit_effects(const rtid_join *work, int a, rtid_level_fit *fit, uint32_t *found) {
    const int level = rtid_join_cheapest(work, a);
    *found = 0;
    if (level < 0 || !rtid_level_fit_run(fit, work->probes, a, level, ~0u)) return 0;
    for (int e = 0; e < RTID_EFFECTS; e++)
        if (rtid_level_fit_effect(fit, e) > 0.0f)
            *found |= (1u << rtid_effect_first_probe(e + 1)) - (1u << rtid_effect_first_probe(e));
    return rtid_level_fit_run(fit, work->probes, a, level, *found);
}

RTID_API int rtid_probed_freeze(rtid_physical *model) {
    rtid_join work;
    rtid_level_fit fit;
    uint32_t found, any = 0;
    rtid_join_begin(&work, model);
    rtid_join_compare_levels(&work);
    rtid_join_clear(&work);
    for (int a = 0; a < model->config->axes; a++) {
        float *weights = model->probes->each[a].correction.weights;
        rtid_fill(weights, 0.0f, RTID_PROBES);
        if (probed_fit_effects(&work, a, &fit, &found) && (found || !model->config->coupled)) {
            probed_weights(&fit, weights);
            rtid_join_add_axis(&work, &fit, 0.0f);
            any |= found;
        } else if (model->config->coupled) {
            rtid_join_add_plain(&work, model, a);
        }
    }
    if (!any) return 0;
    for (int p = 0; model->config->coupled && p < work.count; p++)
        if (work.energies[p] > 0.0f) work.joined[p * (work.stride + 1)] += rtid_estimate_shrinkage(model)[p];
    rtid_join_solve(&work);
    for (int p = 0; p < work.count; p++)
        if (rtid_join_knows(&work, p))
            model->frozen_values[p] = rtid_join_solution(&work, p, RTID_JOIN_TARGET);
    /* An axis alone cannot tell so many terms from its probes, whose weights must suit the joined values. */
    for (int a = 0; model->config->coupled && a < model->config->axes; a++)
        if (probed_fit_effects(&work, a, &fit, &found) && found &&
            rtid_level_fit_given(&fit, model->frozen_values))
            probed_weights(&fit, model->probes->each[a].correction.weights);
    return 1;
}

/* Adds `sign` times the row of a steady speed to fit->work. The fixed terms are the target's part. */
static float probed_add_steady_row(const rtid_physical *model, const rtid_level_fit *fit, int a, float speed,
                                   float sign) {
    const float slips[RTID_SLIPS] = {rtid_sign(speed), rtid_sign(speed)};
    float *registers = model->registers, *signals = registers + a * RTID_SIGNALS, *row = model->row;
    rtid_fill(registers, 0.0f, model->config->axes * RTID_SIGNALS);
    for (int other = 0; other < model->config->axes; other++) {
        const rtid_flaw_scales *scales = &model->probes->each[other].scales;
        const double middle = scales->origin + (double)(0.5f * (scales->low + scales->high));
        registers[other * RTID_SIGNALS + RTID_Q] = (float)middle;
        registers[other * RTID_SIGNALS + RTID_TURNED] = (float)rtid_within_turn(middle);
    }
    signals[RTID_DQ] = speed, signals[RTID_DIRECTION] = rtid_sign(speed);
    rtid_terms_run(&model->config->program, registers);
    rtid_flaws_row(&fit->axis->scales, signals, 0.0f, slips, 0, row);
    row[RTID_COLUMN_ACCELERATION] = row[RTID_COLUMN_TARGET] = 0.0f;
    for (int i = 0; i < fit->axis->terms; i++)
        row[RTID_COLUMN_TERMS + i] = registers[fit->axis->registers[i]];
    for (int i = 0; i < fit->columns; i++)
        if (fit->norms[i] > 0.0f)
            fit->work[i] += sign * row[i] * (fit->norms[RTID_COLUMN_TARGET] / fit->norms[i]);
    return -sign * registers[fit->axis->registers[fit->axis->terms]];
}

RTID_API void rtid_probed_friction(rtid_identifier *identifier, int axis, int level, const float *speeds,
                                   int count, float *curve) {
    const rtid_physical *model = (const rtid_physical *)identifier->model;
    rtid_level_fit fit;
    rtid_fill(curve, 0.0f, 2 * count);
    if (!model->probes || level < 0 || level >= model->probes->level_count) return;
    rtid_probes_settle(model->probes);
    if (!rtid_level_fit_run(&fit, model->probes, axis, level, ~0u)) return;
    for (int i = 0; i < count; i++) {
        float variance;
        rtid_fill(fit.work, 0.0f, fit.stride);
        float fixed = probed_add_steady_row(model, &fit, axis, speeds[i], 1.0f);
        fixed += probed_add_steady_row(model, &fit, axis, 0.0f, -1.0f);
        curve[2 * i] = fixed + rtid_level_fit_combine(&fit, &variance);
        curve[2 * i + 1] = RTID_JOIN_DEVIATIONS * rtid_sqrt(variance);
    }
}
