"""`--skip-still`: the model runs only on frames that differ from the last one that it ran on."""

import math
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.act.results import Result
from edge.detection.boxes import Detections
from edge.detection.images import Picture
from edge.sources.frames import Frame
from edge.sources.pictures import DamagedInput

Plane = NDArray[Any]
_MOST_CELLS = 0.4  # of the model's width: a cell is 2.5 to 5 of its pixels, so that the least object fills one
_LEAST_CHANGE, _MOST_CHANGE = 12, 36  # grey levels; between them, the threshold follows the noise
_NOISE_FACTOR = 8  # times the mean deviation: over six standard deviations
_MOST_GAIN = 1.25
_LIGHT_CELLS = (15, 15)  # a change that is smooth over this many cells is light
_LEAST_SHAKE, _MOST_SHAKE = 0.15, 0.75  # of an edge's contrast is forgiven, by how far the whole picture has moved
_CLEAR_CHANGE, _SETTLING_FRAMES = 2, 2  # more passes follow a clear change, so that a new object is confirmed
_BUSY_CHANGES, _BUSY_FRAMES = 3, 6


class Thumbnail:
    """A picture's planes, averaged down. That removes most sensor noise, and needs no colour conversion."""

    def __init__(self, picture: Picture, longest: float) -> None:
        planes: Sequence[Plane] = picture.planes() if hasattr(picture, "planes") else (picture.bgr(),)
        self.planes = [_shrink(plane, longest) for plane in planes]
        self._layout = picture.size, [plane.shape for plane in self.planes]
        self.brightness = sum(cv2.mean(self.planes[0])) + 1

    @cached_property
    def _contrasts(self) -> list[Plane]:
        return [cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) for plane in self.planes]

    @cached_property
    def _slopes(self) -> list[tuple[Plane, float]]:
        """Across and down, each with its sum of squares."""
        slopes = [cv2.Sobel(self.planes[0], cv2.CV_32F, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0)]
        return [(slope, cv2.norm(slope, cv2.NORM_L2SQR) + 1) for slope in slopes]

    def _shift(self, change: Plane) -> float:
        """By how many cells the whole picture would have moved to make this change, by least squares."""
        return sum(abs(float((slope * change).sum())) / energy for slope, energy in self._slopes)

    def change_from(self, earlier: "Thumbnail") -> float:
        """The greatest change of a cell, in units of what noise explains."""
        gain, forgiven, greatest = self.brightness / earlier.brightness, _LEAST_SHAKE, 0.0
        if self._layout != earlier._layout or not 1 / _MOST_GAIN < gain < _MOST_GAIN:
            return math.inf
        for index, (now, before) in enumerate(zip(self.planes, earlier.planes, strict=True)):
            if greatest > _CLEAR_CHANGE or cv2.norm(now, before, cv2.NORM_INF) <= _LEAST_CHANGE:
                continue
            change = cv2.addWeighted(now, 1, before, -1 if index else -gain, 0, dtype=cv2.CV_16S)
            change = cv2.subtract(change, cv2.blur(change, _LIGHT_CELLS))
            noise = cv2.norm(change, cv2.NORM_L1) / change.size
            if not index:
                forgiven = min(_LEAST_SHAKE + 2 * earlier._shift(change), _MOST_SHAKE)
            excess = cv2.addWeighted(cv2.convertScaleAbs(change), 1, earlier._contrasts[index], -forgiven, 0)
            threshold = min(max(_LEAST_CHANGE, _NOISE_FACTOR * noise), _MOST_CHANGE)
            greatest = max(greatest, cv2.norm(excess, cv2.NORM_INF) / threshold)
        return greatest


def _shrink(plane: Plane, longest: float) -> Plane:
    """Exact halving is many times faster than any other averaging."""
    while max(plane.shape[:2]) > longest and min(plane.shape[:2]) > 1:
        height, width = plane.shape[0] // 2, plane.shape[1] // 2
        plane = cv2.resize(plane[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)
    return plane


class StillFilter:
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
        """The frame, marked as reused if it needs no pass. Frames come in order, or nearly so."""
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
        change = thumbnail.change_from(self._reference) if self._reference else math.inf
        self._changes = self._changes + 1 if change > 1 else 0
        if change <= 1 and 0 <= frame.position - self._position < self._interval:
            return True
        self._reference = thumbnail
        if self._changes >= _BUSY_CHANGES:  # while the scene keeps changing, comparing less often loses nothing
            self._owed = _BUSY_FRAMES
        elif change > _CLEAR_CHANGE:
            self._owed = _SETTLING_FRAMES
        return False

    def complete(self, result: Result) -> Result:
        if not result.frame.reused:
            self._latest = result.detections
        return Result(result.frame, self._latest)
