"""What happens to each result between the model and the outputs: thresholds, masks, tracks and counts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from edge.act.counters import LineCounter, PlaceCounter, ZoneCounter
from edge.act.filters import Limits, Sieve, chosen_ids, limits_by_class
from edge.act.settings import Line, Mask, Zone
from edge.act.tracking import WEAK_SCORE, Tracker
from edge.config import Config
from edge.stream.frames import Result, SourceStats
from targets.errors import UserError

T = TypeVar("T", Mask, Zone, Line)


class Scene:
    """One source's masks, tracks and counters. It must get the source's results in order."""

    def __init__(self, name: str, config: Config, limits: Sequence[Limits], class_names: Sequence[str]) -> None:
        def own(tables: Sequence[T]) -> list[T]:
            return [table for table in tables if table.source is None or str(table.source) == name]

        zones, lines = own(config.zones), own(config.lines)
        if config.reports_events and not zones and not lines:
            zones = [Zone("picture")]
        self.sieve = Sieve(limits, own(config.masks), class_names)
        self.counters: list[PlaceCounter] = [
            *(ZoneCounter(replace(zone, classes=zone.classes or config.classes), class_names) for zone in zones),
            *(LineCounter(replace(line, classes=line.classes or config.classes), class_names) for line in lines),
        ]
        if len({counter.name for counter in self.counters}) < len(self.counters):
            raise UserError(f"two zones or lines of {name} have the same name; give each its own")
        self._tracker = Tracker(config.track_memory) if config.tracks else None

    def __call__(self, result: Result) -> Result:
        frame, found = result.frame, result.detections
        sightings = self.sieve(found, frame.picture.size)
        if not self._tracker:
            return Result(frame, found[np.array([each.row for each in sightings if each.strong], np.int64)])
        seen, ended = self._tracker.update(sightings, frame.position, fresh=not frame.reused)
        events = [event for counter in self.counters for event in counter.update(frame, seen, ended)]
        shown = sorted([(track.latest.row, track.id) for track in seen if track.latest.strong])
        if len(shown) < len(found):
            is_head = not shown or shown[-1][0] < len(shown)  # as it mostly is, and a slice is quicker
            found = found[: len(shown)] if is_head else found[np.array([row for row, _ in shown])]
        return Result(frame, found, np.array([track_id for _, track_id in shown], np.int64), tuple(events))


def open_scenes(
    config: Config, sources: Sequence[SourceStats], class_names: Sequence[str]
) -> tuple[dict[SourceStats, Scene], float]:
    """Each source's scene, and the least score that the model must report for them."""
    names = [stats.name for stats in sources]
    tables: tuple[Mask | Zone | Line, ...] = (*config.masks, *config.zones, *config.lines)
    if any(table.source is not None and str(table.source) not in names for table in tables):
        raise UserError(f"a zone, line or mask names a source that is not there; choose from: {', '.join(names)}")
    kept = chosen_ids(config.classes, class_names)
    for place in (*config.zones, *config.lines):
        if place.classes and not chosen_ids(place.classes, class_names) <= kept:
            raise UserError(f"{place.name!r} counts a class that is never reported; add it to the runner's classes")
    limits = limits_by_class(config.conf, config.thresholds, class_names)
    least = min(WEAK_SCORE if config.tracks else 1, *(each.conf for each in limits))
    return {stats: Scene(stats.name, config, limits, class_names) for stats in sources}, least
