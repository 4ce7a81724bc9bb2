/* An identifier in memory where the sanitizer sees each block's end, and samples to drive it with. */
#ifndef RIG_H
#define RIG_H

#include "fuzz.h"

#include <math.h>
#include <sanitizer/asan_interface.h>

#define RTID_API RTID_PRIVATE
#include "rtid_clock.c"
#include "rtid_despiker.c"
#include "rtid_estimate.c"
#include "rtid_identifier.c"
#include "rtid_inbox.h"
#include "rtid_join.c"
#include "rtid_level_fit.c"
#include "rtid_motion.c"
#include "rtid_physical.c"
#include "rtid_probed.c"
#include "rtid_probes.c"
#include "rtid_rls.c"

typedef struct {
    const uint8_t *next, *end;
} script;

/* Zeros, once the input is used up. */
static void take(script *input, void *to, size_t size) {
    for (size_t i = 0; i < size; i++) ((uint8_t *)to)[i] = input->next < input->end ? *input->next++ : 0;
}

static int take_below(script *input, int limit) {
    uint8_t byte;
    take(input, &byte, 1);
    return byte % limit;
}

static void fence(rtid_arena *arena, const char *type, size_t size, size_t size_32, size_t count) {
    (void)type, (void)size_32;
    if (arena->base)
        ASAN_POISON_MEMORY_REGION(arena->base + arena->used + size * count, 64 + -(size * count) % 32);
    arena->used += 64;
}

static void *build(rtid_identifier *identifier, const rtid_identifier_config *config) {
    rtid_arena arena = {.note = fence};
    rtid_identifier_place(identifier, config, &arena);
    arena = (rtid_arena){.base = calloc(arena.used, 1), .note = fence};
    rtid_identifier_place(identifier, config, &arena);
    rtid_identifier_reset(identifier);
    return arena.base;
}

/* Smooth motion, of which the input may replace any value, timestamps too. */
static void drive(rtid_identifier *identifier, script *input, int first, int rows) {
    double entries[RTID_INBOX_DOUBLES(3, 8)];
    rtid_inbox inbox = {.entries = entries, .rows = 3};
    for (int row = first; row < first + rows; row++) {
        double values[9] = {row / 100.0};
        for (int i = 1; i < 9; i++) values[i] = sin(0.07 * row * (1 + i % 3) + i);
        int choice = take_below(input, 32);
        if (choice > 22) take(input, &values[choice - 23], sizeof(double));
        if (choice == 22)
            rtid_inbox_drain(&inbox, identifier), rtid_identifier_freeze(identifier, !identifier->frozen);
        if (choice == 21) rtid_inbox_break(&inbox, identifier);
        if (choice == 20) inbox.held = !inbox.held;
        rtid_inbox_update(&inbox, identifier, values, values + 1);
    }
    rtid_inbox_drain(&inbox, identifier);
}

static void require_finite_estimates(rtid_identifier *identifier) {
    rtid_estimate estimates[8];
    rtid_estimate_all(identifier, estimates);
    for (int i = 0; i < ((rtid_physical *)identifier->model)->config->parameters; i++)
        assert(isfinite(estimates[i].value) && !isnan(estimates[i].half_width));
}

#endif
