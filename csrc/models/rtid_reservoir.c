#include "rtid_reservoir.h"

/* Samples for the first scaling: early, so that learning can start. A power of two. */
#define RESERVOIR_FIRST 16
/* Samples at which the initial scaling is final: trades its accuracy against repeated relearning. */
#define RESERVOIR_SETTLED 128
/* The cap on n, in capacities: trades keeping rare states against following a changed rig. */
#define RESERVOIR_MEMORY 4
/* One sample in this many lies beyond each end of the range: the 5% and 95% quantiles. */
#define RESERVOIR_QUANTILE 20
/* The most samples in such a tail. */
#define RESERVOIR_TAIL (RTID_MOST_KEPT / RESERVOIR_QUANTILE + 1)
/* Kept samples beyond the growth limit between two measurements of the quantiles, which are slow. */
#define RESERVOIR_CHECK_AFTER 4
/* The most of them that a loaded state may have counted. */
#define RESERVOIR_MOST_UNCHECKED 16
/* Quantiles of a full reservoir that one offer measures; and one more for so many channels, whose updates are
 * longer. */
#define RESERVOIR_FEWEST_QUANTILES 4
#define RESERVOIR_CHANNELS_PER_QUANTILE 4
/* The stride at which they read the samples: about one round then fills a tail. */
#define RESERVOIR_SCATTER 17
/* The work of drawing and moving a sample, in comparisons. */
#define RESERVOIR_DRAWING_WORK 8
/* The fraction of the range added at each end on a rescale: motion that has grown tends to grow further,
 * and each rescale costs a relearning. */
#define RESERVOIR_MARGIN 0.1f
/* After a rescale, samples closer than this fraction of RTID_NOVEL_STEP are merged. */
#define RESERVOIR_DUPLICATE 0.25f
/* Bounds on a scaled distance, so that its square is normal and finite. */
#define RESERVOIR_LEAST_DISTANCE 1e-9f
#define RESERVOIR_MOST_DISTANCE 1e9f
/* Arbitrary: separates this random sequence from others with the same seed. */
#define RESERVOIR_SEED_MIX 0x5BD1E995u
/* Times the patience: the count of far samples stops here, so that it soon falls back after they end. */
#define RESERVOIR_MOST_FAR_RUN 2

RTID_API void rtid_reservoir_place(rtid_reservoir *reservoir, const rtid_reservoir_config *config,
                                   rtid_arena *arena) {
    const int features = config->features, channels = features + config->targets;
    reservoir->features = features, reservoir->channels = channels;
    reservoir->capacity = config->capacity, reservoir->growth = config->growth,
    reservoir->patience = config->patience;
    reservoir->centre = rtid_take_floats(arena, channels);
    reservoir->gain = rtid_take_floats(arena, channels);
    reservoir->samples = rtid_take_floats(arena, reservoir->capacity * channels);
    reservoir->latest = rtid_take_floats(arena, features);
    reservoir->ranges = rtid_take_floats(arena, 2 * channels);
}

RTID_API void rtid_reservoir_reset(rtid_reservoir *reservoir, uint32_t seed) {
    rtid_fill(reservoir->centre, 0.0f, reservoir->channels);
    rtid_fill(reservoir->gain, RTID_CONSTANT_GAIN, reservoir->channels);
    rtid_fill(reservoir->latest, 0.0f, reservoir->features);
    reservoir->scaled = reservoir->settled = reservoir->kept = reservoir->seen = reservoir->unchecked =
        reservoir->far_run = reservoir->unmeasured = reservoir->unsifted = reservoir->thins = 0;
    reservoir->random = seed ^ RESERVOIR_SEED_MIX;
}

RTID_API int rtid_reservoir_scale(const rtid_reservoir *reservoir, const float *sample, int count,
                                  float *scaled) {
    return rtid_scaling_apply(reservoir->centre, reservoir->gain, sample, count, scaled);
}

/* Squared and scaled. It stops adding at `most`. */
RTID_INLINE float reservoir_distance(const rtid_reservoir *reservoir, const float *a, const float *b,
                                     float most) {
    float squared = 0.0f;
    for (int i = 0; i < reservoir->features && squared < most; i++)
        squared += rtid_square(rtid_clamp(rtid_abs(a[i] - b[i]) * reservoir->gain[i],
                                          RESERVOIR_LEAST_DISTANCE, RESERVOIR_MOST_DISTANCE));
    return squared;
}

RTID_API int rtid_reservoir_first_near(const rtid_reservoir *reservoir, const float *features, int among,
                                       float reach) {
    const float *sample = reservoir->samples;
    int i = 0;
    for (; i < among && reservoir_distance(reservoir, features, sample, reach) >= reach; i++)
        sample += reservoir->channels;
    return i;
}

RTID_API float rtid_reservoir_spacing(const rtid_reservoir *reservoir, int index, float most) {
    const float *own = rtid_reservoir_sample(reservoir, index);
    for (int i = 0; i < reservoir->kept; i++)
        if (i != index)
            most =
                rtid_min(most, reservoir_distance(reservoir, own, rtid_reservoir_sample(reservoir, i), most));
    return most;
}

/* Replaces the least value of a binary heap. */
RTID_INLINE void reservoir_replace_least(float *heap, int count, float value) {
    int at = 0;
    for (int child = 1; child < count; at = child, child = 2 * child + 1) {
        child += child + 1 < count && heap[child + 1] < heap[child];
        if (value <= heap[child]) break;
        heap[at] = heap[child];
    }
    heap[at] = value;
}

/* An order statistic: the value with `rank` others above it (side = 1) or below it (side = -1). The samples
 * are read in a scattered order, since in growing motion each would enter the tail. */
static float reservoir_order_statistic(const rtid_reservoir *reservoir, int channel, float side, int rank) {
    const int kept = reservoir->kept;
    float tail[RESERVOIR_TAIL + 1];
    rtid_fill(tail, -RTID_HUGE, rank + 1);
    for (int first = 0; first < RESERVOIR_SCATTER; first++)
        for (int at = first; at < kept; at += RESERVOIR_SCATTER) {
            const float value = side * rtid_reservoir_sample(reservoir, at)[channel];
            if (value > tail[0]) reservoir_replace_least(tail, rank + 1, value);
        }
    return side * tail[0];
}

/* Goes on measuring, for a few passes over a full reservoir. Returns whether it has finished. */
static RTID_APART int reservoir_measure(rtid_reservoir *reservoir) {
    const int rank = rtid_max_int(reservoir->kept / RESERVOIR_QUANTILE, 1);
    int count = reservoir->capacity / rtid_max_int(reservoir->kept, 1) *
                (RESERVOIR_FEWEST_QUANTILES + reservoir->channels / RESERVOIR_CHANNELS_PER_QUANTILE);
    for (; count && reservoir->unmeasured; count--) {
        const int at = --reservoir->unmeasured;
        reservoir->ranges[at] = reservoir_order_statistic(reservoir, at / 2, at % 2 ? 1.0f : -1.0f, rank);
    }
    return !reservoir->unmeasured;
}

static int reservoir_is_outgrown(const rtid_reservoir *reservoir) {
    int outgrown = !reservoir->settled;
    for (int i = 0; i < reservoir->channels; i++) {
        const float *range = reservoir->ranges + 2 * i, centre = reservoir->centre[i];
        outgrown |= rtid_max(range[1] - centre, centre - range[0]) * reservoir->gain[i] > reservoir->growth;
    }
    return outgrown;
}

RTID_API void rtid_reservoir_rescale(rtid_reservoir *reservoir) {
    for (int i = 0; i < reservoir->channels; i++) {
        float low = reservoir->ranges[2 * i], high = reservoir->ranges[2 * i + 1];
        if (reservoir->settled && reservoir->gain[i] < RTID_CONSTANT_GAIN) {
            float margin = RESERVOIR_MARGIN * (high - low);
            low = rtid_min(low - margin, rtid_reservoir_unscale(reservoir, i, -1.0f));
            high = rtid_max(high + margin, rtid_reservoir_unscale(reservoir, i, 1.0f));
        }
        rtid_scaling_fit(low, high, &reservoir->centre[i], &reservoir->gain[i]);
    }
    if ((reservoir->thins = reservoir->settled)) reservoir->seen = reservoir->kept;
    reservoir->scaled = 1, reservoir->unsifted = reservoir->kept;
    reservoir->settled |= reservoir->kept >= RESERVOIR_SETTLED;
}

RTID_API const float *rtid_reservoir_sift(rtid_reservoir *reservoir, int *work) {
    const float close = rtid_square(RESERVOIR_DUPLICATE * RTID_NOVEL_STEP);
    while (reservoir->unsifted && *work > 0) {
        const int sifted = reservoir->kept - reservoir->unsifted, among = reservoir->thins ? sifted : 0;
        float *next = rtid_reservoir_sample(reservoir, sifted);
        uint32_t shuffle =
            (uint32_t)reservoir->unsifted; /* not the seed's: least squares should not depend on it */
        const int drawn = rtid_random_below(&shuffle, reservoir->unsifted--);
        rtid_trade(next, next + drawn * reservoir->channels, reservoir->channels, 1);
        const int twin = rtid_reservoir_first_near(reservoir, next, among, close);
        *work -= twin + RESERVOIR_DRAWING_WORK;
        if (twin == among) return next;
        rtid_copy(next, rtid_reservoir_sample(reservoir, --reservoir->kept), reservoir->channels);
        reservoir->seen = reservoir->kept;
    }
    return NULL;
}

/* A new sample counts as sifted, since its owner learns it as it comes. */
static int reservoir_keep(rtid_reservoir *reservoir, const float *sample) {
    const int sifted = reservoir->kept - reservoir->unsifted,
              is_full = reservoir->kept == reservoir->capacity;
    reservoir->seen += reservoir->seen < RESERVOIR_MEMORY * reservoir->capacity;
    int at = is_full ? rtid_random_below(&reservoir->random, reservoir->seen) : reservoir->kept++;
    if (at >= reservoir->capacity) return 0;
    if (at >= sifted && reservoir->unsifted) {
        rtid_copy(rtid_reservoir_sample(reservoir, at), rtid_reservoir_sample(reservoir, sifted),
                  reservoir->channels);
        at = sifted, reservoir->unsifted -= is_full;
    }
    rtid_copy(rtid_reservoir_sample(reservoir, at), sample, reservoir->channels);
    return 1;
}

/* After a sample has been kept: starts a measurement if one is due. */
static void reservoir_review(rtid_reservoir *reservoir, int beyond_growth) {
    const int kept = reservoir->kept;
    if (reservoir->settled) {
        if (reservoir->unmeasured || (reservoir->unchecked += beyond_growth) < RESERVOIR_CHECK_AFTER) return;
        reservoir->unchecked = 0;
    } else if (kept & (kept - 1))
        return;
    reservoir->unmeasured = 2 * reservoir->channels;
}

RTID_INLINE int reservoir_consider(rtid_reservoir *reservoir, const float *sample, float *scaled) {
    const float novel = RTID_NOVEL_STEP * RTID_NOVEL_STEP;
    int far = rtid_reservoir_scale(reservoir, sample, reservoir->channels, scaled), beyond_growth = 0;
    /* The count falls gradually instead of resetting, because a large oscillation passes through the old
     * range twice a cycle. */
    reservoir->far_run =
        far ? rtid_min_int(reservoir->far_run + 1, RESERVOIR_MOST_FAR_RUN * reservoir->patience)
            : rtid_max_int(reservoir->far_run - 1, 0);
    if (far && reservoir->scaled && reservoir->far_run <= reservoir->patience) return RTID_IS_FAR;
    if (reservoir->kept && reservoir_distance(reservoir, sample, reservoir->latest, novel) < novel)
        return far;
    rtid_copy(reservoir->latest, sample, reservoir->features);
    for (int i = 0; i < reservoir->channels; i++) beyond_growth |= rtid_abs(scaled[i]) > reservoir->growth;
    if (reservoir_keep(reservoir, sample)) reservoir_review(reservoir, beyond_growth);
    return RTID_IS_NEW | far;
}

RTID_API int rtid_reservoir_offer(rtid_reservoir *reservoir, const float *sample, float *scaled) {
    const int flags = reservoir_consider(reservoir, sample, scaled);
    if (reservoir->kept < RESERVOIR_FIRST) reservoir->unmeasured = 0; /* sifting has left too few */
    const int outgrown =
        reservoir->unmeasured && reservoir_measure(reservoir) && reservoir_is_outgrown(reservoir);
    return outgrown ? flags | RTID_OUTGROWN : flags;
}

RTID_API void rtid_reservoir_visit_state(rtid_reservoir *reservoir, rtid_visitor *visitor) {
    rtid_visit_floats(visitor, "centre", RTID_LASTING, reservoir->centre, reservoir->channels);
    rtid_visit_floats(visitor, "gain", RTID_LASTING, reservoir->gain, reservoir->channels);
    rtid_visit_int(visitor, "scaled", RTID_LASTING, &reservoir->scaled, 0, 1);
    rtid_visit_int(visitor, "settled", RTID_LASTING, &reservoir->settled, 0, 1);
    rtid_visit_int(visitor, "kept", RTID_LEARNED, &reservoir->kept, 0, reservoir->capacity);
    rtid_visit_floats(visitor, "reservoir", RTID_LEARNED, reservoir->samples,
                      reservoir->kept * reservoir->channels);
    rtid_visit_int(visitor, "seen", RTID_LEARNED, &reservoir->seen, 0,
                   RESERVOIR_MEMORY * reservoir->capacity);
    rtid_visit(visitor, "random", RTID_LEARNED, RTID_BITS, &reservoir->random, 1);
    rtid_visit_int(visitor, "unchecked", RTID_RUNNING, &reservoir->unchecked, 0, RESERVOIR_MOST_UNCHECKED);
    rtid_visit_int(visitor, "far_run", RTID_RUNNING, &reservoir->far_run, 0,
                   RESERVOIR_MOST_FAR_RUN * reservoir->patience);
    rtid_visit_floats(visitor, "latest", RTID_RUNNING, reservoir->latest, reservoir->features);
    rtid_visit_int(visitor, "unmeasured", RTID_RUNNING, &reservoir->unmeasured, 0, 2 * reservoir->channels);
    rtid_visit_floats(visitor, "quantiles", RTID_RUNNING, reservoir->ranges, 2 * reservoir->channels);
    rtid_visit_int(visitor, "unsifted", RTID_RUNNING, &reservoir->unsifted, 0, reservoir->capacity);
    rtid_visit_int(visitor, "thins", RTID_RUNNING, &reservoir->thins, 0, 1);
    reservoir->unsifted = rtid_min_int(reservoir->unsifted, reservoir->kept);
}
