"""Turns a configuration, nested dicts that mirror the C structs, into those structs.

The kernels trust a configuration, so rtid.models builds it from checked settings and never reads one.
"""

import numpy as np


cdef class Configs:
    """Keeps alive everything that the structs point to."""

    def __cinit__(self):
        self.kernels = chosen_kernels()
        self.kept = []

    cdef void *keep(self, size_t size) except NULL:
        cdef double[::1] block = np.zeros(size // sizeof(double) + 1)
        self.kept.append(block)
        return &block[0]

    cdef const int32_t *integers(self, values) except NULL:
        cdef int32_t *array = <int32_t *>self.keep(len(values) * sizeof(int32_t))
        for i, value in enumerate(values):
            array[i] = value
        return array

    cdef const float *floats(self, values) except NULL:
        cdef float *array = <float *>self.keep(len(values) * sizeof(float))
        for i, value in enumerate(values):
            array[i] = value
        return array

    cdef rtid_network_config *network(self, dict fields) except NULL:
        cdef rtid_network_config *config = <rtid_network_config *>self.keep(sizeof(rtid_network_config))
        shape = fields["shape"]
        config.shape.layers, config.shape.sizes = shape["layers"], self.integers(shape["sizes"])
        config.shape.hidden_unit, config.shape.output_unit = shape["hidden_unit"], shape["output_unit"]
        config.shape.slope, config.shape.bypass = shape["slope"], shape["bypass"]
        config.optimizer, config.seed = fields["optimizer"], fields["seed"]
        return config

    cdef rtid_series_config *series(self, dict fields) except NULL:
        cdef rtid_series_config *config = <rtid_series_config *>self.keep(sizeof(rtid_series_config))
        config.inputs, config.outputs, config.degree = fields["inputs"], fields["outputs"], fields["degree"]
        config.terms, config.factors = fields["terms"], fields["factors"]
        config.products = self.integers(fields["products"])
        return config

    cdef rtid_anfis_config *anfis(self, dict fields) except NULL:
        cdef rtid_anfis_config *config = <rtid_anfis_config *>self.keep(sizeof(rtid_anfis_config))
        config[0] = fields
        return config

    cdef int fill_regression(self, rtid_regression_config *config, dict fields) except -1:
        config.features, config.targets = fields["features"], fields["targets"]
        config.replays, config.passes = fields["replays"], fields["passes"]
        config.capacity = fields["capacity"]
        config.growth, config.patience, config.seed = fields["growth"], fields["patience"], fields["seed"]
        return self.choose_learner(config, fields["kind"], fields["learner"])

    cdef int choose_learner(self, rtid_regression_config *config, str kind, dict learner) except -1:
        if kind == "network":
            config.kind, config.learner = self.kernels.network_kind, self.network(learner)
        elif kind == "series":
            config.kind, config.learner = self.kernels.series_kind, self.series(learner)
        elif kind == "anfis":
            config.kind, config.learner = self.kernels.anfis_kind, self.anfis(learner)
        else:
            raise ValueError(f"no learner kernel is named {kind}")
        return 0

    cdef rtid_physical_config *physical(self, dict fields) except NULL:
        cdef rtid_physical_config *config = <rtid_physical_config *>self.keep(sizeof(rtid_physical_config))
        config.axes, config.parameters = fields["axes"], fields["parameters"]
        config.from_velocity, config.knows_inertia = fields["from_velocity"], fields["knows_inertia"]
        config.bandwidth, config.memory = fields["bandwidth"], fields["memory"]
        config.layout, config.traits = self.integers(fields["layout"]), self.integers(fields["traits"])
        program = fields["program"]
        config.program.variables, config.program.length = program["variables"], program["length"]
        config.program.constant_count = program["constant_count"]
        config.program.constants = self.floats(program["constants"])
        config.program.code = self.integers(program["code"])
        return config

    cdef rtid_lagged_config *lagged(self, dict fields) except NULL:
        cdef rtid_lagged_config *config = <rtid_lagged_config *>self.keep(sizeof(rtid_lagged_config))
        config.inputs, config.outputs, config.lags = fields["inputs"], fields["outputs"], fields["lags"]
        self.fill_regression(&config.regression, fields["regression"])
        return config

    cdef rtid_restoring_config *restoring(self, dict fields) except NULL:
        cdef rtid_restoring_config *config = <rtid_restoring_config *>self.keep(sizeof(rtid_restoring_config))
        config.freedoms, config.measured = fields["freedoms"], fields["measured"]
        config.hysteresis, config.mass = fields["hysteresis"], self.floats(fields["mass"])
        self.fill_regression(&config.regression, fields["regression"])
        return config

    cdef rtid_neurons_config *neurons(self, dict fields) except NULL:
        cdef rtid_neurons_config *config = <rtid_neurons_config *>self.keep(sizeof(rtid_neurons_config))
        config.layers, config.sizes = fields["layers"], self.integers(fields["sizes"])
        config.exact, config.slowest, config.fastest = fields["exact"], fields["slowest"], fields["fastest"]
        config.optimizer, config.seed = fields["optimizer"], fields["seed"]
        return config

    cdef rtid_identifier_config *identifier(self, dict fields) except NULL:
        cdef rtid_identifier_config *config = <rtid_identifier_config *>self.keep(
            sizeof(rtid_identifier_config)
        )
        config.clock, config.outputs = fields["clock"], fields["outputs"]
        kind, model = fields["kind"], fields["model"]
        if kind == "physical":
            config.kind, config.model = self.kernels.physical_kind, self.physical(model)
        elif kind == "lagged":
            config.kind, config.model = self.kernels.lagged_kind, self.lagged(model)
        elif kind == "restoring":
            config.kind, config.model = self.kernels.restoring_kind, self.restoring(model)
        elif kind == "dynamic":
            config.kind, config.model = self.kernels.dynamic_kind, self.neurons(model)
        else:
            raise ValueError(f"no model kernel is named {kind}")
        return config
