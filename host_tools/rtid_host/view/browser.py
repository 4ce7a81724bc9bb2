"""Offers a run to a browser, if the extra that serves it is installed."""

import os
import sys
import threading
import time
import webbrowser
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress

from rtid.errors import InputError
from rtid_host.run.intake import Requests
from rtid_host.run.stopping import Interrupted, Stop
from rtid_host.view.history import History
from rtid_host.view.text import say


@contextmanager
def browser_view(history: History, truth: Mapping[str, float] | None, stop: Stop) -> Iterator[Requests]:
    """Yields what the page's buttons ask for. In a terminal, the page outlasts a result until Ctrl-C."""
    try:
        import plotly  # noqa: F401

        from rtid_host.view.web.server import serving
    except ImportError:
        raise InputError(
            "--web needs the extra web.\nTry: pip install '.[web]' in rtid's source folder"
        ) from None
    attended = sys.stdout.isatty() and sys.stderr.isatty()
    with serving(history, truth) as page:
        say(f"The live view is at {page.url}")
        if attended and _has_screen():
            threading.Thread(target=webbrowser.open, args=(page.url,), daemon=True).start()
        try:
            yield page.requests
        except (Exception, Interrupted) as error:
            page.state.fail(error)
            with suppress(Interrupted):
                page.allow_last_look()
            raise
        if history.failure:
            page.state.fail(history.failure)
        with suppress(Interrupted):
            if attended and not stop.is_set():
                say(f"The page stays at {page.url} until Ctrl-C.")
                while not stop.is_set():
                    time.sleep(0.1)
            else:
                page.allow_last_look()


def _has_screen() -> bool:
    """Without one, the browser would be a text one that takes over the terminal."""
    if "SSH_CONNECTION" in os.environ:
        return False
    return sys.platform in ("darwin", "win32") or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
