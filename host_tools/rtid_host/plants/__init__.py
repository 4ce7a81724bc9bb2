"""Simulated rigs."""

from collections.abc import Callable, Mapping

from rtid.errors import InputError
from rtid_host.plants.gimbal import Gimbal
from rtid_host.plants.plant import Plant, Sampling

__all__ = ["Gimbal", "Plant", "Sampling", "make_plant"]

PLANTS: dict[str, Callable[[Sampling, Mapping[str, float]], Plant]] = {"gimbal": Gimbal}


def make_plant(name: str, sampling: Sampling, values: Mapping[str, float]) -> Plant:
    if name not in PLANTS:
        raise InputError(f'There is no plant "{name}".\nTry: {", ".join(PLANTS)}')
    return PLANTS[name](sampling, values)
