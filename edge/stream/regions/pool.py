"""The model, loaded for the small canvases. Each copy takes tens of megabytes, so the workers share them."""

import logging
import threading
from collections import Counter, defaultdict, deque
from collections.abc import Callable
from contextlib import AbstractContextManager

import numpy as np

from edge.detection.boxes import Detections
from edge.detection.decoding import Selection
from edge.detection.detector import Detector
from edge.detection.shapes import Size
from edge.threads import start_thread
from targets.errors import first_line
from targets.runtime import Pixels

log = logging.getLogger(__name__)
_WAITS_FOR_A_COPY = 4
_BUSY_SIZES = 2  # a scene keeps about so many in use, and every worker may have its own copy of those
_CLOSING_SECONDS = 10


class _Copies:
    """Those that have one number of threads."""

    def __init__(self, threads: int, spare: int) -> None:
        self.threads, self.spare = threads, spare  # how many more may be loaded, beyond one for each size
        self.idle = defaultdict[Size, list[Detector]](list)
        self.loaded, self.waits, self.loading = Counter[Size](), Counter[Size](), set[Size]()


class CanvasPool:
    """A size is loaded when it is first needed, and again if workers keep waiting for it."""

    def __init__(self, make_detector: Callable[[int], Detector], workers: int) -> None:
        self._make_detector = make_detector
        self._spare = (workers - 1) * _BUSY_SIZES
        self._copies = _Copies(0, 0)
        self._changed = threading.Condition()
        self._wanted = deque[tuple[Size, _Copies]]()
        self._loader: threading.Thread | None = None

    def detect(
        self,
        canvas: Pixels,
        selection: Selection,
        threads: int,
        loading: Callable[[], AbstractContextManager[object]] | None,
    ) -> Detections | None:
        """None if the size is not loaded. The caller waits for that inside `loading`, if it gives one."""
        size = Size(canvas.shape[1], canvas.shape[0])
        with self._changed:
            if threads != self._copies.threads:
                self._copies = _Copies(threads, self._spare)
            copies = self._copies
            if not copies.idle[size]:
                self._ask_for(size, copies)
            if loading and not copies.loaded[size]:
                with loading():
                    self._changed.wait_for(lambda: copies.loaded[size] or size not in copies.loading)
            if not copies.loaded[size]:
                return None
            self._changed.wait_for(lambda: copies.idle[size])
            detector = copies.idle[size].pop()
        try:
            return detector.detect_on_canvas(canvas, selection)
        finally:
            with self._changed:
                copies.idle[size].append(detector)
                self._changed.notify_all()

    def _ask_for(self, size: Size, copies: _Copies) -> None:
        if size in copies.loading:
            return
        copies.waits[size] += 1
        if copies.loaded[size]:
            if not copies.spare or copies.waits[size] < _WAITS_FOR_A_COPY:
                return
            copies.spare -= 1
        elif copies.waits[size] > 1:  # it has failed
            return
        copies.loading.add(size)
        self._wanted.append((size, copies))
        self._loader = self._loader or start_thread(self._load_wanted)

    def _load_wanted(self) -> None:
        """In turn, since each thread that loads keeps memory of its own."""
        while True:
            with self._changed:
                if not self._wanted:
                    self._loader = None
                    return
                size, copies = self._wanted.popleft()
            self._load(size, copies)

    def _load(self, size: Size, copies: _Copies) -> None:
        try:
            detector = self._make_detector(copies.threads)
            detector.infer(np.zeros((size.height, size.width, 3), np.uint8))
            with self._changed:
                copies.idle[size].append(detector)
                copies.loaded[size], copies.waits[size] = copies.loaded[size] + 1, 0
        except Exception as error:  # runtimes raise many kinds, and whole frames still work
            log.warning("cannot load the model at %s, so fewer regions are skipped: %s", size, first_line(error))
        finally:
            with self._changed:
                copies.loading.remove(size)
                self._changed.notify_all()

    def close(self) -> None:
        """A runtime that is still compiling can crash the interpreter's shutdown."""
        if loader := self._loader:
            loader.join(_CLOSING_SECONDS)
