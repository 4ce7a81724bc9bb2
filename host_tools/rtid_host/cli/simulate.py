from pathlib import Path
from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.pipeline.stopping import stop_on_signals


def simulate(
    plant: Annotated[
        str, typer.Argument(metavar="PLANT", help="gimbal, van-der-pol, duffing, bouc-wen, chain or arm.")
    ],
    out: Annotated[Path | None, o.flag("--out", "FILE.csv", "Write the run to a file.")] = None,
    serial: Annotated[
        bool,
        typer.Option("--serial", help="Serve in real time on a virtual serial port, and print its name."),
    ] = False,
    duration: Annotated[
        float | None, o.flag("--duration", "SECONDS", "[the plant's own for a file; until Ctrl-C on a port]")
    ] = None,
    rate: Annotated[float | None, o.flag("--rate", "HZ", "Samples a second.")] = None,
    bits: Annotated[int | None, o.flag("--bits", "N", "Encoder bits per turn; 0 for exact angles.")] = None,
    noise: Annotated[float | None, o.flag("--noise", "SHARE", "Sensor noise, as a share of the RMS.")] = None,
    seed: o.Seed = 0,
    values: Annotated[
        list[str] | None, o.flag("--set", "NAME=VALUE", "Change a parameter. Repeatable.")
    ] = None,
) -> None:
    """Run a simulated rig, to a file or a virtual serial port."""
    from rtid_host.pipeline.rig import numbers
    from rtid_host.pipeline.simulate import simulate
    from rtid_host.plants import PLANTS, make_plant

    rig = make_plant(plant, numbers("--set", values), rate=rate, bits=bits, noise=noise, seed=seed)
    with stop_on_signals() as stop:
        simulate(rig, out, serial, duration, PLANTS[plant].duration, stop)
