#include "rtid_neurons.h"

#include "rtid_layer.h"

/* ln 1e-4: a time constant of 10,000 steps, which float32 can still integrate. */
#define NEURONS_SLOWEST (-9.21034f)
/* ln 5: b is then over 0.99, so a faster neuron would be no different. */
#define NEURONS_FASTEST 1.609438f
/* Flush threshold: products of three such numbers are still normal. */
#define NEURONS_TINY 1e-12f
/* Moves the range of ln r to be centred on zero. */
#define NEURONS_EXP_SHIFT 3.8f
/* e^-3.8. */
#define NEURONS_EXP_UNSHIFT 0.0223707719f

RTID_INLINE int neurons_size(const rtid_neuron_layer *layer) { return (layer->inputs + 2) * layer->width; }
RTID_INLINE float *neurons_log_rates(const rtid_neuron_layer *layer) {
    return layer->weights + (layer->inputs + 1) * layer->width;
}

RTID_API void rtid_neurons_place(rtid_neurons *net, const rtid_neurons_config *config, rtid_arena *arena) {
    const int outputs = (int)config->sizes[config->layers - 1];
    int earlier = 0, neurons = 0;
    net->config = config, net->count = config->layers - 1, net->weight_count = 0;
    net->layers = RTID_TAKE(arena, rtid_neuron_layer, net->count);
    for (int l = 0; l < net->count; l++) {
        rtid_neuron_layer measured, *layer = net->layers ? &net->layers[l] : &measured;
        layer->inputs = (int)config->sizes[l], layer->units = (int)config->sizes[l + 1],
        layer->width = RTID_PADDED(layer->units);
        layer->earlier = earlier;
        layer->weights = rtid_take_floats(arena, neurons_size(layer));
        layer->effects = rtid_take_floats(arena, neurons_size(layer));
        layer->inherited = (float *)rtid_take(
            arena, config->exact ? (size_t)layer->units * (size_t)earlier * sizeof(float) : 0);
        layer->states = rtid_take_floats(arena, layer->width);
        layer->outputs = rtid_take_floats(arena, layer->width);
        layer->rates = rtid_take_floats(arena, layer->width);
        layer->shares = rtid_take_floats(arena, layer->width);
        layer->deltas = rtid_take_floats(arena, layer->width);
        earlier += neurons_size(layer), neurons += layer->width;
        net->weight_count += (layer->inputs + 2) * layer->units;
    }
    rtid_optimizer_place(&net->optimizer, &config->optimizer, net->weight_count, arena);
    net->noises = RTID_TAKE(arena, rtid_noise, outputs);
    net->input = rtid_take_floats(arena, (int)config->sizes[0]);
    net->errors = rtid_take_floats(arena, 2 * RTID_PADDED(outputs));
    net->spread = rtid_take_floats(arena, config->exact ? earlier : 0);
    net->stash = rtid_take_floats(arena, neurons);
    net->total = rtid_take_floats(
        arena, config->exact || config->optimizer.kind == RTID_EKF ? RTID_PADDED(net->weight_count) + 8 : 0);
}

RTID_API void rtid_neurons_reset(rtid_neurons *net, float pace) {
    uint32_t seed = net->config->seed, random = rtid_random(&seed);
    float low = rtid_log(pace * net->config->slowest), high = rtid_log(pace * net->config->fastest);
    for (int l = 0; l < net->count; l++) {
        rtid_neuron_layer *layer = &net->layers[l];
        float limit = rtid_sqrt(1.0f / (float)(layer->inputs + 1));
        for (int i = 0; i <= layer->inputs; i++)
            for (int j = 0; j < layer->units; j++)
                layer->weights[i * layer->width + j] = limit * rtid_random_signed(&random);
        for (int j = 0; j < layer->units; j++) {
            /* An output neuron delays everything, so it starts at the fast end. */
            float fraction = l + 1 < net->count || !l ? 0.5f + 0.5f * rtid_random_signed(&random) : 1.0f;
            neurons_log_rates(layer)[j] =
                rtid_clamp(low + fraction * (high - low), NEURONS_SLOWEST, NEURONS_FASTEST);
        }
    }
    for (int o = 0; o < rtid_neurons_last(net)->units; o++)
        net->noises[o].variance = RTID_FIRST_VARIANCE, net->noises[o].trust = 1.0f;
    rtid_fill(net->optimizer.ekf.priors, net->optimizer.config.prior, net->optimizer.ekf.weights);
    rtid_optimizer_reset(&net->optimizer);
    rtid_neurons_settle(net, NULL);
}

RTID_INLINE void neurons_settle(rtid_neurons *net, const float *input, int track) {
    for (int l = 0; l < net->count; l++) {
        rtid_neuron_layer *layer = &net->layers[l];
        if (track) rtid_fill(layer->effects, 0.0f, neurons_size(layer));
        if (track && net->config->exact) rtid_fill(layer->inherited, 0.0f, layer->units * layer->earlier);
        for (int j = 0; j < layer->width; j += 8) {
            v8 sum = v8_all(0.0f);
            if (input) layer_sums(layer->weights + j, layer->width, input, layer->inputs, 1, &sum);
            v8_store(layer->states + j, sum);
            v8_store(layer->outputs + j, v8_tanh(sum));
        }
        if (input) input = layer->outputs;
    }
}

RTID_API void rtid_neurons_settle(rtid_neurons *net, const float *input) { neurons_settle(net, input, 1); }
RTID_API void rtid_neurons_settle_states(rtid_neurons *net, const float *input) {
    neurons_settle(net, input, 0);
}

RTID_API void rtid_neurons_rehearse(rtid_neurons *net, int begin) {
    float *stash = net->stash;
    for (int l = 0; l < net->count; stash += net->layers[l++].width)
        for (int j = 0; j < net->layers[l].width; j++) {
            float state = net->layers[l].states[j];
            net->layers[l].states[j] = begin ? 0.0f : stash[j];
            stash[j] = state;
        }
}

/* e^x between the two limits, within 2e-6, by scaling and squaring: a Taylor series at 1/16 of the
 * argument, squared four times. */
RTID_INLINE v8 neurons_exp(v8 x) {
    v8 r = v8_mul(v8_add(x, v8_all(NEURONS_EXP_SHIFT)), v8_all(0.0625f)), r2 = v8_mul(r, r);
    v8 high =
        v8_add_product(v8_add_product(v8_all(1.0f / 24), r, v8_all(1.0f / 120)), r2, v8_all(1.0f / 720));
    v8 middle = v8_add_product(v8_add_product(v8_all(0.5f), r, v8_all(1.0f / 6)), r2, high);
    v8 power = v8_add_product(v8_add(v8_all(1.0f), r), r2, middle);
    for (int i = 0; i < 4; i++) power = v8_mul(power, power);
    return v8_mul(power, v8_all(NEURONS_EXP_UNSHIFT));
}

/* b = 1 - e^-r for r up to 5, with a relative error under 4e-7: a Taylor series at r / 8, then the
 * doubling formula b <- b (2 - b) three times. */
RTID_INLINE v8 neurons_filter_gain(v8 rate) {
    v8 r = v8_mul(rate, v8_all(0.125f)), r2 = v8_mul(r, r);
    v8 high =
        v8_add_product(v8_add_product(v8_all(1.0f / 120), r, v8_all(-1.0f / 720)), r2, v8_all(1.0f / 5040));
    v8 middle = v8_add_product(v8_add_product(v8_all(1.0f / 6), r, v8_all(-1.0f / 24)), r2, high);
    v8 gain = v8_mul(r, v8_add_product(v8_add_product(v8_all(1.0f), r, v8_all(-0.5f)), r2, middle));
    for (int i = 0; i < 3; i++) gain = v8_mul(gain, v8_sub(v8_all(2.0f), gain));
    return gain;
}

RTID_INLINE v8 neurons_low_pass(v8 state, v8 gain, v8 input) {
    return v8_flush(v8_add_product(state, gain, v8_sub(input, state)), NEURONS_TINY);
}

RTID_INLINE v8 neurons_slope(const rtid_neuron_layer *layer, int j) {
    v8 y = v8_load(layer->outputs + j);
    return v8_sub(v8_all(1.0f), v8_mul(y, y));
}

/* Computes r and b. They do not depend on other layers, so the processor can overlap them all. */
static void neurons_set_gains(rtid_neuron_layer *layer, int track) {
    for (int j = 0; j < layer->width; j += 8) {
        float *log_rates = neurons_log_rates(layer) + j;
        v8 log_rate = v8_min(v8_max(v8_load(log_rates), v8_all(NEURONS_SLOWEST)), v8_all(NEURONS_FASTEST));
        v8 rate = neurons_exp(log_rate);
        if (track) v8_store(log_rates, log_rate);
        v8_store(layer->rates + j, rate);
        v8_store(layer->shares + j, neurons_filter_gain(rate));
    }
}

RTID_INLINE void neurons_step_block(rtid_neuron_layer *layer, const float *input, int first, int vectors,
                                    int hidden, int track) {
    const int width = layer->width, inputs = layer->inputs;
    float *effect = layer->effects + first, *states = layer->states + first,
          *outputs = layer->outputs + first;
    v8 sums[2], gains[2], rate_terms[2];
    layer_sums(layer->weights + first, width, input, inputs, vectors, sums);
    for (int j = 0; j < vectors; j++) {
        v8 state = v8_load(states + 8 * j);
        gains[j] = v8_load(layer->shares + first + 8 * j);
        rate_terms[j] = v8_mul(v8_load(layer->rates + first + 8 * j), v8_sub(sums[j], state));
        state = neurons_low_pass(state, gains[j], sums[j]);
        v8_store(states + 8 * j, state);
        v8_store(outputs + 8 * j, hidden ? v8_tanh(state) : state);
    }
    if (!track) return;
    for (int i = 0; i <= inputs; i++, effect += width) {
        /* Decaying towards a tiny number, not to zero, is cheaper than flushing. */
        v8 drive = v8_all(i < inputs ? input[i] + NEURONS_TINY : 1.0f);
        for (int j = 0; j < vectors; j++) {
            v8 old = v8_load(effect + 8 * j);
            v8_store(effect + 8 * j, v8_add_product(old, gains[j], v8_sub(drive, old)));
        }
    }
    for (int j = 0; j < vectors; j++)
        v8_store(effect + 8 * j, v8_flush(v8_mul(v8_sub(v8_all(1.0f), gains[j]),
                                                 v8_add(v8_load(effect + 8 * j), rate_terms[j])),
                                          NEURONS_TINY));
}

static void neurons_step_layer(rtid_neuron_layer *layer, const float *input, int hidden, int track) {
    int first = 0;
#ifdef RTID_WIDE
    for (; first + 16 <= layer->width; first += 16) neurons_step_block(layer, input, first, 2, hidden, track);
#endif
    for (; first < layer->width; first += 8) neurons_step_block(layer, input, first, 1, hidden, track);
}

/* Real-time recurrent learning: passes the sensitivities of the layer below through this layer's filters. */
static void neurons_inherit(rtid_neurons *net, const rtid_neuron_layer *below, rtid_neuron_layer *layer) {
    float *couplings = below->deltas, *sum_effects = net->spread;
    for (int unit = 0; unit < layer->units; unit++) {
        float *inherited = layer->inherited + unit * layer->earlier;
        v8 gain = v8_all(layer->shares[unit]);
        for (int i = 0; i < below->width; i++)
            couplings[i] = i < below->units ? rtid_flush(layer->weights[i * layer->width + unit] *
                                                             (1.0f - rtid_square(below->outputs[i])),
                                                         NEURONS_TINY)
                                            : 0.0f;
        rtid_fill(sum_effects, 0.0f, below->earlier);
        for (int i = 0; below->earlier && i < below->units; i++)
            rtid_add_scaled(sum_effects, couplings[i], below->inherited + i * below->earlier, below->earlier);
        for (int p = 0; p < below->earlier; p += 8)
            v8_store(inherited + p, neurons_low_pass(v8_load(inherited + p), gain, v8_load(sum_effects + p)));
        inherited += below->earlier;
        for (int p = 0; p < neurons_size(below); p += below->width)
            for (int j = 0; j < below->width; j += 8)
                v8_store(inherited + p + j,
                         neurons_low_pass(v8_load(inherited + p + j), gain,
                                          v8_mul(v8_load(couplings + j), v8_load(below->effects + p + j))));
    }
}

RTID_API const float *rtid_neurons_step(rtid_neurons *net, const float *input, int track) {
    for (int i = 0; i < net->layers[0].inputs; i++) net->input[i] = rtid_flush(input[i], NEURONS_TINY);
    input = net->input;
    for (int l = 0; l < net->count; l++) neurons_set_gains(&net->layers[l], track);
    for (int l = 0; l < net->count; input = net->layers[l++].outputs) {
        neurons_step_layer(&net->layers[l], input, l + 1 < net->count, track);
        if (l && track && net->config->exact) neurons_inherit(net, &net->layers[l - 1], &net->layers[l]);
    }
    return input;
}

/* Static backpropagation from the last layer's deltas. With `learn`, it also updates the weights. */
RTID_INLINE void neurons_sweep(rtid_neurons *net, int learn) {
    for (int l = net->count - 1; l >= 0; l--) {
        rtid_neuron_layer *layer = &net->layers[l];
        if (l) {
            rtid_neuron_layer *below = layer - 1;
            layer_sweep(layer->weights, below->outputs, layer->inputs, layer->deltas, layer->width / 8,
                        LAYER_PASS_BACK, below->deltas);
            for (int j = 0; j < below->width; j += 8)
                v8_store(
                    below->deltas + j,
                    v8_flush(v8_mul(v8_load(below->deltas + j), neurons_slope(below, j)), RTID_FLUSH_SIGNAL));
        }
        const int width = layer->width, size = neurons_size(layer);
        float *weights = layer->weights, *effects = layer->effects;
        for (int j = 0; learn && j < width; j += 8) {
            v8 delta = v8_load(layer->deltas + j);
            for (int p = j; p < size; p += width)
                v8_store(weights + p, v8_add_product(v8_load(weights + p), delta, v8_load(effects + p)));
        }
    }
}

RTID_API void rtid_neurons_gradient(rtid_neurons *net, const float *blend, float *packed) {
    rtid_neuron_layer *last = rtid_neurons_last(net);
    const int exact = net->config->exact;
    rtid_copy(last->deltas, blend, last->units);
    if (exact) {
        rtid_fill(net->spread, 0.0f, last->earlier);
        for (int o = 0; o < last->units; o++)
            rtid_add_scaled(net->spread, blend[o], last->inherited + o * last->earlier, last->earlier);
    } else
        neurons_sweep(net, 0);
    for (rtid_neuron_layer *layer = net->layers; layer <= last; layer++)
        for (int p = 0; p < neurons_size(layer); p += layer->width, packed += layer->units)
            for (int j = 0; j < layer->units; j += 8)
                v8_store(packed + j, exact && layer < last ? v8_load(net->spread + layer->earlier + p + j)
                                                           : v8_mul(v8_load(layer->deltas + j),
                                                                    v8_load(layer->effects + p + j)));
    v8_store(packed, v8_all(0.0f));
}

static void neurons_add(rtid_neurons *net, const float *packed) {
    for (rtid_neuron_layer *layer = net->layers; layer < net->layers + net->count; layer++)
        for (int p = 0; p < neurons_size(layer); p += layer->width)
            packed = layer_add_packed(layer->weights + p, 1.0f, packed, layer->units);
}

/* Sequential EKF updates. The step cannot be rerun, so each output's error is corrected to first order for
 * the weight changes before it. */
static void neurons_kalman_step(rtid_neurons *net, const rtid_noise *noises) {
    const int outputs = rtid_neurons_last(net)->units, padded = RTID_PADDED(net->weight_count);
    float *blend = net->errors + RTID_PADDED(outputs), *gradient = net->optimizer.gradient,
          *total = net->total;
    rtid_fill(total, 0.0f, padded);
    for (int o = 0; o < outputs; o++) {
        rtid_fill(blend, 0.0f, outputs);
        blend[o] = 1.0f;
        rtid_neurons_gradient(net, blend, gradient);
        float error = rtid_flush(net->errors[o] - rtid_dot(gradient, total, padded), RTID_TINY);
        rtid_add_scaled(total, 1.0f, rtid_optimizer_measure(&net->optimizer, error, &noises[o]), padded);
    }
    neurons_add(net, total);
}

RTID_API void rtid_neurons_correct(rtid_neurons *net, const float *target, const rtid_noise *noises) {
    rtid_neuron_layer *last = rtid_neurons_last(net);
    rtid_optimizer *optimizer = &net->optimizer;
    const int kalman = optimizer->config.kind == RTID_EKF, plain = rtid_optimizer_is_plain(optimizer);
    float step = plain ? rtid_optimizer_step(optimizer) : 1.0f, *errors = plain ? last->deltas : net->errors;
    for (int o = 0; o < last->units; o++)
        errors[o] =
            (kalman ? 1.0f : step * noises[o].trust) * rtid_flush(target[o] - last->outputs[o], NEURONS_TINY);
    if (kalman)
        neurons_kalman_step(net, noises);
    else if (!plain) {
        rtid_neurons_gradient(net, errors, optimizer->gradient);
        neurons_add(net, rtid_optimizer_descend(optimizer));
    } else if (net->config->exact) {
        rtid_neurons_gradient(net, errors, net->total);
        neurons_add(net, net->total);
    } else
        neurons_sweep(net, 1);
    rtid_optimizer_count(optimizer);
}

RTID_API float rtid_neurons_update(rtid_neurons *net, const float *input, const float *target) {
    const int outputs = rtid_neurons_last(net)->units;
    float squared = 0.0f;
    if (!rtid_all_usable(input, net->layers[0].inputs) || !rtid_all_usable(target, outputs))
        return RTID_BAD_SAMPLE;
    const float *output = rtid_neurons_step(net, input, 1);
    if (!rtid_all_usable(output, outputs)) return RTID_DIVERGED;
    for (int o = 0; o < outputs; o++) {
        squared += rtid_square(rtid_flush(target[o] - output[o], RTID_TINY));
        if (net->optimizer.config.kind == RTID_EKF) rtid_noise_add(&net->noises[o], target[o] - output[o]);
    }
    rtid_neurons_correct(net, target, net->noises);
    return squared;
}

RTID_API void rtid_neurons_visit_state(rtid_neurons *net, rtid_visitor *visitor) {
    for (rtid_neuron_layer *layer = net->layers; layer < net->layers + net->count; layer++) {
        for (int p = 0; p < neurons_size(layer); p += layer->width) {
            rtid_visit_floats(visitor, "weights", RTID_LASTING, layer->weights + p, layer->units);
            rtid_visit_floats(visitor, "effects", RTID_RUNNING, layer->effects + p, layer->units);
        }
        rtid_visit_floats(visitor, "states", RTID_RUNNING, layer->states, layer->units);
        if (net->config->exact)
            rtid_visit_floats(visitor, "inherited", RTID_RUNNING, layer->inherited,
                              layer->units * layer->earlier);
    }
    for (int o = 0; o < rtid_neurons_last(net)->units; o++)
        rtid_visit_floats(visitor, "variance", RTID_LASTING, &net->noises[o].variance, 1);
    rtid_optimizer_visit_state(&net->optimizer, visitor);
}
