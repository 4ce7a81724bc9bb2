#include "rtid_probes.h"

/* A level's cutoff over its rate: low enough for the differences to be exact to a part in a thousand. */
#define PROBES_CUTOFF (1.0f / 16)
/* The highest cutoff that one level can be given, where every fourth row still holds its band. */
#define PROBES_MOST_CUTOFF (1.0f / 8)
/* Hz. Above this rate the first stages only smooth, so that the levels still reach slow motion. */
#define PROBES_FASTEST 21000.0f

/* The gate's least floor over the peak move: slower than this, an axis may be sticking. */
#define PROBES_CREEP (1.0f / 64)
/* Rows in the position's noise: trades steadiness against following a change. */
#define PROBES_NOISE_MEMORY 256
/* Rows with a closed gate, after which the filters have decayed to a thousandth and are cleared. */
#define PROBES_QUIET 48

/* Rows that gather before they join the past: about the root of the longest past. */
#define PROBES_GATHERED 256
/* Rows, beyond which the past is halved, so that float32 can still add to it. */
#define PROBES_LONGEST 262144.0f
/* Fadings in one memory: enough for the steps not to show. */
#define PROBES_FADINGS 16.0f
/* Encoder steps in a move, after which a repeated position cannot be quantisation. */
#define PROBES_FAST_STEPS 8.0f

RTID_INLINE int probes_floats(const rtid_probed_axis *axis) {
    return rtid_triangle_row(rtid_probes_columns(axis)) + RTID_PADDED(RTID_SUMS);
}

RTID_INLINE void probes_clear_filters(const rtid_probed_axis *axis, rtid_level *level) {
    rtid_clear(level->filter_states, rtid_filter_floats(rtid_probes_columns(axis)));
}

RTID_API void rtid_probes_place_axis(rtid_probed_axis *axis, int terms, int level_count, rtid_arena *arena) {
    axis->terms = terms;
    rtid_correction_place(&axis->correction, arena);
    axis->levels = RTID_TAKE(arena, rtid_level, level_count);
    for (int l = 0; l < level_count; l++) {
        rtid_level measured, *level = axis->levels ? &axis->levels[l] : &measured;
        level->past = rtid_take_floats(arena, probes_floats(axis));
        level->recent = rtid_take_floats(arena, probes_floats(axis));
        level->filter_states = rtid_filter_take_states(arena, rtid_probes_columns(axis));
    }
}

RTID_API void rtid_probes_restart(rtid_probes *probes) {
    rtid_pyramid_restart(&probes->pyramid);
    for (rtid_probed_axis *axis = probes->each; axis < probes->each + probes->axes; axis++)
        for (rtid_level *level = axis->levels; level < axis->levels + probes->level_count; level++) {
            if (level->closed < PROBES_QUIET) probes_clear_filters(axis, level);
            level->closed = PROBES_QUIET, level->gate = 0.0f;
        }
}

RTID_API void rtid_probes_reset(rtid_probes *probes) {
    const rtid_flaw_scales unknown = {0.0, 0.0f, 0.0f, 0.0f, 0.0f, 0.0f};
    probes->begun = 0;
    for (rtid_probed_axis *axis = probes->each; axis < probes->each + probes->axes; axis++) {
        axis->scales = unknown;
        axis->moves = axis->repeats = 0.0f, axis->moving = 0;
        for (rtid_level *level = axis->levels; level < axis->levels + probes->level_count; level++) {
            rtid_fill(level->past, 0.0f, probes_floats(axis));
            rtid_fill(level->recent, 0.0f, probes_floats(axis));
            rtid_fill(level->slips, 0.0f, RTID_SLIPS);
            level->peak = level->noise = level->unfaded = 0.0f;
            level->seen = level->closed = level->gathered = 0;
            level->speed_shifts = level->droop_shifts = 0;
        }
    }
    rtid_probes_restart(probes);
}

RTID_API void rtid_probes_start(rtid_probes *probes, float rate, float bandwidth) {
    const float fastest = bandwidth > 0.0f ? 2.0f * bandwidth / PROBES_CUTOFF : PROBES_FASTEST;
    probes->rate = rate, probes->first_stage = 0;
    while (probes->first_stage + probes->level_count < RTID_PYRAMID_STAGES &&
           rtid_level_rate(probes, 0) > fastest)
        probes->first_stage++;
    probes->cutoff = bandwidth > 0.0f ? rtid_clamp(bandwidth / rtid_level_rate(probes, 0),
                                                   0.25f * PROBES_CUTOFF, PROBES_MOST_CUTOFF)
                                      : PROBES_CUTOFF;
    rtid_filter_design(&probes->filter, probes->cutoff);
}

static void probes_shift_level(const rtid_probed_axis *axis, rtid_level *level,
                               const rtid_knot_shift *shift) {
    const int columns = rtid_probes_columns(axis);
    if (!shift->shifts || level->peak == 0.0f) return;
    for (int part = 0; part < 2; part++) {
        float *gram = part ? level->recent : level->past, *sums = gram + rtid_triangle_row(columns);
        if (part || sums[RTID_SUM_ROWS] > 0.0f) rtid_knots_shift_gram(shift, gram, columns);
        if (shift->first == RTID_PROBE_DROOP)
            rtid_knots_shift_row(shift, sums + RTID_SUM_SLOPES, sums + RTID_SUM_SLOPES, shift->count, 0.0f,
                                 0.0f);
    }
    for (int i = 0; i < RTID_FILTER_STATES; i++) {
        float *states = level->filter_states + i * RTID_PITCH(columns);
        rtid_knots_shift_row(shift, states + shift->first, states + shift->first, shift->count,
                             states[RTID_PROBE_DIRECTION], states[RTID_PROBE_SPEED]);
    }
}

static RTID_APART void probes_shift_knots(const rtid_probed_axis *axis, rtid_level *level) {
    const rtid_knot_shift speed = {RTID_PROBE_LOW_SPEED, RTID_SPEED_KNOTS, level->speed_shifts, 1.0f,
                                   level->speed_shifts ? -1.0f / axis->scales.top_speed : 0.0f},
                          droop = {RTID_PROBE_DROOP, RTID_DROOP_KNOTS, level->droop_shifts, 0.0f, 0.0f};
    probes_shift_level(axis, level, &speed);
    probes_shift_level(axis, level, &droop);
    level->speed_shifts = level->droop_shifts = 0;
}

RTID_INLINE void probes_settle_level(const rtid_probed_axis *axis, rtid_level *level) {
    if (level->speed_shifts | level->droop_shifts) probes_shift_knots(axis, level);
}

RTID_API void rtid_probes_settle(const rtid_probes *probes) {
    for (const rtid_probed_axis *axis = probes->each; axis < probes->each + probes->axes; axis++)
        for (int l = 0; l < probes->level_count; l++) probes_settle_level(axis, &axis->levels[l]);
}

static void probes_follow_range(const rtid_probes *probes, rtid_probed_axis *axis, float speed, float input) {
    rtid_flaw_scales *scales = &axis->scales;
    int speeds = 0, droops = 0;
    scales->fastest = rtid_max(scales->fastest, speed);
    if (!(scales->top_speed > 0.0f)) scales->top_speed = speed;
    if (!(scales->top_input > 0.0f)) scales->top_input = input;
    for (; speed > 2.0f * scales->top_speed; speeds++) scales->top_speed *= 2.0f;
    for (; input > RTID_DROOP_RATIO * scales->top_input; droops++) scales->top_input *= RTID_DROOP_RATIO;
    if (!(speeds | droops)) return;
    for (rtid_level *level = axis->levels; level < axis->levels + probes->level_count; level++) {
        level->speed_shifts = (int16_t)rtid_min_int(level->speed_shifts + speeds, RTID_SPEED_KNOTS);
        level->droop_shifts = (int16_t)rtid_min_int(level->droop_shifts + droops, RTID_DROOP_KNOTS);
    }
}

/* Sets the level's weight for this row. */
RTID_INLINE void probes_gate(const rtid_probed_axis *axis, rtid_level *level, const float *m) {
    const float s = m[1] + m[2] > 0.0f ? 1.0f : -1.0f;
    const float least = rtid_min(rtid_min(s * m[0], s * m[1]), rtid_min(s * m[2], s * m[3]));
    level->seen += level->seen < PROBES_NOISE_MEMORY;
    level->noise =
        rtid_flush(level->noise + (rtid_abs(m[0] - 2.0f * m[1] + m[2]) - level->noise) / (float)level->seen,
                   RTID_FLUSH_STATE);
    level->peak = rtid_max(level->peak, least);
    rtid_flaws_slip(&axis->scales, level->slips, m[2]);
    const float floor = rtid_max(rtid_max(PROBES_CREEP * level->peak, level->noise), RTID_TINY);
    if (least <= floor) {
        level->gate = 0.0f;
        return;
    }
    level->gate = rtid_smoothstep(rtid_min(least / floor - 1.0f, 1.0f));
}

RTID_INLINE void probes_signals(const rtid_stage *stage, float rate, float *signals) {
    const float *m = stage->moves, *u = stage->inputs, bend = m[1] - m[2];
    rtid_signals_set_position(signals, stage->position, m[0] + m[1] - bend * (1.0f / 6));
    signals[RTID_DQ] = 0.5f * rate * (m[1] + m[2]);
    signals[RTID_DDQ] = rate * rate * (bend + (m[0] - m[3] - 3.0f * bend) * (1.0f / 12));
    signals[RTID_U] = (u[1] + u[3] + 4.0f * u[2]) * (1.0f / 6);
    signals[RTID_DU] = 0.5f * rate * (u[1] - u[3]);
    signals[RTID_DIRECTION] = rtid_sign(signals[RTID_DQ]);
}

/* Writes the unweighted row. Returns whether its terms are finite. */
RTID_INLINE int probes_row(const rtid_probes *probes, int a, const rtid_stage *stage, rtid_level *level,
                           const float *registers, float *row) {
    rtid_probed_axis *axis = &probes->each[a];
    const float *signals = registers + a * RTID_SIGNALS, *m = stage->moves, *u = stage->inputs;
    int finite = rtid_usable(row[RTID_COLUMN_TARGET] = registers[axis->registers[axis->terms]]);
    for (int i = 0; i < axis->terms; i++)
        finite &= rtid_usable(row[RTID_COLUMN_TERMS + i] = registers[axis->registers[i]]);
    if (!(finite && rtid_usable(signals[RTID_DDQ]) && rtid_usable(signals[RTID_DU]) &&
          rtid_usable(signals[RTID_DQ])))
        return 0;
    probes_follow_range(probes, axis, rtid_abs(signals[RTID_DQ]), rtid_abs(signals[RTID_U]));
    const float position =
        (float)(stage->position - axis->scales.origin) - (m[0] + m[1] - (m[1] - m[2]) * (1.0f / 6));
    rtid_flaws_row(&axis->scales, signals, position, level->slips, axis->probes, row);
    /* These two are per sample of the level, since the rate to the fourth power could overflow. */
    row[RTID_PROBE_FLEX_INPUT] = u[1] + u[3] - 2.0f * u[2];
    row[RTID_PROBE_FLEX_MOTION] = m[0] - m[3] - 3.0f * (m[1] - m[2]);
    row[RTID_COLUMN_ACCELERATION] = signals[RTID_DDQ];
    return 1;
}

RTID_INLINE void probes_add_sums(float *sums, float weight, const float *row, const float *signals) {
    const float u = signals[RTID_U];
    sums[RTID_SUM_ROWS] += weight;
    sums[RTID_SUM_INPUT_SQUARED] += weight * rtid_square(rtid_flush(u, RTID_FLUSH_CUBED));
    for (int i = 0; i < RTID_DROOP_KNOTS; i++)
        sums[RTID_SUM_SLOPES + i] += row[RTID_PROBE_DROOP + i] != 0.0f ? weight : 0.0f;
    sums[RTID_SUM_SLOPES + RTID_DROOP_KNOTS] += rtid_abs(row[RTID_PROBE_DEADBAND]) < 1.0f ? weight : 0.0f;
    sums[RTID_SUM_SLOPES + RTID_DROOP_KNOTS + 1] += u * signals[RTID_DIRECTION] < 0.0f ? -weight : weight;
}

/* gram += x x' */
static void probes_add_row(float *gram, float *x, int columns) {
    for (int j = 0; j < columns; j += 8) v8_store(x + j, v8_flush(v8_load(x + j), RTID_TINY));
    for (int i = 0; i < columns; gram += RTID_PADDED(i + 1), i++)
        rtid_add_scaled(gram, x[i], x, RTID_PADDED(i + 1));
}

/* Joins the recent rows to the past, which fades by the time that the axis has moved. */
static void probes_fold(const rtid_probes *probes, const rtid_probed_axis *axis, rtid_level *level) {
    const int floats = probes_floats(axis);
    float kept = probes->memory > 0.0f ? rtid_exp(-level->unfaded / probes->memory) : 1.0f;
    if (level->peak > RTID_FLUSH_SIGNAL) level->peak *= kept;
    if (rtid_level_sum(axis, level, RTID_SUM_ROWS) > PROBES_LONGEST) kept *= 0.5f;
    probes_settle_level(axis, level);
    if (kept == 1.0f)
        rtid_add_scaled(level->past, 1.0f, level->recent, floats);
    else
        for (int i = 0; i < floats; i += RTID_STEP) {
            v8 sum = v8_add_product(rtid_get(level->recent + i), v8_all(kept), rtid_get(level->past + i));
            rtid_put(level->past + i, v8_flush(sum, RTID_TINY * RTID_TINY));
        }
    rtid_clear(level->recent, floats);
    level->gathered = 0, level->unfaded = 0.0f;
}

static void probes_learn_axis(const rtid_probes *probes, int a, int stage, const float *registers,
                              float *row) {
    const rtid_probed_axis *axis = &probes->each[a];
    rtid_level *level = &axis->levels[stage - probes->first_stage];
    const int columns = rtid_probes_columns(axis), padded = RTID_PADDED(columns);
    float *filtered = row + padded, *sums = level->recent + rtid_triangle_row(columns);
    v8_store(row + padded - 8, v8_all(0.0f));
    const int open =
        level->gate > 0.0f &&
        probes_row(probes, a, rtid_pyramid_stage(&probes->pyramid, stage, a), level, registers, row);
    probes_settle_level(axis, level);
    if (open) {
        probes_add_sums(sums, level->gate * level->gate, row, registers + a * RTID_SIGNALS);
        for (int j = 0; j < padded; j += 8) v8_store(row + j, v8_mul(v8_all(level->gate), v8_load(row + j)));
        level->closed = 0;
    } else if (++level->closed < PROBES_QUIET)
        for (int j = 0; j < padded; j += 8) v8_store(row + j, v8_all(0.0f));
    else {
        probes_clear_filters(axis, level);
        return;
    }
    rtid_filter_run(&probes->filter, level->filter_states, row, filtered, columns);
    if (++level->gathered % RTID_LEVEL_STRIDE) return;
    rtid_filter_flush(level->filter_states, columns);
    probes_add_row(level->recent, filtered, columns);
    if (level->gathered >= RTID_LEVEL_STRIDE * PROBES_GATHERED) probes_fold(probes, axis, level);
}

static void probes_learn(const rtid_probes *probes, int stage, float *registers, float *row) {
    const int l = stage - probes->first_stage;
    if (l < 0 || l >= probes->level_count || !rtid_pyramid_is_full(&probes->pyramid, stage)) return;
    const float rate = rtid_level_rate(probes, l);
    int open = 0;
    for (int a = 0; a < probes->axes; a++) {
        const rtid_probed_axis *axis = &probes->each[a];
        rtid_level *level = &axis->levels[l];
        probes_gate(axis, level, rtid_pyramid_stage(&probes->pyramid, stage, a)->moves);
        open |= level->gate > 0.0f;
        if (!axis->moving) continue;
        level->recent[rtid_triangle_row(rtid_probes_columns(axis)) + RTID_SUM_UNGATED] += 1.0f;
        if (probes->memory > 0.0f && (level->unfaded += 1.0f / rate) * PROBES_FADINGS > probes->memory) {
            const int32_t phase = level->gathered % RTID_LEVEL_STRIDE;
            probes_fold(probes, axis, level);
            level->gathered = phase;
        }
    }
    for (int a = 0; open && a < probes->axes; a++)
        probes_signals(rtid_pyramid_stage(&probes->pyramid, stage, a), rate, registers + a * RTID_SIGNALS);
    if (open) rtid_terms_run(probes->program, registers);
    for (int a = 0; a < probes->axes; a++)
        if (probes->each[a].levels[l].gate > 0.0f || probes->each[a].levels[l].closed < PROBES_QUIET)
            probes_learn_axis(probes, a, stage, registers, row);
}

RTID_API RTID_APART void rtid_probes_push(rtid_probes *probes, const double *tick, const float *steps,
                                          float *registers, float *row) {
    const int stage =
        rtid_pyramid_push(&probes->pyramid, tick, probes->from_velocity ? 1.0f / probes->rate : 0.0f);
    for (int a = 0; a < probes->axes; a++) {
        rtid_probed_axis *axis = &probes->each[a];
        const rtid_stage *top = rtid_pyramid_stage(&probes->pyramid, 0, a);
        if (!probes->begun) axis->scales.origin = top->position;
        const float position = (float)(top->position - axis->scales.origin);
        axis->scales.low = rtid_min(axis->scales.low, position),
        axis->scales.high = rtid_max(axis->scales.high, position);
        if (probes->from_velocity || !rtid_pyramid_is_full(&probes->pyramid, 0)) continue;
        if (rtid_abs(top->moves[1]) > PROBES_FAST_STEPS * steps[a] && axis->moves < PROBES_LONGEST)
            axis->moves += 1.0f, axis->repeats += top->moves[0] == 0.0f ? 1.0f : 0.0f;
    }
    probes->begun = 1;
    probes_learn(probes, 0, registers, row);
    if (stage) probes_learn(probes, stage, registers, row);
}

static void probes_visit_sums(float *gram, int columns, rtid_visitor *visitor) {
    for (int i = 0; i < columns; i++)
        rtid_visit_floats(visitor, "gram", RTID_LEARNED, gram + rtid_triangle_row(i), i + 1);
    rtid_visit_floats(visitor, "gram_sums", RTID_LEARNED, gram + rtid_triangle_row(columns), RTID_SUMS);
}

RTID_API void rtid_probes_visit_state(rtid_probes *probes, rtid_visitor *visitor) {
    if (!RTID_PREDICT_ONLY) rtid_probes_settle(probes);
    rtid_pyramid_visit_state(&probes->pyramid, visitor);
    rtid_visit_int(visitor, "probes_begun", RTID_RUNNING, &probes->begun, 0, 1);
    for (rtid_probed_axis *axis = probes->each; axis < probes->each + probes->axes; axis++) {
        const int columns = rtid_probes_columns(axis);
        rtid_correction_visit_state(&axis->correction, visitor);
        rtid_visit_int(visitor, "probes_moving", RTID_RUNNING, &axis->moving, 0, 1);
        float *scales[] = {&axis->scales.low, &axis->scales.high, &axis->scales.top_speed,
                           &axis->scales.fastest, &axis->scales.top_input};
        rtid_visit(visitor, "flaw_origin", RTID_RUNNING, RTID_DOUBLE, &axis->scales.origin, 1);
        for (int i = 0; i < 5; i++) rtid_visit_floats(visitor, "flaw_scales", RTID_RUNNING, scales[i], 1);
        rtid_visit_floats(visitor, "repeats", RTID_RUNNING, &axis->moves, 1);
        rtid_visit_floats(visitor, "repeats", RTID_RUNNING, &axis->repeats, 1);
        for (rtid_level *level = axis->levels; level < axis->levels + probes->level_count; level++) {
            float *floats[] = {&level->peak,     &level->noise,    &level->gate,
                               &level->slips[0], &level->slips[1], &level->unfaded};
            probes_visit_sums(level->past, columns, visitor);
            probes_visit_sums(level->recent, columns, visitor);
            rtid_filter_visit_state(level->filter_states, columns, "level_filters", visitor);
            for (int i = 0; i < 6; i++) rtid_visit_floats(visitor, "level", RTID_RUNNING, floats[i], 1);
            rtid_visit_int(visitor, "level_seen", RTID_RUNNING, &level->seen, 0, PROBES_NOISE_MEMORY);
            rtid_visit_int(visitor, "level_closed", RTID_RUNNING, &level->closed, 0, PROBES_QUIET);
            rtid_visit_int(visitor, "level_gathered", RTID_RUNNING, &level->gathered, 0,
                           RTID_LEVEL_STRIDE * PROBES_GATHERED);
        }
    }
}
