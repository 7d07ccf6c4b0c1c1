"""What each address of the web server answers. Viewers ask for every picture, so none is made unless one watches."""

import base64
import hashlib
import json
import threading
import time
from http import HTTPStatus
from importlib.resources import files
from typing import TYPE_CHECKING, NamedTuple

from edge.stream.frames import SourceStats
from edge.watch.status import describe, problems, warnings

if TYPE_CHECKING:
    from edge.stream.runner import Runner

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


class Site:
    def __init__(self, runner: "Runner", *, with_page: bool) -> None:
        self._runner = runner
        self.page = _page() if with_page else None
        self._sources = {f"/picture/{index}": stats for index, stats in enumerate(runner.stats)}
        self._pictures: dict[SourceStats, tuple[float, str, bytes]] = {}  # when it was encoded, its frame, the JPEG
        self._encoding = threading.Lock()  # viewers take one core at most

    def answer(self, path: str, query: str, accept: str) -> Reply:
        runner = self._runner
        if path == "/health":
            faults = problems(runner)
            status = HTTPStatus.SERVICE_UNAVAILABLE if faults else HTTPStatus.OK
            return _json({"healthy": not faults, "problems": faults, "warnings": warnings(runner)}, status)
        if path == "/metrics":
            return self._metrics(accept)
        if self.page and path == "/":
            return self.page
        if self.page and path == "/status":
            return _json({"sources": [describe(runner, stats) for stats in runner.stats], "warnings": warnings(runner)})
        if self.page and path in self._sources:
            return self._picture(self._sources[path], query.removeprefix("unless="))
        return Reply(HTTPStatus.NOT_FOUND, b"there is no such page; try /health or /metrics\n")

    def _metrics(self, accept: str) -> Reply:
        try:
            from edge.watch.metrics import scrape
        except ModuleNotFoundError:
            cure = b"metrics need prometheus-client; in the edge-yolo folder run: pip install '.[service]'\n"
            return Reply(HTTPStatus.NOT_IMPLEMENTED, cure)
        content_type, body = scrape(self._runner, accept)
        return Reply(HTTPStatus.OK, body, content_type)

    def _picture(self, stats: SourceStats, unless: str) -> Reply:
        with self._encoding:
            result, now = self._runner.latest.get(stats), time.monotonic()
            made, number, jpeg = self._pictures.get(stats, (0.0, "", b""))
            if result and str(result.frame.number) != number and now - made >= 1 / _PICTURES_A_SECOND:
                number, jpeg = str(result.frame.number), self._runner.painter.jpeg(result, _LONGEST_SIDE)
                self._pictures[stats] = now, number, jpeg
        if not jpeg or number == unless:
            return Reply(HTTPStatus.NO_CONTENT)
        return Reply(HTTPStatus.OK, jpeg, "image/jpeg", (("X-Frame", number),))
