"""What happened at a zone or line."""

import json
from typing import Any, NamedTuple


class Event(NamedTuple):
    source: str
    frame: int
    time: float
    type: str  # enter, leave or cross
    place: str  # the name of the zone or line
    track_id: int
    class_id: int
    label: str
    score: float  # this and the box are of the object's latest sighting
    box: tuple[float, ...]
    direction: str | None = None  # of a crossing
    snapshot: str | None = None  # a file's name in the snapshot folder
    duration: float | None = None  # of the stay that a leave ends: seconds from its first to its last sighting inside
    position: float | None = None  # seconds into a recording
    version: str | None = None  # of edge-yolo; a runner sets this and the model
    model: str | None = None

    def to_dict(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if value is not None}

    def to_json(self) -> str:
        return json.dumps(self.to_dict())
