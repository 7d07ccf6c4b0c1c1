"""What the runner gives for each frame."""

from typing import NamedTuple

from edge.act.events import Event
from edge.detection.boxes import Detections, Indices
from edge.sources.frames import Frame


class Result(NamedTuple):
    frame: Frame
    detections: Detections
    track_ids: Indices | None = None  # one for each detection, when tracking is on
    events: tuple[Event, ...] = ()
