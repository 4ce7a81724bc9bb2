from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from rtid_host.cli import options as o
from rtid_host.cli.set_flags import SetFlags
from rtid_host.pipeline.stopping import stop_on_signals


def simulate(
    plant: Annotated[
        str, typer.Argument(metavar="PLANT", help="gimbal, van-der-pol, duffing, bouc-wen, chain or arm.")
    ],
    set_flags: SetFlags,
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
    wire: Annotated[str, o.flag("--wire", "FORMAT", "csv, labelled, teleplot or frames.")] = "csv",
    lose: Annotated[float, o.flag("--lose", "SHARE", "Drop this share of the bytes.")] = 0.0,
    corrupt: Annotated[float, o.flag("--corrupt", "SHARE", "Change this share of the bytes.")] = 0.0,
    reset_every: Annotated[
        float | None,
        o.flag("--reset-every", "SECONDS", "Reset the board: a cut row, boot text, time from 0."),
    ] = None,
    burst: Annotated[int | None, o.flag("--burst", "ROWS", "Deliver this many rows at once.")] = None,
) -> None:
    """Run a simulated rig, to a file or a virtual serial port."""
    from rtid_host.pipeline.rig import numbers
    from rtid_host.pipeline.simulate import simulate
    from rtid_host.plants import PLANTS, make_plant
    from rtid_host.plants.wire import WireSettings

    if set_flags != SetFlags():
        from rtid_host.pipeline.gimbal_set import simulate_set

        single = {
            "--serial": serial,
            "--rate": rate,
            "--bits": bits,
            "--noise": noise,
            "--wire": wire != "csv",
        }
        single |= {"--lose": lose, "--corrupt": corrupt, "--reset-every": reset_every, "--burst": burst}
        with stop_on_signals() as stop:
            simulate_set(
                plant, asdict(set_flags), numbers("--set", values), out, duration, seed, single, stop
            )
        return
    rig = make_plant(plant, numbers("--set", values), rate=rate, bits=bits, noise=noise, seed=seed)
    faults = WireSettings(wire, lose, corrupt, reset_every, burst, seed)
    with stop_on_signals() as stop:
        simulate(rig, faults, out, serial, duration, PLANTS[plant].duration, stop)
