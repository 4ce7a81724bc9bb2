"""An export computes what the host computes. The boards are QEMU's."""

import re
import subprocess

import pytest

from exact_rigs import lowpass
from exporting import NAMES, SIGNALS, UPDATES, exported, need, trained
from rtid.identifier import model_of
from rtid.kernels import state
from rtid.models.offline import Weights
from rtid_host import Trainer
from rtid_host.export import kernels
from rtid_host.export.folder import write
from rtid_host.export.project import Project
from rtid_host.export.script import ScriptWriter
from rtid_host.export.subject import Subject
from rtid_host.export.targets import TARGETS
from rtid_host.export.verify import verify


def on_board(name, target, folder, **options):
    board = TARGETS[target]
    need(f"{board.tools}gcc", board.emulator[0])
    project, script = exported(name, folder, **options)
    verdict = verify(project, folder, script, board)
    assert verdict.identical, verdict
    assert verdict.updates >= UPDATES
    # The size that is known without a compiler is the linker's, but for its padding.
    assert 0 <= verdict.ram_bytes - project.memory.ram_bytes() <= 32
    return verdict


# The tests of the budgets run the other one.
@pytest.mark.parametrize("name", [name for name in NAMES if name != "mlp"])
def test_every_model_matches_on_cortex_m4f(name, tmp_path):
    verdict = on_board(name, "cortex-m4f", tmp_path)
    model, rows = trained(name)
    if "time" in rows:
        model.new_run()
        model.update_many(**rows)
        assert verdict.fingerprint == model.result().fingerprint
    else:
        model.update_many(rows["input"], rows["output"])
        assert verdict.fingerprint == model.fingerprint()


@pytest.mark.parametrize(
    ("target", "name"),
    [("cortex-m0", "axis-plain"), ("rv32", "axis"), ("cortex-m7", "restoring-sgd"), ("rv32", "dynamic-ekf")],
)
def test_the_other_processors_match_on_dirty_data(target, name, tmp_path):
    on_board(name, target, tmp_path, dirty=True)


def test_trained_weights_are_guarded_on_a_board_as_on_the_host(tmp_path):
    board = TARGETS["cortex-m4f"]
    need(f"{board.tools}gcc", board.emulator[0])
    before, after = ({role: lowpass(seed)[role] for role in SIGNALS} for seed in (0, 1))
    after["output"] = 0.7 * after["output"]  # so that they are beaten
    trainer = Trainer("narx", rate=50, lags=2, learner="polynomial", degree=1).add(**before)
    model = model_of(trainer.fit(epochs=2, restarts=1).identifier)
    project, first = Project(Subject(model, frozen=False)), state.read(model.engine, Weights).weights
    write(tmp_path, project.files())
    writer = ScriptWriter(project.subject)
    writer.update_many(**after)
    verdict = verify(project, tmp_path, writer.script(), board)
    model.new_run()
    model.update_many(**after)
    assert (verdict.identical, verdict.fingerprint) == (True, model.result().fingerprint)
    assert (state.read(model.engine, Weights).weights != first).any()
    assert 0 <= verdict.ram_bytes - project.memory.ram_bytes() <= 32
    assert verdict.ram_bytes < 10_000


def hosted(name, folder, compiler, emulator=(), **options):
    """Builds the checking program for a computer, and compares what it prints."""
    project, script = exported(name, folder, dirty=True, **options)
    (folder / "verify.c").write_bytes(project.render("verify.c"))
    script.tofile(folder / "input.bin")
    firmware = kernels.folder() / "firmware"
    sources = ["model.c", "verify.c", firmware / "board_host.c"]
    subprocess.run([*compiler, "-Ikernels", f"-I{firmware}", *sources, "-o", "run"], cwd=folder, check=True)
    done = subprocess.run([*emulator, "./run"], cwd=folder, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    said, expected = dict(re.findall(r"(\w+) \w{8}(\w{8})", done.stdout)), project.subject.answer(script)
    assert expected.count
    assert int(said["self_test"]) == 1
    assert (said.get("fingerprint"), said["answers"]) == (expected.fingerprint, expected.digest)


@pytest.mark.parametrize("name", ["gimbal", "restoring-ekf", "state-space", "dynamic-net"])
def test_the_neon_body_matches(name, tmp_path):
    need("aarch64-linux-gnu-gcc", "qemu-aarch64")
    hosted(name, tmp_path, ["aarch64-linux-gnu-gcc", "-O1", "-static", "-DRTID_NEON"], ["qemu-aarch64"])


@pytest.mark.parametrize(
    ("name", "frozen"),
    [
        ("two-link", False),
        ("restoring-sgd", False),
        ("dynamic-ekf", False),
        ("restoring-chebyshev", True),
        ("state-space", False),
        ("state-space", True),
    ],
)
def test_sanitizers_find_nothing(name, frozen, tmp_path, monkeypatch):
    """Each block is an array of its own, so a step past any one of them shows."""
    need("cc")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0:detect_stack_use_after_return=1")
    checks = ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]
    hosted(name, tmp_path, ["cc", "-O0", *checks], frozen=frozen)
