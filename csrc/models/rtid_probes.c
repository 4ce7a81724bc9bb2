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
/* Knot shifts in one row. Past so many, every column has its limiting form. */
#define PROBES_MOST_SHIFTS 8
/* Encoder steps in a move, after which a repeated position cannot be quantisation. */
#define PROBES_FAST_STEPS 8.0f

RTID_INLINE int probes_floats(const rtid_probed_axis *axis) {
    return rtid_triangle_row(rtid_probes_columns(axis)) + RTID_PADDED(RTID_SUMS);
}

RTID_INLINE int probes_filter_floats(const rtid_probed_axis *axis) {
    return RTID_FILTER_STATES * RTID_PADDED(rtid_probes_columns(axis));
}

RTID_API void rtid_probes_place_axis(rtid_probed_axis *axis, int terms, int level_count, rtid_arena *arena) {
    axis->terms = terms;
    rtid_correction_place(&axis->correction, arena);
    axis->levels = RTID_TAKE(arena, rtid_level, level_count);
    for (int l = 0; l < level_count; l++) {
        rtid_level measured, *level = axis->levels ? &axis->levels[l] : &measured;
        level->past = rtid_take_floats(arena, probes_floats(axis));
        level->recent = rtid_take_floats(arena, probes_floats(axis));
        level->filter_states = rtid_take_floats(arena, probes_filter_floats(axis));
    }
}

RTID_API void rtid_probes_restart(rtid_probes *probes) {
    rtid_pyramid_restart(&probes->pyramid);
    for (rtid_probed_axis *axis = probes->each; axis < probes->each + probes->axes; axis++)
        for (rtid_level *level = axis->levels; level < axis->levels + probes->level_count; level++) {
            if (level->closed < PROBES_QUIET)
                rtid_fill(level->filter_states, 0.0f, probes_filter_floats(axis));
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

RTID_INLINE float *probes_entry(float *triangle, int i, int j) {
    return triangle + rtid_triangle_row(rtid_max_int(i, j)) + rtid_min_int(i, j);
}

/* Moves a group of columns down by one, and makes the first s * direction + v * speed. */
static void probes_shift_gram(float *gram, int columns, int first, int count, float s, float v) {
    for (int i = first + count - 1; i >= first; i--) {
        /* Column i becomes x * column p + y * column q. Row by row, that is a congruence. */
        const int p = i > first ? i - 1 : RTID_PROBE_DIRECTION, q = RTID_PROBE_SPEED;
        const float x = i > first ? 1.0f : s, y = i > first ? 0.0f : v;
        for (int j = 0; j < columns; j++)
            if (j != i)
                *probes_entry(gram, i, j) = x * *probes_entry(gram, p, j) + y * *probes_entry(gram, q, j);
        *probes_entry(gram, i, i) = x * *probes_entry(gram, i, p) + y * *probes_entry(gram, i, q);
    }
}

/* A new top knot pushes the others down. Its column's past is known, so it needs no warming up: for a
 * speed it is s - v / knot, and for an input it is zero. */
static void probes_shift_knots(const rtid_probes *probes, rtid_probed_axis *axis, int first, int count,
                               float s, float v) {
    const int columns = rtid_probes_columns(axis), padded = RTID_PADDED(columns);
    for (rtid_level *level = axis->levels; level < axis->levels + probes->level_count; level++) {
        if (level->peak == 0.0f) continue;
        for (int part = 0; part < 2; part++) {
            float *gram = part ? level->recent : level->past,
                  *slopes = gram + rtid_triangle_row(columns) + RTID_SUM_SLOPES;
            if (gram[rtid_triangle_row(columns) + RTID_SUM_ROWS] > 0.0f || part)
                probes_shift_gram(gram, columns, first, count, s, v);
            if (first == RTID_PROBE_DROOP) rtid_shift_in(slopes, count, 0.0f);
        }
        for (float *state = level->filter_states; state < level->filter_states + RTID_FILTER_STATES * padded;
             state += padded)
            rtid_shift_in(state + first, count,
                          s * state[RTID_PROBE_DIRECTION] + v * state[RTID_PROBE_SPEED]);
    }
}

static void probes_follow_range(const rtid_probes *probes, rtid_probed_axis *axis, float speed, float input) {
    rtid_flaw_scales *scales = &axis->scales;
    scales->fastest = rtid_max(scales->fastest, speed);
    if (!(scales->top_speed > 0.0f)) scales->top_speed = speed;
    if (!(scales->top_input > 0.0f)) scales->top_input = input;
    for (int shifts = 0; speed > 2.0f * scales->top_speed; shifts++) {
        scales->top_speed = shifts < PROBES_MOST_SHIFTS ? 2.0f * scales->top_speed : speed;
        probes_shift_knots(probes, axis, RTID_PROBE_LOW_SPEED, RTID_SPEED_KNOTS, 1.0f,
                           -1.0f / scales->top_speed);
    }
    for (int shifts = 0; input > RTID_DROOP_RATIO * scales->top_input; shifts++) {
        scales->top_input = shifts < PROBES_MOST_SHIFTS ? RTID_DROOP_RATIO * scales->top_input : input;
        probes_shift_knots(probes, axis, RTID_PROBE_DROOP, RTID_DROOP_KNOTS, 0.0f, 0.0f);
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
    const double position = stage->position - (double)(m[0] + m[1] - bend * (1.0f / 6));
    signals[RTID_Q] = (float)position;
    signals[RTID_TURNED] =
        rtid_abs(signals[RTID_Q]) < RTID_PI ? signals[RTID_Q] : (float)rtid_within_turn(position);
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
    for (int i = 0; i < columns; i++) {
        const v8 factor = v8_all(x[i]);
        for (int j = 0; j <= i; j += 8, gram += 8)
            v8_store(gram, v8_add_product(v8_load(gram), factor, v8_load(x + j)));
    }
}

/* Joins the recent rows to the past, which fades by the time that the axis has moved. */
static void probes_fold(const rtid_probes *probes, const rtid_probed_axis *axis, rtid_level *level) {
    float kept = probes->memory > 0.0f ? rtid_exp(-level->unfaded / probes->memory) : 1.0f;
    if (level->peak > RTID_FLUSH_SIGNAL) level->peak *= kept;
    if (rtid_level_sum(axis, level, RTID_SUM_ROWS) > PROBES_LONGEST) kept *= 0.5f;
    for (int i = 0; i < probes_floats(axis); i += 8) {
        v8 sum = v8_add_product(v8_load(level->recent + i), v8_all(kept), v8_load(level->past + i));
        v8_store(level->past + i, v8_flush(sum, RTID_TINY * RTID_TINY));
        v8_store(level->recent + i, v8_all(0.0f));
    }
    level->gathered = 0, level->unfaded = 0.0f;
}

static void probes_learn_axis(const rtid_probes *probes, int a, int stage, const float *registers,
                              float *row) {
    const rtid_probed_axis *axis = &probes->each[a];
    rtid_level *level = &axis->levels[stage - probes->first_stage];
    const int columns = rtid_probes_columns(axis), padded = RTID_PADDED(columns);
    float *filtered = row + padded, *sums = level->recent + rtid_triangle_row(columns);
    v8_store(row + padded - 8, v8_all(0.0f));
    if (level->gate > 0.0f &&
        probes_row(probes, a, rtid_pyramid_stage(&probes->pyramid, stage, a), level, registers, row)) {
        probes_add_sums(sums, level->gate * level->gate, row, registers + a * RTID_SIGNALS);
        for (int j = 0; j < padded; j += 8) v8_store(row + j, v8_mul(v8_all(level->gate), v8_load(row + j)));
        level->closed = 0;
    } else if (++level->closed < PROBES_QUIET)
        for (int j = 0; j < padded; j += 8) v8_store(row + j, v8_all(0.0f));
    else {
        rtid_fill(level->filter_states, 0.0f, probes_filter_floats(axis));
        return;
    }
    rtid_filter_run(&probes->filter, level->filter_states, row, filtered, columns);
    if (++level->gathered % RTID_LEVEL_STRIDE) return;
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
            for (int i = 0; i < RTID_FILTER_STATES; i++)
                rtid_visit_floats(visitor, "level_filters", RTID_RUNNING,
                                  level->filter_states + i * RTID_PADDED(columns), columns);
            for (int i = 0; i < 6; i++) rtid_visit_floats(visitor, "level", RTID_RUNNING, floats[i], 1);
            rtid_visit_int(visitor, "level_seen", RTID_RUNNING, &level->seen, 0, PROBES_NOISE_MEMORY);
            rtid_visit_int(visitor, "level_closed", RTID_RUNNING, &level->closed, 0, PROBES_QUIET);
            rtid_visit_int(visitor, "level_gathered", RTID_RUNNING, &level->gathered, 0,
                           RTID_LEVEL_STRIDE * PROBES_GATHERED);
        }
    }
}
