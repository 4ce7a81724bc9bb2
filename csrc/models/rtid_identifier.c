#include "rtid_identifier.h"

RTID_API void rtid_identifier_place(rtid_identifier *identifier, const rtid_identifier_config *config,
                                    rtid_arena *arena) {
    rtid_observer no_observer = {NULL, NULL, NULL, NULL};
    identifier->observer = no_observer;
    identifier->kind = config->kind();
    identifier->outputs = config->outputs;
    identifier->started = 0;
    rtid_clock_place(&identifier->clock, &config->clock, arena);
    identifier->scores = RTID_TAKE(arena, rtid_score, config->outputs);
    identifier->model = identifier->kind->place(config->model, arena);
}

RTID_API void rtid_identifier_start(rtid_identifier *identifier) {
    identifier->clock.config.rate = identifier->clock.rate;
    identifier->kind->start(identifier);
    identifier->started = 1;
}

RTID_API void rtid_identifier_reset(rtid_identifier *identifier) {
    rtid_clock_reset(&identifier->clock);
    identifier->free_run = 0;
    rtid_identifier_freeze(identifier, 0);
    identifier->kind->reset(identifier);
    if (identifier->clock.rate > 0.0) rtid_identifier_start(identifier);
}

RTID_API int rtid_identifier_tick(rtid_identifier *identifier) {
    rtid_clock *clock = &identifier->clock;
    rtid_observer *observer = &identifier->observer;
    if (!rtid_clock_next(clock, observer)) return 0;
    if (!identifier->started) rtid_identifier_start(identifier);
    if (observer->tick) observer->tick(observer, rtid_clock_row(clock), clock->starts_run);
    identifier->work = 1;
    identifier->kind->tick(identifier);
    return identifier->work;
}

RTID_API int rtid_identifier_update(rtid_identifier *identifier, const double *time, const double *channels) {
    const int usable = rtid_clock_is_usable(&identifier->clock, time, channels);
    rtid_clock_push(&identifier->clock, time, usable ? channels : NULL);
    while (rtid_identifier_tick(identifier)) continue;
    return usable;
}

RTID_API void rtid_identifier_freeze(rtid_identifier *identifier, int frozen) {
    for (int i = 0; i < identifier->outputs; i++) rtid_score_clear(&identifier->scores[i]);
    identifier->frozen = frozen != 0;
    if (frozen) identifier->kind->freeze(identifier);
}

RTID_API void rtid_identifier_visit_state(rtid_identifier *identifier, rtid_visitor *visitor) {
    rtid_clock_visit_state(&identifier->clock, visitor);
    rtid_visit_int(visitor, "frozen", RTID_RUNNING, &identifier->frozen, 0, 1);
    rtid_visit_int(visitor, "free_run", RTID_RUNNING, &identifier->free_run, 0, 1);
    for (int i = 0; i < identifier->outputs; i++) rtid_score_visit_state(&identifier->scores[i], visitor);
    identifier->kind->visit_state(identifier, visitor);
}
