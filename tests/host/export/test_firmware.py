"""The example controller in QEMU, read by `rtid identify` through a pseudo-terminal."""

import json
import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from commands import started
from exporting import need
from rtid_host.export import kernels


def wait_until_opened(process, port):
    for _ in range(3000):
        with suppress(OSError):
            if any(os.readlink(link) == port for link in Path(f"/proc/{process.pid}/fd").iterdir()):
                time.sleep(0.3)  # opening a port ends by emptying it
                return
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    raise TimeoutError(port)


@pytest.mark.skipif(sys.platform != "linux", reason="it watches /proc")
def test_the_firmware_and_the_host_agree_on_the_gimbal(tmp_path):
    need("make", "arm-none-eabi-gcc", "qemu-system-arm")
    make = ["make", "--silent", "-f", kernels.folder() / "firmware/Makefile", f"PYTHON={sys.executable}"]
    subprocess.run(make, cwd=tmp_path, check=True)
    board_end, host_end = os.openpty()
    port = os.ttyname(host_end)
    flags = ("--model", "gimbal", "--bandwidth", "4", "--samples", "0:10000", "--json")
    try:
        with started("identify", port, *flags) as host:
            wait_until_opened(host, port)
            board = subprocess.run(
                [*make, "run"], cwd=tmp_path, stdout=board_end, stderr=subprocess.PIPE, text=True, timeout=120
            )
            assert board.returncode == 0, board.stderr
            result = json.loads(host.communicate(timeout=30)[0])
    finally:
        os.close(board_end), os.close(host_end)

    assert (result["stream"]["samples"], result["stream"]["missing"]) == (10000, 0)
    assert re.search(r"fingerprint 0{8}(\w{8})", board.stderr)[1] == result["fingerprint"]
    bits = np.array([int(word, 16) for word in re.findall(r"estimate (\w+)", board.stderr)], np.uint32)
    values = {name: parameter["value"] for name, parameter in result["parameters"].items()}
    assert bits.view(np.float32).tolist() == np.float32(list(values.values())).tolist()
    truth = {"azimuth_inertia": 1.3, "inertia_difference": 0.4, "elevation_inertia": 0.6, "gravity_cos": 0.8}
    assert {name: values[name] for name in truth} == pytest.approx(truth, rel=0.02)
