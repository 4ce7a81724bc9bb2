#include "rtid_series.h"

#define SERIES_TINY_INPUT 1e-6f     /* smaller inputs count as zero, against subnormal products */
#define SERIES_MOST_POLYNOMIAL 1e6f /* T_k grows exponentially with k outside [-1, 1] */
#define SERIES_MOST_TERM 1e12f      /* keeps a term's square, and sums of them, finite */

typedef struct {
    const rtid_series_config *config;
    rtid_linear linear;
    float *polynomials;
} rtid_series;
RTID_SIZE_32(rtid_series, 48);

static void *series_place(const void *configuration, rtid_arena *arena) {
    const rtid_series_config *config = (const rtid_series_config *)configuration;
    rtid_series measured, *placed = RTID_TAKE(arena, rtid_series, 1), *series = placed ? placed : &measured;
    series->config = config;
    rtid_linear_place(&series->linear, config->terms, config->outputs, RTID_LINEAR_PRIOR, arena);
    series->polynomials = rtid_take_floats(arena, 1 + config->inputs * config->degree);
    return placed;
}

static void series_reset(void *learner) { rtid_linear_reset(&((rtid_series *)learner)->linear); }

static const float *series_predict(void *learner, const float *features) {
    rtid_series *series = (rtid_series *)learner;
    const rtid_series_config *config = series->config;
    const int32_t *factor = config->products;
    float *next = series->polynomials;
    *next++ = 1.0f;
    for (int i = 0; i < config->inputs; i++) {
        float x = rtid_flush(features[i], SERIES_TINY_INPUT), lower = 1.0f, current = x;
        for (int k = 0; k < config->degree; k++) {
            float higher =
                rtid_clamp(2.0f * x * current - lower, -SERIES_MOST_POLYNOMIAL, SERIES_MOST_POLYNOMIAL);
            *next++ = lower = current, current = higher;
        }
    }
    for (int t = 0; t < config->terms; t++) {
        float product = series->polynomials[*factor++];
        for (int f = 1; f < config->factors; f++) product *= series->polynomials[*factor++];
        series->linear.row[t] =
            rtid_clamp(rtid_flush(product, RTID_FLUSH_CUBED), -SERIES_MOST_TERM, SERIES_MOST_TERM);
    }
    return rtid_linear_predict(&series->linear);
}

static void series_correct(void *learner, const float *features, const float *targets,
                           const rtid_noise *noises) {
    rtid_linear *linear = &((rtid_series *)learner)->linear;
    (void)features;
    rtid_linear_add(linear, targets, noises);
    rtid_linear_solve(linear);
}

static void series_visit_state(void *learner, rtid_visitor *visitor) {
    rtid_linear_visit_state(&((rtid_series *)learner)->linear, "weights", visitor);
}

static const float *series_terms(const void *learner) { return ((const rtid_series *)learner)->linear.row; }

static int series_weights(const void *configuration, void *learner, float **start) {
    const rtid_series_config *config = (const rtid_series_config *)configuration;
    if (learner) *start = ((rtid_series *)learner)->linear.weights;
    return config->outputs * RTID_RLS_STRIDE(config->terms, config->outputs);
}

RTID_API const rtid_learner_kind *rtid_series_kind(void) {
    static const rtid_learner_kind kind = {series_place,
                                           series_reset,
                                           series_predict,
                                           series_correct,
                                           series_visit_state,
                                           series_terms,
                                           RTID_IF_LEARNING(series_weights)};
    return &kind;
}
