"""The command line, file readers, simulators, views and offline training of rtid."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from rtid_host.plants.gimbal_sets import gimbal_runs
    from rtid_host.studies import study
    from rtid_host.train.outcome import Training, evaluate
    from rtid_host.train.trainer import Trainer

__all__ = ["Trainer", "Training", "evaluate", "gimbal_runs", "study"]

# Loaded on first use, so that the command line starts quickly.
_HOMES = {
    "Trainer": "train.trainer",
    "Training": "train.outcome",
    "evaluate": "train.outcome",
    "gimbal_runs": "plants.gimbal_sets",
    "study": "studies",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
