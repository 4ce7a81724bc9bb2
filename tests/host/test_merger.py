"""Signals with times of their own, on one clock."""

import csv
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.io import savemat

from logged import assert_truth, notes, position, sparse, torque, warnings, write
from routing import routed
from rtid import InputError
from rtid.streams.source import StreamEvent
from rtid_host.config.settings import ChannelSettings
from rtid_host.sources.interleaving import in_runs, interleaved, within

BOTH = {"q": "sampled", "tau": "sampled"}
BASE = np.arange(2000) / 200
RANDOM = np.random.default_rng(0)


def merged(base, times, values, marks=BOTH, **more):
    return routed(sparse((base, position(base)), (times, values)), sparse=marks, **more)


def steps_at(times, changes, levels):
    return levels[np.searchsorted(changes, times, "right") - 1]


@pytest.mark.parametrize("rate", [25, 90, 200, 270])
def test_a_sampled_signal_is_interpolated_to_the_times_of_the_position(rate):
    times = 0.0013 + (np.arange(10 * rate) + RANDOM.uniform(-0.2, 0.2, 10 * rate)) / rate
    rows = merged(BASE, times, position(times + 1)).rows
    shared = BASE[(times[0] <= BASE) & (times[-1] >= BASE)]
    assert_array_equal(rows[:, :2], np.column_stack([shared, position(shared)]))
    assert_allclose(rows[:, 2], np.interp(shared, times, position(times + 1)), rtol=0, atol=1e-12)


def test_a_faster_signal_does_not_alias():
    times = np.arange(20_000) / 2000
    kept = merged(BASE, times, position(times) + np.cos(2 * np.pi * 200 * times))
    assert_allclose(kept.rows[:, 2], kept.rows[:, 1], atol=1e-4)
    assert "averaged" in kept.of("note")[0]


@pytest.mark.parametrize(
    ("changes", "marks"),
    [
        (np.arange(20) / 2 + 0.0012, BOTH),
        (np.cumsum(RANDOM.uniform(0.05, 0.6, 30)), BOTH),
        (np.array([0.0001, 4.0001]), BOTH),
        (np.arange(20) / 2 + 0.0012, {**BOTH, "tau": "on-change"}),
    ],
)
def test_steps_that_are_logged_on_change_are_held(changes, marks):
    levels = RANDOM.uniform(0.5, 1, len(changes)) * (-1) ** np.arange(len(changes))
    kept = merged(BASE, changes, levels, marks)
    assert_array_equal(kept.rows[:, 0], BASE[changes[0] <= BASE])
    assert_array_equal(kept.rows[:, 2], steps_at(kept.rows[:, 0], changes, levels))
    assert "held" in kept.of("note")[0]


def test_a_signal_that_drops_out_is_not_made_up_unless_it_is_held():
    times = np.delete(BASE, range(800, 1200)) + 0.001
    kept = merged(BASE, times, torque(times))
    assert_array_equal(kept.rows[:, 0], np.delete(BASE, [0, *range(800, 1201)]))
    assert "no value at 402 of the 2,000" in kept.of("lacking-signal")[0]
    assert "--hold tau" in kept.of("lacking-signal")[0]
    held = merged(BASE, times, torque(times), settings=ChannelSettings(held=("tau",)))
    assert_array_equal(held.rows[800:1200, 2], torque(times)[799])


def test_a_late_start_is_said_and_is_no_loss():
    kept = merged(BASE, BASE[300:], torque(BASE[300:]))
    assert_array_equal(kept.rows[:, 2], torque(BASE[300:]))
    assert [kind for kind, message in kept.said if "300 of the 2,000" in message] == ["note"]


def test_signals_on_different_clocks_are_refused():
    with pytest.raises(InputError, match="tau has no value at any time of q"):
        merged(BASE, BASE + 1.7e9, torque(BASE))


def test_stamps_too_coarse_to_pair_by_are_refused():
    with pytest.raises(InputError, match="share a timestamp"):
        merged(np.floor(BASE), np.floor(BASE), torque(BASE))


def test_a_position_that_is_logged_on_change_loses_no_sample():
    counts = np.round(40 * position(BASE))
    changed = np.flatnonzero(np.diff(counts, prepend=np.nan))
    rows = sparse((BASE[changed], counts[changed]), (BASE, torque(BASE)))
    kept = routed(rows, sparse={"q": "on-change", "tau": "sampled"})
    steps = np.diff(kept.rows[:, 0])
    assert np.diff(changed).max() / 200 > 0.2
    assert steps.max() < 1.5 * np.median(steps)
    assert_allclose(kept.rows[:, 1], np.interp(kept.rows[:, 0], BASE[changed], counts[changed]), atol=1e-9)


def test_without_a_clock_the_rows_keep_their_places():
    rows = np.column_stack([position(BASE), np.where(np.arange(2000) % 4, np.nan, position(BASE))])
    rows[700] = np.nan
    settings = ChannelSettings(rate=200)
    found = routed(rows, channels=("q", "tau"), settings=settings, sparse={"tau": "sampled"}).rows
    assert_array_equal(found[:, 1], rows[:, 0])
    assert_allclose(found[:1997, 2], position(BASE[:1997]), atol=0.003)


@pytest.mark.parametrize("seed", range(6))
def test_the_rows_do_not_depend_on_the_blocks(seed):
    random = np.random.default_rng(seed)
    rate, runs = random.choice([3, 40, 210, 900]), []
    for _ in range(2):
        base, times = (np.cumsum(random.uniform(0.7, 1.3, 3 * each)) / each for each in (200, rate))
        times = times[(times < 0.6) | (times > random.uniform(0.5, 2.4))]
        runs.append(sparse((base, position(base)), (times, torque(times))))
    marks = dict(zip(BOTH, random.choice(["sampled", "on-change"], 2), strict=True))
    whole, *cut = (routed(np.concatenate(runs), size, sparse=marks).rows for size in (10**6, 7, 301))
    assert (np.diff(whole[:, 0]) < 0).sum() == 1
    for rows in cut:
        assert rows.tobytes() == whole.tobytes()


def pieces(*parts):
    return iter(
        [np.column_stack([part, part]).astype(float) if isinstance(part, list) else part for part in parts]
    )


def runs_of(blocks):
    runs = [[]]
    for block in blocks:
        runs += [[] for event in block.events if event.kind == "gap"]
        runs[-1] += np.nan_to_num(block.samples, nan=-1).tolist()
    return runs


def test_groups_are_laid_in_order_of_time_run_by_run():
    first = in_runs(pieces([1, 3], [99, 5, 7], [0, 2]))
    second = in_runs(pieces([2, 4, 6], StreamEvent("gap", "", count=0), [1]))
    (one, two) = runs_of(interleaved([first, second], [1, 1]))
    assert [row[0] for row in one] == [1, 2, 3, 4, 5, 6, 7]
    assert two == [[0, 0, -1], [1, -1, 1], [2, 2, -1]]


def test_a_value_carries_into_each_marked_test():
    spans = [(2, 4), (5, 6), (8, 10), (11, 12)]
    assert runs_of(interleaved([within(pieces([0, 1], [3], [7, 8, 9]), spans, True)], [1])) == [
        [[2, 1], [3, 3]],
        [[5, 3]],
        [[8, 8], [9, 9]],
        [[11, 9]],
    ]


@pytest.fixture
def two_rates(rtid):
    fast = np.arange(5000) / 500 + 0.0007
    groups = {"enc": {"t": BASE, "q": position(BASE)}, "drive": {"t": fast, "tau": torque(fast)}}
    savemat("run.mat", groups | {"table": np.arange(7.0)})
    return "run.mat", "--position", "enc.q", "--input", "drive.tau"


def test_every_command_reads_the_groups_of_a_file(rtid, two_rates):
    result = rtid(
        "identify", *two_rates, "--model", "axis", "--save", "m.rtid", "--record", "r.mcap", "--json"
    )
    assert_truth(result)
    assert (result["verdict"]["level"], result["stream"]["rate"]) == ("good", 200)
    assert "drive.tau is averaged about the times of enc.q" in notes(result)
    assert rtid("replay", "r.mcap", "--json")["reproduced"]
    assert_truth(rtid("train", *two_rates, "--model", "axis", "--json"))
    assert "identical" in rtid("export", "m.rtid", "--to", "c", "--verify", "run.mat", "--target", "host")

    rtid("validate", "m.rtid", "run.mat", "--predictions", "p.csv")
    rows = [
        row for row in csv.DictReader(Path("p.csv").read_text().splitlines()) if row["drive.tau_predicted"]
    ]
    times, predicted = (
        np.array([float(row[key]) for row in rows]) for key in ("time", "drive.tau_predicted")
    )
    assert np.median(np.abs(predicted - torque(times))) < 0.004


def test_inspect_lists_every_group_and_convert_says_what_it_leaves(rtid, two_rates, capsys):
    found = rtid("inspect", "run.mat", "--json")
    assert {each["name"] for each in found["channels"]} == {"enc.t", "enc.q", "drive.t", "drive.tau", "table"}
    assert [(each["samples"], each["rate"]) for each in found["timings"]] == [
        (5000, 500),
        (2000, 200),
        (7, None),
    ]
    assert found["suggestion"].endswith("--position enc.q --input drive.tau")

    rtid("convert", "run.mat", "both.csv", "--channels", "enc.q,drive.tau")
    time, angle, _ = np.genfromtxt("both.csv", delimiter=",", skip_header=1).T
    assert len(time) == 5000
    assert_allclose(angle[:-3], position(time[:-3]), atol=1e-4)
    assert "enc.q" in rtid("convert", "run.mat", "one.csv", said=True)


@pytest.mark.parametrize(
    ("channels", "cause"),
    [(("enc.q", "table"), "table has no time of its own"), (("4", "2"), 'no channel "4"')],
)
def test_signals_that_cannot_be_paired(rtid, two_rates, channels, cause):
    flags = "--position", channels[0], "--input", channels[1]
    assert cause in rtid("identify", "run.mat", "--model", "axis", *flags, status=2)


def test_a_sparse_table_records_and_replays(rtid):
    slow = np.arange(900) / 90 + 0.002
    write("t,q,tau", *sparse((BASE, position(BASE)), (slow, torque(slow))).T)
    result = rtid("identify", "run.csv", "--model", "axis", "--record", "r.mcap", "--json")
    assert_truth(result)
    assert (warnings(result), result["stream"]["rejected"]) == ({}, 0)
    assert rtid("replay", "r.mcap", "--json")["reproduced"]
    assert rtid("identify", "run.csv", "--record", "only.mcap", "--json")["stream"]["rejected"] == 0
    assert rtid("inspect", "run.csv", "--json")["stream"] == result["stream"] | {"samples": 2000}
