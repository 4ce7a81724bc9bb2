"""What offline training needs of a state-space model. Its ticks come from an earlier pass, not the clock."""

cimport cython

from rtid._core.dispatch cimport *
from rtid._core.engine cimport Engine

import numpy as np

ctypedef const rtid_model_kind *(*model_kind_function)() noexcept nogil


def priors(int inputs, int outputs, int states, int hidden, bint integrating):
    """The prior variance of each weight of such a network."""
    cdef rtid_recurrent_shape shape = rtid_recurrent_shape(inputs, outputs, states, hidden, integrating)
    cdef float[::1] found = np.empty(rtid_recurrent_weights(&shape), np.float32)
    chosen_kernels().recurrent_priors(&shape, &found[0])
    return np.asarray(found)


cdef int check(Engine engine, const double[:, ::1] ticks, Py_ssize_t measured, Py_ssize_t starts) except -1:
    engine.check_idle()
    if engine.identifier.kind != (<model_kind_function>kind_function(engine.kernels, "state_space"))():
        raise TypeError("this is not a state-space model")
    if ticks.shape[1] != engine.channels or not ticks.shape[0] == measured == starts:
        raise ValueError("the ticks do not fit the model")
    return 0


cdef inline void show(rtid_clock *clock, const double *tick, int measured, int starts_run) noexcept nogil:
    clock.tick, clock.measured, clock.starts_run = tick, measured, starts_run


@cython.boundscheck(False)
def teach(Engine engine not None, const double[:, ::1] ticks, const unsigned char[::1] measured,
          const unsigned char[::1] starts):
    """The outputs of a tick that is not `measured` are neither learned nor scored."""
    cdef Py_ssize_t i
    check(engine, ticks, len(measured), len(starts))
    engine.busy = True
    with nogil:
        for i in range(ticks.shape[0]):
            show(&engine.identifier.clock, &ticks[i, 0], measured[i], starts[i])
            engine.identifier.kind.tick(&engine.identifier)
    engine.identifier.clock.tick, engine.busy = NULL, False


@cython.boundscheck(False)
def rehearse(Engine engine not None, int entry, int weights, const double[:, ::1] ticks,
             const unsigned char[::1] measured, const unsigned char[::1] starts):
    """One entry's predictions, and their derivatives. `weights` is its true number of them, or 0 for none."""
    cdef Py_ssize_t i, outputs = engine.identifier.outputs
    check(engine, ticks, len(measured), len(starts))
    cdef float[:, ::1] predicted = np.empty((ticks.shape[0], outputs), np.float32)
    slopes = np.empty((ticks.shape[0], outputs, weights), np.float32)
    cdef float *first = <float *><size_t>slopes.ctypes.data
    engine.busy = True
    with nogil:
        for i in range(ticks.shape[0]):
            show(&engine.identifier.clock, &ticks[i, 0], measured[i], starts[i])
            engine.kernels.state_space_rehearse(
                &engine.identifier, entry, &predicted[i, 0], first + i * outputs * weights if weights else NULL
            )
    engine.identifier.clock.tick, engine.busy = NULL, False
    return np.asarray(predicted), slopes
