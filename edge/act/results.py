"""What the runner and the tracker give for each frame."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from edge.act.events import Event
from edge.detection.boxes import Detections, Indices
from edge.sources.frames import Frame
from targets.runtime import Pixels


class Result(NamedTuple):
    frame: Frame
    detections: Detections
    events: tuple[Event, ...] = ()

    @property
    def track_ids(self) -> Indices | None:
        """One for each detection when tracking is on, and -1 until its track is confirmed."""
        return self.detections.track_ids

    @property
    def regions(self) -> Sequence[Sequence[float]] | None:
        """With `skip_still`, the boxes that the model looked in. None if it looked at the whole frame."""
        return self.frame.regions

    def to_dict(self) -> dict[str, Any]:
        """The fields of the frame's JSON line, and its events."""
        frame, (width, height) = self.frame, self.frame.picture.size
        fields: dict[str, Any] = {"source": frame.source, "frame": frame.number, "time": round(frame.time, 3)}
        if frame.stats.is_video:
            fields["position"] = round(frame.position, 3)
        fields |= {"width": width, "height": height} | ({"reused": True} if frame.reused else {})
        return fields | self.detections.to_dict() | {"events": [event.to_dict() for event in self.events]}

    def plot(self, *, rgb: bool = False) -> Pixels:
        """A copy of the frame with labelled boxes."""
        return self.detections.plot(self.frame.picture.bgr()[..., :: -1 if rgb else 1], rgb=rgb)

    def __repr__(self) -> str:
        events = (
            " ".join(filter(None, (f"{e.label} #{e.track_id}:", e.type, e.place, e.direction))) for e in self.events
        )
        return "\n".join([f"{self.frame.source}, frame {self.frame.number}", repr(self.detections), *events])
