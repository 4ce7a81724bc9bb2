"""The check of a clock: its unit, its resolution, damaged stamps, and what it is compared with."""

from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from logged import assert_truth, notes, position, torque, warnings, write
from routing import InBlocks, routed
from rtid import Identifier, InputError
from rtid.models.physical.family import Physical
from rtid.streams.source import Block, Layout
from rtid_host.clock_names import likely_clock
from rtid_host.config.channels import select
from rtid_host.config.settings import ChannelSettings
from rtid_host.run.clocks import arrival

TIME = np.arange(2000) / 200
TICKS = np.arange(2000)
AXIS = "identify", "run.csv", "--model", "axis"


def logged(name, stamps):
    return write(f"{name},q,tau", stamps, position(TIME), torque(TIME))


def table(stamps, rate=200):
    time = np.arange(len(stamps)) / rate
    return np.column_stack([stamps, position(time), torque(time)])


@pytest.mark.parametrize(
    ("names", "clock"),
    [
        ("q,Time,t", "t"),
        ("q,__time", "__time"),
        ("RX Date/Time,q", "RX Date/Time"),
        ("q,AX1.TimeUS", "AX1.TimeUS"),
        ("q,millis", "millis"),
        ("a.time,a.q,b.time,b.tau", None),
        ("loop_time,q,T1,rig.T,time_constant", None),
    ],
)
def test_the_clock_by_its_name(names, clock):
    assert likely_clock(names.split(","), {}) == clock


@pytest.mark.parametrize(
    ("name", "stamps"),
    [
        ("time_ms", 5 * TICKS),
        ("TimeUS", 5000 * TICKS),
        ("t [hour]", TIME / 3600),
        ("t", 1_700_000_000_000 + 5 * TICKS),
        ("t", 1_700_000_000_000_000 + 5000 * TICKS),
        ("timestamp", 1_700_000_000_000_000_000 + 5_000_000 * TICKS),
    ],
)
def test_a_unit_that_can_be_told_is_converted(rtid, name, stamps):
    logged(name, stamps)
    result = rtid(*AXIS, "--json")
    assert_truth(result)
    assert (result["stream"]["rate"], warnings(result)) == (200, {})


@pytest.mark.parametrize(
    ("name", "stamps"),
    [("t", 5 * TICKS), ("t", 0.5 + 5.0 * TICKS), ("t", 1_700_000_000 + 5000 * TICKS), ("t [ticks]", TIME)],
)
def test_a_doubtful_unit_is_a_warning_in_every_command(rtid, name, stamps):
    logged(name, stamps)
    for command in (
        (*AXIS, "--save", "m.rtid"),
        ("train", *AXIS[1:]),
        ("validate", "m.rtid", "run.csv"),
        ("inspect", "run.csv"),
    ):
        result = rtid(*command, "--json")
        assert "--unit t=" in warnings(result)["clock-unit"]
        assert command[0] == "inspect" or result["verdict"]["level"] != "good"
    assert "--unit t=" in rtid("convert", "run.csv", "out.csv", said=True)


@pytest.mark.parametrize(
    ("name", "flags"), [("t [s]", []), ("t", ["--unit", "t=s"]), ("t", ["--scale", "t=1"])]
)
def test_a_stated_unit_is_never_questioned(rtid, name, flags):
    logged(name, 5 * TICKS)
    result = rtid(*AXIS, *flags, "--json")
    assert (result["stream"]["rate"], warnings(result)) == (0.2, {})


def test_a_black_box_may_count_its_samples(rtid):
    logged("t", TICKS)
    result = rtid("identify", "run.csv", "--model", "narx", "--lags", 2, "--json")
    assert "clock-unit" not in warnings(result)
    assert "--unit t=ms" in notes(result)


def arrivals(rate, rows, burst, seed):
    """Each burst is stamped as it is read, a little after its last row."""
    random = np.random.default_rng(seed)
    ends = np.cumsum(random.integers(burst // 2, 2 * burst, rows))
    of = np.searchsorted(ends, np.arange(rows), "right")
    return ends[of] / rate + random.uniform(0, 0.004, rows)[of] + (np.arange(rows) - ends[of]) * 2e-5


@pytest.mark.parametrize(
    ("rate", "stamps"),
    [
        (200, np.floor(0.37 + np.arange(12_000) / 200)),
        (5000, np.floor(0.9 + np.arange(40_000) / 5000)),
        (333, np.floor(np.arange(9000) / 33.3) / 10),
        (250, arrivals(250, 9000, 100, 0)),
        (1000, arrivals(1000, 20_000, 40, 1)),
    ],
)
def test_rows_that_share_stamps_are_spaced_evenly_with_a_warning(rate, stamps):
    kept = routed(table(stamps, rate))
    assert_allclose(np.diff(kept.rows[:, 0]), 1 / rate, rtol=0.001)
    assert "--rate" in kept.of("coarse-clock")[0]
    assert routed(table(stamps, rate), 97).rows.tobytes() == kept.rows.tobytes()


def test_a_pause_and_a_restart_outlive_that():
    second = np.floor(np.arange(3000) / 200)
    steps = np.diff(routed(table(np.concatenate([second, second + 100, second]))).rows[:, 0])
    assert (np.flatnonzero(abs(steps - 0.005) > 1e-5).tolist(), steps[2999] > 80, steps[5999] < 0) == (
        [2999, 5999],
        True,
        True,
    )


def test_a_fast_logger_that_really_pauses_keeps_its_stamps():
    stamps = (np.arange(10)[:, None] + np.arange(500) / 10_000).ravel()
    assert_array_equal(routed(np.column_stack([stamps, position(stamps), torque(stamps)])).rows[:, 0], stamps)


@pytest.mark.parametrize(
    ("stamps", "cause"),
    [(0 * TIME + 7, "never changes"), (-TIME, "does not rise"), (np.floor(TIME / 4), "too seldom")],
)
def test_a_useless_clock_is_refused_but_can_be_inspected(rtid, stamps, cause):
    logged("t", stamps)
    refusal = rtid(*AXIS, status=2)
    assert (cause in refusal, "--rate" in refusal) == (True, True)
    assert cause in warnings(rtid("inspect", "run.csv", "--json"))["coarse-clock"]
    assert_truth(rtid(*AXIS, "--rate", 200, "--json"))


@pytest.mark.parametrize("size", [1, 5, 10**6])
def test_a_damaged_stamp_is_a_damaged_row(size):
    stamps = np.concatenate([12 + TIME[:300], 14 + TIME[:200], TIME[:200]])
    damage = {0: 2.0, 9: 12045, 60: 1.3, 61: 1.305, 100: 12.51, 298: 0.3, 501: 5e3, 650: 0.7}
    expected = stamps.copy()
    stamps[list(damage)], expected[list(damage)] = list(damage.values()), np.nan
    kept = routed(table(stamps), size)
    assert_array_equal(kept.rows[:, 0], expected)
    assert len(kept.of("bad-time")) == len(damage)


@pytest.mark.parametrize(
    "stamps", [np.cumsum(np.random.default_rng(0).exponential(0.005, 5000)), np.round(TIME / 25, 3)]
)
def test_jittered_or_rounded_stamps_are_left_alone(stamps):
    assert_array_equal(routed(table(stamps)).rows[:, 0], stamps)


def test_damaged_stamps_do_not_spoil_the_kernels_rate():
    time, model = 12 + TIME, Identifier("axis")
    time[[20, 70]] = 12100, 12350
    model.update_many(time=time, position=position(TIME), input=torque(TIME))
    assert model.result().stream.rate == 200


@pytest.mark.parametrize(
    ("lose", "seed", "restarts"), [(0.001, 0, 0), (0.001, 2, 0), (0.003, 1, 0), (0.001, 1, 5)]
)
def test_a_lossy_line_is_counted_rightly(rtid, lose, seed, restarts):
    resets = ["--reset-every", 5] if restarts else []
    rtid("simulate", "gimbal", "--lose", lose, "--seed", seed, "--duration", 30, *resets, "--out", "run.csv")
    whole = [line.split(",") for line in Path("run.csv").read_text("latin-1").splitlines()]
    result = rtid("inspect", "run.csv", "--json")
    stream, lost = result["stream"], 30_000 - sum(len(row) == 5 and "t" not in row for row in whole)
    assert (stream["rate"], stream["restarts"]) == (1000, restarts)
    assert result["seconds"] == pytest.approx(30, abs=0.01)
    assert stream["missing"] == pytest.approx(30_000 - stream["samples"], rel=0.03)
    assert lost <= stream["missing"] < 400_000 * lose
    assert rtid("inspect", "run.csv", "--duration", 20, "--json")["seconds"] == pytest.approx(20, abs=0.01)


@pytest.mark.parametrize(
    ("stamps", "rate", "agrees"),
    [
        (TIME, 200, True),
        (TIME, 205, False),
        (5 * TICKS, 200, True),
        (5 * TICKS, 100, False),
        (TICKS, 200, True),
    ],
)
def test_a_given_rate_is_compared_with_the_clock(stamps, rate, agrees):
    said = routed(table(stamps), settings=ChannelSettings(rate=rate)).of("clock-rate")
    assert ["shows 200 Hz" in message for message in said] == ([] if agrees else [True])


def test_a_given_rate_is_compared_with_a_stated_one():
    rows = table(TIME)[:, 1:]
    assert (
        "states 200 Hz"
        in routed(rows, channels=("q", "tau"), settings=ChannelSettings(rate=100), rate=200).of("clock-rate")[
            0
        ]
    )


def heard(pace, rate=None, stall=0.0, restart=np.inf, **layout):
    """Ten seconds of blocks, of which the first holds a backlog."""
    source = InBlocks(np.empty((0, 3)), 1)
    settings = ChannelSettings(rate=rate)
    check = arrival.Arrival(
        select(source, Layout(("t", "q", "tau"), live=True, **layout), settings, Physical, 1)
    )
    rows, sent = table(np.arange(40_000) / 1000 % restart), 0
    for now in np.arange(1, 10, 0.03) + np.random.default_rng(0).uniform(0, 0.01, 300):
        if not 3 < now < 3 + stall:
            check.see(Block(rows[sent : (sent := round(1000 * pace * now))]), now)
    return check.warning


def test_a_live_clock_is_compared_with_the_rate_of_arrival():
    assert [heard(1.002), heard(1, stall=2), heard(1, restart=2.5), heard(3, can_wait=True)] == [None] * 4
    assert "t advances by 0.5" in heard(0.5)
    assert "--unit t=" in heard(1.1, restart=2.5)
    assert heard(1, rate=1000) is None
    assert "--rate" in heard(1, rate=1200)


SLOW_RIG = """
import time
import numpy as np
from rtid.streams import Block, Layout

class Rig:
    name = "rig"
    def open(self):
        self.began, self.sent = time.monotonic(), 0
        return Layout(("t", "q", "tau"), live=True)
    def read(self):
        time.sleep(0.01)
        planned = np.arange(self.sent, due := int(500 * (time.monotonic() - self.began))) / 1000
        self.sent = due
        return Block(np.column_stack([planned, np.sin(9 * planned), np.cos(9 * planned)]))
    def close(self):
        pass
"""


def test_a_rig_that_prints_the_planned_time_is_doubted_live_and_in_its_replay(rtid, monkeypatch):
    monkeypatch.setattr(arrival, "STRETCH", 0.3)
    Path("rig.py").write_text(SLOW_RIG)
    flags = "--model", "axis", "--duration", 0.9, "--record", "r.mcap", "--json"
    live = warnings(rtid("identify", "python:rig.py:Rig", *flags))
    assert "t advances by 0." in live["clock-rate"]
    assert warnings(rtid("replay", "r.mcap", "--json")) == live


def test_an_empty_column_is_named():
    with pytest.raises(InputError, match="tau has no value in any of the 2,000 rows"):
        routed(table(TIME) * [1, 1, np.nan])
