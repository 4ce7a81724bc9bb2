/* Recursive least squares on the information matrix in UD form: X'X = U' D U, with U unit upper
 * triangular, and U theta = z. A row x of weight w enters by Gentleman's square-root-free Givens
 * rotations. For each term i in turn, and the later columns j:
 *
 *     d = D_i + w x_i^2,   x_j -= x_i U_ij,   U_ij += (w x_i / d) x_j,   w *= D_i / d,   D_i = d
 *
 * Factoring the information rather than the covariance keeps it positive in float32 and needs no prior, so
 * the result does not depend on the scale of any term. About 1.5 terms^2 multiplications. */
#ifndef RTID_RLS_H
#define RTID_RLS_H

#include "rtid_state.h"
#include "rtid_vector.h"

typedef struct {
    int terms, targets, stride;
    float *information; /* D, then each target's sum of squared residuals */
    float *rows;        /* for each term: U above its diagonal, then each target's z */
} rtid_rls;

/* Floats in a row: the terms, then the targets, then zeros. */
#define RTID_RLS_STRIDE(terms, targets) RTID_PADDED((terms) + (targets))

/* Row i, by column. Only the columns after i may be touched: going lane by lane, nothing else is stored. */
RTID_INLINE float *rtid_rls_factor(const rtid_rls *rls, int i) {
    return rls->rows + (RTID_BY_LANE ? i * (rls->terms + rls->targets) - i * (i + 3) / 2 : i * rls->stride);
}

RTID_API void rtid_rls_place(rtid_rls *rls, int terms, int targets, rtid_arena *arena);
RTID_API void rtid_rls_reset(rtid_rls *rls, float prior_information);

/* Adds a weighted row, and leaves in its targets their errors before the update.
 *
 * Directional forgetting: `forgetting` is the fraction of D to drop, but a direction loses at most a few
 * times what this row adds to it. Without excitation nothing is forgotten, so there is no wind-up. */
RTID_API void rtid_rls_update(rtid_rls *rls, float *row, float weight, float forgetting);

/* `estimate` has room for a whole row. */
RTID_API void rtid_rls_solve(const rtid_rls *rls, int target, float *estimate);

/* Writes row i of [U z]. These rows, weighted by D, stand for all the data seen. */
RTID_API void rtid_rls_row(const rtid_rls *rls, int i, float *row);

/* The sum of squares of a column of the data: a term, or a target after them. */
RTID_API float rtid_rls_energy(const rtid_rls *rls, int column);

/* Writes column `term` of the inverse of X'X. */
RTID_API void rtid_rls_covariance(const rtid_rls *rls, int term, float *column);

RTID_API void rtid_rls_visit_state(rtid_rls *rls, rtid_visitor *visitor);

#endif
