/* Stands before an identifier, and bounds the work of each call.
 *
 * A row after a gap gives many ticks. A call takes at most RTID_INBOX_TICKS of them, and the rows that follow
 * wait here in order, so the bits are those of taking each row whole. The wait shrinks by one with each call.
 * A tick of double work counts twice, unless the ring is half full.
 *
 * The same ring lets an update interrupt a slower call on one processor. That call holds the inbox, and an
 * update then only adds its row. Updates, skips and breaks must not interrupt each other. Only updates write
 * `tail`, and only the holder writes `head`. */
#ifndef RTID_INBOX_H
#define RTID_INBOX_H

#include "rtid_identifier.h"

/* The most rows that wait by default: twice those that are held for an unknown rate. */
#define RTID_INBOX_ROWS 256
/* The fewest with which it can catch up. */
#define RTID_INBOX_TICKS 2
/* Entries that a call may take, since not all give a tick: one for a loss and one for a row, for each tick.
 */
#define INBOX_ENTRIES (2 * RTID_INBOX_TICKS)

/* An entry is a timestamp and a row, or one of these marks, which no usable timestamp reaches. */
#define INBOX_UNTIMED 1e20
#define INBOX_UNUSABLE 2e20
#define INBOX_SKIP 3e20 /* the count follows */
#define INBOX_BREAK 4e20
#define INBOX_DROPPED 5e20 /* the running total follows */

/* In that total, a break counts as this many samples, and one skip as at most these. */
#define INBOX_ONE_BREAK (1u << 28)
#define INBOX_MOST_SKIPPED (1 << 24)

#define RTID_INBOX_DOUBLES(rows, channels) ((rows) * (1 + (channels)))

/* Keeps the compiler from moving reads and writes past this point. */
#if defined(__GNUC__)
#define INBOX_FENCE() __asm__ volatile("" ::: "memory")
#else
#include <intrin.h>
#define INBOX_FENCE() _ReadWriteBarrier()
#endif

typedef struct {
    double *entries;
    int32_t rows;
    volatile int32_t head, tail; /* they count up to twice the rows, so that full differs from empty */
    /* Running totals of what found it held and full, and of what the clock has heard of that. An entry or the
     * holder may tell it, and telling twice does no harm. */
    volatile uint32_t dropped;
    uint32_t told;
    int8_t unposted; /* since the last such entry: 1 for samples, 2 for a break too */
    volatile int8_t held;
    volatile int8_t behind;     /* the clock may have ticks left */
    volatile int8_t overflowed; /* some were dropped; whoever reports that clears it */
} rtid_inbox;
RTID_SIZE_32(rtid_inbox, 28);

RTID_INLINE void rtid_inbox_start(rtid_inbox *inbox, double *entries, int rows) {
    inbox->entries = entries, inbox->rows = rows;
    inbox->head = inbox->tail = 0, inbox->dropped = inbox->told = 0;
    inbox->unposted = inbox->held = inbox->behind = inbox->overflowed = 0;
}

RTID_INLINE int rtid_inbox_waiting(const rtid_inbox *inbox) {
    const int32_t count = inbox->tail - inbox->head;
    return (int)(count < 0 ? count + 2 * inbox->rows : count);
}

/* Returns 0 if this call has interrupted one that holds it. */
RTID_INLINE int rtid_inbox_hold(rtid_inbox *inbox) {
    if (inbox->held) return 0;
    inbox->held = 1;
    INBOX_FENCE();
    return 1;
}

RTID_INLINE void rtid_inbox_release(rtid_inbox *inbox) {
    INBOX_FENCE();
    inbox->held = 0;
}

RTID_INLINE double *inbox_entry(const rtid_inbox *inbox, const rtid_clock *clock, int32_t at) {
    return inbox->entries +
           RTID_INBOX_DOUBLES(at < inbox->rows ? at : at - inbox->rows, clock->config.channels);
}

RTID_INLINE int32_t inbox_after(const rtid_inbox *inbox, int32_t at) {
    return at + 1 < 2 * inbox->rows ? at + 1 : 0;
}

RTID_PRIVATE void inbox_tell(rtid_inbox *inbox, rtid_clock *clock, uint32_t total) {
    const uint32_t news = total - inbox->told;
    rtid_clock_skip(clock, (int32_t)(news % INBOX_ONE_BREAK));
    if (news >= INBOX_ONE_BREAK) rtid_clock_break(clock);
    inbox->told = total;
}

RTID_PRIVATE void inbox_deliver(rtid_inbox *inbox, rtid_clock *clock, const double *mark,
                                const double *values) {
    const int64_t bits = rtid_bits_of(*mark);
    if (bits == rtid_bits_of(INBOX_UNTIMED))
        rtid_clock_push(clock, NULL, values);
    else if (bits == rtid_bits_of(INBOX_UNUSABLE))
        rtid_clock_push(clock, NULL, NULL);
    else if (bits == rtid_bits_of(INBOX_SKIP))
        rtid_clock_skip(clock, (int32_t)*values);
    else if (bits == rtid_bits_of(INBOX_BREAK))
        rtid_clock_break(clock);
    else if (bits == rtid_bits_of(INBOX_DROPPED))
        inbox_tell(inbox, clock, (uint32_t)*values);
    else
        rtid_clock_push(clock, mark, values);
}

/* For the holder. Stops after so many ticks, or when it would need more than so many entries. */
RTID_PRIVATE void inbox_work(rtid_inbox *inbox, rtid_identifier *identifier, int32_t ticks, int entries) {
    while (ticks > 0) {
        const int work = inbox->behind ? rtid_identifier_tick(identifier) : 0;
        if (work) {
            ticks -= 2 * rtid_inbox_waiting(inbox) > inbox->rows ? 1 : work;
            continue;
        }
        inbox->behind = 0;
        if (!entries-- || inbox->head == inbox->tail) return;
        INBOX_FENCE();
        const double *entry = inbox_entry(inbox, &identifier->clock, inbox->head);
        inbox_deliver(inbox, &identifier->clock, entry, entry + 1);
        INBOX_FENCE();
        inbox->head = inbox_after(inbox, inbox->head), inbox->behind = 1;
    }
}

/* For the holder: takes all that has arrived so far. */
RTID_PRIVATE void rtid_inbox_drain(rtid_inbox *inbox, rtid_identifier *identifier) {
    inbox_work(inbox, identifier, INT32_MAX, rtid_inbox_waiting(inbox));
    const uint32_t dropped =
        inbox->dropped; /* read first: if nothing waits after that, it is next in order */
    if (inbox->head != inbox->tail || dropped == inbox->told) return;
    inbox_tell(inbox, &identifier->clock, dropped);
    inbox->behind = 1;
    inbox_work(inbox, identifier, INT32_MAX, 0);
}

/* How many ticks the model lags behind the newest row, if no gap lies among those that wait. */
RTID_INLINE float rtid_inbox_backlog(const rtid_inbox *inbox, const rtid_identifier *identifier) {
    return rtid_clock_unmade(&identifier->clock) + (float)rtid_inbox_waiting(inbox);
}

/* `holds` says whether the caller holds the inbox. It then makes room, at whatever cost, and else returns 0
 * where there is none. */
RTID_PRIVATE int inbox_add(rtid_inbox *inbox, rtid_identifier *identifier, int holds, double mark,
                           const double *values, int count) {
    if (holds && inbox->behind && rtid_inbox_waiting(inbox) == inbox->rows)
        inbox_work(inbox, identifier, INT32_MAX, 0);
    if (holds && !inbox->behind && inbox->head == inbox->tail) {
        inbox_deliver(inbox, &identifier->clock, &mark, values);
        inbox->behind = 1;
        return 1;
    }
    if (rtid_inbox_waiting(inbox) == inbox->rows) {
        if (!holds) return 0;
        /* One entry goes to the clock, and its ticks are left for later. */
        const double *oldest = inbox_entry(inbox, &identifier->clock, inbox->head);
        inbox_deliver(inbox, &identifier->clock, oldest, oldest + 1);
        inbox->head = inbox_after(inbox, inbox->head), inbox->behind = 1;
    }
    double *entry = inbox_entry(inbox, &identifier->clock, inbox->tail);
    entry[0] = mark;
    for (int i = 0; i < count; i++) entry[1 + i] = values[i];
    INBOX_FENCE();
    inbox->tail = inbox_after(inbox, inbox->tail);
    return 1;
}

/* Without samples, it is a break that was dropped. */
RTID_PRIVATE void inbox_drop(rtid_inbox *inbox, int32_t samples) {
    if (samples)
        inbox->dropped += (uint32_t)rtid_min_int((int)samples, INBOX_MOST_SKIPPED), inbox->overflowed = 1;
    else if (inbox->unposted < 2)
        inbox->dropped += INBOX_ONE_BREAK;
    inbox->unposted = samples && inbox->unposted < 2 ? 1 : 2;
}

/* Adds an entry that stands for so many `samples`, and works on unless it has interrupted the holder. */
RTID_PRIVATE int inbox_post(rtid_inbox *inbox, rtid_identifier *identifier, double mark, const double *values,
                            int count, int32_t samples) {
    const int holds = rtid_inbox_hold(inbox);
    if (inbox->unposted) {
        const double total = inbox->dropped;
        if (inbox_add(inbox, identifier, holds, INBOX_DROPPED, &total, 1)) inbox->unposted = 0;
    }
    const int added = !inbox->unposted && inbox_add(inbox, identifier, holds, mark, values, count);
    if (!added) inbox_drop(inbox, samples);
    if (!holds) return added;
    inbox_work(inbox, identifier, RTID_INBOX_TICKS, INBOX_ENTRIES);
    rtid_inbox_release(inbox);
    return added;
}

/* As rtid_identifier_update. It also returns 0 for a row that is dropped, which then counts as lost. */
RTID_PRIVATE int rtid_inbox_update(rtid_inbox *inbox, rtid_identifier *identifier, const double *time,
                                   const double *channels) {
    const int usable = rtid_clock_is_usable(&identifier->clock, time, channels);
    const double mark = !usable ? INBOX_UNUSABLE : time ? *time : INBOX_UNTIMED;
    return inbox_post(inbox, identifier, mark, channels, identifier->clock.config.channels, 1) && usable;
}

/* As rtid_clock_skip. */
RTID_PRIVATE void rtid_inbox_skip(rtid_inbox *inbox, rtid_identifier *identifier, int32_t rows) {
    const double count = rows;
    if (rows > 0) inbox_post(inbox, identifier, INBOX_SKIP, &count, 1, rows);
}

/* As rtid_clock_break. */
RTID_PRIVATE void rtid_inbox_break(rtid_inbox *inbox, rtid_identifier *identifier) {
    inbox_post(inbox, identifier, INBOX_BREAK, NULL, 0, 0);
}

#endif
