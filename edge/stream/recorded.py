"""Recordings: every frame, in order, on every core.

There is one thread for each worker and no other. Each decodes its own frames, and the consumer's thread is the first
worker, so in the steady state no thread sleeps or has to be woken.
"""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from edge.act.results import Result
from edge.detection.letterbox import true_size
from edge.detection.shapes import Size
from edge.sources.frames import Frame, SourceStats
from edge.sources.kinds import Recording
from edge.sources.pictures import DamagedInput
from edge.stream.workers import Outcome, Stills, Worker, finish, looked_at
from edge.threads import join_threads, start_thread

_OPEN_AT_ONCE = 8
_AHEAD_PER_WORKER = 4
POLL_SECONDS = 0.2  # how soon a waiting consumer notices a request to stop


def _take_turns(recordings: Sequence[Recording], stills: Stills, decoder_threads: int) -> Iterator[Frame | Exception]:
    """One frame from each in turn. One that fails gives its error, and the others go on."""
    waiting = (recording.frames(decoder_threads) for recording in recordings)
    active = deque(islice(waiting, _OPEN_AT_ONCE))
    while active:
        try:
            frame = next(active[0])
            yield stills[frame.stats].admit(frame) if stills else frame
            active.rotate(-1)
        except Exception as error:
            active.popleft()
            active.extend(islice(waiting, 1))
            if not isinstance(error, StopIteration):
                yield error


def paced(results: Iterator[Result]) -> Iterator[Result]:
    """Hold each result back until its time in the recording, but for a second at most."""
    starts: dict[SourceStats, float] = {}
    for result in results:
        frame, now = result.frame, time.monotonic()
        wait = starts.setdefault(frame.stats, now - frame.position) + frame.position - now
        held = min(max(wait, 0), 1)
        if abs(wait) > 1:
            starts[frame.stats] = now + held - frame.position
        time.sleep(held)
        yield result


class FilePipeline:
    def __init__(
        self, recordings: Sequence[Recording], workers: Sequence[Worker], stills: Stills, decoder_threads: int
    ) -> None:
        self._workers, self._stills = workers, stills
        self._frames = enumerate(_take_turns(recordings, stills, decoder_threads))
        self._reading = threading.Lock()
        self._decoded: deque[tuple[int, Frame | Exception]] = deque()
        self._read = self._delivered = 0
        self._exhausted = self._closed = False
        self._finished: dict[int, Outcome] = {}
        self._changed = threading.Condition()

    def outcomes(self, stopping: Callable[[], bool]) -> Generator[Outcome, None, None]:
        # One helper loads beside the first worker. More would compete with it, and delay the first result.
        threads, late = list[threading.Thread](), self._workers[2:]
        try:
            self._decode_ahead()
            size = self._first_size()
            threads += [start_thread(self._help, worker, size) for worker in self._workers[1:2]]
            while not stopping() and not (self._exhausted and self._delivered == self._read):
                if (outcome := self._finished.pop(self._delivered, None)) is not None:
                    with self._changed:
                        self._delivered += 1
                        self._changed.notify_all()
                    yield finish(outcome, self._stills)
                    if late:
                        threads, late = threads + [start_thread(self._help, worker, size) for worker in late], ()
                elif not self._work(self._workers[0]):
                    with self._changed:
                        if self._delivered < self._read and self._delivered not in self._finished:
                            self._changed.wait(POLL_SECONDS)
        finally:
            with self._changed:
                self._closed = True
                self._changed.notify_all()
            join_threads(threads, 2)

    def _first_size(self) -> Size | None:
        with suppress(DamagedInput):
            return next((true_size(looked_at(frame)) for _, frame in self._decoded if isinstance(frame, Frame)), None)
        return None

    def _help(self, worker: Worker, size: Size | None) -> None:
        """Load before taking a frame, which would hold up all later ones. An error comes again with the first frame."""
        if size:
            with suppress(Exception):
                worker.prepare(size)
        while not self._closed and (self._decoded or not self._exhausted):
            if not self._work(worker):
                with self._changed:
                    self._changed.wait_for(lambda: self._closed or self._has_room())

    def _has_room(self) -> bool:
        return self._read - self._delivered < _AHEAD_PER_WORKER * len(self._workers)

    def _work(self, worker: Worker) -> bool:
        """Detect in the next frame, unless there is none or the consumer is too far behind."""
        # A few frames are kept decoded, so that a worker need not wait while another is in the decoder.
        if self._reading.acquire(blocking=not self._decoded):
            try:
                self._decode_ahead()
            finally:
                self._reading.release()
        try:
            turn, frame = self._decoded.popleft()
        except IndexError:
            return False
        outcome = frame if isinstance(frame, Exception) else worker.detect(frame, self._stills)
        with self._changed:
            self._finished[turn] = outcome
            self._changed.notify_all()
        return True

    def _decode_ahead(self) -> None:
        while len(self._decoded) < len(self._workers) and self._has_room() and not self._exhausted:
            if item := next(self._frames, None):
                self._read += 1
                self._decoded.append(item)
            else:
                self._exhausted = True
