"""What happens to each result between the model and the outputs."""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.act.counters import PlaceCounter
from edge.act.filters import DetectionFilter
from edge.act.results import Result
from edge.detection.shapes import Size
from targets.runtime import Pixels

_PLACE_COLOUR, _MASK_COLOUR = (0, 215, 255), (160, 160, 160)


class Analysis:
    """One source's thresholds and masks. `Tracker` adds tracks and counts."""

    counters: Sequence[PlaceCounter] = ()

    def __init__(self, detection_filter: DetectionFilter) -> None:
        self._filter = detection_filter

    def analyse(self, result: Result) -> Result:
        """It must get the source's results in order."""
        frame, found = result.frame, result.detections
        return Result(frame, found[[each.row for each in self._filter(found, frame.picture.size) if each.strong]])

    def draw_places(self, image: Pixels) -> Pixels:
        """A copy of a BGR image of any size, with the outlines of the masks, zones and lines."""
        image, size = image.copy(), Size(image.shape[1], image.shape[0])
        outlines = [(outline, _MASK_COLOUR) for outline, _ in self._filter.masks]
        for outline, colour in outlines + [(counter.outline, _PLACE_COLOUR) for counter in self.counters]:
            points = outline.pixels(size).round().astype(np.int32)
            cv2.polylines(image, [points], True, colour, max(2, max(size) // 480), cv2.LINE_AA)
        return image
