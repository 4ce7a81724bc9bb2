#include "rtid_excitation.h"

/* Ranges: a sample so far outside the range may be a spike. */
#define EXCITATION_FAR 2.0f
/* Samples before the range says anything. */
#define EXCITATION_WARM 16
/* By how many times an input's range must grow between two marks. */
#define EXCITATION_GROWTH 4.0f
/* Rows from before a new excitation that stay on the tape, since they show the state that it started from. */
#define EXCITATION_LEAD 32
/* Deviations within which a rest keeps its inputs, and its smoothed outputs. */
#define EXCITATION_STILL_INPUT 0.05f
#define EXCITATION_STILL_OUTPUT 0.2f
/* A rest starts after so many samples, and so many time scales: the settling is worth learning. */
#define EXCITATION_STILL_SAMPLES 128.0f
#define EXCITATION_STILL_SCALES 16.0f
/* The rate at which outputs are smoothed, so that their noise does not end a rest. */
#define EXCITATION_SMOOTHING 0.0625f

RTID_API void rtid_excitation_place(rtid_excitation *excitation, int inputs, int outputs, int capacity,
                                    rtid_arena *arena) {
    const int channels = inputs + outputs;
    excitation->inputs = inputs, excitation->outputs = outputs;
    rtid_tape_place(&excitation->tape, channels, capacity, arena);
    rtid_archive_place(&excitation->archive, channels, capacity, arena);
    excitation->variograms = RTID_TAKE(arena, rtid_variogram, channels);
    excitation->low = rtid_take_floats(arena, channels);
    excitation->high = rtid_take_floats(arena, channels);
    excitation->spans = rtid_take_floats(arena, inputs);
    excitation->good = rtid_take_floats(arena, channels);
    excitation->held_back = rtid_take_floats(arena, RTID_LONGEST_SPIKE * channels);
    excitation->smoothed = rtid_take_floats(arena, channels);
    excitation->anchor = rtid_take_floats(arena, channels);
}

static void excitation_forget(rtid_excitation *excitation) {
    const int channels = excitation->tape.channels;
    for (int i = 0; i < channels; i++) rtid_variogram_reset(&excitation->variograms[i]);
    rtid_fill(excitation->low, RTID_HUGE, channels);
    rtid_fill(excitation->high, -RTID_HUGE, channels);
    rtid_fill(excitation->spans, 0.0f, excitation->inputs);
    rtid_archive_clear(&excitation->archive);
    excitation->samples = excitation->still = 0;
}

RTID_API void rtid_excitation_reset(rtid_excitation *excitation) {
    rtid_tape_reset(&excitation->tape);
    rtid_tape_reset(&excitation->archive.tape);
    excitation_forget(excitation);
    excitation->spiking = 0;
}

/* Adds the row that is `back` rows before the newest to the statistics. */
static void excitation_count(rtid_excitation *excitation, int back) {
    const rtid_tape *tape = &excitation->tape;
    const int index = rtid_tape_newest(tape) - back;
    for (int i = 0; rtid_tape_measured(tape, index) && i < tape->channels; i++) {
        const float value = rtid_tape_row(tape, index)[i];
        rtid_variogram_add(&excitation->variograms[i], tape, index, rtid_tape_reach(tape) - back, i);
        excitation->low[i] = rtid_min(excitation->low[i], value);
        excitation->high[i] = rtid_max(excitation->high[i], value);
    }
}

static int excitation_is_far(const rtid_excitation *excitation, const float *sample) {
    int far = 0;
    for (int i = 0; excitation->samples >= EXCITATION_WARM && i < excitation->tape.channels; i++) {
        const float margin = EXCITATION_FAR * (excitation->high[i] - excitation->low[i]);
        far |= margin > 0.0f &&
               (sample[i] < excitation->low[i] - margin || sample[i] > excitation->high[i] + margin);
    }
    return far;
}

static int excitation_rests(rtid_excitation *excitation, const float *sample, int starts_run, float pace) {
    const int channels = excitation->tape.channels;
    int moved = starts_run || !(pace > 0.0f);
    for (int i = 0; i < channels; i++) {
        const int is_output = i < excitation->outputs;
        const float rate = is_output && !starts_run ? EXCITATION_SMOOTHING : 1.0f;
        const float room = is_output ? EXCITATION_STILL_OUTPUT : EXCITATION_STILL_INPUT;
        float *smoothed = &excitation->smoothed[i];
        *smoothed = rtid_flush(*smoothed + rate * (sample[i] - *smoothed), RTID_FLUSH_SIGNAL);
        moved |= rtid_abs(*smoothed - excitation->anchor[i]) >
                 room * rtid_variogram_deviation(&excitation->variograms[i]);
    }
    if (moved) rtid_copy(excitation->anchor, excitation->smoothed, channels);
    excitation->still = moved ? 0 : rtid_min_int((int)excitation->still + 1, RTID_EXCITATION_OLD);
    return (float)excitation->still > EXCITATION_STILL_SAMPLES &&
           (float)excitation->still * pace > EXCITATION_STILL_SCALES;
}

static int excitation_has_grown(const rtid_excitation *excitation) {
    int grown = 0;
    for (int i = 0; i < excitation->inputs; i++) {
        const float span =
            excitation->high[excitation->outputs + i] - excitation->low[excitation->outputs + i];
        grown |= excitation->spans[i] > 0.0f && span > EXCITATION_GROWTH * excitation->spans[i];
    }
    return grown;
}

RTID_API int rtid_excitation_add(rtid_excitation *excitation, const float *sample, int measured,
                                 int starts_run, float pace, rtid_observer *observer) {
    rtid_tape *tape = &excitation->tape;
    const int channels = tape->channels, far = excitation_is_far(excitation, sample),
              held = (int)excitation->spiking;
    if (!far && excitation_rests(excitation, sample, starts_run, pace) && !held) return 0;
    excitation->samples += excitation->samples < RTID_EXCITATION_OLD;
    rtid_archive_catch(&excitation->archive, tape);
    if (far && held < RTID_LONGEST_SPIKE) {
        rtid_copy(excitation->held_back + excitation->spiking++ * channels, sample, channels);
        rtid_tape_add(tape, excitation->good, 0, starts_run);
        return RTID_TAPED;
    }
    if (held && !far) rtid_report(observer, RTID_EVENT_FAR, 0.0);
    excitation->spiking = 0;
    rtid_copy(excitation->good, sample, channels);
    rtid_tape_add(tape, sample, measured, starts_run);
    for (int i = 0; far && i < held; i++) { /* it has lasted, so it was motion */
        rtid_tape_write(tape, rtid_tape_newest(tape) - held + i, excitation->held_back + i * channels,
                        measured);
        excitation_count(excitation, held - i);
    }
    excitation_count(excitation, 0);
    if (!excitation_has_grown(excitation)) return RTID_TAPED;
    /* The statistics start just before it, so that a single step counts as motion. */
    excitation_forget(excitation);
    tape->count = rtid_min_int((int)tape->count, EXCITATION_LEAD);
    for (int back = rtid_min_int(RTID_LONGEST_SPIKE + 1, (int)tape->count - 1); back >= 0; back--)
        excitation_count(excitation, back);
    return RTID_TAPED | RTID_EXCITED;
}

RTID_API int rtid_excitation_mark(rtid_excitation *excitation) {
    int varied = 0;
    for (int i = 0; i < excitation->inputs; i++) {
        const int channel = excitation->outputs + i;
        excitation->spans[i] = rtid_max(excitation->high[channel] - excitation->low[channel], 0.0f);
        varied |= excitation->spans[i] > 0.0f;
    }
    return varied;
}

RTID_API float rtid_excitation_lag(const rtid_excitation *excitation, int count, int knees) {
    float lag = RTID_LONGEST_LAG;
    for (const rtid_variogram *each = excitation->variograms; each < excitation->variograms + count; each++) {
        if (!(each->variance > 0.0f)) continue;
        lag = rtid_min(lag, rtid_variogram_lag(each));
        if (knees) lag = rtid_min(lag, rtid_variogram_knee(each));
    }
    return lag;
}

RTID_API void rtid_excitation_visit_state(rtid_excitation *excitation, rtid_visitor *visitor) {
    const int channels = excitation->tape.channels;
    float *rows[] = {excitation->low, excitation->high, excitation->good, excitation->smoothed,
                     excitation->anchor};
    rtid_tape_visit_state(&excitation->tape, "tape", "tape_counts", RTID_LEARNED, visitor);
    rtid_archive_visit_state(&excitation->archive, visitor);
    for (int i = 0; i < channels; i++)
        rtid_variogram_visit_state(&excitation->variograms[i], "variogram", RTID_LEARNED, visitor);
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++)
        rtid_visit_floats(visitor, "excitation", RTID_RUNNING, rows[i], channels);
    rtid_visit_floats(visitor, "excitation", RTID_RUNNING, excitation->spans, excitation->inputs);
    rtid_visit_floats(visitor, "excitation", RTID_RUNNING, excitation->held_back,
                      RTID_LONGEST_SPIKE * channels);
    rtid_visit_int(visitor, "spiking", RTID_RUNNING, &excitation->spiking, 0, RTID_LONGEST_SPIKE);
    rtid_visit_int(visitor, "still", RTID_RUNNING, &excitation->still, 0, RTID_EXCITATION_OLD);
    rtid_visit_int(visitor, "excited_samples", RTID_LEARNED, &excitation->samples, 0, RTID_EXCITATION_OLD);
}
