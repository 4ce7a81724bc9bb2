"""Runs the command line in a process of its own."""

import subprocess
import sys
from contextlib import contextmanager

RTID = [sys.executable, "-m", "rtid_host"]


@contextmanager
def started(*arguments, **streams):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | streams
    with subprocess.Popen([*RTID, *arguments], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()
