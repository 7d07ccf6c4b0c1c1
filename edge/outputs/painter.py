"""A result as a picture: its boxes, over its source's zones, lines and masks."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from edge.act.results import Result
from edge.detection.boxes import Detections, Floats
from edge.detection.drawing import draw_detections
from edge.detection.images import Picture
from edge.detection.letterbox import true_size
from edge.detection.shapes import Size
from edge.sources.frames import SourceStats
from targets.runtime import Pixels

if TYPE_CHECKING:  # a run without tracks does not wait for it to load
    from edge.act.analysis import Analysis

_REGION_COLOUR = (255, 255, 255)


def plain_picture(picture: Picture, longest: int | None) -> Pixels:
    """In its true shape, and made smaller if a side is over `longest`."""
    shape = true_size(picture)
    scale = min(1.0, longest / max(shape)) if longest else 1.0
    return picture.bgr(Size(*(max(1, round(side * scale)) for side in shape)))


def encode_jpeg(image: Pixels) -> bytes:
    return cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()


def regions_of(result: Result) -> Floats:
    """Where the model looked, in the frame's pixels."""
    whole = np.multiply(result.frame.stats.crop or (0, 0, 1, 1), np.tile(result.frame.picture.size, 2))
    return np.array(() if result.frame.reused else result.regions or whole, np.float32).reshape(-1, 4)


def _with_regions(image: Pixels, result: Result, gain: Floats) -> Pixels:
    image, thickness = image.copy(), max(1, max(image.shape) // 640)
    for x1, y1, x2, y2 in (regions_of(result) * gain).round().astype(int).tolist():
        cv2.rectangle(image, (x1, y1), (x2 - 1, y2 - 1), _REGION_COLOUR, thickness)
    return image


class Painter:
    def __init__(
        self, class_names: Sequence[str], analyses: "Mapping[SourceStats, Analysis]", *, show_regions: bool = False
    ) -> None:
        self.class_names, self._analyses, self._show_regions = class_names, analyses, show_regions

    def __call__(self, result: Result, longest: int | None = None) -> Pixels:
        picture, found = result.frame.picture, result.detections
        image = plain_picture(picture, longest)
        if analysis := self._analyses.get(result.frame.stats):
            image = analysis.draw_places(image)
        gain = np.tile(np.divide(image.shape[1::-1], picture.size), 2).astype(np.float32)
        if self._show_regions and not result.frame.reused:
            image = _with_regions(image, result, gain)
        scaled = Detections(found.xyxy * gain, found.scores, found.class_ids)
        return draw_detections(image, scaled, self.class_names, track_ids=result.track_ids)

    def jpeg(self, result: Result, longest: int | None = None) -> bytes:
        return encode_jpeg(self(result, longest))
