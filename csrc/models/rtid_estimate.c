#include "rtid_estimate.h"

#include "rtid_join.h"
#include "rtid_probed.h"

/* A band is acceptable within this factor of the smallest residual. More admits more signal, and more
 * noise bias. */
#define ESTIMATE_BAND_SLACK 1.2f
/* The most growth of the residual per octave that counts as model error; white noise grows by 1.41. */
#define ESTIMATE_SLOW_GROWTH 1.3f
/* A relative residual too small to hide much noise in the terms. */
#define ESTIMATE_SMALL_RESIDUAL 0.05f

/* Degrees of freedom needed for an interval; below them Student's t rises steeply. */
#define ESTIMATE_INTERVAL_FREEDOM 4.0f
/* Those needed to compare a band's residual, whose relative error is then 1 / sqrt(2 * 12), or 20%. */
#define ESTIMATE_BAND_FREEDOM 12.0f
/* Those needed for a lower band to raise the variance, and those credited to a prior. */
#define ESTIMATE_VARIANCE_FREEDOM (2.0f * ESTIMATE_BAND_FREEDOM)

/* No residual counts as smaller than this fraction of the input, for float32 rounding. */
#define ESTIMATE_PRECISION 1e-4f
/* A ridge, as a fraction of a term's own energy: it only keeps exactly collinear terms finite. */
#define ESTIMATE_RIDGE 1e-10f
/* A smaller sum of squares of an input or an acceleration counts as no signal. */
#define ESTIMATE_LEAST_ENERGY 1e-25f
/* A term with less is unexcited; just above the floor of the least-squares factor. */
#define ESTIMATE_LEAST_INFORMATION 1e-28f
/* Guards division by a term's RMS over the input's. */
#define ESTIMATE_LEAST_EFFECT 1e-20f

/* Rounding to a step has the variance step^2 / 12. */
#define ESTIMATE_QUANTISATION 12.0f
/* sqrt(20) * sqrt(2 / pi): the mean |third difference| of Gaussian white noise, in deviations. */
#define ESTIMATE_THIRD_DIFFERENCE 3.57f
/* The integral of x^4 / (1 + x^8) over all x: the noise bandwidth of two derivatives and the Butterworth
 * low-pass. */
#define ESTIMATE_NOISE_BANDWIDTH 0.85f
/* A parabola of half-width H has the variance H^2 / 5, so its power gain is near exp(-(omega H)^2 / 5). */
#define ESTIMATE_WINDOW_VARIANCE 0.2f

/* Chi-squared per parameter that the axes may disagree by before intervals widen; a margin for chance. */
#define ESTIMATE_MISFIT_ALLOWANCE 2
/* The least half-width, as a fraction of the value: for systematic errors, which more data does not
 * shrink. */
#define ESTIMATE_VALUE_FLOOR 1e-3f
/* The same for values near zero, as the fraction of the input that the half-width would explain. */
#define ESTIMATE_INPUT_FLOOR 5e-5f
/* The least relative half-width of a term in sign(dq), per unit of coarseness: between the counts of a
 * slow reversal the direction is unknown. A tuned choice of coverage against width. */
#define ESTIMATE_DIRECTION_FLOOR 0.4f
/* The floor of 1 - noise, which caps the bias allowance at 100 times the value. */
#define ESTIMATE_LEAST_SIGNAL 0.01f

/* The least fraction of a term's energy that the others must leave unexplained, one over its variance
 * inflation factor. Below it, rounding decides the value. */
#define ESTIMATE_SEPARATE 1e-6f
/* Below this fraction (a variance inflation factor of 50), a wide interval is blamed on collinearity
 * rather than noise. */
#define ESTIMATE_COLLINEAR 0.02f

/* The share of an input that one of a coupled model's parameters usually takes: its prior's deviation. */
#define ESTIMATE_USUAL_SHARE 0.25f
/* Deviations from zero beyond which the data alone says how large an inertial parameter is. */
#define ESTIMATE_PROVEN 8.0f

RTID_API void rtid_estimate_place(rtid_physical *model, rtid_arena *arena) {
    arena->use = RTID_RESULT_SCRATCH;
    rtid_rls_place(&model->joined, model->config->parameters, 1, arena);
    model->work = rtid_take_floats(arena, model->joined.stride * (model->config->coupled ? 2 : 1));
    if (RTID_WITH_PROBES && !model->config->plain) rtid_join_place(model, arena);
    arena->use = RTID_CHANGING;
}

/* The two-sided 95% point of Student's t: the normal 1.96, and a series in 1 / nu that is within
 * 0.5% of it from 4 degrees of freedom on. */
RTID_INLINE float estimate_student_t_95(float nu) { return 1.96f + (2.4f + 3.3f / nu) / nu; }

static float estimate_freedom(const rtid_band_fit *fit) { return fit->count - (float)fit->rls.terms; }
static float estimate_input_energy(const rtid_band_fit *fit) {
    return rtid_rls_energy(&fit->rls, fit->rls.terms);
}

static int estimate_has_data(const rtid_band_fit *fit) {
    return fit->count > 0.0f && estimate_input_energy(fit) > ESTIMATE_LEAST_ENERGY;
}

/* The squared residual over the squared input, corrected for the degrees of freedom. */
static float estimate_unexplained(const rtid_band_fit *fit) {
    float freedom = estimate_freedom(fit);
    if (freedom < ESTIMATE_INTERVAL_FREEDOM || !estimate_has_data(fit)) return 1.0f;
    float share = fit->rls.information[fit->rls.terms] / estimate_input_energy(fit) * (fit->count / freedom);
    return rtid_clamp(share, rtid_square(ESTIMATE_PRECISION), 1.0f);
}

/* The geometric mean, over the axes that have moved, of what a band leaves unexplained. */
static float estimate_band_residual(const rtid_physical *model, int band) {
    float logs = 0.0f, moved = 0.0f;
    for (int a = 0; a < model->config->axes; a++) {
        const rtid_band_fit *fits = model->equations[a].fits;
        if (!estimate_has_data(&fits[0])) continue;
        moved += 1.0f;
        if (estimate_freedom(&fits[band]) >= ESTIMATE_BAND_FREEDOM)
            logs += rtid_log(estimate_unexplained(&fits[band]));
    }
    return rtid_exp(0.5f * logs / rtid_max(moved, 1.0f));
}

RTID_API int rtid_estimate_band(const rtid_physical *model) {
    float residuals[RTID_BANDS], least = 1.0f;
    int band = 0;
    for (int b = 0; b < model->band_count; b++)
        least = rtid_min(least, residuals[b] = estimate_band_residual(model, b));
    while (band + 1 < model->band_count && residuals[band] > ESTIMATE_BAND_SLACK * least) band++;
    while (band > 0 &&
           residuals[band - 1] < rtid_min(ESTIMATE_SLOW_GROWTH * residuals[band], ESTIMATE_SMALL_RESIDUAL))
        band--;
    return band;
}

/* The variance of one independent row. Model errors and terms are both mostly of low frequency, so such
 * errors matter more than this band's mean power suggests. This takes the largest power density among this
 * band and those below it. */
static float estimate_variance(const rtid_physical *model, const rtid_equation *equation, int band) {
    float variance = 0.0f, widening = 1.0f;
    for (int b = band; b < model->band_count; b++, widening *= 2.0f) {
        const rtid_band_fit *fit = &equation->fits[b];
        if (b > band && estimate_freedom(fit) < ESTIMATE_VARIANCE_FREEDOM) break;
        variance = rtid_max(variance,
                            widening * estimate_unexplained(fit) * (estimate_input_energy(fit) / fit->count));
    }
    return rtid_max(variance, RTID_TINY_SQUARED);
}

/* The root of the axes' geometric mean variance. */
static float estimate_typical_deviation(const rtid_physical *model, int band) {
    float logs = 0.0f, moved = 0.0f;
    for (int a = 0; a < model->config->axes; a++)
        if (estimate_has_data(&model->equations[a].fits[band]))
            logs += rtid_log(estimate_variance(model, &model->equations[a], band)), moved += 1.0f;
    return rtid_exp(0.5f * logs / rtid_max(moved, 1.0f));
}

/* Joins the axes' factors and the priors in model->joined. Returns the most degrees of freedom of any
 * axis.
 *
 * Inverse-variance weights are best against noise, but let one axis and its systematic errors decide a
 * shared parameter. `tempered` weights are their square roots: half way to equal ones. */
static float estimate_join(rtid_physical *model, int band, int traits, int tempered) {
    const rtid_physical_config *config = model->config;
    rtid_rls *joined = &model->joined;
    float *row = model->work, freedom = 0.0f;
    rtid_rls_reset(joined, 0.0f);
    for (int a = 0; a < config->axes; a++) {
        const rtid_equation *equation = &model->equations[a];
        const rtid_band_fit *fit = &equation->fits[band];
        if (!estimate_has_data(fit)) continue;
        float deviation = rtid_sqrt(estimate_variance(model, equation, band));
        if (tempered) deviation = rtid_sqrt(deviation) * rtid_sqrt(estimate_typical_deviation(model, band));
        freedom = rtid_max(freedom, estimate_freedom(fit));
        for (int i = 0; i < equation->terms; i++) {
            float scale = rtid_sqrt(fit->rls.information[i]) / deviation;
            rtid_rls_row(&fit->rls, i, model->row);
            rtid_fill(row, 0.0f, joined->stride);
            for (int j = i; j < equation->terms; j++)
                if ((config->traits[equation->parameters[j]] & traits) == traits)
                    row[equation->parameters[j]] = scale * model->row[j];
            row[config->parameters] = scale * model->row[equation->terms];
            if (rtid_all_usable(row, joined->stride)) rtid_rls_update(joined, row, 1.0f, 0.0f);
        }
    }
    for (int p = 0; p < config->parameters; p++) {
        float prior_information =
            (config->traits[p] & traits) == traits ? model->prior[config->parameters + p] : 0.0f;
        rtid_fill(row, 0.0f, joined->stride);
        row[p] = 1.0f, row[config->parameters] = model->prior[p];
        if (prior_information > 0.0f) freedom = rtid_max(freedom, ESTIMATE_VARIANCE_FREEDOM);
        rtid_rls_update(
            joined, row,
            prior_information > 0.0f ? prior_information : ESTIMATE_RIDGE * rtid_rls_energy(joined, p), 0.0f);
    }
    return freedom;
}

static void estimate_solve(rtid_physical *model, float *values) {
    rtid_rls_solve(&model->joined, 0, model->work);
    for (int p = 0; p < model->config->parameters; p++)
        values[p] = rtid_usable(model->work[p]) ? model->work[p] : 0.0f;
}

RTID_API void rtid_estimate_values(rtid_physical *model, int band, int traits, float *values) {
    estimate_join(model, band, traits, 1);
    estimate_solve(model, values);
}

/* The joined residual is the chi-squared of the axes' disagreement about shared parameters. */
static float estimate_inflation(const rtid_physical *model) {
    const int parameters = model->config->parameters;
    return rtid_max(model->joined.information[parameters] / (float)(ESTIMATE_MISFIT_ALLOWANCE * parameters),
                    1.0f);
}

/* Each prior's information is one over the square of the value at which a parameter would take the
 * usual share of an input, on a motion as lively as that of the liveliest axis. */
static void estimate_set_shrinkage(rtid_physical *model, int band) {
    const int parameters = model->config->parameters;
    float *shrinkage = rtid_estimate_shrinkage(model), liveliness = 0.0f;
    rtid_fill(shrinkage, 0.0f, parameters);
    for (int a = 0; a < model->config->axes; a++) {
        const rtid_band_fit *fit = &model->equations[a].fits[band];
        const float *lively = model->config->lively + a * (parameters + 1);
        if (!estimate_has_data(fit)) continue;
        const float input = rtid_sqrt(estimate_input_energy(fit) / fit->count),
                    acceleration = rtid_sqrt(rtid_rls_energy(&fit->rls, fit->rls.terms + 1) / fit->count);
        liveliness = rtid_max(liveliness, rtid_min(acceleration / lively[parameters], 1.0f));
        for (int p = 0; p < parameters; p++)
            shrinkage[p] = rtid_max(shrinkage[p], rtid_min(lively[p] / input, RTID_HUGE));
    }
    for (int p = 0; p < parameters; p++)
        shrinkage[p] = rtid_square(rtid_flush(liveliness * shrinkage[p] / ESTIMATE_USUAL_SHARE, RTID_TINY));
}

RTID_API void rtid_estimate_shrunk(rtid_physical *model, int band, float *values) {
    const int parameters = model->config->parameters;
    float *row = model->work, *shrinkage = rtid_estimate_shrinkage(model);
    estimate_set_shrinkage(model, band);
    estimate_join(model, band, 0, 0);
    estimate_solve(model, values);
    const float proven = rtid_square(ESTIMATE_PROVEN) * estimate_inflation(model);
    for (int p = 0; p < parameters; p++) {
        const float square = rtid_square(values[p]);
        if (!(model->config->traits[p] & RTID_INERTIAL && square * shrinkage[p] > 1.0f)) continue;
        rtid_rls_covariance(&model->joined, p, row);
        if (square > proven * row[p]) shrinkage[p] = 1.0f / square;
    }
    for (int p = 0; p < parameters; p++) {
        rtid_fill(row, 0.0f, model->joined.stride);
        row[p] = 1.0f;
        rtid_rls_update(&model->joined, row, shrinkage[p], 0.0f);
    }
    estimate_solve(model, values);
}

/* The variance that white position noise leaves in the filtered acceleration. */
static float estimate_acceleration_noise(const rtid_identifier *identifier, int band, int axis) {
    const rtid_physical *model = (const rtid_physical *)identifier->model;
    const rtid_motion *motion = &model->motion;
    if (motion->from_velocity) return 0.0f;
    float step = identifier->clock.step[axis], relative_cutoff = model->bands[band].cutoff / motion->rate;
    /* Rounding errors are independent only from one count to the next. */
    float per_row = rtid_clamp(motion->each[axis].speed / rtid_max(step, RTID_TINY_SQUARED),
                               2.0f * relative_cutoff, (float)motion->decimation);
    float variance = rtid_max(step * step / (ESTIMATE_QUANTISATION * per_row),
                              rtid_square(motion->each[axis].noise / ESTIMATE_THIRD_DIFFERENCE));
    float omega = 2.0f * RTID_PI * model->bands[band].cutoff;
    float smoothing = rtid_exp(-ESTIMATE_WINDOW_VARIANCE *
                               rtid_square(2.0f * RTID_PI * relative_cutoff * (float)(motion->half + 1)));
    return variance * (ESTIMATE_NOISE_BANDWIDTH * relative_cutoff * smoothing) * rtid_square(omega * omega);
}

RTID_API void rtid_estimate_axis(rtid_identifier *identifier, int band, int axis, rtid_axis_fit *result) {
    rtid_physical *model = (rtid_physical *)identifier->model;
    const rtid_equation *equation = &model->equations[axis];
    const rtid_band_fit *fit = &equation->fits[band];
    const rtid_rls *rls = &fit->rls;
    rtid_axis_fit none = {0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f};
    float *values = model->filtered, energy = rtid_rls_energy(rls, rls->terms + 1), cross_energy = 0.0f;
    *result = none;
    if (!estimate_has_data(fit) || !identifier->started) return;
    result->count = fit->count;
    result->input = rtid_sqrt(estimate_input_energy(fit) / fit->count);
    result->acceleration = rtid_sqrt(energy / fit->count);
    result->residual = rtid_sqrt(estimate_unexplained(fit));
    if (!model->motion.from_velocity) {
        float travel = model->motion.each[axis].speed * (float)(2 * model->motion.ahead);
        result->coarseness =
            rtid_min(identifier->clock.step[axis], travel) / rtid_max(travel, RTID_TINY_SQUARED);
    }
    if (energy < ESTIMATE_LEAST_ENERGY) return;
    rtid_rls_solve(rls, 0, values);
    for (int i = 0; i < rls->terms; i++) {
        float inertial = 0.0f;
        rtid_rls_row(rls, i, model->row);
        for (int j = i; j < rls->terms; j++)
            if (model->config->traits[equation->parameters[j]] & RTID_INERTIAL)
                inertial += values[j] * model->row[j];
        cross_energy += rls->information[i] * model->row[rls->terms + 1] * inertial;
    }
    result->inertia = rtid_usable(cross_energy / energy) ? cross_energy / energy : 0.0f;
    result->noise =
        rtid_min(estimate_acceleration_noise(identifier, band, axis) / (energy / fit->count), 1.0f);
}

static int estimate_column(const rtid_equation *equation, int parameter) {
    for (int i = 0; i < equation->terms; i++)
        if (equation->parameters[i] == parameter) return i;
    return -1;
}

/* Widens an interval for systematic errors, and classifies the parameter. */
static void estimate_classify(rtid_identifier *identifier, int band, int parameter, rtid_estimate *estimate) {
    rtid_physical *model = (rtid_physical *)identifier->model;
    int traits = (int)model->config->traits[parameter];
    float size = rtid_abs(estimate->value), effect = 0.0f, noise = 0.0f,
          relative_floor = ESTIMATE_VALUE_FLOOR;
    for (int a = 0; a < model->config->axes; a++) {
        const rtid_band_fit *fit = &model->equations[a].fits[band];
        int column = estimate_column(&model->equations[a], parameter);
        rtid_axis_fit axis;
        if (column < 0 || !estimate_has_data(fit)) continue;
        effect = rtid_max(effect, rtid_sqrt(rtid_rls_energy(&fit->rls, column)) /
                                      rtid_sqrt(estimate_input_energy(fit)));
        rtid_estimate_axis(identifier, band, a, &axis);
        /* Errors in variables: noise in the acceleration biases inertia towards zero. */
        if (traits & RTID_INERTIAL) noise = rtid_max(noise, axis.noise);
        if (traits & RTID_DIRECTED)
            relative_floor = rtid_max(relative_floor, ESTIMATE_DIRECTION_FLOOR * axis.coarseness);
    }
    float floor =
        relative_floor * size + (effect > ESTIMATE_LEAST_EFFECT ? ESTIMATE_INPUT_FLOOR / effect : 0.0f);
    float half = rtid_sqrt(rtid_square(rtid_min(estimate->half_width, RTID_HUGE)) +
                           rtid_square(rtid_min(floor, RTID_HUGE)));
    half = rtid_min(half + size * noise / rtid_max(1.0f - noise, ESTIMATE_LEAST_SIGNAL), RTID_HUGE);
    if (half <= RTID_TIGHT * size && estimate->verdict != RTID_ENTANGLED)
        estimate->verdict = RTID_IDENTIFIED;
    else if (effect > 0.0f && (size + rtid_max(half, size)) * effect < RTID_SMALL &&
             estimate->verdict != RTID_ENTANGLED && !(traits & RTID_INERTIAL && traits & RTID_POSITIVE))
        estimate->verdict = RTID_NEGLIGIBLE, half = rtid_max(half, size);
    estimate->half_width = half;
}

/* Constant torque is fitted perfectly by friction alone, with tight intervals. */
static int estimate_shows_inertia(const rtid_physical *model, const rtid_equation *equation,
                                  const rtid_estimate *estimates) {
    int inertial = 0;
    if (model->config->knows_inertia) return 1;
    for (int i = 0; i < equation->terms; i++) {
        if (!(model->config->traits[equation->parameters[i]] & RTID_INERTIAL)) continue;
        if (estimates[equation->parameters[i]].verdict == RTID_IDENTIFIED) return 1;
        inertial = 1;
    }
    return !inertial;
}

RTID_API int rtid_estimate_plain(rtid_identifier *identifier, rtid_estimate *estimates) {
    rtid_physical *model = (rtid_physical *)identifier->model;
    const int parameters = model->config->parameters, band = rtid_estimate_band(model);
    rtid_rls *joined = &model->joined;
    float *work = model->work;
    estimate_join(model, band, 0, 1);
    rtid_rls_solve(joined, 0, work);
    for (int p = 0; p < parameters; p++) estimates[p].value = work[p];

    float freedom = estimate_join(model, band, 0, 0), nu = rtid_max(freedom, ESTIMATE_INTERVAL_FREEDOM);
    float t_95 = estimate_student_t_95(nu);
    const float inflation = estimate_inflation(model);
    rtid_rls_solve(joined, 0, work);
    for (int p = 0; p < parameters; p++) estimates[p].half_width = rtid_abs(work[p] - estimates[p].value);
    for (int p = 0; p < parameters; p++) {
        rtid_estimate *estimate = &estimates[p];
        float energy = rtid_rls_energy(joined, p), shift = estimate->half_width;
        estimate->half_width = RTID_HUGE, estimate->verdict = RTID_UNEXCITED;
        if (!(energy > ESTIMATE_LEAST_INFORMATION) || !rtid_usable(estimate->value)) {
            estimate->value = 0.0f;
            continue;
        }
        estimate->verdict = RTID_UNCERTAIN;
        if (freedom < ESTIMATE_INTERVAL_FREEDOM) continue;
        rtid_rls_covariance(joined, p, work);
        float independent_fraction = 1.0f / (work[p] * energy);
        if (!(independent_fraction > ESTIMATE_SEPARATE)) estimate->verdict = RTID_ENTANGLED;
        if (work[p] > 0.0f) estimate->half_width = shift + t_95 * rtid_sqrt(work[p] * inflation);
        estimate_classify(identifier, band, p, estimate);
        if (estimate->verdict == RTID_UNCERTAIN && independent_fraction < ESTIMATE_COLLINEAR)
            estimate->verdict = RTID_ENTANGLED;
    }
    for (int p = 0; p < parameters; p++) {
        int supported = 0;
        for (int a = 0; a < model->config->axes; a++)
            supported |= estimate_column(&model->equations[a], p) >= 0 &&
                         estimate_shows_inertia(model, &model->equations[a], estimates);
        if (!supported && estimates[p].verdict >= RTID_IDENTIFIED) estimates[p].verdict = RTID_NO_INERTIA;
    }
    return band;
}

RTID_API int rtid_estimate_all(rtid_identifier *identifier, rtid_estimate *estimates) {
    const int band = rtid_estimate_plain(identifier, estimates);
    if (RTID_WITH_PROBES) rtid_probed_refine(identifier, band, estimates, NULL);
    return band;
}
