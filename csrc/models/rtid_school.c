#include "rtid_school.h"

/* Replayed steps for each sample. One leaves a third more error, and none twice as much. */
#define SCHOOL_REPLAYS 2
/* The pace is this over the outputs' time scale, which for a sine makes it about its frequency. */
#define SCHOOL_PACE 1.5f
#define SCHOOL_FASTEST 0.5f
/* An integrator's pace is this over the shortest time scale of any channel. */
#define SCHOOL_INTEGRATING_PACE 1.0f
/* By how many times a deviation must grow, or the pace move, for a restart. */
#define SCHOOL_OUTGROWN 2.0f
/* Samples for which the pace and the dead time may still change. */
#define SCHOOL_YOUNG 4096
/* A member that diverges goes back to its snapshot; if again within so many windows, to its start. */
#define SCHOOL_PROBATION 2

RTID_API void rtid_school_place(rtid_school *school, const rtid_bank *bank, uint32_t seed,
                                rtid_arena *arena) {
    const rtid_bank_config *config = bank->config;
    rtid_member member;
    rtid_contestant contestant;
    school->seed = seed;
    rtid_excitation_place(&school->excitation, config->inputs, config->outputs, RTID_SCHOOL_TAPE, arena);
    rtid_dead_time_place(&school->dead_time, config->inputs == 1 ? config->outputs : 0, arena);
    school->members = RTID_TAKE(arena, rtid_member, config->forms);
    for (int i = 0; i < config->forms; i++)
        rtid_member_place(school->members ? &school->members[i] : &member, config, i, arena);
    school->contestants = RTID_TAKE(arena, rtid_contestant, config->forms + 1);
    for (int i = 0; i <= config->forms; i++)
        rtid_contestant_place(school->contestants ? &school->contestants[i] : &contestant, bank, i, arena);
    school->strays = RTID_TAKE(arena, rtid_strays, config->outputs);
    school->gains = rtid_take_floats(arena, config->outputs);
    school->origins = rtid_take_floats(arena, config->outputs + config->inputs);
    school->probation = RTID_TAKE(arena, int32_t, config->forms);
}

/* Until the inputs have varied for a window. The bank goes on answering as it is. */
static void school_wait(rtid_school *school, const rtid_bank *bank) {
    rtid_dead_time_reset(&school->dead_time);
    for (int i = 0; i <= bank->config->forms; i++)
        rtid_contestant_reset(&school->contestants[i], bank->config->outputs);
    for (int o = 0; o < bank->config->outputs; o++) rtid_strays_reset(&school->strays[o]);
    school->teaching = school->seen = 0, school->window_left = RTID_SHORTEST_WINDOW;
}

RTID_API void rtid_school_reset(rtid_school *school, const rtid_bank *bank) {
    rtid_excitation_reset(&school->excitation);
    for (int i = 0; i < bank->config->forms; i++) rtid_member_reset(&school->members[i]);
    school_wait(school, bank);
}

/* The first form keeps to the outputs' slowest motion, and the others follow the rig's quickest. */
static float school_pace(const rtid_school *school, const rtid_bank *bank, int form) {
    const rtid_excitation *excitation = &school->excitation;
    const float pace =
        bank->config->integrating[form]
            ? SCHOOL_INTEGRATING_PACE / rtid_excitation_lag(excitation, excitation->tape.channels, 0)
            : SCHOOL_PACE / rtid_excitation_lag(excitation, excitation->outputs, form > 0);
    return rtid_min(SCHOOL_FASTEST, pace);
}

static int school_pace_has_moved(const rtid_school *school, const rtid_bank *bank, int form) {
    const float pace = school_pace(school, bank, form), old = bank->entries[form].net.pace;
    return pace > SCHOOL_OUTGROWN * old || old > SCHOOL_OUTGROWN * pace;
}

RTID_INLINE uint32_t school_seed(const rtid_school *school, int member) {
    uint32_t seed = school->seed;
    seed = rtid_random(&seed) + (uint32_t)member;
    return rtid_random(&seed);
}

/* The keeper takes over an entry, with its scores. It is tried again from the next window on. */
static void school_keep(rtid_school *school, rtid_bank *bank, int entry) {
    rtid_contestant *kept = &school->contestants[bank->config->forms];
    rtid_bank_keep(bank, entry);
    for (int o = 0; o < bank->config->outputs; o++) {
        kept->trials[o] = school->contestants[entry].trials[o];
        rtid_trial_discard(&kept->trials[o]);
    }
    kept->entered = rtid_bank_keeper(bank)->tracker.age = 0;
}

static void school_restart(rtid_school *school, rtid_bank *bank, int delay) {
    const rtid_bank_config *config = bank->config;
    const int leader = rtid_bank_leader(bank);
    if (leader >= 0) school_keep(school, bank, leader);
    for (int i = 0; i < config->forms; i++) {
        rtid_entry *entry = &bank->entries[i];
        entry->delay = delay;
        entry->net.pace = school_pace(school, bank, i);
        for (int c = 0; c < config->outputs + config->inputs; c++) {
            const rtid_variogram *variogram = &school->excitation.variograms[c];
            entry->centre[c] = variogram->origin + variogram->mean;
            entry->scale[c] = c < rtid_recurrent_integrators(&entry->net.shape)
                                  ? rtid_variogram_motion(variogram, 1.0f / entry->net.pace)
                                  : rtid_variogram_scale(variogram);
        }
        rtid_member_restart(&school->members[i], entry, school_seed(school, i));
        rtid_contestant_reset(&school->contestants[i], config->outputs);
        school->probation[i] = 0;
    }
    if (leader < 0) rtid_fill(bank->entries[config->linear].shares, 1.0f, config->outputs);
    rtid_pass_start(&school->replay);
    school->teaching = 1;
    school->seen = school->excitation.tape.count + school->excitation.archive.tape.count;
    school->window_left = rtid_trial_window((int)school->seen);
}

/* The first form never integrates, so its entry has the plain deviations. */
static int school_is_outgrown(const rtid_school *school, const rtid_bank *bank) {
    int outgrown = 0;
    for (int c = 0; c < school->excitation.tape.channels; c++) {
        const rtid_variogram *variogram = &school->excitation.variograms[c];
        const float most = SCHOOL_OUTGROWN * bank->entries[0].scale[c];
        outgrown |= rtid_variogram_deviation(variogram) > most ||
                    rtid_variogram_scale(variogram) > SCHOOL_OUTGROWN * most;
    }
    return outgrown;
}

/* The keeper has no pace until it first keeps an entry. */
RTID_INLINE int school_has_keeper(const rtid_bank *bank) { return rtid_bank_keeper(bank)->net.pace > 0.0f; }

/* Returns whether the members were restarted. */
static int school_end_window(rtid_school *school, rtid_bank *bank, float *errors) {
    const rtid_entry *first = &bank->entries[0];
    const int samples = (int)school->excitation.samples, forms = bank->config->forms;
    const int varied = rtid_excitation_mark(&school->excitation);
    school->window_left = rtid_trial_window((int)school->seen);
    if (!school->teaching) {
        if (varied) school_restart(school, bank, 0);
        return varied;
    }
    rtid_contest_close(school->contestants, bank, school->gains, (int)school->seen, errors);
    if (samples <= SCHOOL_YOUNG) {
        const int delay = rtid_dead_time_choose(&school->dead_time, (int)first->delay);
        if (delay != first->delay || school_pace_has_moved(school, bank, 0) ||
            school_pace_has_moved(school, bank, bank->config->linear)) {
            school_restart(school, bank, delay);
            return 1;
        }
    }
    for (int i = 0; i < forms + school_has_keeper(bank); i++) {
        const rtid_entry *entry = &bank->entries[i];
        rtid_contestant *contestant = &school->contestants[i];
        rtid_contestant_enter(contestant, entry);
        if (i == forms)
            rtid_copy(contestant->state, entry->tracker.state, entry->net.shape.states);
        else {
            rtid_member_state(&school->members[i], entry, bank->work.gradient, contestant->state);
            school->probation[i] -= school->probation[i] > 0;
        }
    }
    return 0;
}

static void school_recover(rtid_school *school, rtid_bank *bank, int i) {
    rtid_contestant *contestant = &school->contestants[i];
    if (contestant->entered && !school->probation[i])
        rtid_member_resume(&school->members[i], &bank->entries[i], contestant->snapshot);
    else {
        if (rtid_bank_leader(bank) == i) school_keep(school, bank, i);
        rtid_member_restart(&school->members[i], &bank->entries[i],
                            school_seed(school, i + (int)school->excitation.samples));
        rtid_contestant_reset(contestant, bank->config->outputs);
    }
    school->probation[i] = SCHOOL_PROBATION;
}

static void school_step(rtid_school *school, rtid_bank *bank, float *predicted) {
    const rtid_tape *tape = &school->excitation.tape;
    const int forms = bank->config->forms, newest = rtid_tape_newest(tape);
    rtid_stored_row replayed[SCHOOL_REPLAYS];
    for (int r = 0; r < SCHOOL_REPLAYS; r++) {
        if (school->replay.part == PASS_ON_TAPE && !school->replay.left) rtid_pass_start(&school->replay);
        replayed[r] = rtid_pass_next(&school->replay, &school->excitation.archive, tape);
    }
    rtid_fill(predicted, 0.0f, bank->config->outputs);
    for (int i = 0; i < forms; i++) {
        rtid_member *member = &school->members[i];
        rtid_entry *entry = &bank->entries[i];
        rtid_member_learn(member, &member->live, bank, entry, rtid_bank_read(bank, entry, tape, newest));
        rtid_bank_blend(bank, entry, predicted);
        for (int r = 0; r < SCHOOL_REPLAYS; r++)
            rtid_member_learn(member, &member->replay, bank, entry,
                              rtid_bank_read_stored(bank, entry, &replayed[r]));
        if (member->failed)
            school_recover(school, bank, i);
        else
            rtid_member_publish(member, entry, 1 + SCHOOL_REPLAYS);
    }
    if (!school_has_keeper(bank)) return;
    rtid_entry *keeper = rtid_bank_keeper(bank);
    rtid_bank_follow(bank, keeper, &keeper->net, &keeper->tracker,
                     rtid_bank_read(bank, keeper, tape, newest) |
                         (keeper->tracker.age ? 0 : RTID_READ_BEGINS));
    rtid_bank_blend(bank, keeper, predicted);
}

static void school_try(rtid_school *school, rtid_bank *bank, const float *predicted) {
    rtid_tape *tape = &school->excitation.tape;
    const int forms = bank->config->forms, newest = rtid_tape_newest(tape);
    const int settled = rtid_tape_age(tape, newest) >= 2 * RTID_MOST_DELAY;
    for (int o = 0; settled && rtid_tape_measured(tape, newest) && o < bank->config->outputs; o++)
        if (rtid_strays_check(&school->strays[o],
                              (rtid_tape_row(tape, newest)[o] - predicted[o]) * school->gains[o]))
            rtid_tape_mark(tape, newest, RTID_STRAY);
    for (int i = 0; i <= forms; i++)
        rtid_contestant_run(&school->contestants[i], bank, &bank->entries[i], &school->excitation,
                            school->gains,
                            i < forms ? school->members[i].live.state : bank->entries[i].tracker.state);
}

RTID_API int rtid_school_teach(rtid_school *school, rtid_bank *bank, const float *sample, int measured,
                               int starts_run, float *predicted, float *errors, rtid_observer *observer) {
    rtid_excitation *excitation = &school->excitation;
    const int outputs = bank->config->outputs;
    const int flags = rtid_excitation_add(excitation, sample, measured, starts_run,
                                          school->teaching ? bank->entries[0].net.pace : 0.0f, observer);
    if (!(flags & RTID_TAPED)) return 0;
    if (flags & RTID_EXCITED) {
        school_wait(school, bank);
        rtid_fill(errors, RTID_UNTRIED, outputs);
    }
    for (int c = 0; c < excitation->tape.channels; c++) school->origins[c] = excitation->variograms[c].origin;
    for (int o = 0; o < outputs; o++)
        school->gains[o] = 1.0f / rtid_variogram_deviation(&excitation->variograms[o]);
    if (excitation->samples <= SCHOOL_YOUNG)
        rtid_dead_time_add(&school->dead_time, &excitation->tape, school->origins);
    if (school->teaching && school_is_outgrown(school, bank)) {
        if (excitation->samples > SCHOOL_YOUNG) rtid_report(observer, RTID_EVENT_RESCALE, 0.0);
        school_restart(school, bank, (int)bank->entries[0].delay);
        return 0;
    }
    if (!school->window_left && school_end_window(school, bank, errors)) return 0;
    school->window_left--;
    if (!school->teaching) return 0;
    school->seen += school->seen < RTID_TRIAL_MEMORY;
    school_step(school, bank, predicted);
    school_try(school, bank, predicted);
    return 1;
}

RTID_API void rtid_school_visit_state(rtid_school *school, const rtid_bank *bank, rtid_visitor *visitor) {
    rtid_excitation_visit_state(&school->excitation, visitor);
    rtid_dead_time_visit_state(&school->dead_time, visitor);
    for (int i = 0; i < bank->config->forms; i++) {
        rtid_member_visit_state(&school->members[i], visitor);
        rtid_visit_int(visitor, "probation", RTID_LEARNED, &school->probation[i], 0, SCHOOL_PROBATION);
    }
    for (int i = 0; i <= bank->config->forms; i++)
        rtid_contestant_visit_state(&school->contestants[i], bank, i, visitor);
    for (int o = 0; o < bank->config->outputs; o++) rtid_strays_visit_state(&school->strays[o], visitor);
    rtid_visit_int(visitor, "members_seen", RTID_LEARNED, &school->seen, 0, RTID_TRIAL_MEMORY);
    rtid_visit_int(visitor, "teaching", RTID_LEARNED, &school->teaching, 0, 1);
    rtid_visit_int(visitor, "window_left", RTID_LEARNED, &school->window_left, 0, RTID_LONGEST_WINDOW);
    rtid_pass_visit_state(&school->replay, visitor);
}
