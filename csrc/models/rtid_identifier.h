/* One update per sample: clock, features, learner, monitor. All that affects an answer is in here,
 * which is why a live run, its replay and the firmware agree, whatever the block size. */
#ifndef RTID_IDENTIFIER_H
#define RTID_IDENTIFIER_H

#include "rtid_clock.h"
#include "rtid_monitor.h"

typedef struct rtid_identifier rtid_identifier;

/* The interface of a kind of model. Its own state is identifier->model. */
typedef struct {
    void *(*place)(const void *config, rtid_arena *arena);
    void (*reset)(rtid_identifier *identifier);
    void (*start)(rtid_identifier *identifier); /* the rate is now known */
    void (*tick)(rtid_identifier *identifier);
    void (*freeze)(rtid_identifier *identifier); /* sets each score's healthy error, and may vouch for it */
    void (*visit_state)(rtid_identifier *identifier, rtid_visitor *visitor);
} rtid_model_kind;

typedef struct {
    rtid_clock_config clock;
    int outputs;
    const rtid_model_kind *(*kind)(void);
    const void *model; /* the kind's own configuration, which must outlive the identifier */
} rtid_identifier_config;

struct rtid_identifier {
    rtid_clock clock;
    rtid_observer observer;
    const rtid_model_kind *kind;
    void *model;
    rtid_score *scores;
    int outputs;
    int16_t started;
    int16_t work; /* of the tick in hand, in usual ticks; a model that does more says so */
    int32_t frozen;
    int32_t free_run; /* a frozen model with lags is fed its own outputs */
};
RTID_SIZE_32(rtid_identifier, 280);

RTID_API void rtid_identifier_place(rtid_identifier *identifier, const rtid_identifier_config *config,
                                    rtid_arena *arena);

/* Forgets everything but the rate. Call it once after placing. */
RTID_API void rtid_identifier_reset(rtid_identifier *identifier);

/* Derives what depends on the rate. Resetting does so, or else the first tick. */
RTID_API void rtid_identifier_start(rtid_identifier *identifier);

/* Takes the next tick that the clock's rows give. Returns its work, or 0 if there is none. */
RTID_API int rtid_identifier_tick(rtid_identifier *identifier);

/* Pushes a row and takes all its ticks, however many; rtid_inbox.h spreads them. `time` is in seconds, or
 * null. Returns 0 for a row that is not finite, which is only counted. */
RTID_API int rtid_identifier_update(rtid_identifier *identifier, const double *time, const double *channels);

/* Frozen, it predicts and detects changes but does not learn. Either way the scores start again. */
RTID_API void rtid_identifier_freeze(rtid_identifier *identifier, int frozen);

RTID_API void rtid_identifier_visit_state(rtid_identifier *identifier, rtid_visitor *visitor);

/* For models: runs change detection on one output, at `rate` outcomes a second. It takes every outcome,
 * also those outside the training range. */
RTID_PRIVATE void rtid_identifier_watch(rtid_identifier *identifier, int output, const rtid_outcome *outcome,
                                        float rate) {
    const int alarm = rtid_score_watch(&identifier->scores[output], outcome, rate);
    if (alarm != RTID_NO_ALARM)
        rtid_report(&identifier->observer, alarm == RTID_CHANGED ? RTID_EVENT_CHANGE : RTID_EVENT_MISMATCH,
                    output);
}

#endif
