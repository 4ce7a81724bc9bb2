#include "rtid_despiker.h"

/* The outlier threshold, in MADs or in roughnesses. Far above the usual 3 deviations: it misses small
 * spikes, but leaves real motion alone. */
#define DESPIKER_THRESHOLD 10.0f
/* Ticks before the roughness is reliable enough to report events. */
#define DESPIKER_SETTLED 16
/* Ticks in the roughness: trades steadiness against following a change. */
#define DESPIKER_MEMORY 256
/* The floor for a position, in encoder steps: above the second difference of 2 that quantisation can give. */
#define DESPIKER_POSITION_FLOOR 4.0f
/* The floor for other channels, as a fraction of their range: a drive can give a real short pulse, so only
 * a large one is a spike. */
#define DESPIKER_RANGE_FLOOR 0.5f
/* Spike limits: the most that one outlier adds to the roughness. */
#define DESPIKER_ROUGHNESS_CLIP 4.0f
/* Spike limits: a jump restarts the run, so it needs more evidence than a spike. */
#define DESPIKER_JUMP_LIMITS 4.0f
/* A step of this fraction of the range is a jump even if others like it are near. */
#define DESPIKER_JUMP_RANGE 0.25f
/* Times the largest lasting step: an input that switches so far may also switch back at once. */
#define DESPIKER_EDGE_MARGIN 1.25f
/* The bits of a double's low word that a float keeps. */
#define DESPIKER_FLOAT_BITS 3

RTID_API void rtid_despiker_place(rtid_despiker *despiker, int channels, int positions, rtid_arena *arena) {
    despiker->channels = channels;
    despiker->positions = positions;
    despiker->each = RTID_TAKE(arena, rtid_despiked, channels);
}

RTID_API void rtid_despiker_reset(rtid_despiker *despiker) {
    despiker->filled = despiker->seen = 0;
    for (int i = 0; i < despiker->channels; i++) despiker->each[i].roughness = despiker->each[i].edge = 0.0f;
}

static float despiker_median(float *values, int count) {
    for (int i = 1; i < count; i++) {
        const float value = values[i];
        int j = i;
        for (; j > 0 && value < values[j - 1]; j--) values[j] = values[j - 1];
        values[j] = value;
    }
    return 0.5f * (values[count / 2] + values[(count - 1) / 2]);
}

/* Only a position needs double precision, since its size says nothing of its steps. */
static float despiker_difference(const double *window, int newer, int older, int is_position) {
    return is_position ? (float)(window[newer] - window[older]) : (float)window[newer] - (float)window[older];
}

/* The Hampel test on the window's offsets. Returns whether it replaced the middle one. */
static int despiker_repair(float *offsets, float limit) {
    float values[RTID_DESPIKER_WINDOW];
    for (int i = 0; i < 6; i++) values[i] = offsets[i + 1] - offsets[i];
    const float slope = despiker_median(values, 6);
    for (int i = 0; i < 7; i++) values[i] = offsets[i] - slope * (float)(i - 3);
    const float median = despiker_median(values, 7), distance = rtid_abs(offsets[3] - median);
    if (distance <= limit) return 0;
    for (int i = 0; i < 7; i++) values[i] = rtid_abs(values[i] - median);
    if (distance <= DESPIKER_THRESHOLD * despiker_median(values, 7)) return 0;
    offsets[3] = median;
    return 1;
}

/* Whether the step into the middle tick is unlike every step around it, or a large part of the range. */
static int despiker_is_jump(const rtid_despiked *channel, const float *offsets, float limit) {
    const float step = offsets[3], before = -offsets[5], range = channel->high - channel->low;
    float threshold = rtid_max(DESPIKER_JUMP_LIMITS * limit, DESPIKER_THRESHOLD * rtid_abs(before));
    /* After a sudden start the steps stay as large, or grow. After a jump they do not. */
    float growth = RTID_HUGE, least = RTID_HUGE;
    for (int i = 0; i < RTID_DESPIKER_DELAY; i++)
        growth = rtid_min(growth, rtid_sign(step) * ((offsets[i] - offsets[i + 1]) - before));
    threshold = rtid_max(threshold, growth);
    if (range > DESPIKER_THRESHOLD * threshold && rtid_abs(step) > DESPIKER_JUMP_RANGE * range) return 1;
    for (int i = 0; i < 6; i++)
        if (i != 3) least = rtid_min(least, rtid_abs(step - (offsets[i] - offsets[i + 1])));
    return least > threshold;
}

/* The step into the middle tick, as far as every tick before it and from it on bears it out. */
static float despiker_lasting_step(const float *offsets) {
    float least = RTID_HUGE;
    for (int i = 0; i <= RTID_DESPIKER_DELAY; i++)
        for (int j = RTID_DESPIKER_DELAY + 1; j < RTID_DESPIKER_WINDOW; j++)
            least = rtid_min(least, rtid_abs(offsets[i] - offsets[j]));
    return least;
}

/* Whether the motion goes on smoothly from the middle tick, as at each end of a bridged gap. */
RTID_INLINE int despiker_is_corner(const float *offsets, float limit) {
    int is_smooth = 1;
    for (int i = 0; i < RTID_DESPIKER_DELAY; i++)
        is_smooth &= rtid_abs(offsets[i] - 2.0f * offsets[i + 1] + offsets[i + 2]) <= limit;
    return is_smooth;
}

/* Looks closer at a channel whose second difference is over the limit. */
static RTID_APART void despiker_examine(rtid_despiker *despiker, int index, float limit,
                                        rtid_observer *observer) {
    rtid_despiked *channel = &despiker->each[index];
    const int is_position = index < despiker->positions,
              is_sure = despiker->seen >= DESPIKER_SETTLED && limit > 0.0f;
    float offsets[RTID_DESPIKER_WINDOW]; /* from the tick before the middle, which is clean already */
    offsets[3] = channel->stride, offsets[4] = 0.0f;
    for (int i = 0; i < 3; i++) offsets[i] = despiker_difference(channel->window, i, 4, is_position);
    if (is_position && despiker_is_corner(offsets, limit)) return;
    for (int i = 5; i < RTID_DESPIKER_WINDOW; i++)
        offsets[i] = despiker_difference(channel->window, i, 4, is_position);
    if (despiker_repair(offsets, rtid_max(limit, DESPIKER_EDGE_MARGIN * channel->edge))) {
        if (is_sure) rtid_report(observer, RTID_EVENT_SPIKE, index);
        channel->window[3] = channel->window[4] + (double)offsets[3];
        despiker->exact = 0;
        channel->middle = (float)channel->window[3];
        channel->stride = despiker_difference(channel->window, 3, 4, is_position);
    } else if (!is_position)
        channel->edge = rtid_max(channel->edge, despiker_lasting_step(offsets));
    else if (is_sure && despiker_is_jump(channel, offsets, limit)) {
        rtid_report(observer, RTID_EVENT_JUMP, index);
        despiker->jumped = 1;
    }
}

/* Takes the channel's new middle tick. Returns the step before it. */
RTID_INLINE float despiker_advance(rtid_despiker *despiker, int index) {
    rtid_despiked *channel = &despiker->each[index];
    const int is_position = index < despiker->positions, is_cached = despiker->has_strides;
    const double *window = channel->window;
    const float before = is_cached ? channel->stride : despiker_difference(window, 4, 5, is_position),
                last = is_cached ? channel->middle : (float)window[4];
    channel->middle = (float)window[3];
    if (is_position) {
        const double stride = window[3] - window[4];
        channel->stride = (float)stride;
        despiker->exact |= (uint32_t)!((uint32_t)rtid_bits_of(stride) << DESPIKER_FLOAT_BITS) << index;
    } else
        channel->stride = channel->middle - last;
    return before;
}

RTID_API int rtid_despiker_push(rtid_despiker *despiker, const double *tick, const float *steps,
                                rtid_observer *observer) {
    const int ready = despiker->filled == RTID_DESPIKER_WINDOW - 1, seen = (int)despiker->seen;
    const float smoothing = 1.0f / (float)(seen + 1);
    despiker->jumped = 0, despiker->exact = 0;
    for (int i = 0; i < despiker->channels; i++) {
        rtid_despiked *channel = &despiker->each[i];
        double *w = channel->window;
        w[6] = w[5], w[5] = w[4], w[4] = w[3], w[3] = w[2], w[2] = w[1], w[1] = w[0], w[0] = tick[i];
        if (!ready) continue;
        const int is_position = i < despiker->positions;
        const float before = despiker_advance(despiker, i);
        if (!seen) channel->low = channel->high = channel->middle;
        const float floor = is_position ? DESPIKER_POSITION_FLOOR * steps[i]
                                        : DESPIKER_RANGE_FLOOR * (channel->high - channel->low);
        const float limit = rtid_max(DESPIKER_THRESHOLD * channel->roughness, floor);
        float curvature = rtid_abs(channel->stride - before);
        if (curvature > limit) {
            despiker_examine(despiker, i, limit, observer);
            if (!seen) channel->low = channel->high = channel->middle;
            curvature = rtid_abs(channel->stride - before);
            if (seen >= DESPIKER_SETTLED && limit > 0.0f)
                curvature = rtid_min(curvature, DESPIKER_ROUGHNESS_CLIP * limit);
        }
        channel->roughness =
            rtid_flush(channel->roughness + smoothing * (curvature - channel->roughness), RTID_FLUSH_STATE);
        channel->low = rtid_min(channel->low, channel->middle);
        channel->high = rtid_max(channel->high, channel->middle);
        despiker->clean[i] = w[3];
    }
    despiker->has_strides = ready;
    if (ready)
        despiker->seen += seen < DESPIKER_MEMORY;
    else
        despiker->filled++;
    if (despiker->jumped) despiker->filled = 0;
    return ready && !despiker->jumped;
}

RTID_API void rtid_despiker_visit_state(rtid_despiker *despiker, rtid_visitor *visitor) {
    despiker->has_strides = 0; /* the visitor may load other windows */
    rtid_visit_int(visitor, "despiker_filled", RTID_RUNNING, &despiker->filled, 0, RTID_DESPIKER_WINDOW - 1);
    rtid_visit_int(visitor, "despiker_seen", RTID_RUNNING, &despiker->seen, 0, DESPIKER_MEMORY);
    for (int i = 0; i < despiker->channels; i++) {
        rtid_despiked *channel = &despiker->each[i];
        rtid_visit(visitor, "despiker_window", RTID_RUNNING, RTID_DOUBLE, channel->window, despiker->filled);
        rtid_visit_floats(visitor, "despiker_scale", RTID_RUNNING, &channel->roughness, 1);
        rtid_visit_floats(visitor, "despiker_scale", RTID_RUNNING, &channel->low, 1);
        rtid_visit_floats(visitor, "despiker_scale", RTID_RUNNING, &channel->high, 1);
        rtid_visit_floats(visitor, "despiker_edge", RTID_RUNNING, &channel->edge, 1);
    }
}
