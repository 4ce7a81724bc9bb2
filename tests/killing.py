"""Kills a run that is recording, and finds what its recording lacks."""

import subprocess
import time
from contextlib import closing

import numpy as np
from numpy.testing import assert_allclose

from commands import started
from wires import Wire, recorded_rows, swinging

RATE = 1000


def seconds_lost(path, after):
    """The age, at the kill, of the oldest row that was sent and is not in the recording."""
    header, rows_at = swinging(RATE)
    with closing(Wire()) as wire:
        flags = ["--model", "axis", "--record", path, "--force"]
        path.unlink(missing_ok=True)
        with started("identify", wire.name, *flags, stderr=subprocess.DEVNULL) as run:
            log, due = [], None
            for now, sent in wire.stream(header, rows_at, RATE, 60):
                log.append((now, sent))
                if due is None and path.exists() and path.stat().st_size > 2000:
                    due = now + after
                if due and now >= due:
                    break
            killed = time.monotonic()
            run.kill()
            run.wait()
    rows = recorded_rows(path)
    assert len(rows)
    assert_allclose(rows, rows_at(np.arange(len(rows))), atol=1e-9)
    return killed - next((at for at, sent in log if sent > len(rows)), killed)
