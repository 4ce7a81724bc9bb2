"""Opens a command's live page in a real browser."""

import re
import shutil
import socket
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import sync_playwright

from commands import started

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
LAPTOP = {"width": 1366, "height": 768}


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        yield browser
        browser.close()


@contextmanager
def served(*arguments, **streams):
    """Yields the process, and the address of its page."""
    with started(*map(str, arguments), "--web", **streams) as process:
        line = process.stderr.readline()
        url = re.search(r"http://\S+", line)
        assert url, line + process.stderr.read()
        yield process, url[0]


@contextmanager
def stalled_page(url):
    """A client that asks for far more than a connection buffers, and reads none of it."""
    address = urlsplit(url)
    with socket.create_connection((address.hostname, address.port)) as connection:
        for path in ("/state", "/plotly.min.js") * 8:
            connection.sendall(f"GET {path} HTTP/1.1\r\nHost: {address.netloc}\r\n\r\n".encode())
        yield
