"""A plant's rows as text."""

import numpy as np
from numpy.typing import NDArray

from rtid_host.plants.plant import Plant

_VALUE = "%.12g"  # twelve digits keep an encoder count at 30,000 rad, and a 10 kHz tick after a year


def _printed(form: str, rows: NDArray[np.float64]) -> bytes:
    return (form * len(rows) % tuple(rows.ravel().tolist())).encode()


def header(plant: Plant) -> bytes:
    return (",".join(plant.channels) + "\n").encode()


def lines(rows: NDArray[np.float64]) -> bytes:
    return _printed(",".join([_VALUE] * rows.shape[1]) + "\n", rows)


def labelled(plant: Plant, rows: NDArray[np.float64]) -> bytes:
    return _printed(",".join(f"{name}:{_VALUE}" for name in plant.channels) + "\n", rows)


def teleplot(plant: Plant, rows: NDArray[np.float64]) -> bytes:
    points = np.stack(np.broadcast_arrays(1000 * rows[:, :1], rows[:, 1:]), axis=2)
    return _printed("".join(f">{name}:{_VALUE}:{_VALUE}\n" for name in plant.channels[1:]), points)
