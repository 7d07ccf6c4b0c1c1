"""What each address of the web server answers."""

import logging
import math
import re
import time
from collections.abc import Sequence
from http import HTTPStatus

from edge.config import Config
from edge.outputs.painter import Painter
from edge.watch.document import page
from edge.watch.pictures import Pictures
from edge.watch.replies import NOT_FOUND, Reply, as_json, as_text
from edge.watch.setup import Setup, put_shapes
from edge.watch.state import MODEL_STUCK, ReadState, SourceState, State
from targets.errors import install_command

log = logging.getLogger(__name__)
_OF_A_SOURCE = re.compile(r"/(picture|frame|places)/([0-9]{1,6})")
_VISIT_SECONDS = 3  # an open page asks for the status every second
_FIGURES = (
    "name",
    "state",
    "problem",
    "fps",
    "latency",
    "pixel_share",
    "detected",
    "dropped",
    "reused",
    "objects",
    "idle",
)


class Site:
    def __init__(self, read_state: ReadState, painter: Painter, setups: Sequence[Setup], config: Config) -> None:
        """`setups` has one for each source."""
        self._read_state, self._pictures, self._setups = read_state, Pictures(painter), setups
        self.page = page() if config.web and config.web.page else None
        self._regions = config.show_regions if config.skip_still else None  # how the page's switch starts, if any
        self._viewed_at = self._edited_at = -math.inf
        self._history = None
        if config.history and self.page:
            from edge.watch.history import HistorySite

            self._history = HistorySite(config.history)

    def answer(self, path: str, query: str, accept: str) -> Reply:
        if self._history and path.startswith("/history/"):
            return self._history.answer(path.removeprefix("/history/"), query)
        state = self._read_state()
        if path == "/health":
            status = HTTPStatus.SERVICE_UNAVAILABLE if state.problems else HTTPStatus.OK
            health = {"healthy": not state.problems, "problems": state.problems, "warnings": state.warnings}
            return as_json(health | {"version": state.version, "model": state.model}, status)
        if path == "/metrics":
            return _metrics(state, accept)
        if self.page and path == "/":
            return self.page
        if self.page and path == "/status":
            self._viewed_at = time.monotonic()
            self._edited_at = self._viewed_at if query == "editing" else self._edited_at
            return as_json(self._status(state))
        part, index = self._of_a_source(path)
        if part == "places":
            return as_json(self._setups[index].describe())
        if part:
            unless = query.removeprefix("unless=")
            return self._pictures.latest(state.sources[index], unless, annotated=part == "picture")
        return NOT_FOUND

    def put(self, path: str, query: str, body: bytes) -> Reply:
        part, index = self._of_a_source(path)
        return put_shapes(self._setups[index], body, only_check=query == "check") if part == "places" else NOT_FOUND

    def see_viewers_off(self, *, until_stopped: bool) -> None:
        """After the last result, serve until open pages have learnt of the end and nobody is drawing on one."""
        if until_stopped:
            log.info("that was the last image; the page stays until Ctrl-C")
        ended = time.monotonic()
        told = ended + (_VISIT_SECONDS / 2 if ended - self._viewed_at < _VISIT_SECONDS else 0)
        while not self._read_state().stopping:
            if not until_stopped and time.monotonic() >= max(told, self._edited_at + _VISIT_SECONDS):
                return
            time.sleep(0.1)

    def _of_a_source(self, path: str) -> tuple[str, int]:
        match = _OF_A_SOURCE.fullmatch(path)
        return (match[1], int(match[2])) if match and self.page and int(match[2]) < len(self._setups) else ("", 0)

    def _status(self, state: State) -> dict[str, object]:
        return {
            "sources": list(map(_describe, state.sources, self._setups)),
            "faults": [*state.hangs, *state.output_problems],
            "warnings": [*state.warnings, *(warning for setup in self._setups for warning in setup.warnings)],
            "stuck": next((hang for hang in state.hangs if hang.startswith(MODEL_STUCK)), ""),
            "history": bool(self._history),
            "regions": self._regions,
            "loading": not state.ready,
            "version": state.version,
            "model": state.model,
        }


def _describe(source: SourceState, setup: Setup) -> dict[str, object]:
    places = [place._asdict() for place in source.places]
    return {key: getattr(source, key) for key in _FIGURES} | {"places": places, "revision": setup.revision}


def _metrics(state: State, accept: str) -> Reply:
    try:
        from edge.watch.metrics import scrape
    except ModuleNotFoundError:
        return as_text(HTTPStatus.NOT_IMPLEMENTED, f"metrics need prometheus-client; run: {install_command('service')}")
    content_type, body = scrape(state, accept)
    return Reply(HTTPStatus.OK, body, content_type)
