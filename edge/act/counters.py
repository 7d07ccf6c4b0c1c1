"""What the counters of zones and lines share."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from edge.act.events import Event
from edge.act.filters import Outline, chosen_ids
from edge.act.matching import Box
from edge.act.settings import Place
from edge.act.tracking import Track
from edge.detection.shapes import Size

Point = tuple[float, float]
_MARGIN = 0.1  # of the box's shorter side


class Moment(NamedTuple):
    """What counters need to know of a frame."""

    source: str
    number: int
    time: float
    position: float
    size: Size
    is_video: bool


def margin(box: Box) -> float:
    """How far beyond a border an object must be to be clear of it, so that jitter on it counts for nothing."""
    return _MARGIN * min(box[2] - box[0], box[3] - box[1])


class PlaceCounter(ABC):
    """`by_class` is replaced and never changed, so other threads can read it."""

    measures: tuple[str, ...]
    since: float | None = None  # when the totals began, if a history carries them on

    def __init__(self, place: Place, class_names: Sequence[str]) -> None:
        self._class_names = class_names
        self.by_class: dict[str, dict[str, int]] = {}
        self._take(place)

    def _take(self, place: Place) -> None:
        """Count at this place from now on, carrying the totals on."""
        self.name, self.outline = place.name, Outline(place.points)
        self._class_ids = chosen_ids(place.classes, self._class_names)
        self._height = 1.0 if place.anchor == "bottom" else 0.5
        self.named_labels = sorted({self._class_names[index] for index in self._class_ids}) if place.classes else []
        self.by_class = {label: dict.fromkeys(self.measures, 0) for label in self.named_labels} | self.by_class
        self.place = place  # last, as other threads take it for the sign of a change

    @abstractmethod
    def update(self, now: Moment, seen: Sequence[Track], ended: Sequence[Track]) -> Iterator[Event]: ...

    @property
    def totals(self) -> dict[str, int]:
        rows = self.by_class.values()
        return {measure: sum(row[measure] for row in rows) for measure in self.measures}

    def _anchor(self, box: Box) -> Point:
        x1, y1, x2, y2 = box
        return (x1 + x2) / 2, y1 + (y2 - y1) * self._height

    def _count(self, now: Moment, kind: str, track: Track, class_id: int, **changes: int) -> Event:
        label, seen = self._class_names[class_id], track.latest
        before = self.by_class.get(label, {})
        row = {measure: before.get(measure, 0) + changes.get(measure, 0) for measure in self.measures}
        self.by_class = self.by_class | {label: row}
        where = now.source, now.number, round(now.time, 3), kind, self.name
        what = track.id, class_id, label, round(seen.score, 4), tuple(round(x, 1) for x in seen.box)
        return Event(*where, *what, position=round(now.position, 3) if now.is_video else None)
