"""What the views keep of a run, and what they say about it."""

import dataclasses
import gc
import threading
import time
import tracemalloc
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rtid
from rtid.identifier import model_of
from rtid.online import OnlineModel
from rtid.results import Caution, Parameter, Result, Stream
from rtid.streams.source import Layout
from rtid_host.commands.identify import identify
from rtid_host.config import rig
from rtid_host.run.loop import Audience
from rtid_host.run.progress import Progress, Watched
from rtid_host.run.stopping import Stop
from rtid_host.view.answers import Observer, error_of
from rtid_host.view.history import Envelope, History
from rtid_host.view.predicted import recent_fit, surfaces
from wires import swinging


def test_an_envelope_holds_the_extremes_whatever_the_blocks():
    rng = np.random.default_rng(0)
    rows, envelope = rng.normal(size=(1000, 2)), Envelope(2, bins=16)
    rows[5] = np.nan
    for first, last in pairwise([0, *sorted(rng.choice(range(1, 1000), 40, replace=False)), 1000]):
        envelope.add(rows[first:last])
    bins = np.split(rows, range(64, 1000, 64))
    assert_array_equal(
        envelope.bounds(), [[pick(each, axis=0) for each in bins] for pick in (np.nanmin, np.nanmax)]
    )


def test_an_hour_costs_no_more_memory_than_a_minute():
    rate, history = 1000, History()
    identifier, (_, rows_at) = model_of(rtid.Identifier("axis", rate=rate, bandwidth=10)), swinging(rate)
    watched = Watched(
        identifier, Progress(identifier.result, lambda: identifier, lambda: identifier), history.watch
    )
    watched.begin("rig", Layout(("q", "tau")), {"position": ("q",), "input": ("tau",)})
    minute, sizes = rows_at(np.arange(60 * rate)), []
    tracemalloc.start()
    try:
        for _ in range(60):
            watched.update_many(position=minute[:, 1:2], input=minute[:, 2:])
            if len(sizes) in (0, 59):
                gc.collect()
            sizes.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert sizes[-1] < sizes[0] + 64_000  # the count of points swings between a half and the whole
    snapshot = history.snapshot()
    assert snapshot.times[0] < 60 < 3540 < snapshot.times[-1]
    assert (snapshot.lows[0, 0], snapshot.highs[-1, 0]) == pytest.approx((0, 3600), abs=0.01)
    assert snapshot.parameters["inertia"][-1, 0] == pytest.approx(2, rel=0.01)
    assert_array_equal(snapshot.recent["input"], minute[-10 * rate :, 2:])


def snapshot_of(path, **flags):
    history = History()
    history.conclude(identify([str(path)], rig.layer(flags), Stop(), Audience(history.watch)).result)
    return history.snapshot()


def test_predictions_lie_on_the_measured_torque(run_csv):
    table = np.loadtxt(run_csv, delimiter=",", skiprows=1)
    for fit, torque in zip(recent_fit(snapshot_of(run_csv, model="gimbal")), table[:, 3:].T, strict=True):
        assert_allclose(fit.times, table[:, 0], atol=0.002)
        assert np.isfinite(fit.predicted).mean() > 0.8
        assert np.nanstd(fit.predicted - torque) < 0.04 * torque.std()


@pytest.mark.parametrize("hysteresis", [False, True])
def test_the_surface_is_the_force_that_made_the_data(tmp_path, hysteresis):
    def force(q, v):
        return 3 * q + 2 * q**3 + 0.5 * v

    t = np.arange(4000)[:, None] / 100
    w = np.array([1.0, 2.3, 3.7])
    q, v, a = (each.sum(axis=1) / 2 for each in (np.sin(w * t), w * np.cos(w * t), -w * w * np.sin(w * t)))
    columns = np.column_stack([t, q, v, a, a + force(q, v)])
    np.savetxt(tmp_path / "run.csv", columns, delimiter=",", header="t,q,dq,ddq,tau", comments="")
    flags = {"learner": "chebyshev", "separable": True, "hysteresis": hysteresis}
    snapshot = snapshot_of(tmp_path / "run.csv", model="restoring-force", **flags)
    (surface,), (fit,) = surfaces(snapshot.model), recent_fit(snapshot)
    truth = force(*np.meshgrid(surface.positions, surface.velocities))
    assert_allclose(surface.force, truth, atol=0.02 * np.abs(truth).max())
    assert np.abs(surface.visited[:, None] - columns[:, 1:3]).sum(axis=2).min(axis=1).max() < 0.05
    assert_allclose(fit.measured, np.interp(fit.times, t[:, 0], force(q, v)), atol=0.1)


TIGHT = Parameter(2.0, 1.98, 2.02, identified=True)
CLEAN = Result("axis", "", "", Stream(10_000, 1000, 0, 0, 0), 10.0)


def status_of(observer, parameters, until=None, **changes):
    model = model_of(rtid.Identifier("axis"))
    parameters = dict.fromkeys(model.result().parameters, TIGHT) | parameters
    result = model.family.judge(dataclasses.replace(CLEAN, parameters=parameters, **changes))
    return observer.status(Progress(lambda: result, lambda: model, lambda: model, until))


@pytest.mark.parametrize(
    ("parameters", "change", "levels", "words"),
    [
        ({}, {}, "good good good good", "±1%"),
        ({"offset": Parameter(0.001, -1, 1, True, negligible=True)}, {}, "good good good good", "4 of 4"),
        ({"offset": Parameter(1, 0.8, 1.2, True)}, {}, "caution good caution caution", "Keep the rig moving"),
        ({"offset": Parameter(None, advice="Move it.")}, {}, "caution good caution caution", "Move it."),
        (
            {},
            {"stream": Stream(9000, 1000, 0, 1000, 0)},
            "caution caution good caution",
            "10% of the samples",
        ),
        ({}, {"stream": Stream(9990, 1000, 0, 10, 0)}, "good good good good", "10 missing"),
        ({}, {"warnings": (Caution("reversed-sign", "Flip q."),)}, "bad bad bad bad", "Flip q."),
        ({}, {"warnings": (Caution("missing-term", "Add one."),)}, "caution good good caution", "Add one."),
    ],
)
def test_the_verdict_and_the_three_answers(parameters, change, levels, words):
    status = status_of(Observer(), parameters, **change)
    assert " ".join(each.level for each in (status.result.verdict, *status.answers)) == levels
    assert words in " ".join(answer.reason for answer in status.answers)


@pytest.mark.parametrize(
    ("errors", "settled", "stop"),
    [
        ((0.02, 0.021), "Yes", "Yes"),
        ((0.04, 0.02), "Not yet", "Not yet"),
        ((0.98, 0.98), "Yes, but do not use it", "Read the verdict first"),
    ],
)
def test_the_free_run_error_answers_for_a_model_with_memory(errors, settled, stop):
    model, observer = model_of(rtid.Identifier("narx")), Observer()
    for samples, error in zip((3000, 4000), errors, strict=True):
        stream = dataclasses.replace(CLEAN.stream, samples=samples)
        result = dataclasses.replace(
            CLEAN, stream=stream, parameters={}, running_error=1e-4, free_run_error=error
        )
        result = model.family.judge(result)
        status = observer.status(Progress(lambda result=result: result, lambda: model, lambda: model))
    assert [answer.headline for answer in status.answers[1:]] == [settled, stop]
    assert error_of(status) == errors[-1]


@pytest.mark.parametrize(
    ("floor", "words"), [(0.0, "Roughly 31 s"), (0.03, "Roughly 54 s"), (0.06, "levelling off")]
)
def test_the_time_to_go_allows_for_an_interval_that_levels_off(floor, words):
    observer = Observer()
    for seconds in range(1, 11):
        half = (floor**2 + 0.101 / seconds) ** 0.5  # it reaches 5% at 0.101 / (0.05² − floor²) seconds
        status = status_of(observer, {"offset": Parameter(1, 1 - half, 1 + half, True)}, 5, seconds=seconds)
    assert words in status.answers[-1].reason


def test_a_live_view_works_out_its_results_off_the_learning_thread(monkeypatch):
    model, history, threads = model_of(rtid.Identifier("axis", rate=1000)), History(), []
    result = OnlineModel.result
    monkeypatch.setattr(
        OnlineModel, "result", lambda self: threads.append(threading.current_thread()) or result(self)
    )

    def copier():
        make = model.copier()
        return lambda: ((twin := make()).result, twin, twin)

    watched = Watched(
        model, Progress(model.result, lambda: model, lambda: model, copier=copier), history.watch
    )
    watched.begin("rig", Layout(("q", "tau"), live=True), {"position": ("q",), "input": ("tau",)})
    for block in np.split(swinging(1000)[1](np.arange(10_000)), 20):
        watched.update_many(position=block[:, 1:2], input=block[:, 2:])
        time.sleep(0.02)
    assert threads
    assert threading.current_thread() not in threads
    watched.look(ended=True)
    snapshot = history.snapshot()
    assert (snapshot.status.result, len(snapshot.times) > 2) == (result(model), True)
    assert (np.diff(snapshot.times) > 0).all()
