"""A linear system as an object of python-control."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rtid.extras import library
from rtid.models.linear import FrequencyData, LinearSystem


def control_object(system: LinearSystem) -> Any:
    control = library("control", "control", "to_control()")
    names = {"inputs": _labels(system.inputs), "outputs": _labels(system.outputs)}
    if isinstance(system, FrequencyData):
        # Without a time base, it combines with continuous and with discrete controllers.
        return control.frd(system.response, 2 * np.pi * system.frequency, dt=None, **names)
    return control.ss(system.a, system.b, system.c, system.d, system.period, **names)


def _labels(channels: Sequence[str]) -> list[str]:
    """python-control keeps the dot for subsystems, and needs labels that differ."""
    labels: list[str] = []
    for channel in channels:
        label = channel.replace(".", "_")
        while label in labels:
            label += "_"
        labels.append(label)
    return labels
