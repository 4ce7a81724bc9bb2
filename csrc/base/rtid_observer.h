/* How an identifier reports what happens inside it. Observing never changes a result. */
#ifndef RTID_OBSERVER_H
#define RTID_OBSERVER_H

#include "rtid_base.h"

enum {
    RTID_EVENT_GAP,     /* value: the samples lost */
    RTID_EVENT_RESTART, /* the clock went back */
    RTID_EVENT_BAD_TIME,
    RTID_EVENT_SPIKE, /* value: the channel */
    RTID_EVENT_JUMP,  /* value: the channel */
    RTID_EVENT_STUCK, /* value: the channel */
    RTID_EVENT_FAR,   /* a sample far outside the range so far was left out */
    RTID_EVENT_RESCALE,
    RTID_EVENT_CHANGE,  /* value: the output */
    RTID_EVENT_WRAP,    /* value: the channel */
    RTID_EVENT_MISMATCH /* a changed rig or a poor model; value: the output */
};

/* A sample as the model saw it, and the prediction made before learning from it. */
typedef struct {
    float age;   /* in ticks before the newest */
    int spacing; /* ticks from one example to the next */
    int trusted;
    const float *features, *targets, *predictions; /* each null where there is none */
} rtid_example;

/* Any of the functions may be null. */
typedef struct rtid_observer {
    void (*event)(struct rtid_observer *observer, int kind, double value);
    void (*tick)(struct rtid_observer *observer, double row, int starts_run);
    void (*example)(struct rtid_observer *observer, const rtid_example *example);
    void *context;
} rtid_observer;

RTID_INLINE void rtid_report(rtid_observer *observer, int kind, double value) {
    if (observer->event) observer->event(observer, kind, value);
}

#endif
