"""Where a frame differs from the pixels that the model last saw, by more than noise, light and shake explain."""

from collections import deque
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.act.matching import Box
from edge.act.settings import Points
from edge.detection.images import Picture
from edge.detection.letterbox import Letterbox
from edge.sources.parts import Shares, planes_of
from edge.stream.regions.rectangles import Rect, patches_of, touches

Plane = NDArray[Any]
SETTLING_FRAMES = 2  # more looks follow a clear change, so that a new object is confirmed
_LARGEST_CELL = 5  # of the model's pixels, so that the least object fills one
_LEAST_CHANGE, _MOST_CHANGE = 12, 36  # grey levels; between them, the threshold follows the noise
_NOISE_FACTOR = 8  # times the mean deviation: over six standard deviations
_CLEAR_CHANGE = 2  # times the threshold
_LIGHT_CELLS = (15, 15)  # a change that is smooth over this many cells is light
_MOST_LIGHT = 20  # grey levels by which the whole picture may change on average
_LEAST_SHAKE, _MOST_SHAKE = 0.15, 0.75  # of an edge's contrast is forgiven, by how far the whole picture has moved
_EDGE, _MOVED_EDGES = 24, 0.18  # the contrast of an edge, and the share of them that a shift of most of a cell changes
_BLOCKS, _MOVED_BLOCKS = (4, 4), 0.5  # the picture is divided so, and this share of the blocks must agree
_STEADY = 0.05  # cells; under such a shift, edges of colour alone do not show
_FEW_PATCHES, _PIXELS_PER_PATCH = 8, 2000  # with more than these allow, as in rain, regions could save nothing
_FLICKER_PIXELS, _FLICKER_FRAMES = 24, 7  # a patch no taller, where nothing was found so often, is a clock or a leaf
_SLIGHT_CELLS = 2  # so few must add up further
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def _shrunk(plane: Plane, width: float) -> Plane:
    """Exact halving is many times faster than any other averaging."""
    while plane.shape[1] > width and min(plane.shape[:2]) > 1:
        rows, columns = plane.shape[0] // 2, plane.shape[1] // 2
        plane = cv2.resize(plane[: 2 * rows, : 2 * columns], (columns, rows), interpolation=cv2.INTER_AREA)
    return plane


def _has_moved(change: Plane, contrast: Plane) -> bool:
    """Whether edges have changed all over the picture, as they do when the camera turns, and not just on an object."""
    edges = contrast > _EDGE
    moved = edges & (change > contrast // 3)
    if np.count_nonzero(moved) <= _MOVED_EDGES * np.count_nonzero(edges):
        return False
    by_block = [cv2.resize(each.astype(np.float32), _BLOCKS, interpolation=cv2.INTER_AREA) for each in (moved, edges)]
    return bool(np.mean(by_block[0] > _MOVED_EDGES * by_block[1]) >= _MOVED_BLOCKS)


class Thumbnail:
    """A picture's brightness and colour, averaged down to cells. That removes most sensor noise."""

    def __init__(self, picture: Picture, letterbox: Letterbox) -> None:
        first, *colours = planes_of(picture, letterbox.scaled)
        small = _shrunk(first, 2 * letterbox.scaled.width / _LARGEST_CELL)
        cells, factor = (small.shape[1], small.shape[0]), 1 << (first.shape[1] // small.shape[1]).bit_length() - 1
        if colours:
            colours = [_shrunk(plane, 2 * cells[0] - 1) for plane in colours]
            self.planes = [small.copy(), *(cv2.resize(plane, cells) for plane in colours)]
        else:
            self.planes = list(cv2.split(cv2.cvtColor(small, cv2.COLOR_BGR2YCrCb)))
        self.letterbox = letterbox
        self.cell = factor * letterbox.scaled.width / first.shape[1], factor * letterbox.scaled.height / first.shape[0]


class Changes:
    """A cell is compared with what it held when it last changed, so a slow change adds up until it shows."""

    def __init__(self, first: Thumbnail, masks: Sequence[Points], window: Shares) -> None:
        """`masks` are in shares of the source's picture, of which the thumbnails show `window`."""
        self._seen, self.masks, shape = first, masks, first.planes[0].shape
        self._watched = np.full(shape, 255, np.uint8)
        for points in masks:
            shares = (np.array(points) - window[:2]) / np.subtract(window[2:], window[:2])
            cv2.fillPoly(self._watched, [(shares * shape[::-1] - 0.5).round().astype(np.int32)], (0,))
        self._flicker = np.zeros(shape, np.uint8)
        self._settling: deque[Plane] = deque(maxlen=SETTLING_FRAMES)

    def fits(self, thumbnail: Thumbnail) -> bool:
        return thumbnail.letterbox is self._seen.letterbox and thumbnail.planes[0].shape == self._watched.shape

    def restart(self, thumbnail: Thumbnail) -> None:
        """The model sees this frame whole."""
        self._seen, self._flicker = thumbnail, self._flicker - (self._flicker > 0).astype(np.uint8)
        vars(self).pop("_slopes", None)

    @cached_property
    def _slopes(self) -> list[Plane]:
        """Across and down, scaled so that the product with a change is the shift in cells that best explains it."""
        slopes = [cv2.Sobel(self._seen.planes[0], cv2.CV_32F, x, 1 - x, ksize=1, scale=0.5) for x in (1, 0)]
        return [cv2.copyTo(slope, self._watched) / (cv2.norm(slope, cv2.NORM_L2SQR) + 1) for slope in slopes]

    def _excess(self, now: Thumbnail) -> tuple[Plane, float] | None:
        """Each cell's change, and the most that noise explains. None if the light or the view has changed."""
        plain, *colours = map(cv2.absdiff, now.planes, self._seen.planes)
        colour = cv2.max(colours[0], colours[1])
        if cv2.norm(excess := cv2.max(plain, colour), cv2.NORM_INF, self._watched) <= _LEAST_CHANGE:
            return excess, _LEAST_CHANGE
        if cv2.mean(excess, self._watched)[0] > _MOST_LIGHT:
            return None
        signed = cv2.subtract(now.planes[0], self._seen.planes[0], dtype=cv2.CV_16S)
        # Without the plain change as a limit, every object would have a halo.
        sharp = cv2.min(plain, cv2.convertScaleAbs(cv2.subtract(signed, cv2.blur(signed, _LIGHT_CELLS))))
        noise = cv2.mean(cv2.threshold(sharp, _LEAST_CHANGE, 0, cv2.THRESH_TRUNC)[1], self._watched)[0]
        floats = signed.astype(np.float32)
        shift = sum(abs(float(np.einsum("ij,ij", slope, floats))) for slope in self._slopes)
        edged = self._seen.planes[: None if shift > _STEADY else 1]
        contrast = reduce(cv2.max, (cv2.morphologyEx(plane, cv2.MORPH_GRADIENT, _NEIGHBOURS) for plane in edged))
        if _has_moved(sharp, cv2.bitwise_and(contrast, self._watched)):
            return None
        excess = cv2.addWeighted(cv2.max(sharp, colour), 1, contrast, -min(_LEAST_SHAKE + 2 * shift, _MOST_SHAKE), 0)
        return excess, min(max(_LEAST_CHANGE, _NOISE_FACTOR * noise), _MOST_CHANGE)

    def _changed_cells(self, now: Thumbnail) -> Plane | None:
        if not (measured := self._excess(now)):
            return None
        excess, threshold = cv2.bitwise_and(measured[0], self._watched), measured[1]
        changed, clear = (cv2.threshold(excess, n * threshold, 1, cv2.THRESH_BINARY)[1] for n in (1, _CLEAR_CHANGE))
        for earlier in self._settling:
            changed = cv2.bitwise_or(changed, earlier)
        self._settling.append(clear)
        return changed

    def take(self, now: Thumbnail, known: Sequence[Box]) -> list[Box] | None:
        """The changed patches, which the model must now see, or None if all has changed. `known` are the objects."""
        if (changed := self._changed_cells(now)) is None:
            return None
        # Dilation joins the fragments of one object.
        patches = patches_of(np.asarray(cv2.dilate(changed, _NEIGHBOURS), np.uint8))
        (across, down), (left, top), (width, height) = now.cell, now.letterbox.corner, now.letterbox.canvas
        if (len(patches) - _FEW_PATCHES) * _PIXELS_PER_PATCH > width * height:
            return None
        boxes: list[Box] = []
        rows, columns = changed.shape
        for x1, y1, x2, y2 in patches:
            cells = slice(y1, y2), slice(x1, x2)
            x1, y1, x2, y2 = x1 + (x1 > 0), y1 + (y1 > 0), x2 - (x2 < columns), y2 - (y2 < rows)
            box = left + x1 * across, top + y1 * down, left + x2 * across, top + y2 * down
            if (
                box[3] - box[1] <= _FLICKER_PIXELS
                and not touches(box, known)
                and self._is_idle((x1, y1, x2, y2), cells)
            ):
                continue
            boxes.append(box)
            for seen, plane in zip(self._seen.planes, now.planes, strict=True):
                seen[cells] = plane[cells]
        for small in (box for box in known if box[3] - box[1] <= 2 * _FLICKER_PIXELS and touches(box, boxes)):
            x1, y1, x2, y2 = np.divide(np.subtract(small, (left, top) * 2), now.cell * 2).astype(int).tolist()
            self._flicker[y1 : y2 + 1, x1 : x2 + 1] = 0  # small objects do pass here
        return boxes

    def _is_idle(self, patch: Rect, around: tuple[slice, slice]) -> bool:
        """Whether a small patch is too slight to be an object yet, or lies where nothing is ever found."""
        x1, y1, x2, y2 = patch
        if (x2 - x1) * (y2 - y1) <= _SLIGHT_CELLS:
            return True
        is_flicker = self._flicker[y1:y2, x1:x2].min() >= _FLICKER_FRAMES
        self._flicker[around] += self._flicker[around] < 2 * _FLICKER_FRAMES
        return bool(is_flicker)
