"""Instructions on QEMU's Cortex-M4F, through start-up, sixfold growth, jitter and lost rows."""

import pytest

import rtid
from exporting import need
from rtid_host.export import budget
from rtid_host.export.project import Project
from rtid_host.export.subject import Subject
from rtid_host.export.targets import TARGETS
from rtid_host.latency.subjects import DEFAULT_MODELS, fresh_model


def stressed(model, **options):
    need("arm-none-eabi-gcc", "qemu-system-arm")
    found = budget.stressed(Project(Subject(model, frozen=False)), TARGETS["cortex-m4f"], **options)
    assert found.identical
    return found.instructions_per_update, found.worst_instructions


@pytest.mark.parametrize("name", [*DEFAULT_MODELS, "gimbal", "two-link"])
def test_the_worst_update_is_within_three_times_the_mean(name):
    mean, worst = stressed(
        fresh_model(name), samples=1200 if name in ("map", "narx", "state-space") else budget.SAMPLES
    )
    assert worst < 3 * mean
    assert name != "gimbal" or worst < 72_000


def test_one_plain_band_in_floats():
    mean, worst = stressed(fresh_model("gimbal", plain=True, bandwidth=4), floats=True)
    assert (mean < 5000, worst < 12_000) == (True, True)


def test_the_kalman_update_of_216_weights():
    assert stressed(rtid.MLP([2, 15, 10, 1], optimizer="ekf"))[1] < 200_000


def test_a_budget_names_settings_that_fit(rtid, tmp_path):
    need("arm-none-eabi-gcc", "qemu-system-arm")
    fresh_model("axis").save(path := tmp_path / "axis.rtid")
    flags = ("export", path, "--to", tmp_path / "out", "--target", "cortex-m4f", "--budget")
    refusal = rtid(*flags, 9000, status=2)
    assert "identify with --plain --bandwidth 5 (" in refusal
    assert not (tmp_path / "out").exists()
    fresh_model("axis", plain=True, bandwidth=5).save(path)
    assert f"({rtid(*flags, 9000, '--json')['stressed_instructions']:,})" in refusal
    assert "--target cortex-m4f" in rtid("export", path, "--to", tmp_path / "out", "--budget", 9000, status=2)
