"""A URDF and its passive joints, through the commands and their views."""

import gzip
import json
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console
from scipy.io import loadmat

import exact_mechanisms as exact
import exact_rigs
import mechanisms
from browsing import CHROMIUM, LAPTOP, PHONE, chromium, served
from reports import read_report, report
from rtid import InputError, load
from rtid.identifier import model_of
from rtid.streams.source import Layout
from rtid_host import evaluate
from rtid_host.run.progress import Progress, Watched
from rtid_host.view import live, tables
from rtid_host.view.answers import Observer
from rtid_host.view.axis_units import axis_units
from tabs import ChromiumTab

CART = ("cart.csv", "--model", "cart.urdf", "--passive", 2)
ARM = ("arm.csv", "--model", "arm.urdf")
ARM_TEXT = mechanisms.arm().replace('"j2"', '"&lt;b>shoulder_lift_joint"')
TITLES = ["1: j1", "2: <b>shoulder_lift_joint", "3: j3", "4: j4", "5: j5", "6: j6"]


@cache
def arm_roles():
    """Too short a run for most parameters."""
    return mechanisms.driven(mechanisms.arm(), 6, 100)[0]


@cache
def arm():
    model = exact.identifier(ARM_TEXT)
    model.update_many(**arm_roles())
    return model


@pytest.fixture(autouse=True)
def files(rtid):
    Path("cart.urdf").write_text(mechanisms.CART_POLE)
    Path("arm.urdf").write_text(ARM_TEXT)
    exact_rigs.write_csv(Path("cart.csv"), exact.cart_pole())
    exact_rigs.write_csv(Path("arm.csv"), arm_roles())


def test_the_commands_agree_once_the_urdf_is_gone(rtid):
    first = rtid("identify", *CART, "--record", "run.mcap", "--save", "cart.rtid", "--json")
    assert first["parameters"]["inertia_yy_2"]["value"] == pytest.approx(0.025, rel=0.01)
    assert [(each["name"], each["slides"], each["passive"]) for each in first["joints"]] == [
        ("slide", True, False),
        ("hinge", False, True),
    ]
    assert rtid("train", *CART, "--json")["fingerprint"] == first["fingerprint"]
    Path("rig").mkdir()
    Path("cart.urdf").rename("rig/moved.urdf")
    Path("rig/rig.toml").write_text('model = "moved.urdf"\npassive = [2]')
    assert (
        rtid("identify", "cart.csv", "--rig", "rig/rig.toml", "--json")["parameters"] == first["parameters"]
    )
    Path("rig/moved.urdf").unlink()
    assert rtid("replay", "run.mcap", "--json")["fingerprint"] == first["fingerprint"]
    assert rtid("identify", "cart.csv", "--resume", "cart.rtid", "--json")["stream"]["samples"] == 4000
    rtid("convert", "cart.rtid", "cart.mat")
    assert loadmat("cart.mat")["B"].shape == (4, 1)

    new = exact_rigs.write_csv(Path("new.csv"), exact.cart_pole(1))
    assert "URDF's values" in rtid("validate", "cart.rtid", new, "--predictions", "predicted.csv")
    error = np.genfromtxt("predicted.csv", delimiter=",")[1:, 0] - exact.cart_pole(1)["input"][:, 0]
    assert np.nanstd(error) < 0.1 * exact.cart_pole(1)["input"].std()  # it is filtered, and they are not


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (
            ("cart.csv", "--model", "arm.urdf"),
            "6 movable joints, in this order: j1, <b>shoulder_lift_joint, j3",
        ),
        (("arm.csv", "--model", "cart.urdf"), "has q3, so its mechanism seems to have more joints"),
        (CART[:3], "--passive N"),
        ((*CART, "--position", "q1"), "2 movable joints, in this order: slide, hinge (passive)"),
        ((*CART, "--unit", "q1=deg"), "an angle, but joint 1 of the URDF, slide, slides"),
        ((*CART, "--unit", "q2=mm"), "a length, but joint 2 of the URDF, hinge, turns"),
        ((*CART, "--unit", "tau1=Nm"), "a torque, but joint 1"),
        (("cart.csv", "--model", "link.STL"), "is a mesh"),
        (("cart.urdf", "--model", "axis"), "is a URDF"),
    ],
)
def test_refusals(rtid, arguments, words):
    assert words in rtid("identify", *arguments, status=2)


def test_a_slide_has_no_angle_and_never_wraps():
    with pytest.raises(InputError, match="Joint 1 slides"):
        exact.identifier(exact.CART_POLE, angles=[1])
    model, roles = exact.identifier(exact.CART_POLE, passive=[2]), exact.cart_pole()
    model.update_many(
        **roles | {"position": roles["position"] + np.outer(roles["time"] > 5, [2 * np.pi] * 2)}
    )
    assert [each.message.split()[0] for each in model.result().events if each.kind == "jump"] == [
        "position_1"
    ]


def test_units_follow_each_joints_kind(rtid):
    for passive, unit in ((2, "N"), (1, "N·m")):
        model = model_of(exact.identifier(exact.CART_POLE, passive=[passive]))
        assert axis_units(model) == {"position_1": "m", "position_2": "rad", "input": unit}
    found = rtid("identify", *CART, "--unit", "tau1=V", "--json")["parameters"]
    assert [(found[name]["unit"], found[name]["nominal"]) for name in ("mass_1", "viscous_2")] == [
        ("V·s²/m", None),
        (None, None),
    ]


def test_degrees_are_blamed_on_the_joints_that_turn():
    model, roles = exact.identifier(exact.OBLIQUE, bandwidth=4), exact.oblique(1)
    model.update_many(**exact.oblique())
    result, _ = evaluate(model, **roles | {"position": roles["position"] * [180 / np.pi, 1, 180 / np.pi]})
    assert "The unit of position_1 and position_3 seems to be degrees" in result.verdict.summary


def test_a_change_of_every_parameter_is_told_briefly():
    model, roles = exact.identifier(exact.CART_POLE, passive=[2]), exact.cart_pole(1)
    model.update_many(**exact.cart_pole())
    heavier = roles["input"] * np.where(roles["time"] > 4, 1.5, 1)[:, None]
    summary = evaluate(model, **roles | {"input": heavier})[0].verdict.summary
    assert (summary.count("went from"), "more parameters changed" in summary) == (3, True)


def test_advice_fits_a_urdf_and_is_given_once(rtid):
    found = rtid("identify", *ARM, "--without", "friction", "--json")
    (lacking,) = (each["message"] for each in found["warnings"] if each["kind"] == "missing-term")
    assert all(part in lacking for part in ("tau1", "tau6", "--with friction", "against the URDF"))
    assert "own t" not in json.dumps(found)
    assert len({each["advice"] for each in found["parameters"].values()}) <= 4


def shown(renderable):
    console = Console(width=80)
    with console.capture() as capture:
        console.print(renderable)
    return capture.get().splitlines()


def test_the_terminal_fits_80_by_24():
    model, result = model_of(arm()), arm().result()
    run = Watched(model, Progress(model.result, lambda: model, lambda: model), lambda _: None)
    run.begin("rig", Layout(("q",)), model.names())
    screen = shown(live._screen(Observer().status(run.progress), None))
    assert len(screen) < 24
    assert all(line.startswith(title) for line, title in zip(screen[-6:], TITLES, strict=True))

    final = [line.split() for line in shown(tables.overview(result)) if line][2:]
    assert [" ".join(line[2:4]) for line in final if line[1] == "joint"] == TITLES
    assert len(final) == 6 + 58  # so none has folded
    stated = {line[0]: float(line[4]) for line in final if line[1] != "joint"}
    assert stated == pytest.approx({name: each.nominal for name, each in result.parameters.items()}, rel=0.01)


def test_a_notebook_has_the_joints_and_the_urdfs_values():
    result, scored = arm().result(), evaluate(arm(), **arm_roles())[0]
    assert all(part in result._repr_html_() for part in ("<td>2: &lt;b&gt;shoulder", "<th>URDF</th>"))
    panels = result.plot().axes
    assert [each.get_title("left") for each in panels] == [f"joint {title}" for title in TITLES]
    assert (
        f"(URDF {result.parameters['inertia_zz_1'].nominal:.5g})" in panels[0].get_yticklabels()[0].get_text()
    )
    bars = {each.get_label(): each.datavalues.tolist() for each in scored.plot().axes[0].containers}
    assert bars["URDF's values"] == pytest.approx([100 * each.nominal for each in scored.errors])
    assert f"<td>{100 * scored.errors[0].nominal:.3g}%</td>" in scored._repr_html_()


@pytest.mark.skipif(not CHROMIUM, reason="chromium is not installed; .ci/run lists the packages")
def test_the_page_and_the_report_go_joint_by_joint():
    with chromium() as browser:
        tab, sizes = ChromiumTab(browser.new_page(viewport=LAPTOP)), []
        tab.page.on(
            "response",
            lambda each: sizes.append(
                int(each.headers.get("content-length", 0)) * each.url.endswith("state")
            ),
        )
        command = "identify", "-", *ARM[1:], "--report", "report.html"
        with served(*command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as (run, url):
            with tab.page.expect_response("**/state"):  # or else the run may end before the page has loaded
                tab.goto(url)
            run.communicate(Path("arm.csv").read_text())
        tab.expect("#phase", "finished")
        tab.expect("#joints .name", TITLES)
        tab.click("#joints label:nth-child(2)")
        tab.expect("#parameters .name", list(arm().result().joints[1].parameters))
        tab.expect("#channels .name, #fits .name", ["q2", "tau2", "tau2"])
        tab.expect("#parameters .plain-fit", "URDF")
        tab.page.set_viewport_size(PHONE)
        tab.expect_legible()
    assert (tab.errors, 0 < max(sizes) < 400_000) == ([], True)
    page = read_report()
    assert len(page.images["Convergence"]) == 6
    assert all(f"Joint {title}" in page.text for title in TITLES)


def test_the_report_of_a_validation_scores_the_urdf(rtid):
    rtid("identify", *CART, "--save", "cart.rtid")
    page, found = report(rtid, "validate", "cart.rtid", "cart.csv")
    headings, (row,) = page.rows[0], [each for each in page.rows[:2] if each[0] == "tau1"]
    assert row[headings.index("URDF's values")] == f"{100 * found['errors'][0]['nominal']:.3g}%"
    assert next(each for each in page.rows if each[0].startswith("mass_1"))[5] == "1.5"


def test_a_stored_urdf_opens_and_predicts():
    stored = Path(__file__).parents[1] / "formats" / "urdf-4.rtid.gz"
    Path("stored.rtid").write_bytes(gzip.decompress(stored.read_bytes()))
    model = load("stored.rtid")
    values = {name: each.value for name, each in model.result().parameters.items()}
    assert [values[name] for name in ("mass_1", "inertia_yy_2", "moment_z_2")] == pytest.approx(
        [1.5, 0.025, -0.075], rel=0.01
    )
    assert evaluate(model, **exact.cart_pole(1))[0].errors[0].relative < 0.01
