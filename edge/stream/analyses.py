"""From the configuration's tables to each source's analysis."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from edge.act.analysis import Analysis
from edge.act.filters import DetectionFilter, check_reported, chosen_ids, limits_by_class
from edge.act.polygons import crosses_itself
from edge.act.settings import Line, Mask, Shape, Zone
from edge.act.tracker import Tracker
from edge.act.tracking import WEAK_SCORE
from edge.config import Config
from edge.sources.frames import SourceStats
from targets.errors import UserError

log = logging.getLogger(__name__)


def configured_shapes(config: Config, source: str) -> list[Shape]:
    return [shape for shape in config.shapes if shape.source is None or str(shape.source) == source]


def tables_of(shapes: Sequence[Shape], config: Config) -> tuple[list[Zone], list[Line], list[Mask]]:
    """A source's zones, lines and masks, with the defaults that the configuration gives them."""
    if config.reports_events and all(isinstance(shape, Mask) for shape in shapes):
        shapes = [*shapes, Zone("picture")]
    return (
        [replace(shape, classes=shape.classes or config.classes) for shape in shapes if isinstance(shape, Zone)],
        [replace(shape, classes=shape.classes or config.classes) for shape in shapes if isinstance(shape, Line)],
        [shape for shape in shapes if isinstance(shape, Mask)],
    )


def make_analysis(source: str, shapes: Sequence[Shape], config: Config, class_names: Sequence[str]) -> Analysis:
    zones, lines, masks = tables_of(shapes, config)
    if not (config.tracks or zones or lines):
        limits = limits_by_class(config.conf, config.thresholds, class_names)
        return Analysis(DetectionFilter(limits, masks, class_names))
    tracker = Tracker(
        class_names,
        zones=zones,
        lines=lines,
        masks=masks,
        thresholds=config.thresholds,
        conf=config.conf,
        memory=config.track_memory,
        name=source,
    )
    tracker.only_for_events = not replace(config, history=None).tracks  # a service has a history without asking
    return tracker


def check_classes(shapes: Sequence[Shape], config: Config, class_names: Sequence[str]) -> None:
    for shape in shapes:
        if isinstance(shape, Mask):
            chosen_ids(shape.classes, class_names)  # any of the model's will do
        else:
            check_reported(repr(shape.name), shape.classes, config.classes, class_names)


def least_score(config: Config, class_names: Sequence[str], *, tracks: bool) -> float:
    """What the model must report."""
    limits = limits_by_class(config.conf, config.thresholds, class_names)
    return min(WEAK_SCORE if tracks else 1, *(each.conf for each in limits))


def open_analyses(
    config: Config, sources: Sequence[SourceStats], class_names: Sequence[str]
) -> tuple[dict[SourceStats, Analysis], float]:
    """Each source's analysis, and the least score that the model must report for them."""
    names = [stats.name for stats in sources]
    if any(shape.source is not None and str(shape.source) not in names for shape in config.shapes):
        raise UserError(f"a zone, line or mask names a source that is not there; choose from: {', '.join(names)}")
    check_classes(config.shapes, config, class_names)
    for shape in config.shapes:
        if not isinstance(shape, Line) and crosses_itself(shape.points):  # such a file has always been accepted
            owner = repr(shape.name) if shape.name else "a mask"
            log.warning("%s crosses or touches itself; check that its points go round it in order", owner)
    analyses = {s: make_analysis(s.name, configured_shapes(config, s.name), config, class_names) for s in sources}
    return analyses, least_score(config, class_names, tracks=config.tracks)
