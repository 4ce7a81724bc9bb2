#include "rtid_least_squares.h"

/* A term's prior information, as a share of the square of its first value. It is too small to bias an
 * estimate, and stops rounding errors from passing for information when one term repeats another. */
#define LEAST_SQUARES_PRIOR 1e-8f

RTID_API void rtid_least_squares_place(rtid_least_squares *fit, const rtid_least_squares_config *config,
                                       rtid_arena *arena) {
    rtid_linear_place(&fit->linear, config->terms, 1, 0.0f, arena);
    fit->forgetting = config->forgetting;
}

RTID_API void rtid_least_squares_reset(rtid_least_squares *fit) {
    rtid_linear_reset(&fit->linear);
    fit->stale = 0;
}

RTID_API float rtid_least_squares_update(rtid_least_squares *fit, const float *terms, const float *target) {
    rtid_linear *linear = &fit->linear;
    const int count = linear->rls.terms;
    float *information = linear->rls.information;
    if (!rtid_all_usable(terms, count) || !rtid_usable(*target)) return RTID_BAD_SAMPLE;
    if (!linear->begun) linear_begin(linear);
    for (int i = 0; i < count; i++) {
        linear->row[i] = terms[i];
        if (information[i] == 0.0f)
            information[i] = LEAST_SQUARES_PRIOR * rtid_square(rtid_flush(terms[i], 1e-11f));
    }
    linear->row[count] = *target;
    for (int i = count + 1; i < linear->rls.stride; i++) linear->row[i] = 0.0f;
    rtid_rls_update(&linear->rls, linear->row, 1.0f, fit->forgetting);
    fit->stale = 1;
    return rtid_square(rtid_min(rtid_abs(rtid_flush(linear->row[count], RTID_TINY)), RTID_HUGE));
}

static void least_squares_refresh(rtid_least_squares *fit) {
    if (fit->stale) rtid_linear_solve(&fit->linear);
    fit->stale = 0;
}

RTID_API const float *rtid_least_squares_predict(rtid_least_squares *fit, const float *terms) {
    least_squares_refresh(fit);
    rtid_copy(fit->linear.row, terms, fit->linear.rls.terms);
    return rtid_linear_predict(&fit->linear);
}

RTID_API void rtid_least_squares_walk(rtid_least_squares *fit, rtid_walker *walker) {
    least_squares_refresh(fit);
    rtid_linear_walk(&fit->linear, "weights", walker);
}
