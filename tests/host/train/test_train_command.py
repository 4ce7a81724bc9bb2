import json
import os
import pty
import signal

import pytest

from commands import started

SILVERBOX = ("--model", "narx", "--input", "V1", "--output", "V2", "--rate", "610.35")
FORCE = ("--model", "restoring-force", "--position", "q", "--velocity", "dq", "--acceleration", "ddq")


@pytest.fixture
def duffing(rtid):
    for seed in (0, 1):
        rtid("simulate", "duffing", "--out", f"{seed}.csv", "--duration", 20, "--seed", seed)


def test_the_silverbox_runs_free_within_a_third_of_a_millivolt(rtid, shared):
    series = ("--learner", "polynomial", "--separable", "--lags", 8)
    rtid("train", shared / "data/silverbox-train.mat", *SILVERBOX, *series, "--save", "box.rtid")
    assert (
        rtid("validate", "box.rtid", shared / "data/silverbox-test.mat", "--json")["errors"][0]["rmse"] < 3e-4
    )


@pytest.mark.usefixtures("duffing")
def test_anfis_trains_on_several_files_then_resumes_and_validates(rtid):
    fuzzy = ("--learner", "anfis", "--rules", 4, "--epochs", 10)
    trained = rtid("train", "0.csv", "1.csv", *FORCE, *fuzzy, "--save", "a.rtid", "--json")
    assert trained["stream"]["samples"] == 4000
    assert trained["ranking"][0]["flags"] == "--learner anfis --rules 4"
    rtid("identify", "0.csv", "--resume", "a.rtid", "--save", "b.rtid")
    assert rtid("validate", "b.rtid", "1.csv", "--json")["errors"][0]["relative"] < 0.04
    assert "offline only" in rtid("identify", "0.csv", *FORCE, "--learner", "anfis", status=2)


def test_a_physical_model_is_the_one_that_identify_finds(rtid, run_csv):
    trained, online = (rtid(each, run_csv, "--model", "gimbal", "--json") for each in ("train", "identify"))
    assert trained["parameters"] == online["parameters"]


@pytest.mark.usefixtures("duffing")
def test_a_search_on_a_dask_cluster_ranks_as_the_local_one(rtid):
    from distributed import LocalCluster

    search = ("train", "0.csv", *FORCE, "--learner", "chebyshev", "--search")
    assert "held-out error" in rtid(*search)
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=None,
        worker_dashboard_address=None,
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        remote = rtid(*search, "--dask", cluster.scheduler_address, "--json")
        assert cluster.scheduler.n_tasks >= len(remote["ranking"]) > 3
    local = rtid(*search, "--json")
    assert [each["flags"] for each in remote["ranking"]] == [each["flags"] for each in local["ranking"]]


@pytest.mark.usefixtures("duffing")
def test_ctrl_c_saves_the_best_model_so_far(rtid):
    terminal, its_end = pty.openpty()
    endless = ("--restarts", "1000", "--budget", "1000", "--save", "m.rtid", "--json")
    with started(
        "train", "0.csv", *FORCE, *endless, stderr=its_end, env=os.environ | {"TERM": "xterm"}
    ) as process:
        os.close(its_end)
        shown = b""
        while b"held-out error" not in shown:
            shown += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        result = json.loads(process.communicate(timeout=60)[0])
        assert process.returncode == 0
    os.close(terminal)
    assert "stopped" in [warning["kind"] for warning in result["warnings"]]
    assert rtid("validate", "m.rtid", "0.csv", "--json")["fingerprint"] == result["fingerprint"]


@pytest.mark.usefixtures("duffing")
def test_refusals(rtid):
    assert "Which model" in rtid("train", "0.csv", status=2)
    assert "this run reads it" in rtid("train", "0.csv", *FORCE, "--save", "0.csv", status=2)
    assert "--lags does not apply to restoring-force with the learner lm" in rtid(
        "train", "0.csv", *FORCE, "--lags", 2, status=2
    )
