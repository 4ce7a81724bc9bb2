"""Runs a plant to a file or to a virtual serial port."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from rtid.atomic import Draft
from rtid.errors import InputError
from rtid_host.config.settings import require_positive
from rtid_host.plants.plant import Plant, blocks
from rtid_host.plants.server import serve
from rtid_host.plants.wire import Wire, WireSettings
from rtid_host.run.outputs import Output, OutputRule, keep, left_as_it_was
from rtid_host.run.stopping import Interrupted, Stop
from rtid_host.run.table_kinds import simulation
from rtid_host.view.text import say

BLOCK_ROWS = 4096


def simulate(
    plant: Plant,
    wire: WireSettings,
    out: Path | None,
    serial: bool,
    duration: float | None,
    usual: float,
    rule: OutputRule,
    stop: Stop,
) -> None:
    """`usual` is the duration of a file, where none is given."""
    require_positive("--duration", duration, "30")
    if serial == (out is not None):
        raise InputError("The rows go to either a file or a port.\nTry: --out run.csv, or --serial")
    if out is None:
        with suppress(Interrupted), stop.at_once():
            serve(plant, wire, duration, _announce, say)
        return
    if wire.burst:
        raise InputError("A file has no bursts.\nTry: --serial, or leave out --burst")
    if out.suffix.lower() == ".mat":
        raise InputError(f"--out writes CSV, whatever the name.\nTry: --out {out.with_suffix('.csv')}")
    pieces = _encoded(plant, Wire(plant, wire), duration or usual)
    first = list(islice(pieces, 2))
    rule.check([], Output("--out", out, simulation(b"".join(data for _, data in first))))
    rows, stopped = 0, False
    with Draft(out) as draft:
        for count, data in chain(first, pieces):
            if stopped := bool(rows and count and stop.is_set()):
                break
            draft.write(data)
            rows += count
        if not keep(draft, cut_short=stopped):
            raise Interrupted(left_as_it_was(out))
    say(
        f"Wrote {rows:,} rows of {', '.join(plant.channels)} to {out}." + " Stopped before the end." * stopped
    )


def _encoded(plant: Plant, wire: Wire, duration: float) -> Iterator[tuple[int, bytes]]:
    """The file in pieces, each with its number of rows."""
    header = wire.header
    for block in blocks(plant, duration, BLOCK_ROWS):
        yield len(block), header + wire.encode(block)
        header = b""
    yield 0, header + wire.end()


def _announce(port: str) -> None:
    print(port, flush=True)
    say("The plant starts when a reader opens this port. Ctrl-C stops it.")
