"""The C identifier, with its rows checked and its reports collected."""

cimport cython
cimport numpy as cnp
from libc.math cimport NAN

from rtid._core.capture cimport Rows
from rtid._core.dispatch cimport *
from rtid._core.freezer cimport Freezer
from rtid._core.state cimport Stateful

import numpy as np

from rtid._core.records import Counts, KernelEvent, Shown, Ticks, Totals

cnp.import_array()

cdef type FLOATING = np.floating, INTEGER = np.integer, DURATION = np.timedelta64


cdef inline bint is_number(value) noexcept:
    """NumPy counts a duration among its integers."""
    return isinstance(value, (float, int)) or isinstance(value, FLOATING) or (
        isinstance(value, INTEGER) and not isinstance(value, DURATION)
    )


cdef bint copy_plain(group, Py_ssize_t width, double *to) except -1:
    """Only from what has no labels, mask or unit: a number, or a list, tuple or bare array of numbers."""
    cdef Py_ssize_t j
    cdef cnp.ndarray array
    if type(group) is cnp.ndarray:
        array = <cnp.ndarray>group
        if cnp.PyArray_NDIM(array) != 1 or cnp.PyArray_DIM(array, 0) != width:
            return False
        if cnp.PyArray_TYPE(array) == cnp.NPY_DOUBLE and cnp.PyArray_ISBEHAVED_RO(array):
            for j in range(width):
                to[j] = (<double *>cnp.PyArray_GETPTR1(array, j))[0]
            return True
        if cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT and cnp.PyArray_ISBEHAVED_RO(array):
            for j in range(width):
                to[j] = (<float *>cnp.PyArray_GETPTR1(array, j))[0]
            return True
    elif type(group) is not list and type(group) is not tuple:
        if width != 1 or not is_number(group):
            return False
        to[0] = group
        return True
    elif len(group) != width:
        return False
    for j in range(width):
        value = group[j]
        if not is_number(value):
            return False
        to[j] = value
    return True


cdef void note_event(rtid_observer *observer, int kind, double value) noexcept nogil:
    cdef double *row = (<Engine>observer.context).events.append()
    if row:
        row[0], row[1], row[2] = kind, value, (<Engine>observer.context).identifier.clock.counts.ticks


cdef void note_tick(rtid_observer *observer, double at, int starts_run) noexcept nogil:
    cdef double *row = (<Engine>observer.context).ticks.append()
    (<Engine>observer.context).ticks_seen = (<Engine>observer.context).ticks_seen + 1
    if row:
        row[0], row[1] = at, starts_run


cdef double *widen(double *to, const float *values, int count) noexcept nogil:
    cdef int i
    for i in range(count):
        to[i] = values[i] if values else NAN
    return to + count


cdef void note_example(rtid_observer *observer, const rtid_example *example) noexcept nogil:
    cdef double *row = (<Engine>observer.context).examples.append()
    cdef int outputs = (<Engine>observer.context).identifier.outputs
    if row:
        row[0] = (<Engine>observer.context).ticks_seen - 1 - <double>example.age
        row[1], row[2] = example.spacing, example.trusted
        row = widen(widen(row + 3, example.targets, outputs), example.predictions, outputs)
        widen(row, example.features, (<Engine>observer.context).features)


cdef float free_run_error(const rtid_kernels *kernels, rtid_identifier *identifier) noexcept nogil:
    return max(kernels.lagged_free_run_error(identifier), kernels.dynamic_free_run_error(identifier))


cdef totals_of(const rtid_score *score):
    return Totals(
        samples=score.totals[<int>RTID_COUNT],
        outside=score.totals[<int>RTID_OUTSIDE],
        target=score.totals[<int>RTID_SUM],
        target_squared=score.totals[<int>RTID_SQUARES],
        error=score.totals[<int>RTID_ERROR],
        linear_error=score.totals[<int>RTID_LINEAR_ERROR],
        trivial_error=score.totals[<int>RTID_TRIVIAL_ERROR],
    )


cdef class Engine(Stateful):
    """`update`, `skip` and `end_run` do a bounded amount of work (rtid_inbox.h). Most other calls first catch up."""

    def __init__(self, config, tuple widths, size_t most_bytes):
        """`widths` are those of the groups of channels that `update` takes."""
        cdef const rtid_identifier_config *placed = <const rtid_identifier_config *>self.configure(config)
        self.events, self.widths = Rows(3), widths
        self.kernels.identifier_place(&self.identifier, placed, self.memory.measure())
        self.channels, self.memory_bytes = self.identifier.clock.config.channels, self.memory.arena.used
        if sum(widths) != self.channels:
            raise ValueError("the widths do not add up to the channels")
        self.row = <double *>self.keep(self.channels * sizeof(double))
        self.kernels.identifier_place(&self.identifier, placed, self.memory.allocate(most_bytes))
        self.kernels.identifier_reset(&self.identifier)
        self.identifier.observer.context = <void *>self
        self.identifier.observer.event = note_event
        self.freezer = Freezer()
        rtid_inbox_start(
            &self.inbox,
            <double *>self.keep(RTID_INBOX_DOUBLES(RTID_INBOX_ROWS, self.channels) * sizeof(double)),
            RTID_INBOX_ROWS,
        )
        self.placed = True

    def __del__(self):
        if self.placed:
            self.freezer.has_finished(True)

    cdef int check_idle(self) except -1:
        Stateful.check_idle(self)
        if self.inbox.held:
            self.inbox.held = not self.freezer.has_finished(True)
        self.kernels.inbox_drain(&self.inbox, &self.identifier)
        return 0

    cdef int check_room(self) except -1:
        """Before a bounded call. It waits for a freeze only if a row would else be dropped."""
        Stateful.check_idle(self)
        if self.inbox.held:
            self.inbox.held = not self.freezer.has_finished(rtid_inbox_waiting(&self.inbox) == self.inbox.rows)
        return 0

    cdef int catch_up_unless_busy(self) except -1:
        return self.check_idle() if self.placed and not self.busy else 0

    def catch_up(self):
        self.check_idle()

    def limit_backlog(self, int rows):
        """To keep in step with a device, which has less room."""
        self.check_idle()
        rtid_inbox_start(&self.inbox, self.inbox.entries, max(1, min(rows, RTID_INBOX_ROWS)))

    cdef void visit_state(self, rtid_visitor *visitor) noexcept:
        self.kernels.identifier_visit_state(&self.identifier, visitor)

    def update(self, time, tuple groups):
        """Returns how many events are waiting, or -1, having done nothing, unless all is plain and fits."""
        cdef double stamp = 0
        cdef double *at = self.row
        cdef Py_ssize_t i, width
        self.check_room()
        if time is not None:
            if not is_number(time):
                return -1
            stamp = time
        elif self.identifier.clock.rate == 0:
            return -1
        for i in range(len(self.widths)):
            group, width = groups[i], self.widths[i]
            if group is None or not width:
                if group is not None or width:
                    return -1
            elif not copy_plain(group, width, at):
                return -1
            at += width
        self.kernels.inbox_update(&self.inbox, &self.identifier, NULL if time is None else &stamp, self.row)
        return self.events.count

    @cython.boundscheck(False)
    def update_many(self, const double[::1] time, const double[:, ::1] rows not None):
        cdef Py_ssize_t i
        cdef bint timed = time is not None
        if rows.shape[1] != self.channels or (timed and time.shape[0] != rows.shape[0]):
            raise ValueError("the rows do not fit the identifier")
        self.check_idle()
        self.busy = True
        with nogil:
            for i in range(rows.shape[0]):
                self.kernels.identifier_update(&self.identifier, &time[i] if timed else NULL, &rows[i, 0])
        self.busy = False

    def end_run(self):
        self.check_room()
        self.kernels.inbox_break(&self.inbox, &self.identifier)

    def skip(self, long long rows):
        self.check_room()
        self.kernels.inbox_skip(&self.inbox, &self.identifier, max(0, min(rows, 2**31 - 1)))

    def freeze(self, bint frozen, bint free_run=False, find_least_healthy=None):
        """It returns at once. `find_least_healthy` runs on another thread, and must not use this engine."""
        self.check_idle()
        self.identifier.frozen, self.identifier.free_run = frozen, free_run
        if frozen:
            self.freezer.start(self.kernels, &self.identifier, self, find_least_healthy)
            self.inbox.held = True
        else:
            self.kernels.identifier_freeze(&self.identifier, False)

    def capture(self, int features=0):
        """From now on, collects ticks and examples too. `features` is their true number, or 0."""
        self.check_idle()
        self.features, self.ticks_seen = features, 0
        self.ticks, self.examples = Rows(2), Rows(3 + 2 * self.identifier.outputs + features)
        self.identifier.observer.tick, self.identifier.observer.example = note_tick, note_example

    def take_events(self):
        Stateful.check_idle(self)
        return [KernelEvent(int(kind), value, ticks) for kind, value, ticks in self.events.take().tolist()]

    def take_captured(self):
        """The ticks and the examples since the last call."""
        Stateful.check_idle(self)
        ticks, rows, outputs = self.ticks.take(), self.examples.take(), self.identifier.outputs
        values = np.hsplit(rows[:, 3:], [outputs, 2 * outputs])
        return Ticks(ticks[:, 0], ticks[:, 1] > 0), Shown(rows[:, 0], rows[:, 1], rows[:, 2] > 0, *values)

    def snapshot_error(self):
        """The free-run error of a kernel that takes snapshots, or a negative number."""
        cdef float error
        self.check_idle()
        if not self.unshared:
            return free_run_error(self.kernels, &self.identifier)
        with nogil:
            error = free_run_error(self.kernels, &self.identifier)
        return error

    def counts(self):
        self.check_idle()
        return Counts(**<object>self.identifier.clock.counts)

    @property
    def rate(self):
        if not self.identifier.clock.rate:
            self.catch_up_unless_busy()
        return self.identifier.clock.rate or None

    @property
    def rows(self):
        self.catch_up_unless_busy()
        return self.identifier.clock.rows

    @property
    def last_time(self):
        self.catch_up_unless_busy()
        return self.identifier.clock.time

    @property
    def frozen(self):
        return bool(self.identifier.frozen)

    def scores(self):
        self.check_idle()
        return [totals_of(&self.identifier.scores[o]) for o in range(self.identifier.outputs)]

    @property
    def healthy(self):
        """Each output's healthy error, which the watch for a change compares with. 0 turns it off."""
        self.check_idle()
        return [self.identifier.scores[o].healthy for o in range(self.identifier.outputs)]

    @healthy.setter
    def healthy(self, errors):
        self.check_idle()
        for o in range(self.identifier.outputs):
            self.identifier.scores[o].healthy = errors[o]
