"""`--skip-still`: the model runs only on frames that differ from the last one that it ran on."""

import threading
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np
from cv2.typing import MatLike

from edge.boxes import Detections
from edge.images import Picture
from edge.stream.frames import Frame, Gate, Result
from edge.stream.pictures import DamagedInput
from targets.runtime import Pixels

_MOST_CELLS = 0.4  # of the model's width: a cell is 2.5 to 5 of its pixels, so that the least object fills one
_LEAST_CHANGE, _MOST_CHANGE = 12, 36  # grey levels; between them, the threshold follows the noise
_NOISE_FACTOR = 8  # times the mean deviation: over six standard deviations
_MOST_GAIN = 1.25
_LIGHT_CELLS = (15, 15)  # a change that is smooth over this many cells is light
_SHAKE = 0.25  # of an edge's contrast is forgiven
_SETTLING_FRAMES = 2  # after a change, so that a result which is kept has been confirmed
_BUSY_CHANGES, _BUSY_FRAMES = 3, 6


class Thumbnail:
    """A picture's planes, averaged down. That removes most sensor noise, and needs no colour conversion."""

    def __init__(self, picture: Picture, longest: float) -> None:
        planes: Sequence[Pixels] = picture.planes() if hasattr(picture, "planes") else (picture.bgr(),)
        self.size, self.planes = picture.size, [_shrink(plane, longest) for plane in planes]
        self.brightness = sum(cv2.mean(self.planes[0])) + 1

    @cached_property
    def _slack(self) -> list[MatLike]:
        edges = [cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) for plane in self.planes]
        return [cv2.convertScaleAbs(each, alpha=_SHAKE) for each in edges]

    def differs_from(self, earlier: "Thumbnail") -> bool:
        gain = self.brightness / earlier.brightness
        if [plane.shape for plane in self.planes] != [plane.shape for plane in earlier.planes]:
            return True
        if self.size != earlier.size or not 1 / _MOST_GAIN < gain < _MOST_GAIN:
            return True
        for index, (now, before) in enumerate(zip(self.planes, earlier.planes, strict=True)):
            if cv2.norm(now, before, cv2.NORM_INF) <= _LEAST_CHANGE:
                continue
            change = cv2.addWeighted(now, 1, before, -1 if index else -gain, 0, dtype=cv2.CV_16S)
            change = cv2.convertScaleAbs(cv2.subtract(change, cv2.blur(change, _LIGHT_CELLS)))
            noise = cv2.norm(change, cv2.NORM_L1) / change.size
            excess = cv2.norm(cv2.subtract(change, earlier._slack[index]), cv2.NORM_INF)
            if excess > min(max(_LEAST_CHANGE, _NOISE_FACTOR * noise), _MOST_CHANGE):
                return True
        return False


def _shrink(plane: MatLike, longest: float) -> MatLike:
    """Exact halving is many times faster than any other averaging."""
    while max(plane.shape[:2]) > longest and min(plane.shape[:2]) > 1:
        height, width = plane.shape[0] // 2, plane.shape[1] // 2
        plane = cv2.resize(plane[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    return plane


class StillGate(Gate):
    """For one source. Frames are compared with the last full pass, so a slow change adds up until it shows."""

    def __init__(self, model_side: int, interval: float) -> None:
        self._longest, self._interval = model_side * _MOST_CELLS, interval
        self._reference: Thumbnail | None = None
        self._number, self._position = -1, 0.0  # of the last full pass
        self._owed = 0  # full passes to make without comparing
        self._changes = 0  # comparisons in a row that found one
        self._latest = Detections.empty()
        self._turn = threading.Lock()

    def screen(self, frame: Frame) -> Frame:
        with self._turn:
            if frame.number < self._number:  # another worker overtook it
                return frame
            try:
                if self._is_still(frame):
                    return frame._replace(reused=True)
            except DamagedInput:  # the worker reports it
                self._reference = None
            self._number, self._position = frame.number, frame.position
            return frame

    def _is_still(self, frame: Frame) -> bool:
        if self._owed:
            self._owed -= 1
            self._reference = None if self._owed else Thumbnail(frame.picture, self._longest)
            return False
        thumbnail = Thumbnail(frame.picture, self._longest)
        if self._reference is None or thumbnail.differs_from(self._reference):
            self._changes += 1
            # In a scene that keeps changing, comparing less often saves its cost and loses nothing.
            self._owed = _BUSY_FRAMES if self._changes >= _BUSY_CHANGES else _SETTLING_FRAMES
            return False
        self._changes = 0
        if 0 <= frame.position - self._position < self._interval:
            return True
        self._reference = thumbnail
        return False

    def complete(self, result: Result) -> Result:
        if not result.frame.reused:
            self._latest = result.detections
        return Result(result.frame, self._latest)
