"""Every row of cases/README.md in the measured data's folder, from the command line.

Each file holds one axis with the same parameters, as some tool would have logged it.
"""

import re
import shlex

import pytest

from logged import TRUTH, assert_truth, warnings

# The command that `inspect` suggests gives the truth.
SUGGESTED = """
    time_whole_seconds.csv time_millis.csv ros1_echo.csv time_long_bursts.csv serial_studio_export.csv
    unit_mNm.csv unit_per_min.csv unit_rpm_suffix.csv twincat.csv plotjuggler_sparse.csv long_table.csv
    tagged_rows.log two_tasks.tdms simulink_scope.mat dspace.mat workspace.mat zephyr.txt json_lines.txt
    two_records.uff sysid_pretty.json run.csv.gz run.xlsx run.parquet run.mf4 ros2_bag.mcap
    position_held_20ms.csv velocity_lag_20ms.csv header_changes.csv
""".split()  # noqa: SIM905
# These flags give it.
WITH_FLAGS = {
    "ros2_echo.csv": "--position 5 --input 7",
    "ros1_excel.csv": "--position field.position0 --input field.effort0 --rate 200",
    "unit_counts.csv": "--scale q=0.000766990394",
    "same_name_twice.csv": "--position 3",
    "short_header.log": "--time 1 --position 2 --input 4",
    "serial_studio_frames.txt": "--time 1 --position 2 --input 3",
    "espidf_colour_csv.txt": "--time 1 --position 2 --input 3",
    "simplefoc_marked.txt": "--rate 200 --position 4 --input 2",
    "teleplot_widget.txt": "--rate 200",
    "plotter_digit_label.txt": "--rate 200",
}
REFUSED = {
    "ros1_excel.csv": ("--position field.position0 --input field.effort0", "never changes"),
    "same_name_twice.csv": ("", "its number, 2 or 3"),
    "ros2_echo.yaml": ("", "YAML"),
}
WARNED = {
    "time_whole_seconds.csv": ("", "coarse-clock", "--rate"),
    "time_millis.csv": ("", "clock-unit", "--unit time=ms"),
    "unit_counts.csv": ("", "unit", "--scale q="),
    "short_header.log": (WITH_FLAGS["short_header.log"], "source", "number"),
    "position_held_20ms.csv": ("", "repeated-position", "repeats its value"),
    "velocity_int16.csv": ("", "velocity-wraps", "32,767"),
}
LISTED = {
    "twincat.csv": ["ActPos", "ActTorque"],
    "long_table.csv": ["position", "torque"],
    "tagged_rows.log": ["AX1.Pos", "AX1.Trq", "AX2.Pos", "AX2.Trq"],
    "serial_studio_frames.txt": ["1", "2", "3"],
    "espidf_colour_csv.txt": ["1", "2", "3"],
    "plotter_digit_label.txt": ["q", "tau", "5V"],
    "teleplot_widget.txt": ["q", "tau", "3v3"],
    "two_channels.wav": ["1", "2"],
}


@pytest.fixture
def identify(rtid, shared):
    def run(name, flags="", **more):
        return rtid("identify", shared / "cases" / name, "--model", "axis", *flags.split(), "--json", **more)

    return run


def suggested(rtid, path):
    return rtid(*shlex.split(rtid("inspect", path, "--json")["suggestion"])[1:], "--json")


def assert_held(result):
    assert_truth(result)
    for name, value in TRUTH.items():
        assert result["parameters"][name]["low"] <= value <= result["parameters"][name]["high"], name


def test_every_file_has_a_test(shared):
    named = set(re.findall(r"`(\w+(?:\.\w+)+)`", (shared / "cases/README.md").read_text("utf-8")))
    assert named == {*SUGGESTED, *WITH_FLAGS, *REFUSED, *WARNED, *LISTED}


@pytest.mark.parametrize("name", SUGGESTED)
def test_the_suggested_command_gives_the_truth(rtid, shared, name):
    assert_held(suggested(rtid, shared / "cases" / name))


@pytest.mark.parametrize("name", WITH_FLAGS)
def test_flags_give_the_truth(identify, name):
    assert_held(identify(name, WITH_FLAGS[name]))


@pytest.mark.parametrize("name", REFUSED)
def test_refusals(identify, name):
    flags, cause = REFUSED[name]
    assert cause in identify(name, flags, status=2)


@pytest.mark.parametrize("name", WARNED)
def test_warnings(identify, name):
    flags, kind, words = WARNED[name]
    result = identify(name, flags)
    assert words in warnings(result)[kind]
    assert result["verdict"]["level"] != "good"
    assert name != "unit_counts.csv" or result["parameters"]["inertia"]["unit"] == "N·m·s²/counts"


@pytest.mark.parametrize("name", LISTED)
def test_the_channels(rtid, shared, name):
    found = rtid("inspect", shared / "cases" / name, "--json")
    assert set(LISTED[name]) <= {each["name"] for each in found["channels"]}
    assert name != "two_channels.wav" or found["stream"]["rate"] == 200


def test_a_drivetrain_from_sysid(rtid, shared):
    """Its owners' kA, kV and kS of the left side."""
    found = suggested(rtid, shared / "data/drivetrain.json")["parameters"]
    for name, value in zip(TRUTH, (0.586, 2.447, 0.769), strict=True):
        assert found[name]["value"] == pytest.approx(value, rel=0.07)
    assert found["inertia"]["unit"] == "V·s²/m"


def test_a_drivetrain_from_its_robots_log(rtid, shared):
    """Its steady speeds are 2.97 to 3.01 m/s, at 6.7 to 6.9 V."""
    path, voltage = shared / "files/sysid_routine.wpilog", "NT:/URCL/SparkMax-11/AppliedOutputVoltage"
    found = suggested(rtid, path)["parameters"]
    assert found["viscous"]["identified"]
    assert 2.99 * found["viscous"]["value"] + found["coulomb"]["value"] == pytest.approx(6.8, rel=0.04)
    assert "2,030 rows" in rtid("convert", path, "out.csv", "--channels", voltage, said=True)
