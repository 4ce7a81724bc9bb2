"""Runs a plant to a file or to a virtual serial port."""

from contextlib import suppress
from pathlib import Path

from rtid.errors import InputError
from rtid_host.pipeline.outputs import require_writable
from rtid_host.pipeline.settings import require_positive
from rtid_host.pipeline.stopping import Interrupted, Stop
from rtid_host.plants.plant import Plant
from rtid_host.plants.server import serve
from rtid_host.plants.text import write_csv
from rtid_host.view.text import say


def simulate(
    plant: Plant, out: Path | None, serial: bool, duration: float | None, usual: float, stop: Stop
) -> None:
    """`usual` is the duration of a file, where none is given."""
    require_positive("--duration", duration, "30")
    if serial == (out is not None):
        raise InputError("The rows go to either a file or a port.\nTry: --out run.csv, or --serial")
    if out is None:
        with suppress(Interrupted), stop.at_once():
            serve(plant, duration, _announce, say)
        return
    if out.suffix.lower() == ".mat":
        raise InputError(f"--out writes CSV, whatever the name.\nTry: --out {out.with_suffix('.csv')}")
    require_writable("--out", out)
    rows = write_csv(plant, out, duration or usual, stop.is_set)
    say(f"Wrote {rows:,} rows of {', '.join(plant.channels)} to {out}.")


def _announce(port: str) -> None:
    print(port, flush=True)
    say("The plant starts when a reader opens this port. Ctrl-C stops it.")
