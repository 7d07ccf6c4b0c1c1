"""What each address of the web server answers. Viewers ask for every picture, so none is made unless one watches."""

import base64
import hashlib
import json
import threading
import time
from http import HTTPStatus
from importlib.resources import files
from typing import NamedTuple

from edge.outputs.painter import Painter
from edge.watch.state import ReadState, SourceState, State
from targets.errors import install_command

_LONGEST_SIDE = 960
_PICTURES_A_SECOND = 15  # for each source, however many watch


class Reply(NamedTuple):
    status: HTTPStatus
    body: bytes = b""
    content_type: str = "text/plain; charset=utf-8"
    headers: tuple[tuple[str, str], ...] = ()


def _json(data: object, status: HTTPStatus = HTTPStatus.OK) -> Reply:
    return Reply(status, json.dumps(data).encode(), "application/json")


def _page() -> Reply:
    """One document with no data in it, so that it can be shown before the token is known."""
    html, script, style = (files("edge.watch").joinpath(f"page.{end}").read_bytes() for end in ("html", "js", "css"))
    hashes = [base64.b64encode(hashlib.sha256(part).digest()).decode() for part in (script, style)]
    policy = (
        "default-src 'none'; script-src 'sha256-{}'; style-src 'sha256-{}'; img-src blob: data:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ).format(*hashes)
    body = html.replace(b"/*style*/", style).replace(b"/*script*/", script)
    return Reply(HTTPStatus.OK, body, "text/html; charset=utf-8", (("Content-Security-Policy", policy),))


def _describe(source: SourceState) -> dict[str, object]:
    figures = ("name", "state", "problem", "fps", "latency", "detected", "dropped", "reused", "objects")
    return {key: getattr(source, key) for key in figures} | {"places": [place._asdict() for place in source.places]}


class Site:
    def __init__(self, read_state: ReadState, painter: Painter, *, with_page: bool) -> None:
        self._read_state, self._painter = read_state, painter
        self.page = _page() if with_page else None
        self._pictures: dict[str, tuple[float, str, bytes]] = {}  # when it was encoded, its frame, the JPEG
        self._encoding = threading.Lock()  # viewers take one core at most

    def answer(self, path: str, query: str, accept: str) -> Reply:
        state = self._read_state()
        if path == "/health":
            status = HTTPStatus.SERVICE_UNAVAILABLE if state.problems else HTTPStatus.OK
            health = {"healthy": not state.problems, "problems": state.problems, "warnings": state.warnings}
            return _json(health | {"version": state.version, "model": state.model}, status)
        if path == "/metrics":
            return self._metrics(state, accept)
        if self.page and path == "/":
            return self.page
        if self.page and path == "/status":
            warnings = [*state.hangs, *state.output_problems, *state.warnings]
            return _json({"sources": list(map(_describe, state.sources)), "warnings": warnings})
        for index, source in enumerate(state.sources if self.page else ()):
            if path == f"/picture/{index}":
                return self._picture(source, query.removeprefix("unless="))
        return Reply(HTTPStatus.NOT_FOUND, b"there is no such page; try /health or /metrics\n")

    def _metrics(self, state: State, accept: str) -> Reply:
        try:
            from edge.watch.metrics import scrape
        except ModuleNotFoundError:
            cure = f"metrics need prometheus-client; run: {install_command('service')}\n".encode()
            return Reply(HTTPStatus.NOT_IMPLEMENTED, cure)
        content_type, body = scrape(state, accept)
        return Reply(HTTPStatus.OK, body, content_type)

    def _picture(self, source: SourceState, unless: str) -> Reply:
        with self._encoding:
            result, now = source.latest, time.monotonic()
            made, number, jpeg = self._pictures.get(source.name, (0.0, "", b""))
            if result and str(result.frame.number) != number and now - made >= 1 / _PICTURES_A_SECOND:
                number, jpeg = str(result.frame.number), self._painter.jpeg(result, _LONGEST_SIDE)
                self._pictures[source.name] = now, number, jpeg
        if not jpeg or number == unless:
            return Reply(HTTPStatus.NO_CONTENT)
        return Reply(HTTPStatus.OK, jpeg, "image/jpeg", (("X-Frame", number),))
