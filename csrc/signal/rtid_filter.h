/* A 4th-order Butterworth low-pass over many channels, as two state-variable filter sections:
 *
 *     H(s) = 1 / ((s^2 + k1 s + 1) (s^2 + k2 s + 1)),   s in units of the cutoff
 *
 * The integrators are trapezoidal with gain g = tan(pi cutoff / rate), which is the prewarped bilinear
 * transform. Unlike a direct form, the sections keep their gain in float32 at a thousandth of the rate. */
#ifndef RTID_FILTER_H
#define RTID_FILTER_H

#include "rtid_state.h"
#include "rtid_vector.h"

#define FILTER_DAMPING_1 1.84775907f  /* k1 = 2 cos(pi / 8) */
#define FILTER_DAMPING_2 0.765366865f /* k2 = 2 cos(3 pi / 8) */

/* Floats of state for each channel. */
#define RTID_FILTER_STATES 4

typedef struct {
    float gains[2][3];
} rtid_filter;

/* `cutoff` is a share of the rate, under a half. */
RTID_PRIVATE void rtid_filter_design(rtid_filter *filter, float cutoff) {
    float g = rtid_sin(RTID_PI * cutoff) / rtid_cos(RTID_PI * cutoff);
    for (int i = 0; i < 2; i++) {
        float *gains = filter->gains[i];
        gains[0] = 1.0f / (1.0f + g * (g + (i ? FILTER_DAMPING_2 : FILTER_DAMPING_1)));
        gains[1] = g * gains[0];
        gains[2] = g * gains[1];
    }
}

RTID_INLINE v8 filter_section(const float *gains, float *band_state, float *low_state, v8 input) {
    v8 band = rtid_get(band_state), low = rtid_get(low_state), difference = v8_sub(input, low);
    v8 new_band = v8_add_product(v8_mul(v8_all(gains[0]), band), v8_all(gains[1]), difference);
    v8 increment = v8_add_product(v8_mul(v8_all(gains[1]), band), v8_all(gains[2]), difference),
       output = v8_add(low, increment);
    rtid_put(band_state, v8_sub(v8_add(new_band, new_band), band));
    rtid_put(low_state, v8_add(output, increment));
    return output;
}

RTID_INLINE int rtid_filter_floats(int channels) { return RTID_FILTER_STATES * RTID_PITCH(channels); }

RTID_INLINE float *rtid_filter_take_states(rtid_arena *arena, int channels) {
    return rtid_take_rows(arena, rtid_filter_floats(channels), RTID_FILTER_STATES * channels);
}

/* `states` holds four rows, and the padding of `input` is zero. */
RTID_INLINE void rtid_filter_run(const rtid_filter *given, float *states, const float *input, float *output,
                                 int channels) {
    const rtid_filter held = *given, *filter = RTID_BY_LANE ? &held : given;
    const int pitch = RTID_PITCH(channels);
    float *first = states, *second = first + pitch, *third = second + pitch, *fourth = third + pitch;
    if (RTID_BY_LANE) v8_store(output + RTID_PADDED(channels) - 8, v8_all(0.0f));
    for (int i = 0; i < channels; i += RTID_STEP) {
        v8 half_way = filter_section(filter->gains[0], first + i, second + i, rtid_get(input + i));
        rtid_put(output + i, filter_section(filter->gains[1], third + i, fourth + i, half_way));
    }
}

/* Call it at least once in each period of the cutoff. No state can turn subnormal in so short a time. */
RTID_PRIVATE void rtid_filter_flush(float *states, int channels) {
    for (const float *end = states + rtid_filter_floats(channels); states < end; states += RTID_STEP)
        rtid_put(states, v8_flush(rtid_get(states), RTID_FLUSH_FACTOR));
}

RTID_PRIVATE void rtid_filter_visit_state(float *states, int channels, const char *name,
                                          rtid_visitor *visitor) {
    for (int i = 0; i < RTID_FILTER_STATES; i++)
        rtid_visit_floats(visitor, name, RTID_RUNNING, states + i * RTID_PITCH(channels), channels);
}

#endif
