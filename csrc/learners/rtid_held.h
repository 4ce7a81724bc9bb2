/* The loops of rtid_layer.h for processors with vector registers, which hold a layer's sums or its deltas
 * while the weights stream past. The operations and their order are the same, and so are the bits.
 *
 * A `width` counts vectors, and a `stride` floats. The inline functions need a constant width; those named
 * *_any take any, and pass their values through memory. */
#ifndef RTID_HELD_H
#define RTID_HELD_H

#include "rtid_tanh.h"

#define HELD_MOST 8        /* vectors: half of the registers */
#define HELD_MOST_PAIRED 6 /* vectors whose even and odd sums fit in registers together */
#define HELD_LONG_ROWS 4   /* swept together where the deltas do not fit in registers */

#define HELD_WIDTHS(X) X(1) X(2) X(3) X(4) X(5) X(6) X(7) X(8)

/* A loop that is written out in full. Given a number, Clang would unroll it before it knows the count. */
#if defined(__clang__)
#define HELD_UNROLL _Pragma("clang loop unroll(full)")
#elif defined(__GNUC__) && __GNUC__ >= 8
#define HELD_UNROLL _Pragma("GCC unroll 16")
#else
#define HELD_UNROLL
#endif
#define HELD_EACH(j, count) HELD_UNROLL for (int j = 0; j < (count); j++)

/* Hides a pointer's origin from the compiler, which then just steps it: around loops this short, working
 * out its last value costs as much as the loop. */
#if defined(__GNUC__)
#define HELD_HIDE(pointer) __asm__("" : "+r"(pointer))
#define HELD_USUALLY(condition) __builtin_expect(condition, 1)
#define HELD_KEEP_BRANCH() __asm__ __volatile__("")
#else
#define HELD_HIDE(pointer) (void)(pointer)
#define HELD_USUALLY(condition) (condition)
#define HELD_KEEP_BRANCH() (void)0
#endif

RTID_INLINE ptrdiff_t held_width(ptrdiff_t count) { return (count + 7) >> 3; }

RTID_INLINE void held_load(v8 *to, const float *from, int width) {
    HELD_EACH(j, width) to[j] = v8_load(from + 8 * j);
}
RTID_INLINE void held_store(float *to, const v8 *from, int width) {
    HELD_EACH(j, width) v8_store(to + 8 * j, from[j]);
}

/* sums += x * row */
RTID_INLINE void held_add_row(v8 *sums, v8 x, const float *row, int width) {
    HELD_EACH(j, width) sums[j] = v8_add_product(sums[j], x, v8_load(row + 8 * j));
}

/* row += x * delta */
RTID_INLINE void held_learn_row(float *row, v8 x, const v8 *delta, int width) {
    HELD_EACH(j, width) v8_store(row + 8 * j, v8_add_product(v8_load(row + 8 * j), x, delta[j]));
}

/* row += delta */
RTID_INLINE void held_learn_biases(float *row, const v8 *delta, int width) {
    HELD_EACH(j, width) v8_store(row + 8 * j, v8_add(v8_load(row + 8 * j), delta[j]));
}

RTID_INLINE v8 held_through_tanh(v8 back, v8 y) {
    return v8_mul(back, v8_mul(v8_sub(v8_all(1.0f), y), v8_add(v8_all(1.0f), y)));
}

/* y = tanh(b + W' x). The odd rows are added to the biases, and the even ones summed apart. */
RTID_INLINE void held_forward(const float *weights, ptrdiff_t stride, const float *x, ptrdiff_t inputs,
                              int width, v8 *y) {
    const float *row = weights + stride, *last = x + inputs - 1;
    v8 even[HELD_MOST];
    HELD_EACH(j, width) even[j] = v8_mul(v8_all(*x), v8_load(weights + 8 * j));
    if (width > HELD_MOST_PAIRED)
        for (ptrdiff_t i = 2; i < inputs; i += 2)
            held_add_row(even, v8_all(x[i]), weights + i * stride, width);
    held_load(y, weights + inputs * stride, width);
    for (x++; x < last; x += 2, row += 2 * stride) {
        HELD_HIDE(row);
        HELD_HIDE(x);
        held_add_row(y, v8_all(x[0]), row, width);
        if (width <= HELD_MOST_PAIRED) held_add_row(even, v8_all(x[1]), row + stride, width);
    }
    if (x == last) held_add_row(y, v8_all(*x), row, width);
    HELD_EACH(j, width) y[j] = v8_now(v8_add(y[j], even[j]));
    HELD_EACH(j, width) y[j] = v8_tanh(y[j]);
}

/* W += x d',  b += d */
RTID_INLINE void held_learn(float *row, ptrdiff_t stride, const float *x, ptrdiff_t inputs, const v8 *delta,
                            int width) {
    const float *end = x + inputs;
    do {
        held_learn_row(row, v8_all(*x), delta, width), row += stride;
        HELD_HIDE(row);
    } while (++x != end);
    held_learn_biases(row, delta, width);
}

/* A backward pass in progress. It takes rows in the pairs that v8_sums folds first, and folds each pair only
 * after the next: instructions that wait for a long sum would fill the processor's queue and stall it. */
typedef struct {
    float *rows; /* the next eight */
    const float *x;
    ptrdiff_t left; /* rows, from there on */
    v8 low, high;   /* the pair that waits */
} held_pass;

/* Row i times delta by lane, before the row learns; zero past the last row. The first `sure` rows exist. */
RTID_INLINE v8 held_sweep_row(const held_pass *pass, int i, int sure, const v8 *delta, int width, int learn) {
    if (i >= sure && i >= pass->left) return v8_all(0.0f);
    const float *row = pass->rows + i * 8 * width;
    const v8 x = v8_all(pass->x[i]);
    v8 back = v8_mul(v8_load(row), delta[0]);
    float *again = pass->rows;
    HELD_HIDE(again); /* loading a weight twice takes fewer instructions than keeping it */
    HELD_EACH(j, width) {
        if (j) back = v8_now(v8_add_product(back, delta[j], v8_load(row + 8 * j)));
        if (learn) held_learn_row(again + 8 * (i * width + j), x, delta + j, 1);
    }
    return back;
}

RTID_INLINE void held_sweep_pair(held_pass *pass, int i, int sure, const v8 *delta, int width, int learn) {
    pass->low = held_sweep_row(pass, i, sure, delta, width, learn);
    pass->high = held_sweep_row(pass, i + 4, sure, delta, width, learn);
}

/* (W d) (1 - x^2) for eight rows, whose first pair has been swept. Unless they are the last, `sure` is
 * above eight, and it sweeps the first pair of the next eight. */
RTID_INLINE v8 held_sweep_eight(held_pass *pass, int sure, const v8 *delta, int width, int learn) {
    v8 halves[2], pairs[2];
    HELD_EACH(i, 4) {
        const v8 low = pass->low, high = pass->high;
        if (i < 3 || sure > 8) held_sweep_pair(pass, i < 3 ? i + 1 : 8, sure, delta, width, learn);
        halves[i & 1] = v8_now(v8_fold_halves(low, high));
        if (i & 1) pairs[i / 2] = v8_fold_pairs(halves[0], halves[1]);
    }
    const v8 below = held_through_tanh(v8_fold_neighbours(pairs[0], pairs[1]), v8_load(pass->x));
    const ptrdiff_t done = sure > 8 ? 8 : pass->left;
    pass->rows += done * 8 * width, pass->x += done, pass->left -= done;
    return below;
}

/* below = (W d) (1 - x^2) for inputs that are tanh units; then W += x d',  b += d. */
RTID_INLINE void held_sweep(float *weights, const float *x, ptrdiff_t inputs, const v8 *delta, int width,
                            float *below) {
    held_pass pass = {weights, x, inputs, delta[0], delta[0]};
    held_sweep_pair(&pass, 0, 1, delta, width, 1);
    for (; pass.left > 8; below += 8) {
        HELD_HIDE(pass.rows);
        HELD_HIDE(pass.x);
        HELD_HIDE(pass.left);
        v8_store(below, held_sweep_eight(&pass, 8 + 1, delta, width, 1));
    }
    v8_store(below, held_sweep_eight(&pass, 1, delta, width, 1));
    held_learn_biases(pass.rows, delta, width);
}

/* The next block of a wide layer. The last two are about equal, since a thin one is slow. */
RTID_INLINE ptrdiff_t held_block(ptrdiff_t left) {
    return left <= HELD_MOST ? left : left < 2 * HELD_MOST ? left >> 1 : HELD_MOST;
}

#define HELD_FORWARD_CASE(block)                                                                             \
    case block: held_forward(weights, 8 * width, x, inputs, block, y), held_store(to, y, block); break;

RTID_PRIVATE RTID_APART void held_forward_any(const float *weights, const float *x, ptrdiff_t inputs,
                                              ptrdiff_t width, float *to) {
    for (ptrdiff_t left = width, block; left; left -= block, weights += 8 * block, to += 8 * block) {
        v8 y[HELD_MOST];
        HELD_HIDE(inputs); /* or every case's addresses are worked out ahead */
        HELD_HIDE(width);
        switch (block = held_block(left)) { HELD_WIDTHS(HELD_FORWARD_CASE) }
    }
}

#define HELD_LEARN_CASE(block)                                                                               \
    case block: held_load(held, delta, block), held_learn(weights, 8 * width, x, inputs, held, block); break;

RTID_PRIVATE RTID_APART void held_learn_any(float *weights, const float *x, ptrdiff_t inputs, ptrdiff_t width,
                                            const float *delta) {
    for (ptrdiff_t left = width, block; left; left -= block, weights += 8 * block, delta += 8 * block) {
        v8 held[HELD_MOST];
        switch (block = held_block(left)) { HELD_WIDTHS(HELD_LEARN_CASE) }
    }
}

/* held_sweep_row for `count` rows, which share each load of the deltas. */
RTID_INLINE void held_sweep_long_rows(float *row, ptrdiff_t stride, const float *x, int count,
                                      const float *delta, int learn, v8 *back) {
    v8 inputs[HELD_LONG_ROWS], sums[HELD_LONG_ROWS];
    HELD_EACH(i, count) inputs[i] = v8_all(x[i]), sums[i] = v8_all(-0.0f);
    for (const float *end = delta + stride; delta != end; delta += 8, row += 8) {
        const v8 d = v8_load(delta);
        HELD_HIDE(row);
        HELD_EACH(i, count) held_add_row(sums + i, d, row + i * stride, 1);
        HELD_HIDE(row);
        HELD_EACH(i, count) if (learn) held_learn_row(row + i * stride, inputs[i], &d, 1);
    }
    HELD_EACH(i, count) back[i] = sums[i];
}

/* held_sweep for any width. As there, each eight rows are folded after the next. */
RTID_INLINE void held_sweep_long(float *weights, const float *x, ptrdiff_t inputs, ptrdiff_t stride,
                                 const float *delta, int learn, float *below) {
    v8 backs[2 * 8];
    for (ptrdiff_t first = 0; first < inputs + 8; first += 8) {
        v8 *back = backs + (first & 8);
        const ptrdiff_t count = inputs - first < 8 ? inputs - first : 8;
        ptrdiff_t i = 0;
        if (count < 8) HELD_EACH(j, 8) back[j] = v8_all(0.0f);
        for (; i + HELD_LONG_ROWS <= count; i += HELD_LONG_ROWS, weights += HELD_LONG_ROWS * stride)
            held_sweep_long_rows(weights, stride, x + first + i, HELD_LONG_ROWS, delta, learn, back + i);
        for (; i < count; i++, weights += stride)
            held_sweep_long_rows(weights, stride, x + first + i, 1, delta, learn, back + i);
        if (first)
            v8_store(below + first - 8,
                     held_through_tanh(v8_sums(backs + (~first & 8)), v8_load(x + first - 8)));
    }
    for (ptrdiff_t j = 0; learn && j < stride; j += 8)
        v8_store(weights + j, v8_add(v8_load(weights + j), v8_load(delta + j)));
}

#define HELD_SWEEP_CASE(width)                                                                               \
    case width: held_load(held, delta, width), held_sweep(weights, x, inputs, held, width, below); break;

RTID_PRIVATE RTID_APART void held_sweep_any(float *weights, const float *x, ptrdiff_t inputs, ptrdiff_t width,
                                            const float *delta, float *below) {
    v8 held[HELD_MOST];
    switch (width) {
        HELD_WIDTHS(HELD_SWEEP_CASE)
    default: held_sweep_long(weights, x, inputs, 8 * width, delta, 1, below);
    }
}

#ifdef RTID_PAIRED
/* With AVX-512, an even row and the odd one after it form a pair: `width` vectors of sixteen, whatever the
 * width. Its halves are the two sums of the forward pass, so the order of every sum is still the same. */
#define PAIRED_MOST 16 /* half of the registers */
#define PAIRED_WIDTHS(X) HELD_WIDTHS(X) X(9) X(10) X(11) X(12) X(13) X(14) X(15) X(16)
#define PAIRED_LEAST_SHIFTED 3 /* a narrower pair has too few whole vectors for the shift to pay */

/* One row, in (width + 1) / 2 vectors. An odd last eight floats fill both halves of theirs. */
V16_INLINE void paired_load(v16 *to, const float *from, int width) {
    HELD_EACH(k, width / 2) to[k] = v16_load(from + 16 * k);
    if (width & 1) to[width / 2] = v16_load_twice(from + 8 * (width - 1));
}

V16_INLINE void paired_store(float *to, const v16 *from, int width) {
    HELD_EACH(k, width / 2) v16_store(to + 16 * k, from[k]);
    if (width & 1) v8_store(to + 8 * (width - 1), v16_low(from[width / 2]));
}

V16_INLINE v16 paired_through_tanh(v16 back, v16 y) { return back * ((1.0f - y) * (1.0f + y)); }

/* A pair has 2 * width parts of eight floats. Where it starts in the middle of a cache line, `shift` is 1:
 * its first vector then holds the last part and the first, so that no other vector straddles two lines. */
RTID_INLINE int paired_shifted(const float *rows, int width) {
    return width >= PAIRED_LEAST_SHIFTED && (uintptr_t)rows % sizeof(v16);
}

/* The part in one half of vector k. */
RTID_INLINE int paired_part(int k, int half, int width, int shift) {
    return (2 * k + half - shift + 2 * width) % (2 * width);
}

/* Parts `low` and `high`, side by side. */
V16_INLINE v16 paired_pick(const v16 *pair, int low, int high, int width, int shift) {
    low = (low + shift) % (2 * width), high = (high + shift) % (2 * width);
    const v16 a = pair[low / 2], b = pair[high / 2];
    if (low & 1) return high & 1 ? v16_high_high(a, b) : v16_high_low(a, b);
    return high == low + 1 ? a : high & 1 ? v16_low_high(a, b) : v16_low_low(a, b);
}

V16_INLINE v16 paired_get(const float *rows, int k, int width, int shift) {
    return k < shift ? v16_join(v8_load(rows + 16 * width - 8), v8_load(rows))
                     : v16_load(rows + 16 * k - 8 * shift);
}

/* Vector k of a pair: `even` where it lies in the even row, and `odd` elsewhere. */
V16_INLINE v16 paired_either(v16 even, v16 odd, int k, int width, int shift) {
    const int low = paired_part(k, 0, width, shift) < width, high = paired_part(k, 1, width, shift) < width;
    return low == high ? (low ? even : odd) : low ? v16_low_high(even, odd) : v16_low_high(odd, even);
}

/* y = b + W' x */
V16_INLINE void paired_sums(const float *rows, const float *x, ptrdiff_t inputs, int width, int shift,
                            v16 *y) {
    const float *with_biases = rows + (inputs - 1) * 8 * width, *last = x + inputs - 1;
    v16 sums[PAIRED_MOST];
    HELD_EACH(k, width) {
        sums[k] = paired_either(v16_all(-0.0f), paired_get(with_biases, k, width, shift), k, width, shift);
    }
    for (; x < last; x += 2, rows += 16 * width) {
        HELD_HIDE(rows);
        HELD_HIDE(x);
        const v16 even = v16_all(x[0]), odd = v16_all(x[1]);
        HELD_EACH(k, width) {
            sums[k] += paired_either(even, odd, k, width, shift) * paired_get(rows, k, width, shift);
        }
    }
    if (x == last) {
        HELD_EACH(k, width) {
            const v16 more = sums[k] + *x * paired_get(rows, k, width, shift);
            sums[k] = paired_either(more, sums[k], k, width, shift);
        }
    }
    HELD_EACH(k, (width + 1) / 2) {
        const int low = 2 * k, high = rtid_min_int(low + 1, width - 1);
        y[k] = paired_pick(sums, low, high, width, shift) +
               paired_pick(sums, width + low, width + high, width, shift);
    }
}

/* held_forward */
V16_INLINE void paired_forward(const float *rows, const float *x, ptrdiff_t inputs, int width, v16 *y) {
    if (paired_shifted(rows, width))
        paired_sums(rows, x, inputs, width, 1, y);
    else
        paired_sums(rows, x, inputs, width, 0, y);
    HELD_EACH(k, (width + 1) / 2) y[k] = v16_tanh(y[k]);
}

/* Updates vector k of a pair, and returns its product with delta as it was. */
V16_INLINE v16 paired_visit(float *rows, v16 even, v16 odd, const v16 *delta, int k, int width, int shift) {
    v16 weights = paired_get(rows, k, width, shift);
    V16_KEEP(weights);
    const v16 learned = weights + paired_either(even, odd, k, width, shift) * delta[k];
    if (k < shift)
        v8_store(rows + 16 * width - 8, v16_low(learned)), v8_store(rows, v16_high(learned));
    else
        v16_store(rows + 16 * k - 8 * shift, learned);
    return weights * delta[k];
}

/* held_sweep_row for a pair, with a row in each half of the result. It visits each vector when the sums first
 * need it, so that few products wait in registers. */
V16_INLINE v16 paired_sweep_pair(float *rows, v16 even, v16 odd, const v16 *delta, int width, int shift) {
    v16 back = v16_all(-0.0f), products[PAIRED_MOST];
    HELD_EACH(j, width) {
        const int a = (j + shift) / 2 % width, b = (width + j + shift) / 2 % width;
        if (!j || ((j + shift) % 2 == 0 && j < width - 1))
            products[a] = paired_visit(rows, even, odd, delta, a, width, shift);
        if (j ? (width + j + shift) % 2 == 0 && b : a != b)
            products[b] = paired_visit(rows, even, odd, delta, b, width, shift);
        back += paired_pick(products, j, width + j, width, shift);
    }
    return back;
}

/* W += x d',  b += d. With `pass_back`, it writes each row times delta by lane to `backs`, in whole pairs. It
 * starts with the last rows, which the forward pass has left in the cache. The biases are a row whose input
 * is 1. */
V16_INLINE void paired_sweep(float *rows, const float *x, ptrdiff_t inputs, const v16 *delta, int width,
                             int shift, int pass_back, v16 *backs) {
    v16 twice[PAIRED_MOST];
    HELD_EACH(k, width) {
        twice[k] = paired_pick(delta, paired_part(k, 0, width, shift) % width,
                               paired_part(k, 1, width, shift) % width, width, 0);
    }
    ptrdiff_t i = (inputs - 1) & ~1;
    float *pair = rows + i * 8 * width;
    for (v16 odd = v16_all(inputs & 1 ? 1.0f : x[i + 1]);; odd = v16_all(x[i + 1])) {
        HELD_HIDE(pair);
        const v16 back = paired_sweep_pair(pair, v16_all(x[i]), odd, twice, width, shift);
        if (pass_back) backs[i >> 1] = back;
        if (!i) break;
        i -= 2, pair -= 16 * width;
    }
    if (inputs & 1) return;
    v16 biases[PAIRED_MOST / 2];
    paired_load(biases, rows + inputs * 8 * width, width);
    HELD_EACH(k, (width + 1) / 2) biases[k] += delta[k];
    paired_store(rows + inputs * 8 * width, biases, width);
}

/* below = (W d) (1 - x^2), from the `backs` of paired_sweep. */
V16_INLINE void paired_fold(const v16 *backs, const float *x, ptrdiff_t inputs, float *below) {
    for (; inputs > 8; inputs -= 16, backs += 8, x += 16, below += 16)
        v16_store(below, paired_through_tanh(v16_sums(backs, inputs), v16_load(x)));
    if (inputs > 0) v8_store(below, held_through_tanh(v16_low(v16_sums(backs, inputs)), v8_load(x)));
}
#endif

#endif
