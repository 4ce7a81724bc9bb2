from pathlib import Path
from typing import Annotated

import typer

from rtid import models
from rtid.errors import InputError
from rtid_host.cli import options as o
from rtid_host.config import rig as rig_flags
from rtid_host.config.numbers import named_numbers
from rtid_host.run.outputs import OutputRule
from rtid_host.run.stopping import stop_on_signals
from rtid_host.view.text import say


def simulate(
    plant: Annotated[
        str,
        typer.Argument(
            metavar="PLANT", help="gimbal, axis, van-der-pol, duffing, bouc-wen, chain, arm or FILE.urdf."
        ),
    ],
    rule: OutputRule,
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
        list[str] | None, o.flag("--set", "NAME=VALUE", "Change a parameter, or add a flaw. Repeatable.")
    ] = None,
    inject: Annotated[
        Path | None, o.flag("--inject", "FILE.csv", "Add a signal from excite --max-input to the torques.")
    ] = None,
    passive: Annotated[
        str | None, o.flag("--passive", "N[,N]", "The joints of a URDF, from 1, that have no motor.")
    ] = None,
    follow: Annotated[
        Path | None, o.flag("--follow", "FILE.csv", "A motion from excite, for a URDF's joints to follow.")
    ] = None,
    wire: Annotated[str, o.flag("--wire", "FORMAT", "csv, labelled, teleplot or frames.")] = "csv",
    lose: Annotated[float, o.flag("--lose", "SHARE", "Drop this share of the bytes.")] = 0.0,
    corrupt: Annotated[float, o.flag("--corrupt", "SHARE", "Change this share of the bytes.")] = 0.0,
    reset_every: Annotated[
        float | None,
        o.flag("--reset-every", "SECONDS", "Reset the board: a cut row, boot text, time from 0."),
    ] = None,
    burst: Annotated[int | None, o.flag("--burst", "ROWS", "Deliver this many rows at once.")] = None,
    grid: Annotated[
        list[str] | None, o.flag("--grid", "NAME=A,B,C", "A gimbal run for each of these values. Repeatable.")
    ] = None,
    ranges: Annotated[
        list[str] | None, o.flag("--range", "NAME=LOW:HIGH", "Gimbal runs with random values. Repeatable.")
    ] = None,
    runs: Annotated[int | None, o.flag("--runs", "N", "How many. [the grid; with --range, 1000]")] = None,
    instants: Annotated[
        str | None, o.flag("--instants", "T,T", "The times that each run's row holds. [one at random]")
    ] = None,
) -> None:
    """Run a simulated rig, to a file or a virtual serial port."""
    from rtid_host.commands.simulate import simulate
    from rtid_host.plants import PLANTS, Sampling, make_plant
    from rtid_host.plants.wire import WireSettings

    is_urdf = plant not in PLANTS and (models.is_file(plant) or Path(plant).is_file())
    if (passive is not None or follow) and not is_urdf:
        raise InputError("Only a URDF takes --passive or --follow.\nTry: rtid simulate robot.urdf")
    of_set = {"grid": grid, "ranges": ranges, "runs": runs, "instants": instants}
    if any(each is not None for each in of_set.values()):
        from rtid_host.commands.simulate_set import simulate_set

        single = {
            "--serial": serial,
            "--rate": rate,
            "--bits": bits,
            "--noise": noise,
            "--inject": inject,
            "--wire": wire != "csv",
        }
        single |= {"--lose": lose, "--corrupt": corrupt, "--reset-every": reset_every, "--burst": burst}
        with stop_on_signals() as stop:
            simulate_set(
                plant, of_set, named_numbers("--set", values), out, duration, seed, single, rule, stop
            )
        return
    faults = WireSettings(wire, lose, corrupt, reset_every, burst, seed)
    if is_urdf:
        from rtid_host.commands.simulate_urdf import urdf_rig

        if inject:
            raise InputError("A URDF has no loop to inject a signal into.\nTry: --follow, with a motion")
        if out:
            rule.require_unread("--out", out, [plant, follow])
        joints = rig_flags.settings(rig_flags.layer({"passive": passive})).options.get("passive", ())
        sampling = {"rate": rate, "bits": bits, "noise": noise, "seed": seed}
        mechanism, usual = urdf_rig(Path(plant), joints, follow, named_numbers("--set", values), **sampling)
        with stop_on_signals() as stop:
            simulate(mechanism, faults, out, serial, duration, usual, rule, stop)
        for remark in mechanism.remarks:
            say(remark)
        return
    injection = None
    if inject:
        from rtid_host.excite.tables import read_injection

        injection = read_injection(inject, (Sampling() if rate is None else Sampling(rate)).rate)
        if out:
            rule.require_unread("--out", out, [inject])
    rig = make_plant(
        plant, named_numbers("--set", values), injection, rate=rate, bits=bits, noise=noise, seed=seed
    )
    with stop_on_signals() as stop:
        usual = PLANTS[plant].duration if injection is None else len(injection) / rig.rate
        simulate(rig, faults, out, serial, duration, usual, rule, stop)
