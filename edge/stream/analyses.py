"""From the configuration's tables to each source's analysis."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from edge.act.analysis import Analysis
from edge.act.filters import DetectionFilter, chosen_ids, limits_by_class
from edge.act.settings import Line, Mask, Zone
from edge.act.tracker import Tracker
from edge.act.tracking import WEAK_SCORE
from edge.config import Config
from edge.sources.frames import SourceStats
from targets.errors import UserError

T = TypeVar("T", Mask, Zone, Line)


def _analysis(name: str, config: Config, class_names: Sequence[str]) -> Analysis:
    def own(tables: Sequence[T]) -> list[T]:
        return [table for table in tables if table.source is None or str(table.source) == name]

    zones, lines, masks = own(config.zones), own(config.lines), own(config.masks)
    if not config.tracks:
        limits = limits_by_class(config.conf, config.thresholds, class_names)
        return Analysis(DetectionFilter(limits, masks, class_names))
    if config.reports_events and not zones and not lines:
        zones = [Zone("picture")]
    return Tracker(
        class_names,
        zones=[replace(zone, classes=zone.classes or config.classes) for zone in zones],
        lines=[replace(line, classes=line.classes or config.classes) for line in lines],
        masks=masks,
        thresholds=config.thresholds,
        conf=config.conf,
        memory=config.track_memory,
        name=name,
    )


def open_analyses(
    config: Config, sources: Sequence[SourceStats], class_names: Sequence[str]
) -> tuple[dict[SourceStats, Analysis], float]:
    """Each source's analysis, and the least score that the model must report for them."""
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
    return {stats: _analysis(stats.name, config, class_names) for stats in sources}, least
