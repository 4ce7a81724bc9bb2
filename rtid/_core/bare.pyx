# cython: auto_pickle=False
"""Learners on the caller's own numbers: no clock, no scaling, and as little as possible per call."""

cimport cython
cimport numpy as cnp
from libc.math cimport NAN
from libc.string cimport memcpy

from rtid._core.dispatch cimport *
from rtid._core.state cimport Stateful

import numpy as np

from rtid.errors import InputError
from rtid.samples import as_numbers

cnp.import_array()

cdef type FLOATING = np.floating


cdef inline const float *direct(object values, Py_ssize_t count) noexcept:
    """The data of a contiguous float32 vector of this length, or null for anything else."""
    if type(values) is not cnp.ndarray:
        return NULL
    cdef cnp.ndarray array = <cnp.ndarray>values
    if (
        cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT32
        and cnp.PyArray_NDIM(array) == 1
        and cnp.PyArray_DIM(array, 0) == count
        and cnp.PyArray_ISCARRAY_RO(array)
    ):
        return <const float *>cnp.PyArray_DATA(array)
    return NULL


cdef as_floats(values, str name):
    if values is None:
        raise InputError(f"{name} must hold numbers, not None.\nTry: an array of floats")
    if type(values) is not cnp.ndarray or not cnp.PyArray_ISFLOAT(<cnp.ndarray>values):
        values = as_numbers(name, values)
    with np.errstate(over="ignore"):  # the kernel rejects what overflows
        return np.require(values, np.float32, "CAE")


cdef const float *converted(values, Py_ssize_t count, float *room, str name) except NULL:
    if count == 1 and (isinstance(values, float) or isinstance(values, FLOATING)):
        room[0] = values
        return room
    cdef Py_ssize_t i
    if type(values) is list and len(values) == count:
        for i in range(count):
            if type(values[i]) is not float:
                break
            room[i] = values[i]
        else:
            return room
    cdef cnp.ndarray array = as_floats(values, name)
    if array.size != count:
        raise InputError(
            f"{name} must have {count} values, not {array.size}.\n"
            "Try: one sample at a time, or update_many for a block"
        )
    memcpy(room, cnp.PyArray_DATA(array), count * sizeof(float))
    return room


cdef as_rows(values, Py_ssize_t width, str name):
    array = as_floats(values, name)
    if array.ndim < 2 and (width == 1 or not array.size):
        return array.reshape(-1, width)
    if array.ndim != 2 or array.shape[1] != width:
        raise InputError(
            f"{name} must have the shape (samples, {width}), not {array.shape}.\nTry: one row per sample"
        )
    return array


cdef class Bare(Stateful):
    cdef int start(self, void *learner, update_function learn, int inputs, int outputs) except -1:
        self.learner, self.learn, self.inputs, self.outputs = learner, learn, inputs, outputs
        self.room = <float *>self.keep((inputs + outputs) * sizeof(float))
        self.placed = True
        return 0

    cdef const float *forward(self, const float *x) noexcept nogil:
        return NULL

    cdef void rehearse(self, bint begin) noexcept nogil:
        """Lets a learner with a memory predict without disturbing it."""

    cdef float refuse(self, float code) except -1:
        if code == RTID_DIVERGED:
            raise InputError(
                "The network has diverged: its output is no longer finite.\n"
                "Try: reset(), then inputs and targets scaled to about ±1, or a smaller learning_rate"
            )
        self.rejected += 1
        return NAN

    def _set_rejected(self, long long count):
        self.rejected = count

    def update(self, x, y):
        """Learns one sample, and returns its squared error before the update.

        A sample that is not finite changes nothing: it returns NaN and adds one to `rejected`.

        Parameters
        ----------
        x, y
            Its inputs and its targets. Contiguous float32 vectors take the fast path.

        Examples
        --------
        >>> rtid.RLS(2).update([1.0, 0.0], 3.0)
        9.0
        """
        if self.busy or not self.placed:
            self.check_idle()
        cdef const float *inputs = direct(x, self.inputs)
        cdef const float *targets = direct(y, self.outputs)
        if not targets:
            targets = converted(y, self.outputs, self.room + self.inputs, "y")
        if not inputs:
            inputs = converted(x, self.inputs, self.room, "x")
        cdef float squared = self.learn(self.learner, inputs, targets)
        return squared if squared >= 0 else self.refuse(squared)

    @cython.boundscheck(False)
    def update_many(self, X, Y):
        """Gives the same bits as `update` on each row, without the GIL. Returns the squared errors.

        Parameters
        ----------
        X, Y
            Arrays of (samples, inputs) and (samples, outputs).

        Examples
        --------
        >>> rtid.RLS(1).update_many([[1.0], [2.0]], [[3.0], [6.0]]).round(3).tolist()
        [9.0, 0.0]
        """
        self.check_idle()
        cdef const float[:, ::1] inputs = as_rows(X, self.inputs, "X")
        cdef const float[:, ::1] targets = as_rows(Y, self.outputs, "Y")
        if inputs.shape[0] != targets.shape[0]:
            raise InputError(
                f"X has {inputs.shape[0]} rows and Y has {targets.shape[0]}.\nTry: one row of each per sample"
            )
        errors = np.empty(inputs.shape[0], np.float32)
        cdef float[::1] squared = errors
        cdef float code = 0
        cdef Py_ssize_t i
        self.check_idle()
        self.busy = True
        with nogil:
            for i in range(inputs.shape[0]):
                code = squared[i] = self.learn(self.learner, &inputs[i, 0], &targets[i, 0])
                if code < 0:
                    if code == RTID_DIVERGED:
                        break
                    squared[i] = NAN
                    self.rejected += 1
        self.busy = False
        if code == RTID_DIVERGED:
            self.refuse(code)
        return errors

    @cython.boundscheck(False)
    def predict(self, X):
        """The outputs, with nothing learned. NaN gives NaN.

        Parameters
        ----------
        X
            An array of (samples, inputs), or one sample.

        Examples
        --------
        >>> rtid.MLP([2, 8, 3]).predict([[0.1, 0.2]] * 5).shape
        (5, 3)
        """
        self.check_idle()
        X = as_floats(X, "X")
        single = X.ndim == 1 and len(X) == self.inputs and self.inputs > 1
        cdef const float[:, ::1] inputs = as_rows(X[None] if single else X, self.inputs, "X")
        predictions = np.full((inputs.shape[0], self.outputs), np.nan, np.float32)
        cdef float[:, ::1] outputs = predictions
        cdef Py_ssize_t i
        self.check_idle()
        self.busy = True
        with nogil:
            self.rehearse(True)
            for i in range(inputs.shape[0]):
                if rtid_all_usable(&inputs[i, 0], self.inputs):
                    memcpy(&outputs[i, 0], self.forward(&inputs[i, 0]), self.outputs * sizeof(float))
            self.rehearse(False)
        self.busy = False
        return predictions[0] if single else predictions


cdef class Network(Bare):
    cdef rtid_network network

    def __init__(self, config, int inputs, int outputs, size_t most_bytes):
        cdef const rtid_network_config *placed = <const rtid_network_config *>self.configure(config)
        self.kernels.network_place(&self.network, placed, self.memory.measure())
        self.kernels.network_place(&self.network, placed, self.memory.allocate(most_bytes))
        self.kernels.network_reset(&self.network)
        self.start(&self.network, <update_function>self.kernels.network_update, inputs, outputs)

    cdef void visit_state(self, rtid_visitor *visitor) noexcept:
        self.kernels.network_visit_state(&self.network, visitor)

    cdef const float *forward(self, const float *x) noexcept nogil:
        self.kernels.mlp_forward(&self.network.mlp, x)
        return self.network.mlp.output

    def reset(self):
        """Back to the first weights."""
        self.check_idle()
        self.kernels.network_reset(&self.network)
        self.rejected = 0

    @cython.boundscheck(False)
    def _jacobian(self, X):
        """The outputs' derivatives by the packed weights: (samples, outputs, weights)."""
        self.check_idle()
        cdef const float[:, ::1] inputs = as_rows(X, self.inputs, "X")
        cdef Py_ssize_t i, o, count = self.network.mlp.weight_count
        room = np.empty((inputs.shape[0], self.outputs, RTID_PACKED_ROOM(count)), np.float32)
        cdef float[:, :, ::1] gradients = room
        cdef const float[:, ::1] blends = np.eye(self.outputs, dtype=np.float32)
        self.busy = True
        with nogil:
            for i in range(inputs.shape[0]):
                self.kernels.mlp_forward(&self.network.mlp, &inputs[i, 0])
                for o in range(self.outputs):
                    self.kernels.mlp_gradient(&self.network.mlp, &blends[o, 0], &gradients[i, o, 0])
        self.busy = False
        return room[:, :, :count]


cdef class LeastSquares(Bare):
    cdef rtid_least_squares fit

    def __init__(self, config, int inputs, int outputs, size_t most_bytes):
        cdef const rtid_least_squares_config *placed = <const rtid_least_squares_config *>self.configure(config)
        self.kernels.least_squares_place(&self.fit, placed, self.memory.measure())
        self.kernels.least_squares_place(&self.fit, placed, self.memory.allocate(most_bytes))
        self.kernels.least_squares_reset(&self.fit)
        self.start(&self.fit, <update_function>self.kernels.least_squares_update, inputs, outputs)

    cdef void visit_state(self, rtid_visitor *visitor) noexcept:
        self.kernels.least_squares_visit_state(&self.fit, visitor)

    cdef const float *forward(self, const float *x) noexcept nogil:
        return self.kernels.least_squares_predict(&self.fit, x)

    def reset(self):
        """Forgets every sample."""
        self.check_idle()
        self.kernels.least_squares_reset(&self.fit)
        self.rejected = 0


cdef class Neurons(Bare):
    cdef rtid_neurons net

    def __init__(self, config, int inputs, int outputs, size_t most_bytes):
        cdef const rtid_neurons_config *placed = <const rtid_neurons_config *>self.configure(config)
        self.kernels.neurons_place(&self.net, placed, self.memory.measure())
        self.kernels.neurons_place(&self.net, placed, self.memory.allocate(most_bytes))
        self.kernels.neurons_reset(&self.net, 1)
        self.start(&self.net, <update_function>self.kernels.neurons_update, inputs, outputs)

    cdef void visit_state(self, rtid_visitor *visitor) noexcept:
        self.kernels.neurons_visit_state(&self.net, visitor)

    cdef const float *forward(self, const float *x) noexcept nogil:
        return self.kernels.neurons_step(&self.net, x, False)

    cdef void rehearse(self, bint begin) noexcept nogil:
        self.kernels.neurons_rehearse(&self.net, begin)

    def new_run(self):
        """Zeroes the neurons' states, and keeps the weights."""
        self.check_idle()
        self.kernels.neurons_settle(&self.net, NULL)

    def reset(self):
        """Back to the first weights."""
        self.check_idle()
        self.kernels.neurons_reset(&self.net, 1)
        self.rejected = 0

    @cython.boundscheck(False)
    def _run_on(self, X):
        """Runs X from the neurons' present states. Returns the outputs."""
        self.check_idle()
        cdef const float[:, ::1] inputs = as_rows(X, self.inputs, "X")
        cdef float[:, ::1] outputs = np.empty((inputs.shape[0], self.outputs), np.float32)
        cdef Py_ssize_t i
        self.busy = True
        with nogil:
            for i in range(inputs.shape[0]):
                memcpy(&outputs[i, 0], self.forward(&inputs[i, 0]), self.outputs * sizeof(float))
        self.busy = False
        return np.asarray(outputs)

    @cython.boundscheck(False)
    def _jacobian(self, X, start=None):
        """Runs X from the steady state of `start`, or from zero. Returns the outputs and their derivatives."""
        self.check_idle()
        cdef const float[:, ::1] inputs = as_rows(X, self.inputs, "X")
        cdef Py_ssize_t i, o, count = self.net.weight_count
        room = np.empty((inputs.shape[0], self.outputs, RTID_PACKED_ROOM(count)), np.float32)
        predictions = np.empty((inputs.shape[0], self.outputs), np.float32)
        cdef float[:, :, ::1] gradients = room
        cdef float[:, ::1] outputs = predictions
        cdef const float[:, ::1] blends = np.eye(self.outputs, dtype=np.float32)
        cdef const float *output
        cdef const float *steady = NULL
        if start is not None:
            steady = converted(start, self.inputs, self.room, "start")
        self.kernels.neurons_settle(&self.net, steady)
        self.busy = True
        with nogil:
            for i in range(inputs.shape[0]):
                output = self.kernels.neurons_step(&self.net, &inputs[i, 0], True)
                for o in range(self.outputs):
                    outputs[i, o] = output[o]
                    self.kernels.neurons_gradient(&self.net, &blends[o, 0], &gradients[i, o, 0])
        self.busy = False
        return predictions, room[:, :, :count]
