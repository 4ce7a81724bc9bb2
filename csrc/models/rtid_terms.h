/* Evaluates the terms (regressors) of an equation of motion, as straight-line three-address code:
 *
 *     result[i] = operation(registers[a], registers[b])
 *
 * Registers hold each axis's signals, then the constants, then one result per instruction. An instruction
 * is three integers: an operation and two earlier registers. */
#ifndef RTID_TERMS_H
#define RTID_TERMS_H

#include "rtid_tanh.h"

enum {
    RTID_Q,
    RTID_TURNED, /* q within half a turn of zero, which keeps its precision inside a sine */
    RTID_DQ,
    RTID_DDQ,
    RTID_U,
    RTID_DU,
    RTID_DIRECTION, /* sign(dq), taken before smoothing */
    RTID_SIGNALS
};

enum {
    RTID_ADD,
    RTID_SUBTRACT,
    RTID_MULTIPLY,
    RTID_DIVIDE,
    RTID_SIN,
    RTID_COS,
    RTID_SOFT_SIGN, /* tanh */
    RTID_ABS,
    RTID_SIGN
};

/* A parameter's traits. */
enum { RTID_INERTIAL = 1, RTID_LINEAR_TERM = 2, RTID_POSITIVE = 4, RTID_DIRECTED = 8 };

typedef struct {
    int variables, constant_count, length;
    const float *constants;
    const int32_t *code;
} rtid_program;

/* Writes an axis's two signals of position, for the place that lies `back` before `newest`. */
RTID_INLINE void rtid_signals_set_position(float *signals, double newest, float back) {
    const float position = signals[RTID_Q] = (float)newest - back;
    signals[RTID_TURNED] = rtid_abs(position) < RTID_PI ? position : (float)rtid_within_turn(newest) - back;
}

RTID_INLINE int rtid_terms_registers(const rtid_program *program) {
    return program->variables + program->constant_count + program->length;
}

RTID_INLINE void rtid_terms_start(const rtid_program *program, float *registers) {
    rtid_copy(registers + program->variables, program->constants, program->constant_count);
}

/* The result may be infinite or NaN. An operation of one argument ignores `b`. */
RTID_INLINE float rtid_terms_apply(int32_t operation, float a, float b) {
    if (operation == RTID_MULTIPLY) return a * b; /* the commonest */
    switch (operation) {
    case RTID_ADD: return a + b;
    case RTID_SUBTRACT: return a - b;
    case RTID_DIVIDE: return a / b;
    case RTID_SIN: return rtid_sin(a);
    case RTID_COS: return rtid_cos(a);
    case RTID_SOFT_SIGN: return rtid_tanh(a);
    case RTID_ABS: return rtid_abs(a);
    default: return rtid_sign(a);
    }
}

/* The caller checks the results that it uses. */
RTID_PRIVATE void rtid_terms_run(const rtid_program *program, float *registers) {
    float *result = registers + program->variables + program->constant_count;
    const int32_t *code = program->code;
    for (int left = program->length; left > 0; left--, code += 3)
        *result++ = rtid_terms_apply(code[0], registers[code[1]], registers[code[2]]);
}

#endif
