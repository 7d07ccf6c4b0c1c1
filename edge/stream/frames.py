"""What flows through the pipeline."""

from dataclasses import dataclass

from edge.boxes import Detections
from edge.images import Picture


@dataclass(frozen=True, eq=False)
class Frame:
    source: str
    index: int
    time: float  # of capture, in seconds since 1970
    picture: Picture


@dataclass(frozen=True, eq=False)
class Result:
    frame: Frame
    detections: Detections
