/* Decides which samples go on a tape, and keeps their statistics. Channels: outputs, then inputs.
 *
 *     a spike    lies far outside the range so far, for a few samples. The last good one stands in for it.
 *     a rest     has inputs and smoothed outputs that stay put. It is left off, or it would fill the tape.
 *     a new excitation has an input range several times the old one. What came before was no test. */
#ifndef RTID_EXCITATION_H
#define RTID_EXCITATION_H

#include "rtid_observer.h"
#include "rtid_pass.h"
#include "rtid_scaling.h"
#include "rtid_variogram.h"

typedef struct {
    int inputs, outputs;
    rtid_tape tape;
    rtid_archive archive;
    rtid_variogram *variograms;
    float *low, *high; /* the range of each channel, since the excitation began */
    float *spans;      /* of the inputs, at the last mark; 0 lets them grow freely */
    float *good;       /* the last sample that was no spike */
    float *held_back;  /* the samples of a spike, in case it is none */
    float *smoothed, *anchor;
    int32_t spiking, still; /* samples so far */
    int32_t samples;        /* on the tape, since the excitation began */
} rtid_excitation;

enum { RTID_TAPED = 1, RTID_EXCITED = 2 };

/* The count of samples stops here. */
#define RTID_EXCITATION_OLD (1 << 30)

RTID_API void rtid_excitation_place(rtid_excitation *excitation, int inputs, int outputs, int capacity,
                                    rtid_arena *arena);
RTID_API void rtid_excitation_reset(rtid_excitation *excitation);

/* `pace` is the rig's rate per sample, or 0 while it is unknown. Returns the flags above. */
RTID_API int rtid_excitation_add(rtid_excitation *excitation, const float *sample, int measured,
                                 int starts_run, float pace, rtid_observer *observer);

/* Notes the inputs' ranges, against which a new excitation is measured. Returns whether any has varied. */
RTID_API int rtid_excitation_mark(rtid_excitation *excitation);

/* The shortest time scale among the first `count` channels, in samples. With `knees`, those count too. */
RTID_API float rtid_excitation_lag(const rtid_excitation *excitation, int count, int knees);

RTID_API void rtid_excitation_visit_state(rtid_excitation *excitation, rtid_visitor *visitor);

#endif
