"""Simulated rigs."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rtid.errors import InputError
from rtid_host.plants.arm import Arm
from rtid_host.plants.axis import RotaryAxis
from rtid_host.plants.gimbal import Gimbal
from rtid_host.plants.oscillators import BoucWen, Chain, Duffing, VanDerPol
from rtid_host.plants.plant import Plant, Sampling

__all__ = ["Gimbal", "Plant", "Sampling", "make_plant"]


class Kind(NamedTuple):
    make: Callable[..., Plant]  # from a Sampling and values by name
    sampling: Sampling
    duration: float  # of a file
    injects: bool = False  # `make` takes an `injection`


PLANTS = {
    "gimbal": Kind(Gimbal, Sampling(), 30, injects=True),
    "axis": Kind(RotaryAxis, Sampling(), 30, injects=True),
    "van-der-pol": Kind(VanDerPol, Sampling(100, 0, 0), 14.5),
    "duffing": Kind(Duffing, Sampling(100, 0, 0.01), 60),
    "bouc-wen": Kind(BoucWen, Sampling(100, 0, 0.01), 60),
    "chain": Kind(Chain, Sampling(100, 0, 0), 60),
    "arm": Kind(Arm, Sampling(10, 0, 0), 1000),
}


def make_plant(
    name: str,
    values: Mapping[str, float] | None = None,
    injection: NDArray[np.float64] | None = None,
    **sampling: Any,
) -> Plant:
    """`sampling` overrides the plant's usual fields of Sampling, where it is not None."""
    if name not in PLANTS:
        raise InputError(f'There is no plant "{name}".\nTry: {", ".join(PLANTS)} or FILE.urdf')
    kind = PLANTS[name]
    given = {field: value for field, value in sampling.items() if value is not None}
    if injection is not None and not kind.injects:
        looped = " or ".join(key for key, each in PLANTS.items() if each.injects)
        raise InputError(f"{name} has no loop to inject a signal into.\nTry: {looped}")
    more = {} if injection is None else {"injection": injection}
    return kind.make(replace(kind.sampling, **given), values or {}, **more)
