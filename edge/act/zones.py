"""Counting tracks that enter and leave a zone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2

from edge.act.counters import Moment, PlaceCounter, margin
from edge.act.events import Event
from edge.act.settings import Zone
from edge.act.tracking import Track
from edge.detection.shapes import Size

_FLICKER_SECONDS = 0.25  # less than this inside, or clear outside, means nothing
_SETTLE_SECONDS = 2  # after this long outside, an object has left, however near the border it is
_NUDGE_X, _NUDGE_Y = 0.011, 0.007  # pixels that move an anchor off a border that two zones share


@dataclass(slots=True)
class _Stay:
    """Times are positions on the source's clock, so they run on while the object is hidden."""

    first: float  # sighting inside
    last: float
    firm: bool = False  # whether it is more than a flicker
    entered_as: int | None = None  # the class, once the delay has passed
    outside_since: float | None = None
    clear_since: float | None = None


class ZoneCounter(PlaceCounter):
    measures = ("present", "entered", "left")

    def __init__(self, zone: Zone, class_names: Sequence[str], neighbours: Sequence["ZoneCounter"]) -> None:
        """`neighbours` are all the zones of the source."""
        super().__init__(zone, class_names)
        self._delay, self._neighbours = zone.delay, neighbours
        self._stays: dict[Track, _Stay] = {}
        self._lost_to: dict[Track, ZoneCounter] = {}  # where each track went that stepped straight into another zone

    def redrawn(self, zone: Zone, neighbours: Sequence["ZoneCounter"]) -> "ZoneCounter":
        """The counter for a new version of the zone. What is no longer inside leaves in the usual way."""
        self._take(zone)
        self._delay, self._neighbours = zone.delay, neighbours
        return self

    def update(self, now: Moment, seen: Sequence[Track], ended: Sequence[Track]) -> Iterator[Event]:
        for track in seen:
            stay = self._stays.get(track)
            if stay is None and track.class_id not in self._class_ids:
                continue
            if (depth := self._depth(track, now.size)) >= 0:
                stay = stay or self._stays.setdefault(track, _Stay(now.position, now.position))
                stay.last, stay.outside_since, stay.clear_since = now.position, None, None
                if stay.entered_as is None and track.confirmed and not track.doubtful:
                    yield from self._arrive(now, track, stay)
            elif stay and (not stay.firm or _has_left(stay, now.position, is_clear=-depth > margin(track.latest.box))):
                yield from self._end(now, track)
        for track in ended:
            self._lost_to.pop(track, None)
            if track in self._stays:
                yield from self._end(now, track)

    def _depth(self, track: Track, size: Size) -> float:
        """The anchor's distance from the border, which is negative outside."""
        x, y = self._anchor(track.latest.box)
        right, bottom = size.width - 1, size.height - 1
        if not (0 <= x <= right and 0 <= y <= bottom):
            x, y = min(max(x, 0), right), min(max(y, 0), bottom)
        return cv2.pointPolygonTest(self.outline.pixels(size), (x + _NUDGE_X, y + _NUDGE_Y), True)

    def _arrive(self, now: Moment, track: Track, stay: _Stay) -> Iterator[Event]:
        seconds = stay.last - stay.first + 1e-6  # positions are rounded
        if not stay.firm:
            if seconds < min(self._delay, _FLICKER_SECONDS) or self._is_held_elsewhere(track, now.size):
                return
            stay.firm = True
            yield from self._take_over(now, track, stay)
        if seconds >= self._delay and track.class_id in self._class_ids:
            stay.entered_as = track.class_id
            yield self._count(now, "enter", track, track.class_id, present=1, entered=1)

    def _take_over(self, now: Moment, track: Track, stay: _Stay) -> Iterator[Event]:
        """The zone that a track came from lets it go, though it is still near the border, so that it is in only one."""
        self._lost_to.pop(track, None)
        for zone in self._neighbours:
            if (before := zone._stays.get(track)) and before.last < stay.first and zone._depth(track, now.size) < 0:
                zone._lost_to[track] = self
                yield from zone._end(now, track)

    def _is_held_elsewhere(self, track: Track, size: Size) -> bool:
        """To come back, a track must really leave the zone that took it, or it would go to and fro on the border."""
        zone = self._lost_to.get(track)
        return zone is not None and zone in self._neighbours and track in zone._stays and zone._depth(track, size) < 0

    def _end(self, now: Moment, track: Track) -> Iterator[Event]:
        stay = self._stays.pop(track)
        if stay.entered_as is not None:
            event = self._count(now, "leave", track, stay.entered_as, present=-1, left=1)
            yield event._replace(duration=round(stay.last - stay.first, 3))


def _has_left(stay: _Stay, position: float, *, is_clear: bool) -> bool:
    """Note a sighting outside."""
    if stay.outside_since is None:
        stay.outside_since = position
    if stay.clear_since is None or not is_clear:
        stay.clear_since = position if is_clear else None
    if stay.clear_since is not None and position - stay.clear_since >= _FLICKER_SECONDS:
        return True
    return position - stay.outside_since >= _SETTLE_SECONDS


def zone_counters(
    zones: Sequence[Zone], class_names: Sequence[str], earlier: Sequence[PlaceCounter]
) -> list[ZoneCounter]:
    counters, kept = list[ZoneCounter](), {each.name: each for each in earlier if isinstance(each, ZoneCounter)}
    for zone in zones:
        before = kept.get(zone.name)
        counters.append(before.redrawn(zone, counters) if before else ZoneCounter(zone, class_names, counters))
    return counters
