#include "rtid_contest.h"

/* Rows from which a run takes its state, before it is scored: a time scale, but at least so many. */
#define CONTEST_SETTLING 24
#define CONTEST_SETTLING_SCALES 1.0f
/* Free steps of the long run for each sample: enough to end within a window. A step that also corrects the
 * state counts as several. */
#define CONTEST_STEPS 12
#define CONTEST_FOLLOWING_COST 6
/* Of the best score, the most that is taken as noise. */
#define CONTEST_FLOOR 0.9f
/* Beside the best one's, a smaller share is dropped: it would cost time and add nothing. */
#define CONTEST_LEAST_SHARE 0.1f

RTID_API void rtid_contestant_place(rtid_contestant *contestant, const rtid_bank *bank, int entry,
                                    rtid_arena *arena) {
    contestant->snapshot = rtid_take_floats(arena, RTID_RECURRENT_ROOM(rtid_bank_weights(bank, entry)));
    contestant->state = rtid_take_floats(arena, rtid_bank_states(bank, entry));
    rtid_tracker_place(&contestant->replay, rtid_bank_states(bank, entry), 0, arena);
    contestant->trials = RTID_TAKE(arena, rtid_trial, bank->config->outputs);
}

RTID_API void rtid_contestant_reset(rtid_contestant *contestant, int outputs) {
    for (int o = 0; o < outputs; o++) rtid_trial_reset(&contestant->trials[o]);
    contestant->entered = 0;
}

RTID_API void rtid_contestant_enter(rtid_contestant *contestant, const rtid_entry *entry) {
    rtid_copy(contestant->snapshot, entry->net.weights, rtid_recurrent_weights(&entry->net.shape));
    rtid_pass_start(&contestant->pass);
    contestant->entered = 1;
}

RTID_INLINE int contest_settling(const rtid_entry *entry) {
    return rtid_round(CONTEST_SETTLING_SCALES / rtid_max(entry->net.pace, RTID_TINY), CONTEST_SETTLING,
                      RTID_TRACKER_OLD);
}

static void contest_run_long(rtid_contestant *contestant, rtid_bank *bank, const rtid_entry *entry,
                             const rtid_recurrent *net, const rtid_excitation *kept, const float *gains) {
    rtid_tracker *tracker = &contestant->replay;
    const int settling = contest_settling(entry);
    for (int cost = 0; cost < CONTEST_STEPS;) {
        const rtid_stored_row stored = rtid_pass_next(&contestant->pass, &kept->archive, &kept->tape);
        if (!stored.tape) return;
        const float *targets = rtid_tape_row(stored.tape, stored.index);
        const int trusted = rtid_tape_trusted(stored.tape, stored.index);
        const int row = rtid_bank_read_stored(bank, entry, &stored);
        if (row & RTID_READ_BEGINS || tracker->age < settling) {
            rtid_bank_follow(bank, entry, net, tracker, row);
            cost += CONTEST_FOLLOWING_COST;
            continue;
        }
        rtid_bank_run(bank, entry, net, tracker->state);
        for (int o = 0; trusted && o < net->shape.outputs; o++)
            rtid_trial_add_long(&contestant->trials[o], targets[o], bank->given[o], gains[o]);
        cost++;
    }
}

RTID_API void rtid_contestant_run(rtid_contestant *contestant, rtid_bank *bank, const rtid_entry *entry,
                                  const rtid_excitation *kept, const float *gains, const float *tracked) {
    const rtid_tape *tape = &kept->tape;
    if (!contestant->entered) return;
    const rtid_recurrent net = {rtid_bank_shape(bank->config, (int)entry->form), entry->net.pace,
                                contestant->snapshot};
    const float *targets = rtid_tape_row(tape, rtid_tape_newest(tape));
    rtid_bank_read(bank, entry, tape, rtid_tape_newest(tape));
    if (rtid_tape_age(tape, rtid_tape_newest(tape)) < entry->delay + contest_settling(entry))
        rtid_copy(contestant->state, tracked, net.shape.states);
    else {
        rtid_bank_run(bank, entry, &net, contestant->state);
        for (int o = 0; rtid_tape_trusted(tape, rtid_tape_newest(tape)) && o < net.shape.outputs; o++)
            rtid_trial_add(&contestant->trials[o], targets[o], bank->given[o], gains[o]);
    }
    contest_run_long(contestant, bank, entry, &net, kept, gains);
}

static float contest_score(const rtid_contestant *contestants, const rtid_bank *bank, int entry, int output) {
    const float handicap = bank->entries[entry].net.shape.integrating ? RTID_INTEGRATING_HANDICAP : 1.0f;
    return handicap * rtid_trial_score(&contestants[entry].trials[output]);
}

/* Returns the best entry, or -1 if none has a score. */
static int contest_best(const rtid_contestant *contestants, const rtid_bank *bank, int output) {
    int best = -1;
    float least = RTID_HUGE;
    for (int i = 0; i <= bank->config->forms; i++) {
        const float score = contest_score(contestants, bank, i, output);
        if (score > 0.0f && score < least) least = score, best = i;
    }
    return best;
}

static void contest_share(const rtid_contestant *contestants, rtid_bank *bank, int output, int best,
                          float gain) {
    const int count = bank->config->forms + 1;
    const rtid_entry *winner = &bank->entries[best];
    const float least = contest_score(contestants, bank, best, output);
    const float floor =
        CONTEST_FLOOR * rtid_min(least, winner->noises[output] * rtid_square(winner->scale[output] * gain));
    float total = 0.0f;
    for (int i = 0; i < count; i++) {
        const float score = contest_score(contestants, bank, i, output);
        const float share = score > 0.0f ? rtid_square((least - floor) / (score - floor)) : 0.0f;
        total += bank->entries[i].shares[output] = share >= CONTEST_LEAST_SHARE ? share : 0.0f;
    }
    for (int i = 0; i < count; i++) bank->entries[i].shares[output] /= total;
}

RTID_API void rtid_contest_close(rtid_contestant *contestants, rtid_bank *bank, const float *gains,
                                 int samples, float *errors) {
    const int count = bank->config->forms + 1;
    for (int o = 0; o < bank->config->outputs; o++) {
        for (int i = 0; i < count; i++) {
            rtid_trial_close(&contestants[i].trials[o], samples);
            bank->entries[i].errors[o] = rtid_trial_error(&contestants[i].trials[o]);
        }
        const int best = contest_best(contestants, bank, o);
        errors[o] = best < 0 ? RTID_UNTRIED : bank->entries[best].errors[o];
        if (best >= 0) contest_share(contestants, bank, o, best, gains[o]);
    }
}

RTID_API void rtid_contestant_visit_state(rtid_contestant *contestant, const rtid_bank *bank, int entry,
                                          rtid_visitor *visitor) {
    const int states = rtid_bank_states(bank, entry);
    rtid_visit_floats(visitor, "snapshots", RTID_LEARNED, contestant->snapshot,
                      rtid_bank_weights(bank, entry));
    rtid_visit_floats(visitor, "snapshot_states", RTID_LEARNED, contestant->state, states);
    rtid_tracker_visit_state(&contestant->replay, states, "long_runs", "long_run_ages", RTID_LEARNED,
                             visitor);
    rtid_pass_visit_state(&contestant->pass, visitor);
    rtid_visit_int(visitor, "entered", RTID_LEARNED, &contestant->entered, 0, 1);
    for (int o = 0; o < bank->config->outputs; o++)
        rtid_trial_visit_state(&contestant->trials[o], RTID_LEARNED, visitor);
}
