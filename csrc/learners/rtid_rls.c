#include "rtid_rls.h"

/* Forgetting removes at most this many times the information that a row adds. More would track a change
 * sooner, but let a weakly excited direction decay further. */
#define RLS_MOST_LOSS 8.0f
/* RTID_TINY squared: less information counts as none. */
#define RLS_LEAST 1e-30f
/* The old information's share of the new, below which the row outweighs all before it. */
#define RLS_SWITCH_FORM 0.5f

/* Floats that hold the columns after each row's diagonal, and one before them. */
RTID_INLINE int rls_triangle(const rtid_rls *rls) {
    return (rls->terms > 0) + rls->terms * rls->targets + rls->terms * (rls->terms - 1) / 2;
}

RTID_API void rtid_rls_place(rtid_rls *rls, int terms, int targets, rtid_arena *arena) {
    rls->terms = terms;
    rls->targets = targets;
    rls->stride = RTID_RLS_STRIDE(terms, targets);
    rls->information = rtid_take_rows(arena, terms + targets, terms + targets);
    rls->rows = rtid_take_rows(arena, terms * rls->stride, rls_triangle(rls));
}

RTID_API void rtid_rls_reset(rtid_rls *rls, float prior_information) {
    rtid_fill(rls->information, prior_information, rls->terms);
    rtid_fill(rls->information + rls->terms, 0.0f, rls->targets);
    rtid_clear(rls->rows, RTID_BY_LANE ? rls_triangle(rls) : rls->terms * rls->stride);
}

RTID_API void rtid_rls_update(rtid_rls *rls, float *row, float weight, float forgetting) {
    const int terms = rls->terms, stride = rls->stride, columns = terms + rls->targets;
    float *information = rls->information, *u = rls->rows;
    float next = row[0];
    for (int i = 0; i < terms; u += RTID_BY_LANE ? columns - i - 2 : stride, i++) {
        float x = next, old = information[i];
        next = row[i + 1];
        if (rtid_abs(x) < RTID_TINY) continue;
        if (forgetting > 0.0f) old -= rtid_min(forgetting * old, RLS_MOST_LOSS * weight * (x * x));
        float total = old + weight * (x * x);
        if (total < RLS_LEAST) continue;
        next -= x * u[i + 1]; /* as below, but without waiting for the vector to be stored */
        float kept = old / total;
        v8 gain = v8_all(weight * x / total), pivot = v8_all(x);
        /* Only the columns after i belong to U. */
        v8 after = RTID_BY_LANE ? v8_all(1.0f) : v8_sub(v8_all(1.0f), v8_first((i + 1) & 7));
        information[i] = total;
        weight *= kept;
        for (int j = (i + 1) & -RTID_STEP; j < columns; j += RTID_STEP, after = v8_all(1.0f)) {
            v8 before = rtid_get(row + j), old_u = rtid_get(u + j);
            v8 rest = v8_sub(before, v8_mul(pivot, old_u)), masked = v8_mul(gain, after);
            rtid_put(row + j, rest);
            /* Equal in exact arithmetic. The first rounds well when the row adds little, the second
             * when it outweighs all before it. */
            v8 new_u = kept > RLS_SWITCH_FORM ? v8_add_product(old_u, masked, rest)
                                              : v8_add_product(v8_mul(v8_all(kept), old_u), masked, before);
            rtid_put(u + j, v8_flush(new_u, RTID_FLUSH_FACTOR));
        }
    }
    for (int i = terms; i < columns; i++)
        information[i] = rtid_flush(information[i] - forgetting * information[i] +
                                        weight * rtid_square(rtid_flush(row[i], RTID_TINY)),
                                    RLS_LEAST);
}

/* Solves U x = b in place. */
static void rls_back_substitute(const rtid_rls *rls, float *x) {
    for (int i = rls->terms - 1; i >= 0; i--)
        for (int j = i + 1; j < rls->terms; j++) x[i] -= rtid_rls_factor(rls, i)[j] * x[j];
}

/* Row i of U times an estimate that is zero but for the terms after i. */
RTID_INLINE float rls_known_part(const rtid_rls *rls, int i, const float *estimate) {
    const float *u = rtid_rls_factor(rls, i);
#if RTID_BY_LANE
    v8 sums = v8_all(0.0f);
    for (int j = i + 1; j < rls->terms; j++) sums.lane[j & 7] += u[j] * estimate[j];
    return v8_sum(sums);
#else
    const int first = (i + 1) & ~7;
    return rtid_dot(u + first, estimate + first, rls->stride - first);
#endif
}

RTID_API void rtid_rls_solve(const rtid_rls *rls, int target, float *estimate) {
    rtid_fill(estimate, 0.0f, rls->stride);
    for (int i = rls->terms - 1; i >= 0; i--)
        estimate[i] =
            rtid_flush(rtid_rls_factor(rls, i)[rls->terms + target] - rls_known_part(rls, i, estimate),
                       RTID_FLUSH_STATE);
}

RTID_API void rtid_rls_row(const rtid_rls *rls, int i, float *row) {
    rtid_clear(row, rls->stride);
    row[i] = 1.0f;
    rtid_copy(row + i + 1, rtid_rls_factor(rls, i) + i + 1, rls->terms + rls->targets - i - 1);
}

RTID_API float rtid_rls_energy(const rtid_rls *rls, int column) {
    float energy = rls->information[column];
    for (int i = 0; i < rtid_min_int(column, rls->terms); i++) {
        float u = rtid_rls_factor(rls, i)[column];
        energy += rls->information[i] * u * u;
    }
    return energy;
}

RTID_API void rtid_rls_covariance(const rtid_rls *rls, int term, float *column) {
    rtid_fill(column, 0.0f, rls->terms);
    column[term] = 1.0f;
    for (int i = term; i < rls->terms; i++) {
        for (int j = i + 1; j < rls->terms; j++) column[j] -= rtid_rls_factor(rls, i)[j] * column[i];
        column[i] /= rtid_max(rls->information[i], RLS_LEAST);
    }
    rls_back_substitute(rls, column);
}

RTID_API void rtid_rls_visit_state(rtid_rls *rls, rtid_visitor *visitor) {
    int columns = rls->terms + rls->targets;
    rtid_visit_floats(visitor, "information", RTID_LEARNED, rls->information, columns);
    for (int i = 0; i < rls->terms; i++)
        rtid_visit_floats(visitor, "factor", RTID_LEARNED, rtid_rls_factor(rls, i) + i + 1, columns - i - 1);
}
