#include "rtid_recurrent.h"

/* Flush threshold: products of three such values are still normal. */
#define RECURRENT_TINY 1e-9f

/* The damping ratio of the starting poles. A linear model starts closer to ringing, to find modes. */
#define RECURRENT_DAMPING 0.5f
#define RECURRENT_LINEAR_DAMPING 0.2f
/* Radians a sample: the fastest starting pole, short of the Nyquist frequency. */
#define RECURRENT_FASTEST 2.5f
/* The starting poles are an octave apart, but span at most this many. */
#define RECURRENT_OCTAVES 5.0f
/* With several outputs, a linear model's poles are evenly spaced up to this many times the pace. */
#define RECURRENT_EVEN_SPAN 2.7f
/* Octaves below that, over which scattered poles are drawn. */
#define RECURRENT_SCATTER 5.0f

/* Prior variances. Larger ones learn faster, but move further on a poor linearisation. */
#define RECURRENT_DIRECT_PRIOR 0.1f  /* of M, on z */
#define RECURRENT_OUTPUT_PRIOR 0.05f /* of M, on the hidden units */
#define RECURRENT_HIDDEN_PRIOR 0.3f  /* of V */
#define RECURRENT_LINEAR_PRIOR 0.03f /* of a network without hidden units */

RTID_API void rtid_recurrent_place_work(rtid_recurrent_work *work, const rtid_recurrent_shape *largest,
                                        rtid_arena *arena) {
    work->activity = rtid_take_floats(arena, rtid_recurrent_direct(largest) + RTID_PADDED(largest->hidden));
    work->rows = rtid_take_floats(arena, largest->states + largest->outputs);
    work->slopes = rtid_take_floats(arena, largest->hidden);
}

/* Eight rows of a matrix times a vector. Two sums halve the wait for each addition. */
RTID_INLINE v8 recurrent_product(const float *matrix, int height, const float *vector, int columns) {
    v8 even = v8_all(0.0f), odd = even;
    int k = 0;
    for (; k + 1 < columns; k += 2, matrix += 2 * height) {
        even = v8_add_product(even, v8_load(matrix), v8_all(vector[k]));
        odd = v8_add_product(odd, v8_load(matrix + height), v8_all(vector[k + 1]));
    }
    if (k < columns) even = v8_add_product(even, v8_load(matrix), v8_all(vector[k]));
    return v8_flush(v8_add(even, odd), RECURRENT_TINY);
}

RTID_API const float *rtid_recurrent_evaluate(const rtid_recurrent *net, const float *state,
                                              const float *inputs, rtid_recurrent_work *work) {
    const int states = net->shape.states, hidden = net->shape.hidden, rows = states + net->shape.outputs;
    const int direct = rtid_recurrent_direct(&net->shape);
    float *g = work->activity;
    for (int i = 0; i < direct - 1; i++) g[i] = i < states ? state[i] : inputs[i - states];
    g[direct - 1] = 1.0f;
    for (int j = 0; j < hidden; j += 8)
        v8_store(g + direct + j, v8_tanh(recurrent_product(net->weights + j, hidden, g, direct)));
    for (int r = 0; r < rows; r += 8)
        v8_store(work->rows + r,
                 recurrent_product(net->weights + direct * hidden + r, rows, g, direct + hidden));
    return work->rows + states;
}

RTID_API void rtid_recurrent_advance(const rtid_recurrent *net, float *state,
                                     const rtid_recurrent_work *work) {
    const int integrators = rtid_recurrent_integrators(&net->shape);
    for (int i = 0; i < net->shape.states; i++) {
        const float most = i < integrators ? RTID_INTEGRATOR_MOST : RTID_RECURRENT_MOST;
        state[i] = rtid_flush(rtid_clamp(state[i] + net->pace * work->rows[i], -most, most), RECURRENT_TINY);
    }
}

RTID_API void rtid_recurrent_derive(const rtid_recurrent *net, int row, float factor,
                                    rtid_recurrent_work *work, float *by_state, float *by_weight) {
    const int states = net->shape.states, hidden = net->shape.hidden, rows = states + net->shape.outputs;
    const int direct = rtid_recurrent_direct(&net->shape), padded = RTID_PADDED(hidden);
    const float *g = work->activity, *own = net->weights + direct * hidden + row;
    float *slopes = work->slopes;
    if (hidden) v8_store(slopes + padded - 8, v8_all(0.0f));
    for (int j = 0; j < hidden; j++)
        slopes[j] = factor * own[(direct + j) * rows] * (1.0f - rtid_square(g[direct + j]));
    v8_store(by_state + RTID_PADDED(states) - 8, v8_all(0.0f));
    for (int k = 0; k < states; k++) by_state[k] = factor * own[k * rows];
    for (int k = 0; hidden && k < states; k++)
        by_state[k] += rtid_dot(slopes, net->weights + k * hidden, padded);
    if (!by_weight) return;
    /* Each column's padding is overwritten by the next. */
    for (int k = 0; k < direct; k++)
        for (int j = 0; j < hidden; j += 8)
            v8_store(by_weight + k * hidden + j, v8_mul(v8_all(g[k]), v8_load(slopes + j)));
    const int count = rtid_recurrent_weights(&net->shape);
    for (int i = direct * hidden; i < RTID_PADDED(count); i += 8) v8_store(by_weight + i, v8_all(0.0f));
    for (int k = 0; k < direct + hidden; k++) by_weight[direct * hidden + k * rows + row] = factor * g[k];
}

/* In radians a sample. */
static float recurrent_frequency(const rtid_recurrent *net, int pole, int poles, uint32_t *scatter) {
    if (scatter) {
        const float place = ((float)pole + 0.5f + 0.5f * rtid_random_signed(scatter)) / (float)poles;
        return rtid_min(RECURRENT_FASTEST,
                        RECURRENT_EVEN_SPAN * net->pace * rtid_exp(-MATH_LN2 * RECURRENT_SCATTER * place));
    }
    if (!net->shape.hidden && net->shape.outputs > 1)
        return rtid_min(RECURRENT_FASTEST, RECURRENT_EVEN_SPAN * net->pace) * (float)(pole + 1) /
               (float)poles;
    const float octaves =
        ((float)pole - 0.5f * (float)(poles - 1)) * rtid_min(1.0f, RECURRENT_OCTAVES / (float)poles);
    return rtid_min(RECURRENT_FASTEST, net->pace * rtid_exp(MATH_LN2 * octaves));
}

/* The states start as pairs of poles around the pace, each of unit gain, and an odd one as a lag. The hidden
 * units start without effect. */
RTID_API void rtid_recurrent_draw(const rtid_recurrent *net, uint32_t seed, int scattered) {
    const rtid_recurrent_shape *shape = &net->shape;
    const int states = shape->states, hidden = shape->hidden, rows = states + shape->outputs;
    const int direct = rtid_recurrent_direct(shape), integrators = rtid_recurrent_integrators(shape);
    const int poles = (states - integrators + 1) / 2, several = shape->inputs + shape->outputs > 2;
    const float damping = hidden ? RECURRENT_DAMPING : RECURRENT_LINEAR_DAMPING;
    float *m = net->weights + direct * hidden;
    rtid_fill(net->weights, 0.0f, rtid_recurrent_weights(shape));
    for (int k = integrators; k < direct; k++)
        for (int j = 0; j < hidden && !(integrators && k >= states && k < direct - 1); j++)
            net->weights[k * hidden + j] = rtid_random_signed(&seed) * rtid_sqrt(3.0f / (float)direct);
    for (int o = 0; o < integrators; o++) m[o * rows + states + o] = 1.0f;
    for (int pole = 0; pole < poles; pole++) {
        const int first = integrators + 2 * pole, second = rtid_min_int(first + 1, states - 1);
        const float frequency = recurrent_frequency(net, pole, poles, scattered ? &seed : NULL);
        const float turn = first == second ? 0.0f : frequency * rtid_sqrt(1.0f - damping * damping);
        const float radius = rtid_exp(first == second ? -frequency : -damping * frequency);
        const float real = (radius * rtid_cos(turn) - 1.0f) / net->pace,
                    imaginary = radius * rtid_sin(turn) / net->pace;
        m[second * rows + first] = imaginary, m[first * rows + second] = -imaginary;
        m[first * rows + first] = m[second * rows + second] = real;
        for (int i = 0; i < shape->inputs; i++)
            m[(states + i) * rows + second] =
                rtid_sqrt(real * real + imaginary * imaginary) * (several ? rtid_random_signed(&seed) : 1.0f);
        for (int o = 0; o < shape->outputs; o++)
            m[first * rows + (integrators ? o : states + o)] =
                several ? rtid_random_signed(&seed) / rtid_sqrt((float)poles) : 1.0f / (float)poles;
    }
}

RTID_API void rtid_recurrent_priors(const rtid_recurrent_shape *shape, float *priors) {
    const int states = shape->states, hidden = shape->hidden, direct = rtid_recurrent_direct(shape);
    const int integrators = rtid_recurrent_integrators(shape);
    for (int k = 0; k < direct; k++, priors += hidden) {
        const int unseen = k < integrators || (integrators && k >= states && k < direct - 1);
        rtid_fill(priors, unseen ? 0.0f : RECURRENT_HIDDEN_PRIOR, hidden);
    }
    for (int k = 0; k < direct + hidden; k++)
        for (int r = 0; r < states + shape->outputs; r++)
            *priors++ = k < integrators || (integrators && r >= states) ? 0.0f
                        : !hidden                                       ? RECURRENT_LINEAR_PRIOR
                        : k < direct                                    ? RECURRENT_DIRECT_PRIOR
                                                                        : RECURRENT_OUTPUT_PRIOR;
}
