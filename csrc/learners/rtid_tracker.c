#include "rtid_tracker.h"

/* P and S stay between these magnitudes, so that no product overflows or turns subnormal. */
#define TRACKER_TINY 1e-15f
#define TRACKER_MOST 1e6f
/* Steps. At first the state is too far off for its linearisation, so R starts at 1 and fades this slowly. */
#define TRACKER_EASING 3.0f

RTID_API void rtid_tracker_place(rtid_tracker *tracker, int states, int columns, rtid_arena *arena) {
    tracker->width = RTID_PADDED(columns);
    tracker->state = rtid_take_floats(arena, states);
    tracker->covariance = rtid_take_floats(arena, states * RTID_PADDED(states));
    tracker->effects = rtid_take_floats(arena, states * tracker->width);
}

RTID_API void rtid_tracker_place_work(rtid_tracker_work *work, const rtid_recurrent_shape *largest,
                                      int columns, rtid_arena *arena) {
    const int states = largest->states;
    rtid_recurrent_place_work(&work->net, largest, arena);
    work->slopes = rtid_take_floats(arena, states * RTID_PADDED(states));
    work->product = rtid_take_floats(arena, states * RTID_PADDED(states));
    work->gradient = rtid_take_floats(arena, columns ? states * RTID_PADDED(columns) + RTID_LANES : 0);
}

RTID_API void rtid_tracker_begin(rtid_tracker *tracker, const rtid_recurrent *net, const float *outputs) {
    const int states = net->shape.states, stride = RTID_PADDED(states);
    rtid_fill(tracker->state, 0.0f, states);
    rtid_copy(tracker->state, outputs, rtid_recurrent_integrators(&net->shape));
    rtid_fill(tracker->covariance, 0.0f, states * stride);
    for (int i = 0; i < states; i++) tracker->covariance[i * stride + i] = 1.0f;
    rtid_fill(tracker->effects, 0.0f, states * tracker->width);
    tracker->age = 0;
}

RTID_INLINE v8 tracker_limit(v8 value) {
    return v8_flush(v8_min(v8_max(value, v8_all(-TRACKER_MOST)), v8_all(TRACKER_MOST)), TRACKER_TINY);
}

/* Adds to `sum` each row of a matrix, times its factor. Four sums at a time hide the wait for each addition.
 */
RTID_INLINE void tracker_blend(float *sum, const float *factors, const float *matrix, int rows, int width) {
    int i = 0;
    for (; i + 32 <= width; i += 32) {
        v8 sums[4];
        RTID_UNROLL
        for (int j = 0; j < 4; j++) sums[j] = v8_load(sum + i + 8 * j);
        for (int k = 0; k < rows; k++) {
            const v8 factor = v8_all(factors[k]);
            RTID_UNROLL
            for (int j = 0; j < 4; j++)
                sums[j] = v8_add_product(sums[j], factor, v8_load(matrix + k * width + i + 8 * j));
        }
        RTID_UNROLL
        for (int j = 0; j < 4; j++) v8_store(sum + i + 8 * j, sums[j]);
    }
    for (; i < width; i += 8) {
        v8 one = v8_load(sum + i);
        for (int k = 0; k < rows; k++)
            one = v8_add_product(one, v8_all(factors[k]), v8_load(matrix + k * width + i));
        v8_store(sum + i, one);
    }
}

/* Writes a row vector times a square matrix. */
RTID_INLINE void tracker_multiply(float *product, const float *vector, const float *matrix, int size) {
    const int stride = RTID_PADDED(size);
    for (int i = 0; i < stride; i += 8) {
        v8 sum = v8_all(0.0f);
        for (int k = 0; k < size; k++)
            sum = v8_add_product(sum, v8_all(vector[k]), v8_load(matrix + k * stride + i));
        v8_store(product + i, tracker_limit(sum));
    }
}

/* Writes one row's derivatives by the state, and by the weights directly. */
RTID_INLINE void tracker_derive(const rtid_tracker *tracker, const rtid_recurrent *net, int row, float factor,
                                rtid_tracker_work *work, float *by_state, float *by_weight) {
    rtid_recurrent_derive(net, row, factor, &work->net, by_state, tracker->width ? by_weight : NULL);
    for (int i = RTID_PADDED(rtid_recurrent_weights(&net->shape)); i < tracker->width; i++)
        by_weight[i] = 0.0f;
}

RTID_API float rtid_tracker_measure(const rtid_tracker *tracker, const rtid_recurrent *net,
                                    const float *inputs, int output, float noise, rtid_tracker_work *work) {
    const int states = net->shape.states, stride = RTID_PADDED(states), width = tracker->width;
    const float predicted = rtid_recurrent_evaluate(net, tracker->state, inputs, &work->net)[output];
    tracker_derive(tracker, net, states + output, 1.0f, work, work->slopes, work->gradient);
    tracker_blend(work->gradient, work->slopes, tracker->effects, states, width);
    tracker_multiply(work->product, work->slopes, tracker->covariance, states);
    if (tracker->age < RTID_TRACKER_OLD) noise += rtid_exp(-(float)tracker->age / TRACKER_EASING);
    work->variance = rtid_max(rtid_dot(work->slopes, work->product, stride), 0.0f) + noise;
    return predicted;
}

RTID_API void rtid_tracker_correct(rtid_tracker *tracker, const rtid_recurrent *net, float error,
                                   const rtid_tracker_work *work) {
    const int states = net->shape.states, stride = RTID_PADDED(states), width = tracker->width;
    const float inverse = 1.0f / work->variance;
    for (int i = 0; i < states; i++) {
        const float gain =
            rtid_flush(rtid_clamp(work->product[i] * inverse, -TRACKER_MOST, TRACKER_MOST), TRACKER_TINY);
        tracker->state[i] += gain * error;
        rtid_add_scaled(tracker->covariance + i * stride, -gain, work->product, stride);
        rtid_add_scaled(tracker->effects + i * width, -gain, work->gradient, width);
    }
}

RTID_API void rtid_tracker_shift(const rtid_tracker *tracker, const rtid_recurrent *net, const float *change,
                                 float *state) {
    for (int i = 0; i < net->shape.states; i++)
        state[i] += rtid_dot(tracker->effects + i * tracker->width, change, tracker->width);
}

RTID_API void rtid_tracker_advance(rtid_tracker *tracker, const rtid_recurrent *net, const float *inputs,
                                   float noise, float drift, rtid_tracker_work *work) {
    const int states = net->shape.states, stride = RTID_PADDED(states), width = tracker->width;
    const int integrators = rtid_recurrent_integrators(&net->shape);
    float *a = work->slopes, *next = work->gradient, *p = tracker->covariance, *effects = tracker->effects;
    rtid_recurrent_evaluate(net, tracker->state, inputs, &work->net);
    for (int r = 0; r < states; r++) {
        tracker_derive(tracker, net, r, net->pace, work, a + r * stride, next + r * width);
        a[r * stride + r] += 1.0f;
    }
    for (int r = 0; r < states; r++) {
        tracker_blend(next + r * width, a + r * stride, tracker->effects, states, width);
        tracker_multiply(work->product + r * stride, a + r * stride, p, states);
    }
    for (int i = 0; i < states * width; i += 8) v8_store(effects + i, tracker_limit(v8_load(next + i)));
    /* P is symmetric, so A P transposed is P A'. */
    for (int r = 0; r < states; r++)
        for (int c = 0; c < states; c++) p[c * stride + r] = work->product[r * stride + c];
    for (int r = 0; r < states; r++) tracker_multiply(work->product + r * stride, a + r * stride, p, states);
    /* One triangle serves for both, or rounding would part them. */
    for (int r = 0; r < states; r++) {
        const float *row = work->product + r * stride;
        for (int c = 0; c < r; c++) p[r * stride + c] = p[c * stride + r] = row[c];
        p[r * stride + r] = rtid_max(row[r], 0.0f) + (r < integrators ? drift : noise);
    }
    rtid_recurrent_advance(net, tracker->state, &work->net);
    tracker->age += tracker->age < RTID_TRACKER_OLD;
}

RTID_API void rtid_tracker_visit_state(rtid_tracker *tracker, int states, const char *name,
                                       const char *age_name, int role, rtid_visitor *visitor) {
    rtid_visit_floats(visitor, name, role, tracker->state, states);
    rtid_visit_floats(visitor, name, role, tracker->covariance, states * RTID_PADDED(states));
    rtid_visit_floats(visitor, name, role, tracker->effects, states * tracker->width);
    rtid_visit_int(visitor, age_name, role, &tracker->age, 0, RTID_TRACKER_OLD);
}
