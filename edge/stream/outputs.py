"""What is done with each result. For recordings an output holds the pipeline back; for live sources it never does."""

import logging
import queue
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar

from edge.config import Config
from edge.stream.destinations import check_destinations
from edge.stream.frames import Result
from edge.stream.jsonl import STDOUT, LineFormat, event_lines, open_lines
from edge.stream.sources import Recording
from edge.stream.workers import start_thread

if TYPE_CHECKING:
    from edge.stream.runner import Runner

log = logging.getLogger(__name__)
T = TypeVar("T")
T_contra = TypeVar("T_contra", contravariant=True)
_WAITING_LINES = 256
_CLOSE_SECONDS = 2
_LIVE_DISK_MB = 1000


class Sink(Protocol[T_contra]):
    def write(self, item: T_contra, /) -> None: ...

    def close(self) -> None: ...


class AnyOutput(Sink[Result], Protocol):
    name: str

    @property
    def lost(self) -> int: ...


class Output(Generic[T]):
    """Hands a sink what `extract` makes of each result."""

    def __init__(self, name: str, extract: Callable[[Result], T], sink: Sink[T]) -> None:
        self.name, self._extract, self._sink = name, extract, sink
        self.lost = 0  # results that were not written

    def write(self, result: Result) -> None:
        self._sink.write(self._extract(result))

    def close(self) -> None:
        self._sink.close()


class BackgroundOutput(Output[T]):
    """Writes from a thread of its own. What finds the queue or the disk full is lost, and counted."""

    def __init__(self, name: str, extract: Callable[[Result], T], sink: Sink[T], depth: int, rest: float) -> None:
        super().__init__(name, extract, sink)
        self._depth, self._rest = depth, rest  # seconds for which the sink is left alone after it fails
        self._queue: queue.SimpleQueue[T | None] = queue.SimpleQueue()
        self._thread: threading.Thread | None = None
        self._fatal: Exception | None = None
        self._resume_at = self._warn_at = 0.0

    def write(self, result: Result) -> None:
        if self._fatal:
            raise self._fatal
        self._thread = self._thread or start_thread(self._drain)
        if self._queue.qsize() < self._depth:
            self._queue.put(self._extract(result))
        else:
            self._lose("it is written too slowly")

    def close(self) -> None:
        if self._thread:
            self._queue.put(None)
            self._thread.join(_CLOSE_SECONDS)

    def _drain(self) -> None:
        while (item := self._queue.get()) is not None:
            if time.monotonic() < self._resume_at:
                self.lost += 1
            else:
                self._attempt(self._sink.write, item)
        self._attempt(self._sink.close)

    def _attempt(self, action: Callable[..., None], *arguments: T) -> None:
        try:
            action(*arguments)
        except Exception as error:
            if isinstance(error, OSError) and not isinstance(error, BrokenPipeError):
                self._resume_at = time.monotonic() + self._rest
                self._lose(str(error.strerror))
            else:
                self._fatal = error

    def _lose(self, reason: str) -> None:
        self.lost += 1
        if time.monotonic() >= self._warn_at:
            self._warn_at = time.monotonic() + 60
            log.warning("%s is losing results (%s); detection goes on", self.name, reason)


class EventOutput:
    """Passes on only the results that have events."""

    def __init__(self, output: AnyOutput) -> None:
        self._output, self.name = output, output.name

    @property
    def lost(self) -> int:
        return self._output.lost

    def write(self, result: Result) -> None:
        if result.events:
            self._output.write(result)

    def close(self) -> None:
        self._output.close()


def disk_share(config: Config, live: bool) -> int | None:
    """The bytes that each capped output may take."""
    megabytes = config.disk_mb or (_LIVE_DISK_MB if live else None)
    users = sum(path not in (None, STDOUT) for path in (config.jsonl, config.events, config.snapshots))
    return int(megabytes * 1e6 / users) if megabytes and users else None


def open_outputs(runner: "Runner") -> list[AnyOutput]:
    """Check every destination. No file is touched until there is a result for it."""
    config, sources, live = runner.config, runner.sources, runner.is_live
    outputs: list[AnyOutput] = []
    paths = [path for path in (config.jsonl, config.events) if path and path != STDOUT]

    def output(name: str, extract: Callable[[Result], T], sink: Sink[T], depth: int, rest: float) -> AnyOutput:
        return BackgroundOutput(name, extract, sink, depth, rest) if live else Output(name, extract, sink)

    def lines(name: str, extract: Callable[[Result], bytes], path: Path) -> AnyOutput:
        sink = open_lines(path, disk_share(config, live), overwrite=config.overwrite, resume=live)
        return output(name, extract, sink, _WAITING_LINES, rest=0)

    if config.jsonl:
        outputs.append(lines("--jsonl", LineFormat(runner.class_names), config.jsonl))
    if config.events:
        outputs.append(EventOutput(lines("--events", event_lines, config.events)))
    if runner.snapshots and config.snapshots:
        outputs.append(EventOutput(output("--snapshots", _whole, runner.snapshots, len(sources) + 8, rest=0)))
        paths.append(config.snapshots / "snapshot.jpg")
    if config.save:
        from edge.stream.annotated import AnnotatedFiles, plan_files

        files = plan_files(config.save, sources)
        saver = AnnotatedFiles(files, runner.painter, overwrite=config.overwrite, live=live)
        outputs.append(output("--save", _whole, saver, len(sources) + 2, rest=30))
        paths += [path for planned in files.values() for path in planned]
    if paths:
        recordings = [source for source in sources if isinstance(source, Recording)]
        inputs = [path for each in recordings for path in (each.location, *each.images) if isinstance(path, Path)]
        check_destinations(paths, [*inputs, *runner.bundle.folder.iterdir()])
    return [*outputs, runner.publisher] if runner.publisher else outputs


def _whole(result: Result) -> Result:
    return result
