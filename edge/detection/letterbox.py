"""Fitting a picture to the network's input, and mapping boxes back."""

import cv2
import numpy as np

from edge.detection.boxes import Floats
from edge.detection.images import Picture
from edge.detection.shapes import Size, scaled_size
from targets.runtime import Pixels

GREY = 114


def true_size(picture: Picture) -> Size:
    """Its size in square pixels, as a player shows it. Only a video's may differ from the stored size."""
    return getattr(picture, "true_size", None) or picture.size


class Letterbox:
    """Scales pictures of one size to the aspect of `shape`, by default their own, and centres them on grey."""

    def __init__(self, source: Size, canvas: Size, shape: Size | None = None) -> None:
        self.source, self.canvas = source, canvas
        self.scaled = scaled_size(shape or source, canvas)
        spare_x, spare_y = canvas.width - self.scaled.width, canvas.height - self.scaled.height
        self.corner = left, top = spare_x // 2, spare_y // 2
        self._border = (top, spare_y - top, left, spare_x - left)
        self._offset = np.array([left, top, left, top], np.float32)
        self._limit = np.array([*source, *source], np.float32)
        self._gain = np.array([*self.scaled, *self.scaled], np.float32) / self._limit

    def apply(self, picture: Picture) -> Pixels:
        padded = cv2.copyMakeBorder(picture.bgr(self.scaled), *self._border, cv2.BORDER_CONSTANT, value=(GREY,) * 3)
        return np.asarray(padded, np.uint8)

    def to_canvas(self, xyxy: Floats) -> Floats:
        return xyxy * self._gain + self._offset

    def within_picture(self, xyxy: Floats) -> Floats:
        """Boxes on the canvas, cut off where the grey begins."""
        return self.to_canvas(self.to_source(xyxy))

    def to_source(self, xyxy: Floats) -> Floats:
        moved: Floats = np.minimum(np.maximum((xyxy - self._offset) / self._gain, 0), self._limit)
        return moved
