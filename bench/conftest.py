"""Times contenders in turns, so that a busy moment of the machine hits them all, and prints the ratios."""

import time

import pytest

from rtid._core import dispatch

RESULTS = []


@pytest.fixture
def record(request):
    """Takes {name: nanoseconds}, for the summary."""
    return lambda times: RESULTS.append((request.node.name.removeprefix("test_"), times))


@pytest.fixture
def race(benchmark, record):
    """Takes {name: (run, units of work per run)}. Returns each one's best nanoseconds per unit."""

    def run_race(contenders, rounds=15):
        best = dict.fromkeys(contenders, float("inf"))

        def one_round():
            for name, (run, units) in contenders.items():
                start = time.perf_counter_ns()
                run()
                best[name] = min(best[name], (time.perf_counter_ns() - start) / units)

        benchmark.pedantic(one_round, rounds=rounds)
        benchmark.extra_info["nanoseconds"] = best
        record(best)
        return best

    return run_race


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section(f"nanoseconds each, and times the first ({dispatch.kernel_name()} kernels)")
    for name, best in RESULTS:
        first = next(iter(best.values()))
        cells = (f"{each} {ns:,.0f} ({ns / first:.3g}x)" for each, ns in best.items())
        terminalreporter.line(f"{name}: {', '.join(cells)}")
