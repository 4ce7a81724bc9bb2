"""Any stated unit is converted or named as unknown, and a result's units follow from the channels."""

from pathlib import Path

import numpy as np
import pytest
from scipy import constants as si

from logged import TRUTH, assert_truth, position, torque, velocity, warnings, write
from rtid_host import units

TIME = np.arange(1200) / 200
AXIS = "identify", "run.csv", "--model", "axis", "--json"
EARLIER = Path(__file__).parents[1] / "formats" / "units-3"


@pytest.mark.parametrize(
    ("role", "spellings", "factor", "unit"),
    [
        ("input", "Nm|N·m|N*m|N.m|N m|N-m|newton meter", 1, "N·m"),
        ("input", "mNm|mN·m|Nmm|N*mm", 1e-3, "N·m"),
        ("input", "Ncm|N cm", 1e-2, "N·m"),
        ("input", "oz-in|in·oz", si.lbf / 16 * si.inch, "N·m"),
        ("input", "lbf·ft|ft-lb", si.lbf * si.foot, "N·m"),
        ("input", "kg·cm|kgf cm", si.kgf / 100, "N·m"),
        ("input", "daN", 10, "N"),
        ("input", "kV", 1e3, "V"),
        ("position", "Degrees|°", si.degree, "rad"),
        ("position", "arcsec", si.arcsec, "rad"),
        ("position", "urad|µrad", 1e-6, "rad"),
        ("position", "Rotations|rev|turns", 2 * si.pi, "rad"),
        ("position", "Meters", 1, "m"),
        ("position", "Inches|in", si.inch, "m"),
        ("position", "Feet", si.foot, "m"),
        ("position", "nm", 1e-9, "m"),
        ("velocity", "RPM|1/min|U/min|min^-1|rev/min", si.pi / 30, "rad"),
        ("velocity", "deg/s|°/s|dps|degrees per second", si.degree, "rad"),
        ("velocity", "mm/min", 1e-3 / 60, "m"),
        ("velocity", "km/h", si.kmh, "m"),
        ("acceleration", "g", si.g, "m"),
        ("acceleration", "mm/s²|mm/s^2|mm/s2", 1e-3, "m"),
        ("time", "ms|millis|milliseconds", 1e-3, "s"),
        ("time", "hour", si.hour, "s"),
    ],
)
def test_known_units(role, spellings, factor, unit):
    for spelling in spellings.split("|"):
        assert units.conversion(spelling, role) == (pytest.approx(factor), unit, True), spelling


@pytest.mark.parametrize(
    ("role", "spellings"),
    [
        ("position", "counts|inc|V|%|mil|Nm|m**9**9**9|__import__('os')"),
        ("velocity", "counts/s|Hz|1/s|ticks/100ms"),
        ("input", "%|counts|bar|g|deg"),
        ("time", "ticks|samples|m"),
    ],
)
def test_unknown_units(role, spellings):
    assert not any(units.conversion(spelling, role).known for spelling in spellings.split("|"))


@pytest.mark.parametrize(
    ("role", "name", "unit"),
    [
        ("velocity", "speed_rpm", "rpm"),
        ("velocity", "gyro_deg_s", "deg/s"),
        ("position", "yawDeg", "deg"),
        ("input", "torque_mNm", "mNm"),
        ("input", "torque_Nm", "Nm"),
        *(("position", name, "") for name in ("q_m", "pos_in", "comm", "grad", "pos_rev")),
        *(("input", name, "") for name in ("tau_n", "sigma")),
    ],
)
def test_a_unit_in_a_name(role, name, unit):
    assert units.in_name(name, role) == unit


@pytest.mark.parametrize(
    ("motion", "load", "flags", "expected"),
    [
        ("q", "tau", [], ("kg or kg·m²", "N·s/m or N·m·s", "N or N·m")),
        ("q [rad]", "tau", [], ("kg·m²", "N·m·s", "N·m")),
        ("q", "tau [N]", [], ("kg", "N·s/m", "N")),
        ("q [m]", "tau [V]", [], ("V·s²/m", "V·s/m", "V")),
        ("q [m]", "tau [Nm]", [], ("N·m·s²/m", "N·m·s/m", "N·m")),
        ("q [counts]", "tau [Nm]", [], ("N·m·s²/counts", "N·m·s/counts", "N·m")),
        ("q", "tau [Nm]", ["--unit", "q=counts"], ("N·m·s²/counts", "N·m·s/counts", "N·m")),
        ("q [rad]", "tau [%]", [], ("%·s²/rad", "%·s/rad", "%")),
        ("q [V]", "tau [V]", [], ("V·s²/V", "V·s/V", "V")),
    ],
)
def test_the_results_units_follow_from_the_channels(rtid, motion, load, flags, expected):
    write(f"t,{motion},{load}", TIME, position(TIME), torque(TIME))
    result = rtid(*AXIS, *flags)
    assert tuple(result["parameters"][name]["unit"] for name in TRUTH) == expected
    unknown = any(unit in motion + load for unit in ("counts", "%", "[V]tau"))
    assert ("--scale" in warnings(result).get("unit", ""), result["verdict"]["level"]) == (
        (True, "caution") if unknown else (False, "good")
    )


@pytest.mark.parametrize(
    ("header", "sizes", "flags", "doubted"),
    [
        ("q [counts],tau [mNm]", (500, 1e3), ["--scale", "q=0.002"], False),
        ("q,tau [mNm]", (1, 1e3), ["--scale", "tau=0.001"], False),
        ("q,tau [mNm]", (1, -1e3), ["--scale", "tau=-1"], False),
        ("q,tau [mNm]", (1, 20), ["--scale", "tau=0.05"], True),
        ("q,tau [mNm]", (1, 20), ["--scale", "tau=50", "--unit", "tau=mNm"], False),
        ("a_deg,tau", (180 / np.pi, 1), ["--position", "a_deg", "--scale", f"a_deg={np.pi / 180}"], False),
        ("a_deg,tau", (1, 1), ["--position", "a_deg", "--unit", "a_deg=rad"], False),
    ],
)
def test_a_scale_that_converted_a_channel_still_does(rtid, header, sizes, flags, doubted):
    write(f"t,{header}", TIME, sizes[0] * position(TIME), sizes[1] * torque(TIME))
    result = rtid(*AXIS, *flags)
    assert_truth(result)
    assert list(warnings(result)) == ["unit"] * doubted


def test_a_unit_in_a_name_is_doubted_and_suggested(rtid):
    write("t,speed_rpm,tau [Nm]", TIME, velocity(TIME) * 30 / np.pi, torque(TIME))
    result = rtid(*AXIS, "--velocity", "speed_rpm")
    assert result["parameters"]["viscous"]["unit"] == "N·m·s/(rpm·s)"
    assert "--unit speed_rpm=rpm" in warnings(result)["unit"]
    assert_truth(rtid(*rtid("inspect", "run.csv", "--json")["suggestion"].split()[1:], "--json"))


def test_a_model_is_validated_in_other_units_or_warns(rtid):
    write("t,q,tau [mNm]", TIME, position(TIME), 1e3 * torque(TIME))
    rtid(*AXIS, "--save", "m.rtid")
    write("t,q,tau [Ncm]", TIME, position(TIME), 1e2 * torque(TIME))
    assert rtid("validate", "m.rtid", "run.csv", "--json")["verdict"]["level"] == "good"
    write("t,q,tau [A]", TIME, position(TIME), torque(TIME))
    assert (
        "tau is in A, and the model has it in N·m"
        in warnings(rtid("validate", "m.rtid", "run.csv", "--json"))["unit"]
    )


def test_an_export_names_the_units(rtid):
    write("t,q [counts],tau [V]", TIME, position(TIME), torque(TIME))
    rtid(*AXIS, "--save", "m.rtid")
    rtid("export", "m.rtid", "--to", "c", "--name", "rig")
    header = next(Path("c").rglob("rig.h")).read_text("utf-8")
    assert ("q, in counts" in header, "kg" in header) == (True, False)


def test_what_was_learned_in_unconverted_units_scores_and_replays_as_it_did(rtid):
    score = rtid("validate", EARLIER / "axis.rtid", EARLIER / "axis.mcap", "--json")["errors"][0]
    assert score["relative"] == pytest.approx(0.0006700395506, rel=1e-6)
    replayed = rtid("replay", EARLIER / "axis.mcap", "--json")
    inertia = replayed["parameters"]["inertia"]
    assert (replayed["reproduced"], round(inertia["value"]), inertia["unit"][:6]) == (True, 20, "mNm·s²")
    assert_truth(rtid("identify", EARLIER / "axis.mcap", "--model", "axis", "--json"))
