"""Detection on every core, in frame order."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue

from edge.detector import Detector
from edge.stream.frames import Frame, Result


def detect_in_order(frames: Iterable[Frame], detectors: Sequence[Detector]) -> Iterator[Result]:
    """Run one thread for each detector. Single-threaded detectors give the most frames a second."""
    idle: SimpleQueue[Detector] = SimpleQueue()
    for detector in detectors:
        idle.put(detector)

    def detect(frame: Frame) -> Result:
        detector = idle.get()
        try:
            return Result(frame, detector.detect(frame.picture))
        finally:
            idle.put(detector)

    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(len(detectors)) as pool:
        for frame in frames:
            pending.append(pool.submit(detect, frame))
            if len(pending) > 2 * len(detectors):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
