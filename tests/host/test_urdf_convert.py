"""`rtid convert MODEL.rtid OUT.urdf`, judged by what Pinocchio makes of the written file."""

import re
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import io

import mechanisms as m
from rtid import Identifier

EXAMPLE = (Path(__file__).parents[2] / "docs/examples/camera_gimbal.urdf").read_text("utf-8")
RIGS = {"arm": m.arm(), "tree": m.random_tree(2, 4), "example": EXAMPLE}


@cache
def run(name, size=1.0):
    return m.driven(RIGS[name], 12, 250, size=size)


def bare(text):
    return re.sub(r"\s*(<inertial>.*?</inertial>|<dynamics[^>]*>)", "", text, flags=re.DOTALL)


def too_heavy(text):
    return re.sub(r'(mass value|i[xyz]{2})="(.*?)"', lambda x: f'{x[1]}="{3 * float(x[2])}"', text)


@pytest.fixture
def convert(rtid):
    """Returns the identifier, the written text and what was said."""

    def make(text, roles, **options):
        Path("rig.urdf").write_bytes(text.encode())
        model = Identifier("rig.urdf", **options)
        model.update_many(**roles)
        model.save("rig.rtid")
        said = rtid("convert", "rig.rtid", "out.urdf", said=True)
        written = Path("out.urdf").read_bytes().decode()
        for inertial in ElementTree.fromstring(written).iter("inertial"):
            given = inertial.find("inertia").attrib
            matrix = [[float(given["i" + "".join(sorted(a + b))]) for a in "xyz"] for b in "xyz"]
            least, middle, most = np.linalg.eigvalsh(matrix)
            assert min(float(inertial.find("mass").get("value")), least, least + middle - most) > 0
        return model, written, " ".join(said.split())

    return make


def torques(written, q, dq, ddq):
    """By Pinocchio, with the rotors and offsets that the comment names."""
    oracle, comment = m.Oracle(written), " ".join(written.split())
    viscous, coulomb = oracle.model.damping[oracle.order], oracle.model.friction[oracle.order]
    total = oracle.torques(q, dq, ddq) + viscous * dq + coulomb * np.sign(dq)
    for stem, joint, value in re.findall(r"(rotor|offset)_(\d+) = (\S+)", comment):
        total[:, int(joint) - 1] += float(value) * (ddq[:, int(joint) - 1] if stem == "rotor" else 1)
    return total


def estimated(model, *motion):
    """The torques of its estimates, also of those that its own feedforward shrinks."""
    values = {name: each.value or 0.0 for name, each in model.result().parameters.items()}
    stated = Identifier("rig.urdf").result().parameters
    return Identifier("rig.urdf", fixed=dict.fromkeys(stated, 0.0) | values).feedforward(*motion)


def errors(model, written, size=1.0):
    """Of each joint, against the model's own torques on another motion."""
    motion = m.motion(len(m.Oracle(written).order), 20, 20, 5, size)[1:]
    wanted = estimated(model, *motion)
    return np.sqrt(np.mean((torques(written, *motion) - wanted) ** 2, axis=0) / np.mean(wanted**2, axis=0))


@pytest.mark.parametrize(
    ("name", "change"), [("arm", too_heavy), ("arm", bare), ("tree", too_heavy), ("example", bare)]
)
def test_the_written_file_gives_the_identified_torques(convert, name, change):
    model, written, said = convert(change(RIGS[name]), run(name)[0])
    assert errors(model, written).max() < 0.002
    assert re.search(r"\b(\d+) of \1 parameters are within", said)
    assert len({ElementTree.canonicalize(bare(each), strip_text=True) for each in (written, RIGS[name])}) == 1


def test_a_true_file_stays_near_itself_and_keeps_all_else(rtid, convert):
    text = EXAMPLE.replace("\n", "\r\n").replace("<mass value", "<!-- é > weighed --><mass a='>' value")
    Path("true.urdf").write_text(EXAMPLE, "utf-8")
    rtid("simulate", "true.urdf", "--out", "run.csv", "--rate", 250)
    table = np.loadtxt("run.csv", delimiter=",", skiprows=1)
    roles = {"time": table[:, 0], "position": table[:, 1:4], "input": table[:, 4:]}
    _, written, _ = convert(text, roles, plain=True)
    kept = re.sub(r'<!-- (Written|rtid).*?-->\r?\n| rpy="0 0 0"', "", written, flags=re.DOTALL)
    assert re.sub(r'"[-\d.e ]+"', "", kept).rstrip() == re.sub(r'"[-\d.e ]+"', "", text).rstrip()
    for pattern, room in ((r'value="(.*?)"', 3e-3), (r'i(?:xx|yy|zz)="(.*?)"', 0.03)):
        new, old = (np.array(re.findall(pattern, each), float) for each in (written, text))
        assert new == pytest.approx(old, rel=room)


def test_a_joint_that_rests_leaves_the_torques_of_like_motion_right(convert):
    size = (1, 1, 1, 1, 0, 1)
    model, written, said = convert(too_heavy(RIGS["arm"]), run("arm", size)[0])
    assert np.delete(errors(model, written, size), 4).max() < 0.003
    assert "did not decide" in said


def test_fixed_values_and_groups_left_out(convert):
    roles, of_joints = run("example")
    fixed = {"viscous_2": of_joints["viscous_2"], "moment_x_3": 0.0033}
    _, written, _ = convert(too_heavy(EXAMPLE), roles, fixed=fixed)
    found = Identifier("out.urdf").result().parameters
    assert {name: found[name].nominal for name in fixed} == pytest.approx(fixed, rel=1e-5)
    model, written, said = convert(EXAMPLE, roles, without_groups=["rotor", "offset"])
    assert (errors(model, written).max() < 0.02, "rotor_" in said, "offset_" in said) == (True, False, False)


def test_impossible_estimates_give_the_nearest_and_say_so(convert):
    """No body's product of inertia exceeds half of the inertia about the third axis."""
    fixed = {"inertia_yy_3": 0.003, "inertia_xz_3": 0.0016}
    _, _, said = convert(EXAMPLE, run("example")[0], fixed=fixed, plain=True)
    yy, xz = (Identifier("out.urdf").result().parameters[name].nominal for name in fixed)
    assert (xz / yy, 0.003 < yy < 0.0032) == (pytest.approx(0.5, rel=1e-3), True)
    assert "No plausible links have the estimates of" in said


def test_a_passive_joint(convert):
    roles = m.swung(m.CART_POLE, (2, 0.004), (0.5, 0.002), seconds=10, rate=100, size=0.3)
    _, written, _ = convert(too_heavy(m.CART_POLE), roles, passive=[2])
    motion = m.motion(2, 10, 20, 1)[1:]
    true = m.Oracle(m.CART_POLE).torques(*motion)
    assert ((m.Oracle(written).torques(*motion) - true).std(axis=0) / true.std(axis=0)).max() < 0.02
    assert m.Oracle(written).model.damping == pytest.approx([2, 0.004], rel=0.05)


def test_a_measured_arm(convert, shared):
    data, text = io.loadmat(shared / "data/tx40/run.mat"), (shared / "data/tx40/tx40.urdf").read_text("utf-8")
    model, written, said = convert(
        text, {"time": data["t"].ravel(), "position": data["q"], "input": data["tau"]}
    )
    q = data["q"][::50].astype(float)
    dq = np.gradient(q, 0.01, axis=0)
    wanted = estimated(model, q, dq, ddq := np.gradient(dq, 0.01, axis=0))
    assert ((torques(written, q, dq, ddq) - wanted).std(axis=0) / wanted.std(axis=0)).max() < 0.02
    assert re.findall("<mesh.*", written) == re.findall("<mesh.*", text)
    masses = [[each.mass for each in m.Oracle(urdf).model.inertias] for urdf in (written, text)]
    assert masses[0] == pytest.approx(masses[1], rel=0.1)
    assert all(each in said for each in ("58 of 58", "already hold rotor_1, rotor_2", "verdict is caution"))


def test_only_an_unedited_file_of_rtids_is_replaced(rtid, convert):
    _, written, _ = convert(EXAMPLE, run("example")[0])
    assert "--force" in rtid("convert", "rig.rtid", "rig.urdf", status=2)
    assert Path("rig.urdf").read_text("utf-8") == EXAMPLE
    _, again, _ = convert(written, run("example")[0])
    assert (again.count("Written by"), again.count("checksum")) == (1, 1)
    Path("out.urdf").write_text(again.replace("0.095", "0.1"), "utf-8")
    assert "unedited" in rtid("convert", "rig.rtid", "out.urdf", status=2)
    rtid("convert", "rig.rtid", "out.urdf", "--force")


def test_refusals(rtid):
    Path("rig.urdf").write_text(EXAMPLE, "utf-8")
    Identifier("axis").save("axis.rtid")
    Identifier("rig.urdf").save("new.rtid")
    rtid("simulate", "rig.urdf", "--out", "run.csv", "--rate", 200, "--duration", 10)
    rtid("identify", "run.csv", "--model", "rig.urdf", "--unit", "tau2=A", "--save", "amperes.rtid")
    causes = {
        "axis.rtid": "no URDF",
        "new.rtid": "is bad",
        "amperes.rtid": "in A, not N·m",
        "run.csv": "Only a",
    }
    for source, cause in causes.items():
        assert cause in rtid("convert", source, "out.urdf", status=2)
    assert not Path("out.urdf").exists()
