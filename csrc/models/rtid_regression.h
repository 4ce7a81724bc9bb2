/* Online nonlinear regression, targets = f(features), with any learner, on raw samples in time order.
 *
 * Samples are scaled and outliers rejected. In time order a learner forgets one part of a surface while it
 * learns the next (catastrophic forgetting), so each sample is followed by experience replay from the
 * reservoir. When the scaling changes, the learner starts again. It then owes some passes over the reservoir,
 * and pays them with twice its replays. Until it has caught up, the old model stands in for it, so a
 * half-trained one is never seen. Between ticks the old one is in the learner's place, and is what is saved,
 * frozen or exported.
 *
 * A linear model, targets = W features + c, learns beside it as the baseline. */
#ifndef RTID_REGRESSION_H
#define RTID_REGRESSION_H

#include "rtid_identifier.h"
#include "rtid_linear.h"
#include "rtid_reservoir.h"

typedef struct {
    int features, targets;
    int replays;
    int passes;             /* over the reservoir, after a change of scale; 0 if it never learns */
    int capacity, patience; /* these three as in rtid_reservoir_config */
    float growth;
    uint32_t seed;
    const rtid_learner_kind *(*kind)(void);
    const void *learner;
} rtid_regression_config;

typedef struct {
    const rtid_regression_config *config;
    const rtid_learner_kind *kind;
    void *learner;
    rtid_reservoir reservoir;
    rtid_linear linear;
    rtid_noise *noises;
    float *sample; /* the owner writes the features here, then the targets */
    float *scaled, *predicted, *linear_predicted;
    float *low, *high;  /* of the features that it has learned from */
    float *mean;        /* of the targets */
    float learned;      /* how many samples that is, up to what float32 can count */
    int32_t idle;       /* samples since the last new one */
    float reach;        /* the squared distance within which a sample is near the training data */
    float *aside;       /* the model that is not in place: its centres, its gains, then the rest */
    int32_t owed;       /* replays, beside the usual ones */
    int32_t relearning; /* the old model stands in */
} rtid_regression;

/* Beside the reservoir's flags: the learner has started again; another model now answers. */
enum { RTID_RESCALED = 8, RTID_REPLACED = 16 };

/* Of the scaling that the learner has. */
RTID_INLINE const float *rtid_regression_centres(const rtid_regression *regression) {
    return regression->relearning ? regression->aside : regression->reservoir.centre;
}

RTID_INLINE const float *rtid_regression_gains(const rtid_regression *regression) {
    return regression->relearning ? regression->aside + regression->reservoir.channels
                                  : regression->reservoir.gain;
}

RTID_API void rtid_regression_place(rtid_regression *regression, const rtid_regression_config *config,
                                    rtid_arena *arena);
RTID_API void rtid_regression_reset(rtid_regression *regression);

/* Predicts regression->sample, scores it and learns it. Returns the flags. */
RTID_API int rtid_regression_learn(rtid_regression *regression, rtid_identifier *identifier);

/* Each writes its own array in the regression, and returns it. */
RTID_API const float *rtid_regression_predict(rtid_regression *regression, const float *features);
RTID_API const float *rtid_regression_predict_linear(rtid_regression *regression, const float *features);

/* For a frozen model: how regression->sample and both predictions of it compare, for one target. */
RTID_API rtid_outcome rtid_regression_compare(const rtid_regression *regression, int target);

/* The same, with whether the sample is near the training data. */
RTID_API rtid_outcome rtid_regression_outcome(const rtid_regression *regression,
                                              const rtid_identifier *identifier, int target);

RTID_API void rtid_regression_freeze(rtid_regression *regression, rtid_identifier *identifier);
RTID_API void rtid_regression_visit_state(rtid_regression *regression, rtid_visitor *visitor);

#endif
