"""A plant's rows as comma-separated text."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from rtid_host.plants.plant import Plant, blocks


def header(plant: Plant) -> bytes:
    return (",".join(plant.channels) + "\n").encode()


def lines(rows: NDArray[np.float64]) -> bytes:
    # Twelve digits keep an encoder count at 30,000 rad, and a 10 kHz tick after a year.
    line = ",".join(["%.12g"] * rows.shape[1]) + "\n"
    return (line * len(rows) % tuple(rows.ravel().tolist())).encode()


def write_csv(plant: Plant, path: Path, duration: float, stopped: Callable[[], bool] = lambda: False) -> int:
    """Returns the number of rows."""
    written = 0
    with path.open("wb") as file:
        file.write(header(plant))
        for block in blocks(plant, duration, 4096):
            file.write(lines(block))
            written += len(block)
            if stopped():
                break
    return written
