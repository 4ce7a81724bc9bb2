#include "rtid_anfis.h"

/* A rule e^20 times weaker than the strongest does not fire: float32 would lose it in the sum. */
#define ANFIS_LOG_CUTOFF 20.0f
/* A deviation of 0.5 on the range [-1, 1]. Sharper rules are more local, but leave gaps. */
#define ANFIS_FIRST_SHARPNESS 2.0f
/* Bounds on a distance, in deviations, so that its square is normal and the sum stays under RTID_HUGE. */
#define ANFIS_LEAST_DISTANCE 1e-9f
#define ANFIS_MOST_DISTANCE 1e4f

typedef struct {
    const rtid_anfis_config *config;
    rtid_linear linear;
    float *centres, *sharpness; /* a row of inputs for each rule */
    float *strengths;
    int scattered;
} rtid_anfis;
RTID_SIZE_32(rtid_anfis, 60);

static void *anfis_place(const void *configuration, rtid_arena *arena) {
    const rtid_anfis_config *config = (const rtid_anfis_config *)configuration;
    rtid_anfis measured, *placed = RTID_TAKE(arena, rtid_anfis, 1), *anfis = placed ? placed : &measured;
    anfis->config = config;
    rtid_linear_place(&anfis->linear, config->rules * (config->inputs + 1), config->outputs, RTID_ANFIS_PRIOR,
                      arena);
    anfis->centres = rtid_take_floats(arena, config->rules * config->inputs);
    anfis->sharpness = rtid_take_floats(arena, config->rules * config->inputs);
    anfis->strengths = rtid_take_floats(arena, config->rules);
    anfis->scattered = 0;
    return placed;
}

static void anfis_reset(void *learner) {
    rtid_anfis *anfis = (rtid_anfis *)learner;
    uint32_t seed = anfis->config->seed, random = rtid_random(&seed);
    for (int i = 0; !anfis->scattered && i < anfis->config->rules * anfis->config->inputs; i++)
        anfis->centres[i] = rtid_random_signed(&random), anfis->sharpness[i] = ANFIS_FIRST_SHARPNESS;
    anfis->scattered = 1;
    rtid_linear_reset(&anfis->linear);
}

/* Writes the firing strengths and returns their sum. They are relative to the strongest, so that far from
 * every rule the nearest one still fires. */
static float anfis_fire(rtid_anfis *anfis, const float *features) {
    const int inputs = anfis->config->inputs, rules = anfis->config->rules;
    float nearest = RTID_HUGE, total = 0.0f;
    for (int r = 0; r < rules; r++) {
        const float *centre = anfis->centres + r * inputs, *sharpness = anfis->sharpness + r * inputs;
        float distance = 0.0f;
        for (int i = 0; i < inputs; i++)
            distance += rtid_square(rtid_clamp(rtid_abs(sharpness[i] * (features[i] - centre[i])),
                                               ANFIS_LEAST_DISTANCE, ANFIS_MOST_DISTANCE));
        anfis->strengths[r] = 0.5f * distance;
        nearest = rtid_min(nearest, anfis->strengths[r]);
    }
    for (int r = 0; r < rules; r++) {
        float excess = anfis->strengths[r] - nearest;
        total += anfis->strengths[r] = excess < ANFIS_LOG_CUTOFF ? rtid_exp(-excess) : 0.0f;
    }
    return total;
}

static const float *anfis_predict(void *learner, const float *features) {
    rtid_anfis *anfis = (rtid_anfis *)learner;
    const float normaliser = 1.0f / anfis_fire(anfis, features);
    float *term = anfis->linear.row;
    for (int r = 0; r < anfis->config->rules; r++) {
        float strength = *term++ = anfis->strengths[r] * normaliser;
        for (int i = 0; i < anfis->config->inputs; i++)
            *term++ = rtid_flush(strength * features[i], RTID_FLUSH_CUBED);
    }
    return rtid_linear_predict(&anfis->linear);
}

static void anfis_correct(void *learner, const float *features, const float *targets,
                          const rtid_noise *noises) {
    rtid_linear *linear = &((rtid_anfis *)learner)->linear;
    (void)features;
    rtid_linear_add(linear, targets, noises);
    rtid_linear_solve(linear);
}

static void anfis_visit_state(void *learner, rtid_visitor *visitor) {
    rtid_anfis *anfis = (rtid_anfis *)learner;
    const int count = anfis->config->rules * anfis->config->inputs;
    rtid_visit_floats(visitor, "rule_centres", RTID_LASTING, anfis->centres, count);
    rtid_visit_floats(visitor, "rule_sharpness", RTID_LASTING, anfis->sharpness, count);
    rtid_linear_visit_state(&anfis->linear, "weights", visitor);
}

/* The regressors: for each rule its normalised strength, then that times each input. */
static const float *anfis_terms(const void *learner) { return ((const rtid_anfis *)learner)->linear.row; }

static int anfis_weights(const void *configuration, void *learner, float **start) {
    const rtid_anfis_config *config = (const rtid_anfis_config *)configuration;
    if (learner) *start = ((rtid_anfis *)learner)->linear.weights;
    return config->outputs * RTID_RLS_STRIDE(config->rules * (config->inputs + 1), config->outputs);
}

RTID_API const rtid_learner_kind *rtid_anfis_kind(void) {
    static const rtid_learner_kind kind = {anfis_place,
                                           anfis_reset,
                                           anfis_predict,
                                           anfis_correct,
                                           anfis_visit_state,
                                           anfis_terms,
                                           RTID_IF_LEARNING(anfis_weights)};
    return &kind;
}
