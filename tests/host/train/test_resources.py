"""Training keeps to its budget and to one BLAS thread. Work is counted, and never timed."""

from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import signal
from threadpoolctl import threadpool_info, threadpool_limits

import rtid
from rigs import kinds
from rtid.online import OnlineModel
from rtid_host import Trainer, evaluate, study
from rtid_host.train import descent, plan, search
from rtid_host.train.recorded_calls import BLOCK, RecordedCalls

ROWS = 400_000
LINEAR = {"learner": "polynomial", "degree": 1}


@pytest.fixture
def clock(monkeypatch):
    """Each look at it takes `step` seconds."""

    def install(step):
        now = count(0, step).__next__
        monkeypatch.setattr(descent, "time", SimpleNamespace(monotonic=now))
        for module in (plan, search):
            monkeypatch.setattr(module, "monotonic", now)

    return install


@pytest.fixture
def fed(monkeypatch):
    """The length of every block that any model takes."""
    lengths, update_many = [], OnlineModel.update_many

    def counted(self, **signals):
        lengths.append(len(signals["input"]))
        update_many(self, **signals)

    monkeypatch.setattr(OnlineModel, "update_many", counted)
    return lengths


def lag(u):
    return signal.lfilter([0.1], [1, -0.9], u)


def swinging():
    time = np.arange(ROWS) / 1000
    slow, fast = np.sin(3 * time), np.sin(7.1 * time)
    return {"time": time, "position": slow + fast, "input": -8 * slow - 49.41 * fast}


@pytest.mark.parametrize(
    ("model", "searched"),
    [("narx", False), ("narx", True), ("dynamic", False), ("map", False), ("restoring-force", False)],
)
def test_a_short_budget_bounds_the_rows_and_says_so(model, searched, clock, fed):
    u = np.random.default_rng(0).standard_normal(ROWS)
    roles = {"time": np.arange(ROWS) / 1000, "input": u, "output": lag(u)}
    trainer = Trainer(model, mass=1).add(**swinging()) if "force" in model else Trainer(model).add(**roles)
    clock(0.2)
    result = trainer.fit(budget=1, search=searched).result
    assert 9900 < result.stream.samples < 25_000
    assert sum(fed) <= 5 * result.stream.samples
    assert result.stream.missing == result.stream.restarts == 0
    (warning,) = (each for each in result.warnings if each.kind == "rows-left-out")
    assert f"{result.stream.samples:,} of the 400,000 rows" in warning.message


def test_a_physical_model_ends_its_pass_with_the_budget(clock, fed):
    clock(0.25)
    result = Trainer("axis").add(**swinging()).fit(budget=1).result
    assert sum(fed) == result.stream.samples == 4 * BLOCK
    assert "rows-left-out" in kinds(result.warnings)


def test_the_rows_that_are_kept_pass_over_rests_and_spikes(clock):
    u, unseen = np.zeros(ROWS), np.random.default_rng(1).standard_normal(500)
    u[130_000:137_000] = np.random.default_rng(0).standard_normal(7000)
    y = lag(u)
    y[[100, 50_000]] = 1e6, np.nan
    clock(0.001)
    training = Trainer("narx", rate=1, lags=1, **LINEAR).add(input=u, output=y).fit(budget=0.3, epochs=2)
    assert "rows-left-out" in kinds(training.result.warnings)
    assert evaluate(training.identifier, input=unseen, output=lag(unseen))[0].errors[0].relative < 1e-4


def test_a_sorted_map_keeps_its_whole_range():
    x = np.linspace(-1, 1, ROWS)
    training = Trainer("map", learner="polynomial").add(input=x, output=x**3).fit(budget=0.01)
    score = evaluate(training.identifier, input=x[::100], output=x[::100] ** 3)[0].errors[0]
    assert score.outside < 0.005
    assert score.relative < 1e-4


def test_an_excerpt_keeps_its_runs_apart_and_its_notes():
    calls, heard = RecordedCalls(), []
    calls.update_many(input=np.arange(10.0))
    calls.note_stream("gap", 3, "outside")
    calls.update_many(input=np.arange(10.0, 20))
    calls.new_run()
    calls.update_many(input=np.arange(20.0, 30))
    calls.note_stream("unit", 0, "last")
    sink = SimpleNamespace(
        update_many=lambda input: heard.append(input.tolist()),
        new_run=lambda: heard.append("new"),
        note_stream=lambda kind, count, message: heard.append(message),
    )
    calls.only([range(2, 4), range(18, 22)]).rewind(sink)
    assert heard == [[2, 3], "new", [18, 19], "new", [20, 21], "last"]


def blas_threads():
    return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}


def test_training_takes_one_blas_thread_and_gives_the_others_back():
    x, seen = np.linspace(-1, 1, 200), set()

    def look(share, news):
        seen.update(blas_threads())

    with threadpool_limits(2, user_api="blas"):
        Trainer("map", hidden=[2]).add(input=x, output=x**2).fit(epochs=2, restarts=1, progress=look)
        assert seen == {1}
        study("van-der-pol", quick=True, progress=look)
        with pytest.raises(rtid.InputError):
            Trainer("map").fit()
        assert (seen, blas_threads()) == ({1}, {2})
