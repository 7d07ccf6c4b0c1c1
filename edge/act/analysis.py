"""What happens to each result between the model and the outputs: thresholds, masks, tracks and counts."""

from collections.abc import Sequence

import numpy as np

from edge.act.counters import Moment, PlaceCounter
from edge.act.filters import DetectionFilter
from edge.act.results import Result
from edge.act.tracking import Tracks


class Analysis:
    """One source's filter, tracks and counters. It must get the source's results in order."""

    def __init__(
        self, detection_filter: DetectionFilter, counters: Sequence[PlaceCounter], tracks: Tracks | None
    ) -> None:
        self.filter, self.counters, self._tracks = detection_filter, counters, tracks

    def __call__(self, result: Result) -> Result:
        frame, found = result.frame, result.detections
        sightings = self.filter(found, frame.picture.size)
        if not self._tracks:
            return Result(frame, found[np.array([each.row for each in sightings if each.strong], np.int64)])
        seen, ended = self._tracks.update(sightings, frame.position, fresh=not frame.reused)
        now = Moment(
            frame.stats.name, frame.number, frame.time, frame.position, frame.picture.size, frame.stats.is_video
        )
        events = [event for counter in self.counters for event in counter.update(now, seen, ended)]
        shown = sorted([(track.latest.row, track.id) for track in seen if track.latest.strong])
        if len(shown) < len(found):
            is_head = not shown or shown[-1][0] < len(shown)  # as it mostly is, and a slice is quicker
            found = found[: len(shown)] if is_head else found[np.array([row for row, _ in shown])]
        return Result(frame, found, np.array([track_id for _, track_id in shown], np.int64), tuple(events))
