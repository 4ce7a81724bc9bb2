"""Units that stand apart from their signals, devices that take turns, and clocks side by side."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from logged import TRUTH, assert_truth, notes, position, sparse, torque, warnings, write
from rtid_host.run.pairing import WINDOW, Windows

T = np.arange(1600) / 200
Q, TAU = position(T), torque(T)
DEGREES = np.degrees(Q)


def printed(form, header="", name="run.txt"):
    rows = zip(T.tolist(), Q.tolist(), DEGREES.tolist(), TAU.tolist(), strict=True)
    lines = (form.format(t=t, q=q, deg=deg, tau=tau, other=3 * tau, far=q + 1) for t, q, deg, tau in rows)
    Path(name).write_text(header + "\n".join(lines) + "\n")
    return name


def axis(rtid, name, q="q", tau="tau", *flags):
    return rtid("identify", name, "--model", "axis", "--position", q, "--input", tau, *flags, "--json")


@pytest.mark.parametrize(
    ("header", "form", "q", "tau"),
    [
        (",time,name,value,unit\n", "7{t},{t},q,{deg},deg\n8{t},{t},tau,{tau},Nm", "q", "tau"),
        ("time,name,value,unit,raw\n", "{t},q,{deg},deg,{q}\n{t},tau,{tau},Nm,{q}", "q.value", "tau.value"),
        ("t,q,q_unit,tau,tauUnits\n", "{t},{deg},deg,{tau},Nm", "q", "tau"),
        ("t,id,q,q unit,tau\n", "{t},a,{deg},deg,{tau}\n{t},b,{far},rad,{other}", "a.q", "a.tau"),
        ("# units: s, deg, Nm\nt,q,tau\n", "{t},{deg},{tau}", "q", "tau"),
        ("", '{{"t":{t},"q":{{"value":{deg},"unit":"deg"}},"tau":{tau}}}', "q.value", "tau"),
        ("", '{{"t":{t},"q":{deg},"tau":{tau},"units":{{"q":"deg"}}}}', "q", "tau"),
        (
            "",
            '{{"t":{t},"name":"q","value":{deg},"unit":"deg"}}\n{{"t":{t},"name":"u","value":{tau},"unit":"Nm"}}',
            "q.value",
            "u.value",
        ),
        ("", "t={t} q={deg} q_unit=deg tau={tau}", "q", "tau"),
    ],
)
def test_a_unit_in_a_field_of_text_is_converted(rtid, header, form, q, tau):
    result = axis(rtid, printed(form, header), q, tau)
    assert_truth(result)
    assert not warnings(result)


def test_a_unit_beside_an_array_is_converted(rtid):
    t, q, tau = T.tolist(), DEGREES.tolist(), TAU.tolist()
    Path("a.json").write_text(json.dumps({"units": {"q": "deg"}, "data": {"t": t, "q": q, "tau": tau}}))
    signals = {"q": {"unit": "deg", "time": t, "values": q}, "tau": {"time": t, "values": tau}}
    Path("b.json").write_text(json.dumps(signals))
    savemat("c.mat", {"t": T, "q": {"data": DEGREES, "unit": "deg"}, "tau": TAU})
    pd.DataFrame({("t", "s"): T, ("q", "deg"): DEGREES, ("tau", "Nm"): TAU}).to_parquet("d.parquet")
    for names in (["a.json"], ["b.json", "q.values", "tau.values"], ["c.mat", "q.data"], ["d.parquet"]):
        assert_truth(axis(rtid, *names))


def test_a_unit_that_may_be_any_signals_is_doubted_until_it_is_given(rtid):
    name = printed("{t},{deg},{tau},deg", "t,q,tau,unit\n")
    assert "--unit q=deg" in warnings(axis(rtid, name))["unit"]
    result = axis(rtid, name, "q", "tau", "--unit", "q=deg")
    assert_truth(result)
    assert not warnings(result)


def test_a_stored_unit_yields_to_a_file_that_states_another(rtid):
    axis(rtid, write("t,q,tau", T, DEGREES, TAU), "q", "tau", "--unit", "q=deg", "--save", "bare.rtid")
    stated = write("t,q [rad],tau", T, Q, TAU, name="stated.csv")
    assert rtid("validate", "bare.rtid", stated, "--json")["verdict"]["level"] == "good"

    wrong = write("t,q [rad],tau", T, DEGREES, TAU, name="wrong.csv")
    assert "its source says rad" in notes(
        axis(rtid, wrong, "q", "tau", "--unit", "q=deg", "--save", "w.rtid")
    )
    assert rtid("validate", "w.rtid", wrong, "--json")["verdict"]["level"] == "good"

    axis(rtid, "run.csv", "q", "tau", "--scale", "q=0.0174533", "--save", "scaled.rtid")
    assert "--scale q=1" in warnings(rtid("validate", "scaled.rtid", stated, "--json"))["unit"]


@pytest.mark.parametrize(
    ("header", "form", "device"),
    [
        ("", "[INFO] [1760000000.0] [NAME]: t={t} q=Q tau=U", "a"),
        ("", "2025-03-04 12:00:00,000 - NAME - INFO - t={t} q=Q tau=U", "a"),
        ("", 'I (5) NAME: {{"t": {t}, "q": Q, "tau": U}}', "a"),
        ("", 'rig/NAME {{"t": {t}, "q": Q, "tau": U}}', "rig/a"),
        ("", '{{"t": {t}, "servo": ID, "q": Q, "tau": U}}', "servo1"),
        ("t,q,tau\n", "[INFO] [1760000000.0] [NAME]: {t},Q,U", "a"),
        ("t,q,tau\n", "I (5) NAME: {t},Q,U", "a"),
        ("I (0) rig: t,id,q,tau\n", "\x1b[0;32mI (5) rig: {t},ID,Q,U\x1b[0m", "id1"),
        ("t,id,q,tau\n", "[{t},ID,Q,U]", "id1"),
        ("12:00:00.000 -> t,joint,q,tau\n", "12:00:01.000 -> {t},NAME,Q,U", "a"),
    ],
)
def test_devices_behind_a_wrapper_are_kept_apart(rtid, header, form, device):
    both = [
        form.replace("NAME", name).replace("ID", number).replace("Q", q).replace("U", tau)
        for name, number, q, tau in (("a", "1", "{q}", "{tau}"), ("b", "2", "{far}", "{other}"))
    ]
    assert_truth(axis(rtid, printed("\n".join(both), header), f"{device}.q", f"{device}.tau"))


def test_devices_that_nothing_names_are_doubted(rtid):
    time = np.arange(3200) / 400
    result = axis(rtid, write("t,q,tau", time, position(time), torque(time) * np.tile([1, 3], 1600)))
    assert "tau jumps back and forth every 2 rows" in warnings(result)["source"]


def test_hum_is_no_second_device(rtid):
    hum = 0.02 * np.sin(np.pi / 2 * np.arange(len(T)))
    assert "source" not in warnings(axis(rtid, write("t,q,tau", T, Q, TAU + hum)))


@pytest.mark.parametrize(("later", "doubted"), [(0.02, True), (0.001, False), (1e9, False)])
def test_a_signal_after_its_own_clock(rtid, later, doubted):
    result = axis(rtid, write("time,q,drive time,tau", T, Q, T + later, TAU))
    assert ("paired row by row" in warnings(result).get("source", "")) == doubted


def test_windows_do_not_depend_on_the_blocks():
    rows, windows = np.arange(5000.0)[:, None], Windows()
    found = [each for block in np.array_split(rows, 73) for each in windows.add(block)]
    assert [(each[0, 0], len(each)) for each in found] == [
        (at, WINDOW) for at in (0, 256, 512, 1024, 2048, 4096)
    ]
    assert np.array_equal(found, Windows().add(rows))


def test_a_sparse_table_stays_sparse_in_mcap(rtid):
    slow = T[::5] + 0.001
    fast = np.arange(16_000) / 2000
    write("t,q,tau,temperature", *sparse((T, Q), (fast + 1e-4, torque(fast + 1e-4)), (slow, slow)).T)
    rtid("convert", "run.csv", "run.mcap")
    assert_truth(axis(rtid, "run.mcap"))


def test_pandas_durations(rtid):
    pd.DataFrame({"t": pd.to_timedelta(T, "s"), "q": Q, "tau": TAU}).to_csv("run.csv", index=False)
    assert axis(rtid, "run.csv")["parameters"]["inertia"]["value"] == pytest.approx(
        TRUTH["inertia"], rel=0.02
    )
    assert "86400" in warnings(axis(rtid, write("t,q,tau", T / 86_400, Q, TAU)))["clock-unit"]
