"""Counting tracks that cross a line."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product

from edge.act.counters import Moment, PlaceCounter, Point, margin
from edge.act.events import Event
from edge.act.matching import Box
from edge.act.settings import HEADINGS, Line
from edge.act.tracking import Track
from edge.detection.shapes import Size

_FRAMES_BEYOND = 2
_AT_EDGE = 0.02  # of the picture: a box that the edge cuts can stop this far short of it
_TRAVEL = 0.3  # of a box's size: how far it must move, to show that it came from an edge or went to one

Offset = tuple[float, float]  # pixels to the line's right, and from 0 at its first point to 1 at its second


@dataclass(slots=True)
class _Passage:
    side: bool  # on which the track was last counted; true is the line's right
    offset: Offset  # the latest
    box: Box  # the latest
    previous: Box  # and the one before
    first_box: Box | None  # until it is known whether the track came from an edge
    through: bool = False  # whether it last changed sides between the ends, and not around one
    beyond: int = 0  # sightings in a row that were well over on the other side

    def move(self, offset: Offset) -> None:
        if (offset[0] > 0) != (self.offset[0] > 0):
            self.through = _passes_between_ends(self.offset, offset)
        self.offset = offset

    def strides(self) -> Point:
        """How far it moved along each axis between its last two sightings. One side that moves alone is no step."""
        left, top, right, bottom = (abs(now - before) for now, before in zip(self.box, self.previous, strict=True))
        return min(left, right), min(top, bottom)


def _directions(line: Line) -> tuple[str, str]:
    """The names of crossings to the line's left and to its right."""
    if line.inward:
        return ("out", "in") if line.crossing(line.inward) > 0 else ("in", "out")
    ranked = sorted(HEADINGS, key=line.crossing)
    return ranked[0], ranked[-1]


class LineCounter(PlaceCounter):
    def __init__(self, line: Line, class_names: Sequence[str]) -> None:
        self.measures = _directions(line)
        super().__init__(line, class_names)
        self._passages: dict[Track, _Passage] = {}
        self._size: Size | None = None  # of the latest frame

    def redrawn(self, line: Line) -> "LineCounter":
        """The counter for a new version of the line. The totals carry on, unless its directions have other names."""
        if line == self.place:
            return self
        counter = LineCounter(line, self._class_names)  # a line that moves over an object has not been crossed
        if set(counter.measures) == set(self.measures):
            counter.by_class = counter.by_class | self.by_class
        return counter

    def update(self, now: Moment, seen: Sequence[Track], ended: Sequence[Track]) -> Iterator[Event]:
        is_first = self._size is None  # what is there from the start has not appeared
        if now.size != self._size:
            self._size, ((x1, y1), (x2, y2)) = now.size, self.outline.pixels(now.size).tolist()
            length = math.hypot(x2 - x1, y2 - y1) or 1
            self._axis: tuple[float, ...] = x1, y1, (x2 - x1) / length, (y2 - y1) / length, length
        for track in seen:
            box = track.latest.box
            offset = self._offset(self._anchor(box))
            side = offset[0] > 0
            if (passage := self._passages.get(track)) is None:
                passage = self._passages[track] = _Passage(side, offset, box, box, None if is_first else box)
            passage.move(offset)
            passage.previous, passage.box = passage.box, box
            if passage.first_box and track.confirmed:
                yield from self._come_in(now, track, passage, passage.first_box)
            passage.beyond = passage.beyond + 1 if side != passage.side and abs(offset[0]) > margin(box) else 0
            if passage.beyond >= _FRAMES_BEYOND and track.confirmed:
                yield from self._cross(now, track, passage)
        for track in ended:
            if (passage := self._passages.pop(track, None)) and track.confirmed:
                yield from self._go_out(now, track, passage)

    def _offset(self, point: Point) -> Offset:
        start_x, start_y, cos, sin, length = self._axis
        x, y = point[0] - start_x, point[1] - start_y
        return y * cos - x * sin, (x * cos + y * sin) / length

    def _come_in(self, now: Moment, track: Track, passage: _Passage, first: Box) -> Iterator[Event]:
        """An object that appears at an edge came from there, perhaps over the line before it could be recognised."""
        anchor = self._anchor(first)
        if edge := _beyond_edge(anchor, first, [passage.box], now.size, passage.strides()):
            passage.first_box, before, after = None, self._offset(edge), self._offset(anchor)
            if (before[0] > 0) != (after[0] > 0) and _passes_between_ends(before, after):
                yield from self._tell(now, track, passage.side)
        elif math.dist(anchor, self._anchor(passage.box)) > max(first[2] - first[0], first[3] - first[1]):
            passage.first_box = None

    def _go_out(self, now: Moment, track: Track, passage: _Passage) -> Iterator[Event]:
        """One that vanishes at an edge went there. And a fast one may be seen only once on the far side."""
        earlier = [track.spots[-1]] if track.parked else track.spots
        if edge := _beyond_edge(self._anchor(passage.box), passage.box, earlier, now.size, passage.strides()):
            passage.move(self._offset(edge))
        if (passage.offset[0] > 0) != passage.side and (edge or passage.beyond):
            yield from self._cross(now, track, passage)

    def _cross(self, now: Moment, track: Track, passage: _Passage) -> Iterator[Event]:
        passage.side, passage.beyond, passage.first_box = not passage.side, 0, None
        if passage.through:
            yield from self._tell(now, track, passage.side)

    def _tell(self, now: Moment, track: Track, side: bool) -> Iterator[Event]:
        if track.class_id in self._class_ids:
            direction = self.measures[side]
            yield self._count(now, "cross", track, track.class_id, **{direction: 1})._replace(direction=direction)


def _passes_between_ends(before: Offset, after: Offset) -> bool:
    return 0 <= after[1] + (before[1] - after[1]) * after[0] / (after[0] - before[0]) <= 1


def _beyond_edge(anchor: Point, box: Box, others: Iterable[Box], size: Size, strides: Point) -> Point | None:
    """The anchor moved just out of the picture, if `box` is within a stride of an edge and another is further in.

    The edge cuts the box, so only the box's far side shows the movement.
    """
    ways = []
    for inner, (axis, side) in product(others, enumerate(size)):
        (low, high), (inner_low, inner_high) = box[axis::2], inner[axis::2]
        for gap, travel, outside in ((low, inner_high - high, -1), (side - high, low - inner_low, side + 1)):
            if gap <= max(_AT_EDGE * side, min(strides[axis], high - low)) and travel > _TRAVEL * (high - low):
                ways.append((travel, (anchor[0], outside) if axis else (outside, anchor[1])))
    return max(ways)[1] if ways else None


def line_counters(
    lines: Sequence[Line], class_names: Sequence[str], earlier: Sequence[PlaceCounter]
) -> list[LineCounter]:
    kept = {each.name: each for each in earlier if isinstance(each, LineCounter)}
    return [kept[line.name].redrawn(line) if line.name in kept else LineCounter(line, class_names) for line in lines]
