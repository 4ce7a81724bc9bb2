/* Reservoir sampling of past data for replay, and robust scaling from its quantiles.
 *
 * Once the reservoir is full, the n-th new sample replaces a random one with probability capacity / n
 * (Algorithm R). n is capped, so that old samples age out. A sample is new only if its scaled features
 * have moved by RTID_NOVEL_STEP since the last new one.
 *
 * Each channel's 5 to 95% range maps to [-1, 1]. That is measured on the first 16 samples, again at 32, 64
 * and 128, and then only when the data has outgrown it. Quantiles make it robust to spikes.
 *
 * No call takes more than a few passes over the samples. The quantiles are measured one after another, over
 * several offers. After a change of scale the owner sifts the samples, a few at a time. */
#ifndef RTID_RESERVOIR_H
#define RTID_RESERVOIR_H

#include "rtid_scaling.h"
#include "rtid_state.h"
#include "rtid_vector.h"

/* The largest capacity; it bounds the stack and the nearest-neighbour searches. */
#define RTID_MOST_KEPT 1024
/* The scaled distance that makes a sample new, so that a rest does not fill the reservoir. Smaller keeps
 * finer detail, over less of the past. */
#define RTID_NOVEL_STEP 0.1f
/* Samples in a running mean; float32 could not add many more. */
#define RTID_MOST_COUNTED 1e6f

typedef struct {
    int features, targets;
    int capacity; /* from 128 to RTID_MOST_KEPT */
    float growth; /* by how many times the range must widen to count as outgrown */
    int patience; /* how many far samples in a row are more than a spike */
} rtid_reservoir_config;

typedef struct {
    int features, channels; /* the targets follow the features */
    int capacity, patience;
    float growth;
    float *centre, *gain;
    int32_t scaled;  /* there is a scaling */
    int32_t settled; /* the initial scaling is final */
    float *samples;
    int32_t kept, seen, unchecked, far_run;
    int32_t unmeasured; /* the quantiles that are left, of a measurement in hand */
    int32_t unsifted;   /* the last so many samples */
    int32_t thins;      /* sifting drops twins, since the range has grown */
    uint32_t random;
    float *latest; /* the features of the last new sample */
    float *ranges;
} rtid_reservoir;

enum { RTID_IS_FAR = 1, RTID_IS_NEW = 2, RTID_OUTGROWN = 4 };

RTID_API void rtid_reservoir_place(rtid_reservoir *reservoir, const rtid_reservoir_config *config,
                                   rtid_arena *arena);
RTID_API void rtid_reservoir_reset(rtid_reservoir *reservoir, uint32_t seed);

/* Considers a raw sample for keeping, and writes it scaled. Returns the flags above. On RTID_OUTGROWN the
 * owner must rescale. */
RTID_API int rtid_reservoir_offer(rtid_reservoir *reservoir, const float *sample, float *scaled);

/* Takes the scaling that was measured. Every sample is then unsifted. */
RTID_API void rtid_reservoir_rescale(rtid_reservoir *reservoir);

/* Returns the next sample in a random order, or null if none is left or `work` is spent. After growth it
 * drops those that are one point with an earlier one at the new scale, such as the noise of a long rest. */
RTID_API const float *rtid_reservoir_sift(rtid_reservoir *reservoir, int *work);

/* What one tick may spend on sifting, in comparisons of two samples. */
RTID_INLINE int rtid_reservoir_sifting_work(const rtid_reservoir *reservoir) {
    return 2 * reservoir->capacity;
}

/* Scales the first `count` channels, clipped to +-RTID_FAR. Returns whether any was far. */
RTID_API int rtid_reservoir_scale(const rtid_reservoir *reservoir, const float *sample, int count,
                                  float *scaled);

/* The first of `among` samples that lies within a squared scaled distance, or else `among`. */
RTID_API int rtid_reservoir_first_near(const rtid_reservoir *reservoir, const float *features, int among,
                                       float reach);

/* The squared scaled distance from a sample to the nearest other, or `most` if that is less. */
RTID_API float rtid_reservoir_spacing(const rtid_reservoir *reservoir, int index, float most);

RTID_INLINE float *rtid_reservoir_sample(const rtid_reservoir *reservoir, int index) {
    return reservoir->samples + index * reservoir->channels;
}

RTID_INLINE float rtid_reservoir_unscale(const rtid_reservoir *reservoir, int channel, float scaled) {
    return reservoir->centre[channel] + scaled / rtid_max(reservoir->gain[channel], RTID_LEAST_GAIN);
}

RTID_API void rtid_reservoir_visit_state(rtid_reservoir *reservoir, rtid_visitor *visitor);

#endif
