"""Dates, durations, labelled rows and masks give what the same plain floats give."""

import copy
import pickle
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import rtid
import rtid_host
from rtid import samples
from wires import swinging

_, rows_at = swinging(250)
TIME, ANGLE, TORQUE = rows_at(np.arange(750)).T
STEPS = np.arange(750) * np.timedelta64(4, "ms")
START = datetime(2025, 3, 30, 0, 59, 59)  # Berlin's clocks go forward a second later
DATES = np.datetime64(START, "ns") + STEPS
CLOCKS = {
    "timedelta64[ms]": STEPS,
    "timedelta64[ns]": STEPS.astype("m8[ns]"),
    "datetime64[ns]": DATES,
    "datetime64[ms]": DATES.astype("M8[ms]"),
    "timedelta": STEPS.tolist(),
    "datetime": DATES.astype("M8[us]").tolist(),
    "datetime with a zone": [
        (START.replace(tzinfo=UTC) + step).astimezone(timezone(timedelta(hours=number % 3)))
        for number, step in enumerate(STEPS.tolist())
    ],
    "TimedeltaIndex": pd.to_timedelta(STEPS),
    "Series with a zone": pd.Series(DATES).dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin"),
    "Timestamps": list(pd.DatetimeIndex(DATES)),
}


def learned(time, position=ANGLE, input=TORQUE, *, singly=False, model="axis"):
    identifier = rtid.Identifier(model)
    if singly:
        for stamp, angle, torque in zip(time, position, input, strict=True):
            identifier.update(time=stamp, position=angle, input=torque)
    else:
        identifier.update_many(time=time, position=position, input=input)
    return identifier.result()


@pytest.mark.parametrize("singly", [False, True])
@pytest.mark.parametrize("kind", CLOCKS)
def test_durations_and_dates_are_seconds(kind, singly):
    result = learned(CLOCKS[kind], singly=singly)
    assert (result.stream.samples, result.stream.rejected, result.stream.rate) == (750, 0, 250)
    assert result.parameters["inertia"].value == pytest.approx(2, rel=0.01)
    assert result.fingerprint == learned(CLOCKS[kind], singly=not singly).fingerprint


def test_training_and_scoring_take_them_too():
    def scored(time):
        trainer = rtid_host.Trainer("axis").add(time=time, position=ANGLE, input=TORQUE)
        return rtid_host.evaluate(trainer.fit().identifier, time=time, position=ANGLE, input=TORQUE)[1]

    expected = scored(TIME)
    assert np.isfinite(expected).any()
    assert_array_equal(scored(STEPS), expected)
    assert_array_equal(scored(CLOCKS["Series with a zone"]), expected)


def test_dates_keep_steps_below_a_microsecond():
    dates = DATES[0] + np.arange(750) * np.timedelta64(100, "ns")
    for time in (dates, list(pd.DatetimeIndex(dates))):
        stream = learned(time, singly=isinstance(time, list)).stream
        assert (stream.rejected, stream.missing, stream.rate) == (0, 0, pytest.approx(1e7))


@pytest.mark.parametrize("again", [copy.copy, lambda model: pickle.loads(pickle.dumps(model))])
def test_a_copy_counts_dates_from_the_same_second(again):
    first = rtid.Identifier("axis")
    first.update_many(time=DATES[:400], position=ANGLE[:400], input=TORQUE[:400])
    second = again(first)
    second.update_many(time=DATES[400:], position=ANGLE[400:], input=TORQUE[400:])
    assert second.result().fingerprint == learned(DATES).fingerprint


@pytest.mark.parametrize("singly", [False, True])
def test_a_missing_time_rejects_its_row(singly):
    absent = np.isin(np.arange(750), [0, 300])
    for time in (
        np.where(absent, np.datetime64("NaT"), DATES),
        np.where(absent, np.timedelta64("NaT"), STEPS),
        list(pd.Series(DATES).mask(absent)),
        np.ma.array(DATES, mask=absent),
        np.ma.array(TIME, mask=absent),
    ):
        stream = learned(time, singly=singly).stream
        assert (stream.samples, stream.rejected, stream.restarts) == (748, 2, 0)


@pytest.mark.parametrize(
    "time", [np.timedelta64(5), np.timedelta64(1, "M"), [START, 1.0], [START, timedelta(1)], [STEPS[1], 2]]
)
def test_a_time_without_one_meaning_is_refused(time):
    with pytest.raises(rtid.InputError, match="time must hold"):
        samples.as_seconds(time)


def test_a_pandas_row_is_read_by_position():
    table = pd.DataFrame(np.column_stack([ANGLE, ANGLE**2, TORQUE, -ANGLE]))
    rows = [row for _, row in table.iterrows()]
    singly = learned(
        TIME, [row[[1, 0]] for row in rows], table[[3, 2]].to_numpy(), singly=True, model="gimbal"
    )
    plain = table.to_numpy()
    assert singly.fingerprint == learned(TIME, plain[:, [1, 0]], plain[:, [3, 2]], model="gimbal").fingerprint


@pytest.mark.parametrize("singly", [False, True])
def test_masked_and_missing_values_reject_their_rows(singly):
    absent = np.arange(750) % 100 == 50
    expected = learned(TIME, np.where(absent, np.nan, ANGLE))
    assert expected.stream.rejected == 7
    masked = np.ma.array(np.where(absent, 9.0, ANGLE), mask=absent)
    nullable = pd.Series(ANGLE, dtype="Float64").mask(absent)
    for angle in (masked, masked[:, None], list(masked), list(masked[:, None]), nullable, list(nullable)):
        assert learned(TIME, angle, singly=singly).fingerprint == expected.fingerprint


def test_the_bare_learners_take_the_same_kinds():
    X = np.column_stack([TIME, ANGLE])[:50]
    absent = np.arange(100).reshape(50, 2) == 21
    plain, many, singly = rtid.RLS(2), rtid.RLS(2), rtid.RLS(2)
    plain.update_many(np.where(absent, np.nan, X), TIME[:50])
    many.update_many(np.ma.array(X, mask=absent), STEPS[:50])
    for row, step in zip(np.ma.array(X, np.float32, mask=absent), STEPS, strict=False):
        singly.update(row, step)
    assert (plain.rejected, many.rejected, singly.rejected) == (1, 1, 1)
    assert plain.fingerprint() == many.fingerprint() == singly.fingerprint()
    assert np.isnan(plain.predict(np.ma.array(X, mask=absent))[10])
    assert plain.predict(pd.Series([2.0, 3.0], [1, 0])) == plain.predict([2.0, 3.0])
    with pytest.raises(rtid.InputError, match="they are dates"):
        plain.update_many(X, DATES[:50])
