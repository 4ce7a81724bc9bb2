import json
import subprocess
import sys

import pytest

from commands import RTID
from rtid_host.cli import main


@pytest.fixture
def rtid(monkeypatch, capsys, tmp_path):
    """Runs a command in this process and in an empty folder. Returns its output, or else its error.

    With `said`, it returns what a command that succeeds prints on standard error; with `both`, the two.
    """
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, output=False, said=False, both=False):
        monkeypatch.setattr(sys, "argv", ["rtid", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == status, err
        if both:
            return out, err
        if said:
            return err
        return err if status and not output else json.loads(out) if "--json" in arguments else out

    return run


@pytest.fixture(scope="session")
def run_csv(tmp_path_factory):
    path = tmp_path_factory.mktemp("gimbal") / "run.csv"
    subprocess.run([*RTID, "simulate", "gimbal", "--out", path, "--duration", "10"], check=True)
    return path
