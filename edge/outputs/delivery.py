"""What is done with each result. For recordings an output holds the pipeline back; for live sources it never does."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

from edge.act.results import Result
from edge.threads import start_thread

log = logging.getLogger(__name__)
T = TypeVar("T")
T_contra = TypeVar("T_contra", contravariant=True)


class Sink(Protocol[T_contra]):
    def write(self, item: T_contra, /) -> None: ...

    def close(self) -> None: ...


class AnyOutput(Sink[Result], Protocol):
    name: str
    lost: int
    stopped: str  # why, for an output that does not work at present


class Output(Generic[T]):
    """Hands a sink what `extract` makes of each result, if anything."""

    def __init__(self, name: str, extract: Callable[[Result], T | None], sink: Sink[T]) -> None:
        self.name, self._extract, self._sink = name, extract, sink
        self.lost = 0  # results that were not written
        self.stopped = ""

    def write(self, result: Result) -> None:
        if item := self._extract(result):
            self.put(item)

    def put(self, item: T) -> None:
        self._sink.write(item)

    def close(self) -> None:
        self._sink.close()


class BackgroundOutput(Output[T]):
    """Writes from a thread of its own. What finds the queue or the disk full is lost, and counted."""

    close_seconds = 2.0  # for what is still queued at the end

    def __init__(
        self, name: str, extract: Callable[[Result], T | None], sink: Sink[T], depth: int, rest: float
    ) -> None:
        super().__init__(name, extract, sink)
        self._depth, self._rest = depth, rest  # seconds for which the sink is left alone after it fails
        self._queue: queue.SimpleQueue[T | None] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._fatal: Exception | None = None
        self._resume_at = self._warn_at = 0.0
        self.busy_since: float | None = None

    def write(self, result: Result) -> None:
        if self._fatal:
            raise self._fatal
        super().write(result)

    def put(self, item: T) -> None:
        self._thread = self._thread or start_thread(self._drain)
        if self._queue.qsize() < self._depth:
            self._queue.put(item)
        else:
            self._lose("it is written too slowly")

    def close(self) -> None:
        if self._thread:
            self._queue.put(None)
            self._thread.join(self.close_seconds)

    def _drain(self) -> None:
        while (item := self._queue.get()) is not None:
            if time.monotonic() < self._resume_at:
                self.lost += 1
            else:
                self._attempt(self._sink.write, item)
        self._attempt(self._sink.close)

    def _attempt(self, action: Callable[..., None], *arguments: T) -> None:
        self.busy_since = time.monotonic()
        try:
            action(*arguments)
            self.stopped = ""
        except Exception as error:
            if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
                self._resume_at = time.monotonic() + self._rest
                self.stopped = str(error.strerror) if self._rest else ""
                self._lose(str(error.strerror))
            else:
                self._fatal = error
        self.busy_since = None

    def _lose(self, reason: str) -> None:
        self.lost += 1
        if time.monotonic() >= self._warn_at:
            self._warn_at = time.monotonic() + 60
            log.warning("%s is losing results (%s); detection goes on", self.name, reason)
