"""The detectors that a pipeline's threads use, and what each is doing."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from typing import NamedTuple, Protocol

import numpy as np

from edge.act.results import Result
from edge.detection.boxes import Detections
from edge.detection.decoding import Selection
from edge.detection.detector import Detector, letterbox_for
from edge.detection.images import Picture
from edge.detection.letterbox import true_size
from edge.detection.shapes import Size
from edge.sources.frames import Frame, SourceStats
from edge.sources.parts import CroppedPicture
from edge.sources.pictures import DamagedInput

Outcome = Result | Exception
MakeDetector = Callable[[int], Detector]  # with so many threads


class Still(Protocol):
    """What `--skip-still` puts between a source and the workers: a `regions.scheduler.Scheduler`."""

    def admit(self, frame: Frame) -> Frame: ...
    def detect(self, frame: Frame, worker: "Worker") -> Result: ...
    def complete(self, result: Result) -> Result: ...


Stills = Mapping[SourceStats, Still]  # empty without --skip-still


class Layout(NamedTuple):
    workers: int
    threads: int  # of each


def looked_at(frame: Frame) -> Picture:
    return CroppedPicture(frame.picture, frame.stats.crop) if frame.stats.crop else frame.picture


class Worker:
    """One thread's detector. The watchdog reads `busy_since` and `loading`."""

    def __init__(self, make_detector: MakeDetector, threads: int, load_lock: AbstractContextManager[object]) -> None:
        self._make_detector, self._load_lock = make_detector, load_lock
        self.busy_since: float | None = None
        self.loading = False
        self.seconds = 0.0  # that the last frame took, without any loading
        self._reset(threads)

    def _reset(self, threads: int) -> None:
        self.threads, self._detector, self._loaded = threads, self._make_detector(threads), set[Size]()

    def use_threads(self, threads: int) -> None:
        if threads != self.threads:
            self._reset(threads)

    @property
    def selection(self) -> Selection:
        return self._detector.selection

    def use_least_score(self, conf: float) -> None:
        self._detector.selection = replace(self.selection, conf=conf)

    def prepare(self, frame_size: Size, *, try_out: bool = False) -> None:
        """Load the model for frames of this true size, and perhaps run it once."""
        size = letterbox_for(frame_size, self._detector.bundle.sizes).canvas
        if size in self._loaded:
            return
        try:
            with self.while_loading(), self._load_lock:
                self._detector.load(size)
            self._loaded.add(size)
            if try_out:
                self._detector(np.zeros((size.height, size.width, 3), np.uint8))
        finally:
            self.busy_since = None

    @contextmanager
    def while_loading(self) -> Iterator[None]:
        self.busy_since, self.loading = time.monotonic(), True
        try:
            yield
        finally:
            self.busy_since, self.loading = time.monotonic(), False

    def detect_whole(self, picture: Picture) -> Detections:
        self.prepare(true_size(picture))
        self.busy_since = time.monotonic()
        return self._detector.detect(picture)

    def detect(self, frame: Frame, stills: Stills) -> Outcome:
        """An error is returned, so that it reaches the consumer in the frame's turn."""
        try:
            if stills:
                result = stills[frame.stats].detect(frame, self)
            else:
                found = self.detect_whole(picture := looked_at(frame))
                if isinstance(picture, CroppedPicture):
                    found = replace(found, xyxy=found.xyxy + picture.offset)
                result = Result(frame, found)
            if self.busy_since:  # a still frame says nothing about the load when something moves
                self.seconds = time.monotonic() - self.busy_since
            return result
        except DamagedInput as error:
            frame.stats.damaged, frame.stats.damaged_at = frame.stats.damaged + 1, time.monotonic()
            return error
        except Exception as error:
            return error
        finally:
            self.busy_since = None


def make_workers(make_detector: MakeDetector, layouts: Sequence[Layout], *, builds_engines: bool) -> list[Worker]:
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
