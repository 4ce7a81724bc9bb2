from libc.stdint cimport int32_t

from rtid._core.dispatch cimport *


cdef class Configs:
    cdef const rtid_kernels *kernels
    cdef list kept

    cdef void *keep(self, size_t size) except NULL
    cdef const int32_t *integers(self, values) except NULL
    cdef const float *floats(self, values) except NULL
    cdef rtid_network_config *network(self, dict fields) except NULL
    cdef rtid_series_config *series(self, dict fields) except NULL
    cdef rtid_anfis_config *anfis(self, dict fields) except NULL
    cdef int choose_learner(self, rtid_regression_config *config, str kind, dict learner) except -1
    cdef int fill_regression(self, rtid_regression_config *config, dict fields) except -1
    cdef rtid_physical_config *physical(self, dict fields) except NULL
    cdef rtid_lagged_config *lagged(self, dict fields) except NULL
    cdef rtid_restoring_config *restoring(self, dict fields) except NULL
    cdef rtid_neurons_config *neurons(self, dict fields) except NULL
    cdef rtid_identifier_config *identifier(self, dict fields) except NULL
