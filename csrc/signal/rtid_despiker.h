/* A Hampel filter on a detrended window of seven ticks. It repairs spikes of up to three ticks before a
 * linear filter can smear them. With the median slope removed, the middle tick x is replaced by the median
 * m if
 *
 *     |x - m| > max(10 MAD, 10 roughness, floor, 1.25 edge)
 *
 * MAD is the window's median absolute deviation, and roughness the running mean of |second difference|. To
 * save time, the test runs only where the second difference exceeds both 10 roughness and the floor. Steps
 * and corners are kept, and so are the short pulses of an input that also makes such steps. A step in a
 * position is reported as a jump. */
#ifndef RTID_DESPIKER_H
#define RTID_DESPIKER_H

#include "rtid_observer.h"
#include "rtid_state.h"

#define RTID_DESPIKER_DELAY 3  /* ticks to the middle of the window */
#define RTID_DESPIKER_WINDOW 7 /* the shortest whose median survives three outliers */

typedef struct {
    double window[RTID_DESPIKER_WINDOW]; /* newest first */
    float middle, stride; /* the middle tick and the step into it; cached, as doubles can be slow */
    float roughness;      /* the mean size of a second difference */
    float low, high;
    float edge; /* the largest step that lasted, in a channel that is no position */
} rtid_despiked;
RTID_SIZE_32(rtid_despiked, 80);

typedef struct {
    int channels, positions; /* positions come first */
    int32_t filled, seen;
    rtid_despiked *each;
    double *clean; /* the owner's room for one tick */
    int has_strides;
    uint32_t exact; /* a bit for each position whose stride lost nothing in rounding */
    int jumped;     /* a position stepped, which is physically impossible */
} rtid_despiker;

RTID_API void rtid_despiker_place(rtid_despiker *despiker, int channels, int positions, rtid_arena *arena);
RTID_API void rtid_despiker_reset(rtid_despiker *despiker);
RTID_INLINE void rtid_despiker_new_run(rtid_despiker *despiker) { despiker->filled = despiker->jumped = 0; }

/* Returns 1 once despiker->clean holds a delayed tick. `steps` is each position's resolution. */
RTID_API int rtid_despiker_push(rtid_despiker *despiker, const double *tick, const float *steps,
                                rtid_observer *observer);

RTID_API void rtid_despiker_visit_state(rtid_despiker *despiker, rtid_visitor *visitor);

#endif
