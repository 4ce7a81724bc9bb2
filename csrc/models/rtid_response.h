/* Running cross-spectra, by Welch's method in octaves (rtid_octaves.h). With H_a the windowed spectrum of
 * channel a in one segment, each bin sums
 *
 *     S_ab += H_a conj(H_b)
 *
 * The frequency response follows on the host, as S_yr / S_ur, where r is the reference or else the input u.
 *
 * Channels: outputs, then inputs, then references. Outputs are differenced `differences` times and references
 * once, in double precision, so a position may drift or keep turning. Any other channel is taken from its
 * first value. A segment's bins are summed while the next block fills, one or two a sample. Frozen, it sums
 * what follows apart, to be compared with what it has learned. */
#ifndef RTID_RESPONSE_H
#define RTID_RESPONSE_H

#include "rtid_identifier.h"
#include "rtid_octaves.h"

typedef struct {
    int outputs, inputs, references;
    int differences; /* 0 to 2 */
} rtid_response_config;

/* A bin's sums are its count of segments; then a square of channels, with the real part of S_ab at a <= b and
 * its imaginary part at the mirrored place; then these, for each reference or else each input. */
enum {
    RTID_BIN_OFFSET, /* Re(E conj(H)): over the power, how many bins off the centre that lies */
    RTID_BIN_SPREAD, /* |E|^2: over the power, the mean square of the same */
    RTID_BIN_BURSTS, /* |H|^4: it tells how many segments had the power */
    RTID_BIN_MOMENTS
};

RTID_API const rtid_model_kind *rtid_response_kind(void);

#endif
