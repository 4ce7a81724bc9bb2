"""What only a physical model has: its estimates, and the program of its terms."""

from rtid._core.dispatch cimport *
from rtid._core.engine cimport Engine

import numpy as np

from rtid._core.records import AxisEffects, AxisFit, Estimate, Estimates

ctypedef const rtid_model_kind *(*model_kind_function)() noexcept nogil


cdef extern from "rtid_terms.h":
    int rtid_terms_registers(const rtid_program *)
    void rtid_terms_start(const rtid_program *, float *)


cdef rtid_physical *physical_of(Engine engine) except NULL:
    engine.check_idle()
    if engine.identifier.kind != (<model_kind_function>kind_function(engine.kernels, "physical"))():
        raise TypeError("only a physical model has estimates")
    return <rtid_physical *>engine.identifier.model


cdef list listed(const rtid_estimate *found, int count):
    return [Estimate(found[i].value, found[i].half_width, found[i].verdict) for i in range(count)]


def estimates(Engine engine not None, bint probed=True):
    """Without `probed`, or for a plain model, the parameters are the plain ones and there are no effects."""
    cdef rtid_physical *model = physical_of(engine)
    cdef int count = model.config.parameters, i
    cdef unsigned char[::1] room = np.zeros((count + 1) * sizeof(rtid_estimate), np.uint8)
    cdef unsigned char[::1] more_room = np.zeros(model.config.axes * sizeof(rtid_axis_effects), np.uint8)
    cdef rtid_estimate *found = <rtid_estimate *>&room[0]
    cdef rtid_axis_effects *shown = <rtid_axis_effects *>&more_room[0]
    cdef int band = engine.kernels.estimate_plain(&engine.identifier, found)
    cdef rtid_axis_fit fit
    plain, axes, effects = listed(found, count), [], []
    probed = probed and not model.config.plain
    if probed and engine.unshared:
        with nogil:
            engine.kernels.probed_refine(&engine.identifier, band, found, shown)
    elif probed:
        engine.kernels.probed_refine(&engine.identifier, band, found, shown)
    for i in range(model.config.axes):
        engine.kernels.estimate_axis(&engine.identifier, band, i, &fit)
        step = 0 if model.config.from_velocity else engine.identifier.clock.step[i]
        axes.append(
            AxisFit(fit.count, fit.input, fit.acceleration, fit.residual, fit.inertia, fit.noise, fit.coarseness, step)
        )
        if probed:
            effects.append(effects_of(&shown[i]))
    bandwidth = model.bands[band].cutoff if engine.identifier.started else None
    return Estimates(bandwidth, listed(found, count), plain, axes, effects, model.undefined)


cdef effects_of(const rtid_axis_effects *axis):
    return AxisEffects(
        axis.level, axis.misfit, axis.varied, axis.inertia, axis.inertia_half_width, axis.repeats, axis.top_speed,
        [axis.shares[i] for i in range(RTID_EFFECTS)],
        [axis.weights[i] for i in range(RTID_PROBES)],
        axis.delay_half_width,
    )


def friction(Engine engine not None, int axis, int level, const float[::1] speeds not None):
    """A value and a half-width for each speed."""
    if not 0 <= axis < physical_of(engine).config.axes:
        raise IndexError("no such axis")
    curve = np.zeros((len(speeds), 2), np.float32)
    cdef float[:, ::1] room = curve
    if len(speeds):
        engine.kernels.probed_friction(&engine.identifier, axis, level, &speeds[0], len(speeds), &room[0, 0])
    return curve


def evaluate_terms(config, const float[:, ::1] signals not None):
    """Runs a program on each row of signals. Returns every register."""
    cdef const rtid_program *program = <const rtid_program *><size_t>config.address
    cdef const rtid_kernels *kernels = chosen_kernels()
    cdef Py_ssize_t row
    table = np.zeros((signals.shape[0], rtid_terms_registers(program)), np.float32)
    table[:, : signals.shape[1]] = signals
    cdef float[:, ::1] registers = table
    for row in range(signals.shape[0]):
        rtid_terms_start(program, &registers[row, 0])
        kernels.terms_run(program, &registers[row, 0])
    return table


def feedforward(config, int registers, const float[::1] values not None, const float[:, :, ::1] motion not None):
    """`motion` holds the positions, velocities and accelerations, each as (samples, axes)."""
    cdef const rtid_feedforward_config *packed = <const rtid_feedforward_config *><size_t>config.address
    cdef const rtid_kernels *kernels = chosen_kernels()
    cdef float[::1] room = np.zeros(registers, np.float32)
    cdef const float *first = &values[0] if len(values) else NULL
    cdef Py_ssize_t row
    if motion.shape[0] != 3 or motion.shape[2] != packed.axes:
        raise ValueError("the motion does not fit the model")
    inputs = np.zeros((motion.shape[1], packed.axes), np.float32)
    cdef float[:, ::1] to = inputs
    for row in range(motion.shape[1]):
        kernels.feedforward(
            packed, first, &motion[0, row, 0], &motion[1, row, 0], &motion[2, row, 0], &room[0], &to[row, 0]
        )
    return inputs
