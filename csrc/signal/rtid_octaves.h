/* Running spectra in octaves. Each stage is the one above it, low-passed, at half its rate. In each, a
 * segment of N = 512 samples is four blocks, and a new one ends with every block. A sample adds its share to
 * its block's bins, so there is no transform to wait for:
 *
 *     B[k] += x[n] e^(-2 pi i k n / N),     X[k] = sum over the blocks m of (-i)^(k m) B_m[k]
 *
 * The Hann window follows from the neighbours, and so does the window's derivative, which tells where
 * within the bin the power lies (frequency reassignment):
 *
 *     H[k] = X[k] / 2 - (X[k-1] + X[k+1]) / 4,     E[k] = (X[k-1] - X[k+1]) / 4
 *
 * The stages take turns: a tick advances stage 0 and at most one other. */
#ifndef RTID_OCTAVES_H
#define RTID_OCTAVES_H

#include "rtid_filter.h"

#define RTID_OCTAVE_STAGES 11 /* down to 1/1,024 of the rate */
#define RTID_OCTAVE_SEGMENT 512
#define RTID_OCTAVE_FIRST_BIN 2 /* the window lets a constant into those below */
#define OCTAVE_BLOCKS 4 /* in a segment: with this overlap, the squared windows add up to a constant */
#define OCTAVE_BLOCK (RTID_OCTAVE_SEGMENT / OCTAVE_BLOCKS)
#define OCTAVE_RING (OCTAVE_BLOCKS + 1) /* a whole segment is read while the next block fills */
/* Of the rate before halving. Stages below the first use a quarter of their own rate, and what folds into
 * that is 56 dB down or more. */
#define RTID_OCTAVE_CUTOFF 0.14f

typedef struct {
    float *filter, *smooth; /* the low-pass's states, and its latest output */
    float *phasors;         /* e^(-2 pi i k n / N): the real parts, then the imaginary */
    float *blocks;          /* for each block of the ring and each channel, likewise */
    int32_t place;          /* n, within the block that fills */
    int32_t filling;        /* which block that is */
    int32_t whole;          /* blocks before it in this run, up to a segment */
} rtid_octave;

typedef struct {
    int channels;
    int32_t ticks;
    rtid_filter filter;
    float *turns; /* e^(-2 pi i k / N) */
    rtid_octave stages[RTID_OCTAVE_STAGES];
} rtid_octaves;

typedef struct {
    float real, imaginary;
} rtid_complex;
RTID_SIZE_32(rtid_complex, 8);

/* The first stage goes up to half its rate. */
RTID_INLINE int rtid_octave_last_bin(int stage) {
    return stage ? RTID_OCTAVE_SEGMENT / 4 : RTID_OCTAVE_SEGMENT / 2 - 1;
}

RTID_INLINE int octave_pitch(int stage) { return RTID_PADDED(rtid_octave_last_bin(stage) + 2); }

RTID_PRIVATE void rtid_octaves_place(rtid_octaves *all, int channels, rtid_arena *arena) {
    all->channels = channels;
    all->turns = rtid_take_floats(arena, 2 * octave_pitch(0));
    for (int s = 0; s < RTID_OCTAVE_STAGES; s++) {
        rtid_octave *stage = &all->stages[s];
        stage->filter = rtid_filter_take_states(arena, channels);
        stage->smooth = rtid_take_floats(arena, channels);
        stage->phasors = rtid_take_floats(arena, 2 * octave_pitch(s));
        stage->blocks = rtid_take_floats(arena, OCTAVE_RING * channels * 2 * octave_pitch(s));
    }
}

/* No segment spans the break. */
RTID_PRIVATE void rtid_octaves_restart(rtid_octaves *all) {
    all->ticks = 0;
    for (int s = 0; s < RTID_OCTAVE_STAGES; s++) {
        rtid_octave *stage = &all->stages[s];
        stage->place = stage->filling = stage->whole = 0;
        rtid_fill(stage->filter, 0.0f, rtid_filter_floats(all->channels));
    }
}

RTID_PRIVATE void rtid_octaves_reset(rtid_octaves *all) {
    const int pitch = octave_pitch(0);
    rtid_filter_design(&all->filter, RTID_OCTAVE_CUTOFF);
    for (int k = 0; k < pitch; k++) {
        const float angle = (float)k * (2.0f * RTID_PI / RTID_OCTAVE_SEGMENT);
        all->turns[k] = rtid_cos(angle), all->turns[pitch + k] = -rtid_sin(angle);
    }
    rtid_octaves_restart(all);
}

RTID_INLINE float *octave_block(const rtid_octaves *all, int s, int block, int channel) {
    return all->stages[s].blocks + (block * all->channels + channel) * 2 * octave_pitch(s);
}

RTID_PRIVATE void octave_add(rtid_octaves *all, int s, const float *sample) {
    rtid_octave *stage = &all->stages[s];
    const int pitch = octave_pitch(s);
    float *real = stage->phasors, *imaginary = real + pitch, *block = octave_block(all, s, stage->filling, 0);
    if (!stage->place) {
        rtid_fill(real, 1.0f, pitch), rtid_clear(imaginary, pitch);
        rtid_clear(block, all->channels * 2 * pitch);
    }
    for (int c = 0; c < all->channels; c++)
        rtid_add_scaled(block + c * 2 * pitch, rtid_flush(sample[c], RTID_FLUSH_SIGNAL), real, 2 * pitch);
    for (int k = 0; k < pitch; k += RTID_STEP) {
        const v8 a = rtid_get(real + k), b = rtid_get(imaginary + k);
        const v8 c = rtid_get(all->turns + k), d = rtid_get(all->turns + octave_pitch(0) + k);
        rtid_put(real + k, v8_sub(v8_mul(a, c), v8_mul(b, d)));
        rtid_put(imaginary + k, v8_add_product(v8_mul(a, d), b, c));
    }
    if (++stage->place == OCTAVE_BLOCK) {
        stage->place = 0, stage->filling = (stage->filling + 1) % OCTAVE_RING;
        stage->whole += stage->whole < OCTAVE_BLOCKS;
    }
    rtid_filter_run(&all->filter, stage->filter, sample, stage->smooth, all->channels);
    rtid_filter_flush(stage->filter, all->channels);
}

/* The padding of `sample` is zero. Returns the other stage that has advanced, or 0. */
RTID_PRIVATE int rtid_octaves_push(rtid_octaves *all, const float *sample) {
    octave_add(all, 0, sample);
    all->ticks = (all->ticks + 1) & ((1 << RTID_OCTAVE_STAGES) - 1);
    int s = 1; /* stage s's turn comes at the odd multiples of 2^(s-1) */
    while (s < RTID_OCTAVE_STAGES && !(all->ticks >> (s - 1) & 1)) s++;
    if (s == RTID_OCTAVE_STAGES) return 0;
    octave_add(all, s, all->stages[s - 1].smooth);
    return s;
}

/* X[k] of the last whole segment. */
RTID_PRIVATE rtid_complex octave_bin(const rtid_octaves *all, int s, int channel, int k) {
    rtid_complex sum = {0.0f, 0.0f};
    for (int m = 0; m < OCTAVE_BLOCKS; m++) {
        const float *block = octave_block(all, s, (all->stages[s].filling + 1 + m) % OCTAVE_RING, channel);
        const float a = block[k], b = block[octave_pitch(s) + k];
        const int quarters = k * m & 3;
        const float real = quarters & 1 ? b : a, imaginary = quarters & 1 ? -a : b;
        sum.real += quarters & 2 ? -real : real, sum.imaginary += quarters & 2 ? -imaginary : imaginary;
    }
    return sum;
}

/* H[k] and E[k] of the last whole segment. */
RTID_PRIVATE void rtid_octave_windowed(const rtid_octaves *all, int s, int channel, int k, rtid_complex *hann,
                                       rtid_complex *slope) {
    const rtid_complex below = octave_bin(all, s, channel, k - 1), own = octave_bin(all, s, channel, k),
                       above = octave_bin(all, s, channel, k + 1);
    hann->real = 0.5f * own.real - 0.25f * (below.real + above.real);
    hann->imaginary = 0.5f * own.imaginary - 0.25f * (below.imaginary + above.imaginary);
    slope->real = 0.25f * (below.real - above.real);
    slope->imaginary = 0.25f * (below.imaginary - above.imaginary);
}

RTID_PRIVATE void rtid_octaves_visit_state(rtid_octaves *all, rtid_visitor *visitor) {
    rtid_visit_int(visitor, "octave_ticks", RTID_RUNNING, &all->ticks, 0, (1 << RTID_OCTAVE_STAGES) - 1);
    for (int s = 0; s < RTID_OCTAVE_STAGES; s++) {
        rtid_octave *stage = &all->stages[s];
        rtid_visit_int(visitor, "octave_place", RTID_RUNNING, &stage->place, 0, OCTAVE_BLOCK - 1);
        rtid_visit_int(visitor, "octave_filling", RTID_RUNNING, &stage->filling, 0, OCTAVE_RING - 1);
        rtid_visit_int(visitor, "octave_whole", RTID_RUNNING, &stage->whole, 0, OCTAVE_BLOCKS);
        rtid_filter_visit_state(stage->filter, all->channels, "octave_filter", visitor);
        rtid_visit_floats(visitor, "octave_smooth", RTID_RUNNING, stage->smooth, all->channels);
        rtid_visit_floats(visitor, "octave_phasors", RTID_RUNNING, stage->phasors, 2 * octave_pitch(s));
        rtid_visit_floats(visitor, "octave_blocks", RTID_RUNNING, stage->blocks,
                          OCTAVE_RING * all->channels * 2 * octave_pitch(s));
    }
}

#endif
