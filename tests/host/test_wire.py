"""The simulator's wire formats and faults, read back as a rig's would be."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from commands import started
from pieces import read
from reading import read_all
from rtid_host.plants import Gimbal, Sampling
from rtid_host.plants.wire import FORMS, Wire, WireSettings
from rtid_host.sources import open_source

PLANT = Gimbal(Sampling())
ROWS = PLANT.advance(3000)


def sent(pieces=1, **settings):
    wire = Wire(PLANT, WireSettings(**settings))
    return wire.header + b"".join(map(wire.encode, np.array_split(ROWS, pieces))) + wire.end()


@pytest.mark.parametrize("form", FORMS)
def test_each_form_reads_back(form):
    reading = read(sent(form=form))
    assert (reading.layout.channels, reading.events) == (PLANT.channels, [])
    assert_allclose(reading.samples / [1000 if form == "teleplot" else 1, 1, 1, 1, 1], ROWS, rtol=1e-11)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(3))
def test_a_bad_line_makes_no_new_channel(form, seed):
    assert (
        read(sent(form=form, lose=0.005, corrupt=0.005, seed=seed), port=True).layout.channels
        == PLANT.channels
    )


def test_faults_have_their_share_and_ignore_the_block_size():
    clean = np.frombuffer(sent(), np.uint8)
    assert 1 - len(sent(lose=0.02)) / len(clean) == pytest.approx(0.02, rel=0.1)
    assert np.mean(np.frombuffer(sent(corrupt=0.02), np.uint8) != clean) == pytest.approx(0.02, rel=0.1)
    faults = {"form": "frames", "lose": 0.01, "corrupt": 0.01, "reset_every": 0.7}
    assert sent(1, **faults) == sent(77, **faults) != sent(1, seed=1, **faults)


@pytest.mark.parametrize("form", FORMS)
def test_a_reset_is_one_restart_and_keeps_the_estimate(rtid, form):
    rtid("simulate", "gimbal", "--out", "run", "--duration", 12, "--wire", form, "--reset-every", 4)
    result = rtid("identify", "run", "--model", "gimbal", "--json")
    assert (result["stream"]["restarts"], result["stream"]["samples"]) == (2, 12_000)
    inertia = result["parameters"]["azimuth_inertia"]["value"]
    assert inertia == pytest.approx(PLANT.truth["azimuth_inertia"], rel=0.03)


def test_faulty_frames_through_a_port():
    faults = ("--wire", "frames", "--lose", "0.0002", "--corrupt", "0.0002", "--burst", "16")
    with started("simulate", "gimbal", "--serial", "--duration", "1", *faults) as rig:
        reading = read_all(open_source(rig.stdout.readline().strip()))
    kept = np.rint(reading.samples[:, 0] * 1000).astype(int)
    assert_array_equal(reading.samples[:, 1:], ROWS[kept, 1:])
    assert reading.count("gap") == 1000 - len(kept) > 5


@pytest.mark.parametrize("flag", [("--wire", "morse"), ("--lose", 2), ("--reset-every", 0), ("--burst", 4)])
def test_bad_flags(rtid, flag):
    assert "Try: " in rtid("simulate", "gimbal", "--out", "run.csv", *flag, status=2)
