"""Serves the page on loopback. Pages ask for the state, so one that stalls holds nothing up."""

import logging
import math
import re
import socket
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import get_args

import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from rtid.streams.recording import Action
from rtid_host.run.intake import Requests
from rtid_host.view.history import History
from rtid_host.view.web.state import FRESH_FOR, PageState

USUAL_PORT = 8765
LONGEST_LABEL = 200
MOST_REQUESTS = 100
PAGE_PATIENCE = 10.0  # seconds; a page that has not asked for so long is taken as closed
LAST_LOOK = 1.0
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
FILES = {path.name: path for path in Path(__file__).parent.iterdir() if path.suffix in MEDIA_TYPES}
# Any port, since an SSH tunnel may change it. Another name would be a site that has pointed itself here.
_OWN_HOST = re.compile(r"(?:127\.0\.0\.1|localhost|\[::1\])(?::\d+)?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "frame-ancestors 'none'; form-action 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class _OwnPageOnly:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        own = (
            _OWN_HOST.fullmatch(host)
            and headers.get("origin", f"http://{host}") == f"http://{host}"
            and headers.get("sec-fetch-site", "none") in ("none", "same-origin")
            # No form can set a header, and no script of another site may without our leave.
            and (scope.get("method") in ("GET", "HEAD") or "x-rtid" in headers)
        )
        refusal = PlainTextResponse("Only rtid's own page may ask. Type its address into the browser.", 403)
        await (self._app if own else refusal)(scope, receive, send)


class Page:
    def __init__(self, history: History, truth: Mapping[str, float] | None) -> None:
        self.url = ""
        self.requests = Requests()
        self._asked_at = -math.inf  # when a page last asked for the state
        self._history, self.state = history, PageState(history, truth)
        plotly = find_spec("plotly")
        if plotly is None or plotly.origin is None:
            raise ImportError("plotly")
        self._plotly = Path(plotly.origin).parent / "package_data" / "plotly.min.js"

    def app(self) -> Starlette:
        routes = [
            Route("/state", self._send_state),
            Route("/actions/{action}", self._act, methods=["POST"]),
            Route("/{name:path}", self._send_file),
        ]
        return Starlette(routes=routes, middleware=[Middleware(_OwnPageOnly)])

    def allow_last_look(self) -> None:
        """Gives open pages the time to fetch the final state."""
        fresh = time.monotonic() + FRESH_FOR
        while time.monotonic() < self._asked_at + PAGE_PATIENCE:
            if self._asked_at > fresh:
                time.sleep(LAST_LOOK)  # for any other page
                return
            time.sleep(0.05)

    def _send_file(self, request: Request) -> Response:
        name = request.path_params["name"] or "index.html"
        if name == "plotly.min.js":
            return FileResponse(self._plotly, media_type="text/javascript", headers=_HEADERS)
        if name not in FILES:
            return PlainTextResponse("There is no such page.", 404)
        return FileResponse(FILES[name], media_type=MEDIA_TYPES[FILES[name].suffix], headers=_HEADERS)

    def _send_state(self, request: Request) -> Response:
        asked_at, encoded = time.monotonic(), self.state.encoded()
        if "sec-fetch-site" in request.headers:  # only a browser is waited for at the end
            self._asked_at = max(self._asked_at, asked_at)
        # A header, since the state is null until the source opens.
        headers = _HEADERS | {"X-Rtid-Run": self.state.run}
        return Response(encoded, media_type="application/json", headers=headers)

    def _act(self, request: Request) -> Response:
        action, snapshot = request.path_params["action"], self._history.snapshot()
        if action not in get_args(Action):
            return PlainTextResponse("There is no such action.", 404)
        if request.query_params.get("run", self.state.run) != self.state.run:
            return PlainTextResponse("That run is over, and another one has its address.", 409)
        if snapshot is None or snapshot.status.ended or self.state.failure:
            return PlainTextResponse("No run is going on.", 409)
        if action != "mark" and not snapshot.learning:
            return PlainTextResponse("This run does not learn.", 409)
        if self.requests.qsize() >= MOST_REQUESTS:
            return PlainTextResponse("Too many actions are waiting.", 429)
        label = request.query_params.get("label", "") if action == "mark" else ""
        self.requests.put((action, " ".join(label.split())[:LONGEST_LABEL]))
        return Response(status_code=202)


@contextmanager
def serving(history: History, truth: Mapping[str, float] | None = None) -> Iterator[Page]:
    page = Page(history, truth)
    try:
        listener = socket.create_server(("127.0.0.1", USUAL_PORT))
    except OSError:
        listener = socket.create_server(("127.0.0.1", 0))
    with listener:
        page.url = f"http://127.0.0.1:{listener.getsockname()[1]}/"
        config = uvicorn.Config(
            page.app(), log_config=None, log_level="error", lifespan="off", ws="none", proxy_headers=False
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="rtid web", daemon=True)
        thread.start()
        try:
            yield page
        finally:
            # A stalled page would never let go, and cutting it off is no error.
            log = logging.getLogger("uvicorn.error")
            log.disabled = server.should_exit = server.force_exit = True
            thread.join(2.0)
            log.disabled = thread.is_alive()
