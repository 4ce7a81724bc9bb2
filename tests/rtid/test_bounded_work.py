"""Work that is put off, or done on another thread, gives the bits of doing it at once."""

import os
import threading

import numpy as np
import pytest

import exact_rigs
import rtid
from rigs import identified, kinds, oscillator_roles, simulated, validated
from rtid.identifier import model_of
from rtid_host.plants import stress


def one_by_one(model, roles, part=slice(None)):
    for values in zip(*(rows[part].tolist() for rows in roles.values()), strict=True):
        model.update(**dict(zip(roles, values, strict=True)))


def at_once(model, roles, part):
    model.update_many(**{role: rows[part] for role, rows in roles.items()})


@pytest.mark.parametrize(
    ("name", "rate"), [("axis", 1000), ("axis", None), ("axis", 100_000), ("restoring-force", 1000)]
)
def test_rows_that_wait_give_the_bits_and_events_of_a_block(name, rate):
    """At the highest rate, a gap leaves more rows waiting than there is room for."""
    roles = stress.signals({"position": 1, "input": 1}, 5000, rate or 1000)
    roles["time"][3000:] += 0.015
    roles["input"][[100, 3001]] = np.nan
    single = rtid.Identifier(name, rate=rate)
    for start, end in ((0, 3003), (3003, None)):
        one_by_one(single, roles, slice(start, end))
        assert (
            single.result()
            == identified(name, {role: rows[:end] for role, rows in roles.items()}, rate=rate).result()
        )


def test_an_update_takes_at_most_two_ticks():
    model = model_of(rtid.Identifier("axis", rate=1000))
    model.engine.capture()
    ticks = []
    for time in np.r_[:10, 28:60] / 1000:
        model.update(time, (time, None, None, None, 1.0, None))
        ticks.append(len(model.engine.take_captured()[0].rows))
    assert ticks == [1] * 10 + [2] * 18 + [1] * 14


@pytest.mark.parametrize("name", ["gimbal", "narx", "state-space"])
def test_samples_that_arrive_during_a_freeze_are_scored_as_after_it(name):
    roles, results = exact_rigs.OF_MODEL[name](0), []
    for waits in (True, False):
        model = rtid.Identifier(name)
        at_once(model, roles, slice(2000))
        model.freeze()
        if waits:
            model.result()
        one_by_one(model, roles, slice(2000, 2600))
        results.append((model.result(), model_of(model).engine.healthy))
    assert results[0] == results[1]
    assert results[0][0].errors[0].samples > 500


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it forks")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("name", ["gimbal", "state-space"])
def test_a_freeze_survives_a_fork_and_being_dropped(name):
    expected, model = (identified(name, exact_rigs.OF_MODEL[name](0)) for _ in range(2))
    model_of(expected).copy().freeze()
    expected.freeze()
    healthy = model_of(expected).engine.healthy
    model.freeze()
    if not (child := os.fork()):
        os._exit(model_of(model).engine.healthy != healthy)
    assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("name", ["gimbal", "narx", "state-space"])
def test_a_copy_made_later_is_of_the_moment_that_was_noted(name):
    roles, model, found = exact_rigs.OF_MODEL[name](0), rtid.Identifier(name), []
    at_once(model, roles, slice(2000))
    expected, make = model.result(), model_of(model).copier()
    thread = threading.Thread(target=lambda: found.append(make().result()))
    at_once(model, roles, slice(2000, 2100))
    thread.start()
    at_once(model, roles, slice(2100, None))
    thread.join()
    assert found == [expected]


def test_the_old_model_answers_until_the_new_one_has_caught_up():
    small, large = (oscillator_roles(simulated("duffing", 40, force=force)[0]) for force in (2, 12))
    model, errors, relearning = identified("restoring-force", small, rate=100, mass=1), [], []
    first = validated(model, small)[1]
    for start in range(0, 1500, 10):
        at_once(model, large, slice(start, start + 10))
        relearning.append("relearning" in kinds(model.result().warnings))
        errors.append(
            np.std(validated(model, {role: rows[:300] for role, rows in small.items()})[1] - first[:300])
        )
    assert 5 < sum(relearning) < 80
    assert not relearning[-1]
    standing = [at for at in range(1, len(errors)) if relearning[at - 1] and relearning[at]]
    assert np.mean([errors[at] == errors[at - 1] for at in standing]) > 0.8
    assert max(errors) < 0.1 * first.std()
    assert validated(model, large)[0].errors[0].relative < 0.05
