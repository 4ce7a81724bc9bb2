"""Runs `rtid bench` and shows what it measured."""

import json
import math
import platform
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from rtid.kernels import kernel_name
from rtid_host.config.settings import require_positive
from rtid_host.latency import subjects
from rtid_host.latency.measure import Latency, Timing, measure, timer_overhead
from rtid_host.view.text import printable, say

BAR = 40


def bench(model: Path | None, seconds: float, rate: float | None, as_json: bool) -> None:
    require_positive("--duration", seconds, "1")
    require_positive("--rate", rate, "1000")
    chosen: Iterable[subjects.Workload] = [subjects.saved(model)] if model else subjects.standard()
    results = []
    for subject in chosen:
        say(f"Timing {subject.name}...")
        results.append(measure(subject, seconds, rate))
    machine = {"kernel": kernel_name(), "machine": platform.machine(), "timer_ns": timer_overhead()}
    if as_json:
        print(json.dumps(machine | {"results": [asdict(each) for each in results]}, indent=2))
        return
    print(f"{'one update from Python':<35}{'mean':>8}{'median':>8}{'99%':>8}{'99.9%':>8}{'worst':>8}")
    for each in results:
        print("\n".join(_lines(each)))
    last = results[-1]
    print(f"\n{printable(last.name)}, paced at {last.rate:g} Hz:", *_histogram(last.paced), sep="\n")
    print(
        f"\n{machine['kernel']} kernels. A single time includes {machine['timer_ns']:.0f} ns for the timer."
    )
    print("At a safe rate an update takes at most half a period. The system's own pauses come on top.")


def _lines(result: Timing) -> list[str]:
    path = "through the port" if result.serial else "in blocks"
    highest = f"up to {result.highest_rate:,.0f} Hz {path}"
    lines = [f"{printable(result.name)}: {_time(result.block_ns)} in a block; {highest}"]
    parts = {
        "hot loop": result.hot,
        "start-up, growth and gaps": result.stressed,
        f"paced at {result.rate:g} Hz": result.paced,
        "serial byte to estimate": result.serial,
    }
    for label, latency in parts.items():
        if latency:
            times = (latency.mean, latency.median, latency.p99, latency.p99_9, latency.worst)
            lines.append(f"  {label:<33}" + "".join(f"{_time(each):>8}" for each in times))
    verdict = "safe" if result.rate <= result.safe_rate else "too fast"
    return [*lines, f"  safe up to {_rounded(result.safe_rate):,.0f} Hz, so {result.rate:g} Hz is {verdict}"]


def _rounded(rate: float) -> float:
    """Down, to two figures."""
    step = 10.0 ** (math.floor(math.log10(rate)) - 1)
    return rate // step * step


def _histogram(latency: Latency) -> list[str]:
    most = max(latency.histogram.values())
    return [
        f"{_time(edge):>10} to {_time(2 * edge):>8} {count:>7,} {'#' * -(-BAR * count // most)}"
        for edge, count in latency.histogram.items()
    ]


def _time(nanoseconds: float) -> str:
    if nanoseconds < 999.5:
        return f"{nanoseconds:.0f} ns"
    return f"{nanoseconds / 1e3:.3g} µs" if nanoseconds < 999_500 else f"{nanoseconds / 1e6:.3g} ms"
