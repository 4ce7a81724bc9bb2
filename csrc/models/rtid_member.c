#include "rtid_member.h"

/* The weights' process noise. It lets a network leave its early guesses; a linear model needs less. */
#define MEMBER_DRIFT 1e-3f
#define MEMBER_LINEAR_DRIFT 1e-4f
/* It follows E only up to here. A larger error is likely noise, and that calls for a longer memory. */
#define MEMBER_NOISY 3e-3f
/* That noise fades by this much a step, so that a long run converges. */
#define MEMBER_FADING 1e-4f
/* Extra state noise at the start, and the steps over which it fades. A state that follows the outputs closely
 * lets a pole find a resonance from afar, where a free run would settle on the nearest. */
#define MEMBER_SLACK 0.3f
#define MEMBER_SLACK_STEPS 200.0f
/* The rate of E: trades steadiness against following a falling error. */
#define MEMBER_SMOOTHING 0.01f
/* Times E: the most that one squared innovation adds to it. */
#define MEMBER_MOST_GROWTH 48.0f
/* The bounds of E. Above the upper one the member has diverged. */
#define MEMBER_LEAST_NOISE 1e-12f
#define MEMBER_MOST_NOISE 1e4f
/* A weight beyond this has diverged too. */
#define MEMBER_MOST_WEIGHT 1e3f
/* Steps of a tracker before its errors are the model's, and not those of its start. */
#define MEMBER_SETTLING 16
/* The published average spans this share of the steps so far, up to so many. */
#define MEMBER_AVERAGED 0.05f
#define MEMBER_MOST_AVERAGED 4096.0f
/* Of the priors: the covariance with which it resumes. */
#define MEMBER_RESUMED 1e-3f
/* The count of steps stops here; float32 could not add many more. */
#define MEMBER_MOST_STEPS 1e7f
/* Smaller weights and differences count as zero, against subnormal products. */
#define MEMBER_TINY 1e-12f

RTID_API void rtid_member_place(rtid_member *member, const rtid_bank_config *config, int form,
                                rtid_arena *arena) {
    member->net.shape = rtid_bank_shape(config, form);
    const int count = rtid_recurrent_weights(&member->net.shape);
    member->is_twin = form && config->states[form] == config->states[form - 1] &&
                      config->hidden[form] == config->hidden[form - 1] &&
                      config->integrating[form] == config->integrating[form - 1];
    member->net.weights = rtid_take_floats(arena, RTID_RECURRENT_ROOM(count));
    rtid_ekf_place(&member->ekf, count, arena);
    rtid_tracker_place(&member->live, member->net.shape.states, count, arena);
    rtid_tracker_place(&member->replay, member->net.shape.states, count, arena);
}

RTID_API void rtid_member_reset(rtid_member *member) {
    rtid_recurrent_priors(&member->net.shape, member->ekf.priors);
    rtid_ekf_reset(&member->ekf);
}

static void member_begin(rtid_member *member, rtid_entry *entry, float prior_share) {
    const int count = member->ekf.weights;
    for (int i = 0; i < count; i++) member->ekf.priors[i] *= prior_share;
    rtid_ekf_reset(&member->ekf);
    rtid_recurrent_priors(&member->net.shape, member->ekf.priors);
    rtid_copy(entry->net.weights, member->net.weights, count);
    member->live.age = member->replay.age = member->failed = 0;
}

RTID_API void rtid_member_restart(rtid_member *member, rtid_entry *entry, uint32_t seed) {
    member->net.pace = entry->net.pace;
    rtid_recurrent_draw(&member->net, seed, member->is_twin);
    rtid_fill(entry->noises, 1.0f, member->net.shape.outputs);
    rtid_fill(entry->errors, RTID_UNTRIED, member->net.shape.outputs);
    member->steps = 0.0f;
    member_begin(member, entry, 1.0f);
}

RTID_API void rtid_member_resume(rtid_member *member, rtid_entry *entry, const float *weights) {
    rtid_copy(member->net.weights, weights, member->ekf.weights);
    rtid_fill(entry->noises, 1.0f, member->net.shape.outputs);
    member_begin(member, entry, MEMBER_RESUMED);
}

static void member_note_error(const rtid_member *member, float oversampling, float error, float *noise) {
    const float rate = rtid_max(1.0f / (member->steps + 2.0f), MEMBER_SMOOTHING / oversampling);
    const float squared = rtid_min(rtid_square(rtid_flush(error, MEMBER_TINY)), MEMBER_MOST_GROWTH * *noise);
    *noise = rtid_max(*noise + rate * (squared - *noise), MEMBER_LEAST_NOISE);
}

/* Returns whether every weight is still within bounds. */
static int member_move(rtid_member *member, const float *change) {
    float lanes[RTID_LANES], most = 0.0f;
    v8 largest = v8_all(0.0f);
    for (int i = 0; i < member->ekf.weights; i += 8) {
        const v8 moved = v8_add(v8_load(member->net.weights + i), v8_load(change + i));
        v8_store(member->net.weights + i, v8_flush(moved, MEMBER_TINY));
        largest = v8_max(largest, v8_abs(moved));
    }
    v8_store(lanes, largest);
    for (int i = 0; i < RTID_LANES; i++) most = rtid_max(most, lanes[i]);
    rtid_tracker_shift(&member->live, &member->net, change, member->live.state);
    rtid_tracker_shift(&member->replay, &member->net, change, member->replay.state);
    return most < MEMBER_MOST_WEIGHT;
}

RTID_API void rtid_member_learn(rtid_member *member, rtid_tracker *tracker, rtid_bank *bank,
                                rtid_entry *entry, int row) {
    const rtid_recurrent *net = &member->net;
    const int outputs = net->shape.outputs;
    const float oversampling = rtid_entry_oversampling(entry);
    const float drift = (net->shape.hidden && !net->shape.integrating ? MEMBER_DRIFT : MEMBER_LINEAR_DRIFT) /
                        ((float)outputs * (oversampling + MEMBER_FADING * member->steps));
    if (row & RTID_READ_BEGINS || !tracker->age) rtid_tracker_begin(tracker, net, bank->scaled);
    for (int o = 0; o < outputs && !member->failed; o++) {
        const float predicted = rtid_tracker_measure(tracker, net, bank->scaled + outputs, o,
                                                     rtid_entry_measurement_noise(entry, o), &bank->work);
        rtid_bank_unscale(bank, entry, o, predicted);
        if (!(row & RTID_READ_MEASURED)) continue;
        if (tracker->age >= MEMBER_SETTLING)
            member_note_error(member, oversampling, bank->scaled[o] - predicted, &entry->noises[o]);
        const float spread = rtid_ekf_project(&member->ekf, bank->work.gradient,
                                              drift * rtid_min(entry->noises[o], MEMBER_NOISY));
        /* Rounding can leave P a little indefinite, and a step then teaches the state alone. */
        const float variance = spread >= 0.0f ? spread + bank->work.variance : RTID_HUGE;
        member->failed = !(rtid_abs(spread) < RTID_HUGE) || entry->noises[o] > MEMBER_MOST_NOISE;
        if (member->failed) break;
        const float error =
            rtid_innovation(bank->scaled[o] - predicted, rtid_max(spread, 0.0f) + bank->work.variance);
        rtid_tracker_correct(tracker, net, error, &bank->work);
        member->failed = !member_move(member, rtid_ekf_correct(&member->ekf, error, variance));
    }
    const float slack = MEMBER_SLACK * rtid_exp(-member->steps / (MEMBER_SLACK_STEPS * oversampling));
    if (!member->failed) rtid_bank_advance(bank, entry, net, tracker, rtid_flush(slack, MEMBER_TINY));
    member->steps = rtid_min(member->steps + 1.0f, MEMBER_MOST_STEPS);
}

RTID_API void rtid_member_publish(const rtid_member *member, rtid_entry *entry, int steps) {
    const float span = rtid_min((float)steps + MEMBER_AVERAGED * member->steps, MEMBER_MOST_AVERAGED);
    const v8 rate = v8_all((float)steps / rtid_max(span, (float)steps));
    for (int i = 0; i < member->ekf.weights; i += 8) {
        const v8 old = v8_load(entry->net.weights + i);
        v8_store(
            entry->net.weights + i,
            v8_flush(v8_add_product(old, rate, v8_sub(v8_load(member->net.weights + i), old)), MEMBER_TINY));
    }
}

RTID_API void rtid_member_state(const rtid_member *member, const rtid_entry *entry, float *room,
                                float *state) {
    for (int i = 0; i < member->live.width; i++) room[i] = entry->net.weights[i] - member->net.weights[i];
    rtid_copy(state, member->live.state, member->net.shape.states);
    rtid_tracker_shift(&member->live, &member->net, room, state);
}

RTID_API void rtid_member_visit_state(rtid_member *member, rtid_visitor *visitor) {
    const int states = member->net.shape.states;
    rtid_visit_floats(visitor, "member_weights", RTID_LEARNED, member->net.weights, member->ekf.weights);
    rtid_visit_floats(visitor, "member_pace", RTID_LEARNED, &member->net.pace, 1);
    rtid_visit_floats(visitor, "member_steps", RTID_LEARNED, &member->steps, 1);
    rtid_ekf_visit_state(&member->ekf, visitor);
    rtid_tracker_visit_state(&member->live, states, "trackers", "tracker_ages", RTID_LEARNED, visitor);
    rtid_tracker_visit_state(&member->replay, states, "trackers", "tracker_ages", RTID_LEARNED, visitor);
}
