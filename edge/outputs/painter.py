"""A result as a picture: its boxes, over its source's zones, lines and masks."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from edge.act.results import Result
from edge.detection.boxes import Detections
from edge.detection.drawing import draw_detections
from edge.detection.letterbox import true_size
from edge.detection.shapes import Size
from edge.sources.frames import SourceStats
from targets.runtime import Pixels

if TYPE_CHECKING:  # a run without tracks does not wait for it to load
    from edge.act.analysis import Analysis


class Painter:
    def __init__(self, class_names: Sequence[str], analyses: "Mapping[SourceStats, Analysis]") -> None:
        self.class_names, self._analyses = class_names, analyses

    def __call__(self, result: Result, longest: int | None = None) -> Pixels:
        """The annotated picture in its true shape, made smaller if a side is over `longest`."""
        picture, found = result.frame.picture, result.detections
        shape = true_size(picture)
        scale = min(1.0, longest / max(shape)) if longest else 1.0
        size = Size(*(max(1, round(side * scale)) for side in shape))
        image = picture.bgr(size)
        if analysis := self._analyses.get(result.frame.stats):
            image = analysis.draw_places(image)
        gain = np.tile(np.divide(size, picture.size), 2).astype(np.float32)
        scaled = Detections(found.xyxy * gain, found.scores, found.class_ids)
        return draw_detections(image, scaled, self.class_names, track_ids=result.track_ids)

    def jpeg(self, result: Result, longest: int | None = None) -> bytes:
        return cv2.imencode(".jpg", self(result, longest), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
