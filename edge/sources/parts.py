"""Parts of a picture, for which only their own pixels are scaled and converted."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from edge.detection.boxes import Floats
from edge.detection.images import ArrayPicture, Picture
from edge.detection.letterbox import true_size
from edge.detection.shapes import Size
from targets.runtime import Pixels

Shares = tuple[float, float, float, float]  # left, top, right and bottom, from 0 to 1


class Part(NamedTuple):
    window: Shares
    size: Size  # to scale it to

    def of(self, pixels: Pixels) -> Pixels:
        """Sampled where `cv2.resize` would sample the whole, also if the window starts between two pixels."""
        (left, top, right, bottom), (height, width) = self.window, pixels.shape[:2]
        across, down = (right - left) * width / self.size.width, (bottom - top) * height / self.size.height
        matrix = np.array([[across, 0, left * width + across / 2 - 0.5], [0, down, top * height + down / 2 - 0.5]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return np.asarray(cv2.warpAffine(pixels, matrix, self.size, None, flags, cv2.BORDER_REPLICATE), np.uint8)

    def whole_size(self, most: Size) -> Size:
        """Of the whole picture at this part's scale."""
        (left, top, right, bottom), (width, height) = self.window, self.size
        return Size(min(round(width / (right - left)), most.width), min(round(height / (bottom - top)), most.height))


def cut_parts(picture: Picture, parts: Sequence[Part]) -> list[Pixels]:
    """In BGR. The parts have one scale."""
    if hasattr(picture, "parts") and (own := picture.parts(parts)):
        return list(own)
    pixels = picture.bgr(None if isinstance(picture, ArrayPicture) else parts[0].whole_size(picture.size))
    return [part.of(pixels) for part in parts]


def planes_of(picture: Picture, size: Size) -> Sequence[Pixels]:
    """Upright Y, U and V planes or one BGR array, whichever is cheapest to get with the detail of `size`."""
    return picture.planes(size) if hasattr(picture, "planes") else (picture.bgr(),)


def _bounds(window: Shares, width: int, height: int) -> tuple[int, int, int, int]:
    """Of at least one pixel."""
    left, top = min(round(window[0] * width), width - 1), min(round(window[1] * height), height - 1)
    return left, top, max(round(window[2] * width), left + 1), max(round(window[3] * height), top + 1)


class CroppedPicture:
    """What a source's `crop` leaves of a picture."""

    def __init__(self, picture: Picture, crop: Shares) -> None:
        self._picture, (width, height), shape = picture, picture.size, true_size(picture)
        left, top, right, bottom = _bounds(crop, width, height)
        self.window = left / width, top / height, right / width, bottom / height
        self.offset: Floats = np.array([left, top, left, top], np.float32)
        self.size = size = Size(right - left, bottom - top)
        self.true_size = Size(round(size.width * shape.width / width), round(size.height * shape.height / height))

    def bgr(self, size: Size | None = None) -> Pixels:
        return self.parts([Part((0, 0, 1, 1), size or self.size)])[0]

    def parts(self, parts: Sequence[Part]) -> list[Pixels]:
        left, top, right, bottom = self.window
        width, height = right - left, bottom - top
        within = [
            Part((left + x1 * width, top + y1 * height, left + x2 * width, top + y2 * height), size)
            for (x1, y1, x2, y2), size in parts
        ]
        return cut_parts(self._picture, within)

    def planes(self, size: Size) -> list[Pixels]:
        whole = planes_of(self._picture, Part(self.window, size).whole_size(self._picture.size))
        bounds = (_bounds(self.window, plane.shape[1], plane.shape[0]) for plane in whole)
        return [plane[top:bottom, left:right] for plane, (left, top, right, bottom) in zip(whole, bounds, strict=True)]
