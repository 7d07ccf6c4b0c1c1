"""One source of a live pipeline: the thread that reads it, its newest frame, and its outages."""

import logging
import threading
import time
from collections import deque
from contextlib import closing

from edge.config.secrets import without_urls
from edge.sources.frames import Frame
from edge.sources.kinds import LiveSource, Recording
from edge.stream.workers import Outcome, Stills, finish
from targets.cameras import CameraError
from targets.errors import first_line

log = logging.getLogger(__name__)
SILENT_SECONDS = 6
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS = 0.1, 4.0
_STEADY_FRAMES = 10  # a connection that gives fewer does not end the back-off
_CROWDED_SECONDS = 2
_HUNG_SECONDS = 60  # far beyond every reader's own time-out


class SourceReader:
    """`lock` guards the newest frame and both queues. `offered` wakes a worker."""

    def __init__(
        self, source: LiveSource | Recording, depth: int, lock: "threading.RLock", offered: threading.Condition
    ) -> None:
        self.source, self.stats = source, source.stats
        self.newest: Frame | None = None
        self.in_progress: deque[list[Outcome]] = deque()  # oldest first; a worker puts its outcome in the list
        self.ready: deque[Outcome] = deque()
        self.depth = depth  # of `ready`
        self.room = threading.Condition(lock)
        self._offered = offered
        self._last_sign = time.monotonic()
        self._queued_at = 0.0  # when it began to wait for a worker
        self.shares_workers = False

    def read(self, closed: threading.Event) -> None:
        if isinstance(self.source, Recording):
            self._read_recording(self.source, closed)
            return
        delay = FIRST_RETRY_SECONDS
        while not closed.is_set():
            before = self.stats.captured
            try:
                self._read_connection(self.source, closed)
            except CameraError as error:
                self._report_outage(str(error))
            except Exception as error:  # drivers raise many kinds, and none may take the other sources down
                self._report_outage(without_urls(f"{type(error).__name__}: {first_line(error)}"))
            worked = self.stats.captured > before + _STEADY_FRAMES
            delay = FIRST_RETRY_SECONDS if worked else min(2 * delay, LONGEST_RETRY_SECONDS)
            self._last_sign = time.monotonic()
            closed.wait(delay)

    def _read_connection(self, source: LiveSource, closed: threading.Event) -> None:
        stats = self.stats
        with closing(source.connect()) as pictures:
            for taken, picture in pictures:
                if closed.is_set():
                    return
                stats.heard_at = now = time.monotonic()
                if stats.state != "up":
                    stats.come_up()
                    log.info("%s is up, at %s", stats.name, picture.size)
                with self.room:
                    if self.newest:
                        stats.dropped += 1
                        stats.crowded |= self._has_waited_long(now)
                    else:
                        self._queued_at = now
                    self.newest = Frame(stats.name, stats.captured, taken, now, picture, stats)
                    stats.captured += 1
                    self._offered.notify_all()

    def _read_recording(self, source: Recording, closed: threading.Event) -> None:
        try:
            for frame in source.frames():
                with self.room:
                    self.room.wait_for(lambda: closed.is_set() or not (self.newest or len(self.ready) >= self.depth))
                    if closed.is_set():
                        return
                    self.newest = frame
                    self._offered.notify_all()
        except Exception as error:
            self.ready.append(error)

    def _has_waited_long(self, now: float) -> bool:
        return self.shares_workers and now - self._queued_at > _CROWDED_SECONDS

    def hand_over(self) -> list[Outcome]:
        """Give up the newest frame to a worker, which puts its outcome in the list."""
        self.newest, self.stats.crowded = None, self._has_waited_long(time.monotonic())
        self.in_progress.append([])
        self.room.notify()
        return self.in_progress[-1]

    def finish(self, stills: Stills) -> None:
        """Move finished frames to `ready`, in order. A live source keeps only its newest results."""
        while self.in_progress and self.in_progress[0]:
            (outcome,) = self.in_progress.popleft()
            if isinstance(self.source, LiveSource) and len(self.ready) >= self.depth:
                self.ready.popleft()
                self.stats.unread += 1
            self.ready.append(finish(outcome, stills))

    def check_silence(self, now: float) -> None:
        """Report an outage that the reader cannot, because it is still waiting."""
        silent = now - self.stats.heard_at > SILENT_SECONDS
        if silent and isinstance(self.source, LiveSource) and self.stats.state != "down":
            self._report_outage(f"no frame for {SILENT_SECONDS} s")

    def is_hung(self, now: float) -> bool:
        """Whether the reader is stuck in a driver, from which only a new process can recover."""
        return isinstance(self.source, LiveSource) and now - max(self._last_sign, self.stats.heard_at) > _HUNG_SECONDS

    def _report_outage(self, problem: str) -> None:
        stats = self.stats
        with self.room:
            is_news = problem != stats.problem
            stats.outages += stats.state != "down"
            stats.dropped += self.newest is not None
            stats.state, stats.problem, self.newest = "down", problem, None
        if is_news:
            log.warning("%s is down, retrying: %s", stats.name, problem)
