"""That `rtid bench` measures every part. How fast anything is, is the business of bench/."""

from pathlib import Path

import pytest

from rtid_host.latency.measure import Latency


def test_the_percentiles_and_the_histogram():
    latency = Latency.of([100] * 900 + [300] * 95 + [5000] * 4 + [70_000])
    assert (latency.median, latency.p99, latency.worst) == (100, 300, 70_000)
    assert latency.p99_9 == pytest.approx(5065)
    assert {edge: n for edge, n in latency.histogram.items() if n} == {64: 900, 256: 95, 4096: 4, 65536: 1}


def test_the_standard_kernels_are_shown(rtid):
    shown = rtid("bench", "--duration", 0.01)
    assert all(part in shown for part in ("ekf 2-15-10-1", "99.9%", "serial byte to estimate", "#"))


@pytest.mark.parametrize(("name", "rate"), [("narx", 10), ("mlp", 1000)])
def test_a_saved_model_is_paced_at_its_own_rate(rtid, name, rate):
    model = Path(__file__).parents[1] / f"formats/{name}-1.rtid"
    (result,) = rtid("bench", model, "--duration", 0.2, "--json")["results"]
    assert result["rate"] == rate
    assert result["paced"]["samples"] == result["serial"]["samples"] == rate / 5
    assert sum(result["hot"]["histogram"].values()) == result["hot"]["samples"]
