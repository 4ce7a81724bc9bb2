"""Opens a command's live page in a real browser."""

import os
import re
import shutil
import socket
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
LAPTOP = {"width": 1366, "height": 768}
PHONE = {"width": 390, "height": 844}
NO_BACKGROUND_NETWORK = ["--disable-background-networking", "--disable-component-update", "--no-pings"]
# The command, with another usual port. A page keeps asking at its address, so runs must not share one.
ON_PORT = """
import sys
from rtid_host.cli import main
from rtid_host.view.web import server
server.USUAL_PORT = int(sys.argv.pop(1))
main()
"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM,
            args=NO_BACKGROUND_NETWORK,
            chromium_sandbox=not hasattr(os, "geteuid") or os.geteuid() != 0,  # it cannot run as root
        )
        yield browser
        browser.close()


@contextmanager
def served(*arguments, port=0, **streams):
    """Yields the process, and the address of its page. Port 0 is any free one."""
    command = [sys.executable, "-c", ON_PORT, *map(str, (port, *arguments)), "--web"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | streams
    with subprocess.Popen(command, **pipes) as process:
        try:
            line = process.stderr.readline()
            url = re.search(r"http://\S+", line)
            assert url, line + process.stderr.read()
            yield process, url[0]
        finally:
            process.kill()


@contextmanager
def stalled_page(url):
    """A client that asks for far more than a connection buffers, and reads none of it."""
    address = urlsplit(url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        for path in ("/state", "/plotly.min.js") * 8:
            connection.sendall(f"GET {path} HTTP/1.1\r\nHost: {address.netloc}\r\n\r\n".encode())
        yield
