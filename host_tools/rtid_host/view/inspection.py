"""What `inspect` found, as the terminal shows it."""

import json
from dataclasses import asdict

from rich.console import Console, Group
from serial.tools import list_ports

from rtid.results.display import number
from rtid_host.run.inspection import Inspection
from rtid_host.view.tables import EVENTS_SHOWN, describe, new_table, plain
from rtid_host.view.text import printable


def show_ports(as_json: bool) -> None:
    ports = [{"port": port.device, "description": port.description} for port in sorted(list_ports.comports())]
    if as_json:
        print(json.dumps({"ports": ports}, indent=2))
        return
    for port in ports:
        print(printable(f"{port['port']}  {port['description']}".removesuffix("  n/a")))
    print("Try: rtid inspect PORT --baud 115200" if ports else "This machine lists no serial ports.")


def show_inspection(found: Inspection, as_json: bool) -> None:
    if as_json:
        print(json.dumps(asdict(found), indent=2, allow_nan=False))
        return
    stream = found.stream
    rate = f" at {stream.rate:.6g} Hz" if stream.rate else ""
    seconds = f", {found.seconds:.4g} s" if found.seconds else ""
    timings = {name: each for each in found.timings for name in each.channels}
    table = new_table(
        "channel", "column", "unit", "lowest", "highest", *(("samples", "Hz") if timings else ("empty",))
    )
    table.columns[0].overflow = "fold"  # the whole name is needed to choose it
    for column, each in enumerate(found.channels, 1):
        timing = timings.get(each.name)
        counts = (f"{timing.samples - each.empty:,}", number(timing.rate)) if timing else (f"{each.empty:,}",)
        place = str(column) if column <= found.columns else ""
        table.add_row(
            *map(plain, (each.name, place, each.unit or "", number(each.low), number(each.high), *counts))
        )
    lines = [f"Rejected {stream.rejected:,}, missing {stream.missing:,}, restarts {stream.restarts:,}."]
    if found.counted:
        lines.append(f"The counts and the rate are those of {', '.join(found.counted[:3])}.")
    if found.line_load is not None:
        lines.append(f"The rows take {found.line_load:.0%} of what the baud rate carries.")
    lines += map(describe, found.events[:EVENTS_SHOWN])
    if len(found.events) > EVENTS_SHOWN:
        lines.append(f"{len(found.events) - EVENTS_SHOWN} more events; --json lists them.")
    warnings = [plain(f"warning ({each.kind}): {each.message}", "yellow") for each in found.warnings]
    title = f"{found.source}: {found.form}, {stream.samples:,} samples{rate}{seconds}"
    Console().print(Group(plain(title, "bold"), table, *map(plain, lines), *warnings), soft_wrap=True)
    print(printable(f"Try: {found.suggestion}"))  # never folded, so that it can be copied
