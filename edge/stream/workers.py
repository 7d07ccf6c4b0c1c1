"""The detectors that a pipeline's threads use, and what each is doing."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from edge.act.results import Result
from edge.detection.boxes import Detections
from edge.detection.detector import Detector, letterbox_for
from edge.detection.letterbox import true_size
from edge.detection.shapes import Size
from edge.sources.frames import Frame, SourceStats
from edge.sources.pictures import DamagedInput

if TYPE_CHECKING:  # loaded only with --skip-still
    from edge.stream.still import StillFilter

Outcome = Result | Exception
Stills = Mapping[SourceStats, "StillFilter"]  # empty without --skip-still


class Layout(NamedTuple):
    workers: int
    threads: int  # of each


class Worker:
    """One thread's detector. The watchdog reads `busy_since` and `loading`."""

    def __init__(
        self, make_detector: Callable[[int], Detector], threads: int, load_lock: AbstractContextManager[object]
    ) -> None:
        self._make_detector, self._load_lock = make_detector, load_lock
        self.busy_since: float | None = None
        self.loading = False
        self.seconds = 0.0  # that the last frame took, without any loading
        self._reset(threads)

    def _reset(self, threads: int) -> None:
        self._threads, self._detector, self._loaded = threads, self._make_detector(threads), set[Size]()

    def use_threads(self, threads: int) -> None:
        if threads != self._threads:
            self._reset(threads)

    def use_least_score(self, conf: float) -> None:
        self._detector.selection = replace(self._detector.selection, conf=conf)

    def prepare(self, frame_size: Size, *, try_out: bool = False) -> None:
        """Load the model for frames of this true size, and perhaps run it once."""
        size = letterbox_for(frame_size, self._detector.bundle.sizes).canvas
        if size in self._loaded:
            return
        self.busy_since, self.loading = time.monotonic(), True
        try:
            with self._load_lock:
                self._detector.load(size)
            self._loaded.add(size)
            if try_out:
                self.busy_since, self.loading = time.monotonic(), False
                self._detector(np.zeros((size.height, size.width, 3), np.uint8))
        finally:
            self.busy_since, self.loading = None, False

    def detect(self, frame: Frame, still: "StillFilter | None" = None) -> Outcome:
        """An error is returned, so that it reaches the consumer in the frame's turn. `still` is asked first."""
        try:
            frame = still.screen(frame) if still else frame
            if frame.reused:
                return Result(frame, Detections.empty())
            self.prepare(true_size(frame.picture))
            self.busy_since = started = time.monotonic()
            found = self._detector.detect(frame.picture)
            self.seconds = time.monotonic() - started
            return Result(frame, found)
        except DamagedInput as error:
            frame.stats.damaged, frame.stats.damaged_at = frame.stats.damaged + 1, time.monotonic()
            return error
        except Exception as error:
            return error
        finally:
            self.busy_since = None


def make_workers(
    make_detector: Callable[[int], Detector], layouts: Sequence[Layout], *, builds_engines: bool
) -> list[Worker]:
    """TensorRT's workers load in turn, so that the second finds the engine that the first one built."""
    load_lock: AbstractContextManager[object] = threading.Lock() if builds_engines else nullcontext()
    return [Worker(make_detector, layouts[0].threads, load_lock) for _ in range(layouts[-1].workers)]


def finish(outcome: Outcome, stills: Stills) -> Outcome:
    """Complete and count a source's next result."""
    if isinstance(outcome, Exception):
        return outcome
    stats = outcome.frame.stats
    stats.count_result(outcome.frame)
    return stills[stats].complete(outcome) if stills else outcome
