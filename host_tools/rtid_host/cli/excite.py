from pathlib import Path
from typing import Annotated

from rtid.errors import InputError
from rtid_host.cli import options as o
from rtid_host.config import rig
from rtid_host.config.numbers import named_numbers, number_list
from rtid_host.run.outputs import OutputRule


def excite(
    out: Annotated[Path, o.flag("--out", "FILE", "A .csv file, or a C table: .h or .c.")],
    rule: OutputRule,
    max_angle: Annotated[
        str | None, o.flag("--max-angle", "A[,B]", "The furthest from the centre, per axis.")
    ] = None,
    max_rate: Annotated[str | None, o.flag("--max-rate", "A[,B]", "The highest speed.")] = None,
    max_acceleration: Annotated[
        str | None, o.flag("--max-acceleration", "A[,B]", "The highest acceleration.")
    ] = None,
    max_input: Annotated[
        str | None, o.flag("--max-input", "A[,B]", "In place of those three: the peak of a torque to inject.")
    ] = None,
    centre: Annotated[
        str | None, o.flag("--centre", "A[,B]", "Where the signal starts and ends. [0, or mid-travel]")
    ] = None,
    unit: Annotated[str, o.flag("--unit", "UNIT", "Of the limits and the signal: rad deg rev m mm.")] = "rad",
    axes: Annotated[int | None, o.flag("--axes", "N", "[from the model or the limits]")] = None,
    shape: Annotated[
        str, o.flag("--shape", "NAME", "multisine, chirp, sine; to inject, noise.")
    ] = "multisine",
    band: Annotated[str | None, o.flag("--band", "LOW,HIGH", "In Hz. [from the limits or the rate]")] = None,
    duration: Annotated[float, o.flag("--duration", "SECONDS", "Of the signal.")] = 20.0,
    rate: Annotated[float, o.flag("--rate", "HZ", "Rows a second.")] = 1000.0,
    model: Annotated[
        str | None, o.flag("--model", "NAME", "Optimise for a physical model: a name, .toml, .urdf or .rtid.")
    ] = None,
    guess: Annotated[
        list[str] | None, o.flag("--guess", "NAME=VALUE", "A rough value, in SI. Repeatable.")
    ] = None,
    with_groups: Annotated[list[str] | None, o.flag("--with", "A,B", "Add these groups of terms.")] = None,
    without_groups: Annotated[list[str] | None, o.flag("--without", "A,B", "Leave these groups out.")] = None,
    noise: Annotated[float, o.flag("--noise", "SHARE", "The input's noise, over its usual RMS.")] = 0.01,
    bits: Annotated[int, o.flag("--bits", "N", "The encoder's, per turn or per stroke; 0 for exact.")] = 14,
    until: Annotated[float, o.flag("--until", "PERCENT", "The intervals to predict the time for.")] = 2.0,
    seed: o.Seed = 0,
    as_json: o.Json = False,
) -> None:
    """Design a test signal within the rig's limits.

    It writes a reference for your own controller to follow, or with --max-input a torque to add to its
    output, for --model response. A URDF brings its own limits. rtid never drives a motor.
    """
    from rtid_host.commands.excite import excite, inject
    from rtid_host.excite.design import SignalRequest
    from rtid_host.excite.injection import InjectionRequest

    limits = {"--max-angle": max_angle, "--max-rate": max_rate, "--max-acceleration": max_acceleration}
    hertz = None if band is None else number_list("--band", band)
    if max_input is not None:
        of_a_motion = {"--guess": guess, "--with": with_groups, "--without": without_groups}
        others = limits | of_a_motion | {"--centre": centre not in (None, "0"), "--unit": unit != "rad"}
        if given := [flag for flag, value in others.items() if value]:
            raise InputError(
                f"--max-input writes a torque, and only a motion has {', '.join(given)}.\n"
                "Try: leaving them out, and starting with a small --max-input"
            )
        peaks = number_list("--max-input", max_input)
        injected = InjectionRequest(
            peaks, axes=axes, shape=shape, band=hertz, duration=duration, rate=rate, seed=seed
        )
        inject(injected, model, out, rule, as_json)
        return
    request = SignalRequest(
        limits=[() if text is None else number_list(flag, text) for flag, text in limits.items()],
        centre=() if centre is None else number_list("--centre", centre),
        unit=unit,
        axes=axes,
        shape=shape,
        band=hertz,
        duration=duration,
        rate=rate,
        seed=seed,
        model=model,
        options=rig.settings(rig.layer({"with": with_groups, "without": without_groups})).options,
        guesses=named_numbers("--guess", guess),
        noise=noise,
        bits=bits,
        until=until,
    )
    excite(request, out, rule, as_json)
