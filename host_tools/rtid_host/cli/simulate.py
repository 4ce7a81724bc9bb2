from pathlib import Path
from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.pipeline.stopping import stop_on_signals


def simulate(
    plant: Annotated[str, typer.Argument(metavar="PLANT", help="gimbal")],
    out: Annotated[Path | None, o.flag("--out", "FILE.csv", "Write the run to a file.")] = None,
    serial: Annotated[
        bool,
        typer.Option("--serial", help="Serve in real time on a virtual serial port, and print its name."),
    ] = False,
    duration: Annotated[
        float | None, o.flag("--duration", "SECONDS", "[30 for a file; until Ctrl-C on a port]")
    ] = None,
    rate: Annotated[float, o.flag("--rate", "HZ", "Samples a second.")] = 1000.0,
    bits: Annotated[int, o.flag("--bits", "N", "Encoder bits per turn; 0 for exact angles.")] = 14,
    noise: Annotated[float, o.flag("--noise", "SHARE", "Torque noise, as a share of the RMS.")] = 0.01,
    seed: o.Seed = 0,
    values: Annotated[
        list[str] | None, o.flag("--set", "NAME=VALUE", "Change a parameter. Repeatable.")
    ] = None,
) -> None:
    """Run a simulated rig, to a file or a virtual serial port."""
    from rtid_host.pipeline.simulate import simulate
    from rtid_host.plants import Sampling, make_plant

    rig = make_plant(plant, Sampling(rate, bits, noise, seed), o.assignments("--set", values))
    with stop_on_signals() as stop:
        simulate(rig, out, serial, duration, stop)
