"""Counting tracks that enter and leave a zone, or cross a line."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2

from edge.act.events import Event
from edge.act.filters import Outline, chosen_ids
from edge.act.settings import HEADINGS, Line, Place, Zone
from edge.act.tracking import Track
from edge.sources.frames import Frame

_MARGIN = 0.1  # of the box's size: how far beyond a border an object must be, so that jitter on it counts for nothing
_LEAVE_SECONDS = 0.25
_FRAMES_BEYOND = 2


class PlaceCounter(ABC):
    """`by_class` is replaced and never changed, so other threads can read it."""

    measures: tuple[str, ...]

    def __init__(self, place: Place, class_names: Sequence[str]) -> None:
        self.place, self.name, self.outline = place, place.name, Outline(place.points)
        self._class_names, self._class_ids = class_names, chosen_ids(place.classes, class_names)
        self._height = 1.0 if place.anchor == "bottom" else 0.5
        self.named_labels = sorted({class_names[index] for index in self._class_ids}) if place.classes else []
        self.by_class = {label: dict.fromkeys(self.measures, 0) for label in self.named_labels}

    @abstractmethod
    def update(self, frame: Frame, seen: Sequence[Track], ended: Sequence[Track]) -> Iterator[Event]: ...

    @property
    def totals(self) -> dict[str, int]:
        rows = self.by_class.values()
        return {measure: sum(row[measure] for row in rows) for measure in self.measures}

    def _anchor(self, track: Track) -> tuple[float, float]:
        x1, y1, x2, y2 = track.latest.box
        return (x1 + x2) / 2, y1 + (y2 - y1) * self._height

    def _count(self, frame: Frame, kind: str, track: Track, class_id: int, **changes: int) -> Event:
        label, seen = self._class_names[class_id], track.latest
        before = self.by_class.get(label, {})
        row = {measure: before.get(measure, 0) + changes.get(measure, 0) for measure in self.measures}
        self.by_class = self.by_class | {label: row}
        where = frame.stats.name, frame.number, round(frame.time, 3), kind, self.name
        return Event(*where, track.id, class_id, label, round(seen.score, 4), tuple(round(x, 1) for x in seen.box))


class ZoneCounter(PlaceCounter):
    measures = ("present", "entered", "left")

    def __init__(self, zone: Zone, class_names: Sequence[str]) -> None:
        super().__init__(zone, class_names)
        self._delay = zone.delay
        self._inside: dict[int, int] = {}  # the class under which each track entered
        self._waited: dict[int, float] = {}  # seconds for which a track has been seen on the other side

    def update(self, frame: Frame, seen: Sequence[Track], ended: Sequence[Track]) -> Iterator[Event]:
        polygon = self.outline.pixels(frame.picture.size)
        for track in seen:
            depth = cv2.pointPolygonTest(polygon, self._anchor(track), True)
            if inside := track.id in self._inside:
                x1, y1, x2, y2 = track.latest.box
                has_moved, delay = depth < -_MARGIN * min(x2 - x1, y2 - y1), _LEAVE_SECONDS
            else:
                has_moved, delay = depth >= 0 and track.class_id in self._class_ids, self._delay
            if not has_moved:
                self._waited.pop(track.id, None)
                continue
            waited = self._waited[track.id] = self._waited.get(track.id, -track.watched) + track.watched
            if waited >= delay and track.established:
                del self._waited[track.id]
                yield self._leave(frame, track) if inside else self._enter(frame, track)
        for track in ended:
            self._waited.pop(track.id, None)
            if track.id in self._inside:
                yield self._leave(frame, track)

    def _enter(self, frame: Frame, track: Track) -> Event:
        self._inside[track.id] = track.class_id
        return self._count(frame, "enter", track, track.class_id, present=1, entered=1)

    def _leave(self, frame: Frame, track: Track) -> Event:
        return self._count(frame, "leave", track, self._inside.pop(track.id), present=-1, left=1)


@dataclass(slots=True)
class _Passage:
    side: bool  # on which the track was last counted; true is the line's right
    across: float  # its latest distance from the line, in pixels
    along: float  # from 0 at the first point to 1 at the second
    through: bool = False  # whether it last changed sides between the ends, and not around one
    beyond: int = 0  # sightings in a row that were well over on the other side


class LineCounter(PlaceCounter):
    def __init__(self, line: Line, class_names: Sequence[str]) -> None:
        # The directions to the line's left and to its right.
        if line.inward:
            self.measures = ("out", "in") if line.crossing(line.inward) > 0 else ("in", "out")
        else:
            ranked = sorted(HEADINGS, key=line.crossing)
            self.measures = (ranked[0], ranked[-1])
        super().__init__(line, class_names)
        self._passages: dict[int, _Passage] = {}

    def update(self, frame: Frame, seen: Sequence[Track], ended: Sequence[Track]) -> Iterator[Event]:
        (start_x, start_y), (end_x, end_y) = self.outline.pixels(frame.picture.size).tolist()
        length = math.hypot(end_x - start_x, end_y - start_y) or 1
        cos, sin = (end_x - start_x) / length, (end_y - start_y) / length
        for track in seen:
            (x, y), (x1, y1, x2, y2) = self._anchor(track), track.latest.box
            x, y = x - start_x, y - start_y
            across, along = y * cos - x * sin, (x * cos + y * sin) / length
            side = across > 0
            if (passage := self._passages.get(track.id)) is None:
                passage = self._passages[track.id] = _Passage(side, across, along)
            if side != (passage.across > 0):
                passage.through = 0 <= along + (passage.along - along) * across / (across - passage.across) <= 1
            passage.across, passage.along = across, along
            is_over = side != passage.side and abs(across) > _MARGIN * min(x2 - x1, y2 - y1)
            passage.beyond = passage.beyond + 1 if is_over else 0
            if passage.beyond >= _FRAMES_BEYOND and track.established:
                yield from self._cross(frame, track, passage)
        for track in ended:  # a fast object may be seen only once on the far side
            if (passage := self._passages.pop(track.id, None)) and passage.beyond and track.established:
                yield from self._cross(frame, track, passage)

    def _cross(self, frame: Frame, track: Track, passage: _Passage) -> Iterator[Event]:
        passage.side, passage.beyond = not passage.side, 0
        if passage.through and track.class_id in self._class_ids:
            direction = self.measures[passage.side]
            yield self._count(frame, "cross", track, track.class_id, **{direction: 1})._replace(direction=direction)
