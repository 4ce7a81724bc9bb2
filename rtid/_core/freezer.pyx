"""Freezes an identifier on a thread of its own, since that solves a whole model and no sample should wait."""

from cpython.pythread cimport PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock, PyThread_release_lock
from cpython.ref cimport Py_DECREF, Py_INCREF

from os import getpid


cdef extern from "pythread.h":
    unsigned long PYTHREAD_INVALID_THREAD_ID
    unsigned long PyThread_start_new_thread(void (*)(void *) noexcept nogil, void *)


cdef void run(void *freezer) noexcept nogil:
    (<Freezer>freezer).kernels.identifier_freeze((<Freezer>freezer).identifier, True)
    PyThread_release_lock((<Freezer>freezer).running)


cdef void run_with_python(void *freezer) noexcept nogil:
    """It keeps the owner alive, which so never waits for the GIL at the interpreter's exit."""
    (<Freezer>freezer).kernels.identifier_freeze((<Freezer>freezer).identifier, True)
    with gil:
        (<Freezer>freezer).raise_healthy()
        PyThread_release_lock((<Freezer>freezer).running)
        Py_DECREF(<object>(<Freezer>freezer).owner)


cdef class Freezer:
    """From `start` until it has finished, the owner must stay alive and leave the identifier's model alone."""

    def __dealloc__(self):
        if self.running:
            PyThread_free_lock(self.running)

    cdef int start(self, const rtid_kernels *kernels, rtid_identifier *identifier, owner, find_least_healthy) except -1:
        """`find_least_healthy` is None, or a slow function that gives a value for each output."""
        cdef void (*job)(void *) noexcept nogil
        if not self.running:
            self.running = PyThread_allocate_lock()
        if not self.running:
            raise MemoryError
        self.kernels, self.identifier, self.process = kernels, identifier, getpid()
        self.find_least_healthy, self.owner, job = find_least_healthy, <void *>owner, run
        if find_least_healthy is not None:
            job = run_with_python
            Py_INCREF(owner)
        PyThread_acquire_lock(self.running, True)
        if PyThread_start_new_thread(job, <void *>self) == PYTHREAD_INVALID_THREAD_ID:
            job(<void *>self)
        return 0

    cdef void raise_healthy(self) noexcept:
        try:
            for output, least in zip(range(self.identifier.outputs), self.find_least_healthy()):
                if 0 < self.identifier.scores[output].healthy < least:
                    self.identifier.scores[output].healthy = least
        except BaseException as error:
            self.error = error

    cdef bint has_finished(self, bint wait) except -1:
        cdef bint is_free
        if self.process is None:
            return True
        if self.process != getpid():  # a fork leaves the thread behind, and its lock taken
            self.running = NULL
            self.kernels.identifier_freeze(self.identifier, True)
            if self.find_least_healthy is not None:
                self.raise_healthy()
        else:
            if wait and self.find_least_healthy is not None:
                with nogil:
                    is_free = PyThread_acquire_lock(self.running, True)
            else:
                is_free = PyThread_acquire_lock(self.running, wait)
            if not is_free:
                return False
            PyThread_release_lock(self.running)
        error, self.error, self.process, self.find_least_healthy = self.error, None, None, None
        if error is not None:
            raise error
        return True
