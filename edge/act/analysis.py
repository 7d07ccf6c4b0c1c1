"""What happens to each result between the model and the outputs."""

from collections.abc import Sequence

from edge.act.counters import PlaceCounter
from edge.act.filters import DetectionFilter
from edge.act.results import Result
from edge.act.settings import WHOLE_PICTURE, Points
from edge.detection.drawing import draw_outline
from edge.detection.shapes import Size
from targets.runtime import Pixels

_PLACE_COLOUR, _MASK_COLOUR = (0, 215, 255), (160, 160, 160)


class Analysis:
    """One source's thresholds and masks. `Tracker` adds tracks and counts."""

    counters: Sequence[PlaceCounter] = ()

    def __init__(self, detection_filter: DetectionFilter) -> None:
        self._filter = detection_filter

    @property
    def blind_spots(self) -> Sequence[Points]:
        """The masks in which no class at all is wanted."""
        return self._filter.blind_spots

    def analyse(self, result: Result) -> Result:
        """It must get the source's results in order."""
        frame, found = result.frame, result.detections
        return Result(frame, found[[each.row for each in self._filter(found, frame.picture.size) if each.strong]])

    def draw_places(self, image: Pixels) -> Pixels:
        """A copy of a BGR image of any size, with the outlines and names of the masks, zones and lines."""
        image, size = image.copy(), Size(image.shape[1], image.shape[0])
        for name, outline, _ in self._filter.masks:
            draw_outline(image, outline.pixels(size), name, _MASK_COLOUR)
        for counter in self.counters:
            if counter.place.points is not WHOLE_PICTURE:
                draw_outline(image, counter.outline.pixels(size), counter.name, _PLACE_COLOUR)
        return image
