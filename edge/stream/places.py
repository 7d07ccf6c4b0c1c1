"""Setting a source up while it runs: the page's zones, lines and masks join those of the configuration."""

import hashlib
import json
import logging
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from edge.act.analysis import Analysis
from edge.act.counters import PlaceCounter
from edge.act.filters import chosen_ids
from edge.act.settings import Mask, Shape
from edge.act.tracker import Tracker
from edge.config import Config
from edge.config.saved import SavedShapes, shape_from_json, shape_to_json
from edge.sources.frames import SourceStats
from edge.stream.analyses import check_classes, configured_shapes, least_score, make_analysis, tables_of
from edge.watch.setup import Refused, Stale
from targets.errors import UserError

log = logging.getLogger(__name__)


class SourcePlaces:
    """One source's saved shapes. It keeps that source's entries in the runner's `analyses` and `counters` current.

    `ask_for` is told the least score that the model must now report.
    """

    def __init__(
        self,
        config: Config,
        stats: SourceStats,
        class_names: Sequence[str],
        folder: Path,
        analyses: dict[SourceStats, Analysis],
        counters: dict[SourceStats, Sequence[PlaceCounter]],
        ask_for: Callable[[float], None],
    ) -> None:
        self._config, self._stats, self._class_names = config, stats, class_names
        self._analyses, self._counters, self._ask_for = analyses, counters, ask_for
        self._file, self._fixed = SavedShapes(folder, stats.name), configured_shapes(config, stats.name)
        self._saving = threading.Lock()
        self._apply(saved := self._file.read())
        if saved:
            log.info("%s has %d shapes from the page, in %s", stats.name, len(saved), self._file.path)
        for warning in self.warnings:
            log.warning("%s", warning)

    def describe(self) -> dict[str, Any]:
        return self._description

    def check(self, shapes: Sequence[object]) -> list[Shape]:
        parsed, problems = dict[int, Shape](), dict[int, str]()
        for index, fields in enumerate(shapes):
            try:
                parsed[index] = shape_from_json(fields)
            except UserError as error:
                problems[index] = str(error)
        if problems := problems | self._misfits(parsed):
            raise Refused(problems)
        return list(parsed.values())

    def save(self, shapes: Sequence[object], revision: object) -> None:
        with self._saving:
            checked = self.check(shapes)
            if revision != self.revision:
                raise Stale
            self._file.write(checked)
            self._apply(checked)
        log.info("the page saved %d shapes for %s", len(checked), self._stats.name)

    def _misfits(self, shapes: dict[int, Shape]) -> dict[int, str]:
        """Why shapes that are sound in themselves do not fit this model and configuration."""
        problems, names = {}, {shape.name for shape in self._fixed if not isinstance(shape, Mask)}
        for index, shape in shapes.items():
            try:
                check_classes([shape], self._config, self._class_names)
                if not isinstance(shape, Mask):
                    if shape.name in names:
                        raise UserError(f"another zone or line is called {shape.name!r}; give each its own name")
                    names.add(shape.name)
            except UserError as error:
                problems[index] = str(error)
        return problems

    def _apply(self, saved: Sequence[Shape]) -> None:
        """A shape that a new model or configuration has outdated is kept, but unused, so that the page can mend it."""
        config, stats, names = self._config, self._stats, self._class_names
        problems = self._misfits(dict(enumerate(saved)))
        shapes = [*self._fixed, *(shape for index, shape in enumerate(saved) if index not in problems)]
        if isinstance(analysis := self._analyses[stats], Tracker):
            analysis.rearrange(*tables_of(shapes, config))
        else:
            analysis = self._analyses[stats] = make_analysis(stats.name, shapes, config, names)
        self._counters[stats] = analysis.counters
        self._ask_for(least_score(config, names, tracks=isinstance(analysis, Tracker)))

        def shown(shape: Shape) -> dict[str, Any]:
            classes = shape.classes and sorted({names[index] for index in chosen_ids(shape.classes, names)})
            return shape_to_json(replace(shape, classes=classes))

        description = {
            "configured": list(map(shown, self._fixed)),
            "shapes": [(shape_to_json if index in problems else shown)(shape) for index, shape in enumerate(saved)],
            "problems": problems,
            "classes": list(dict.fromkeys(names[index] for index in sorted(chosen_ids(config.classes, names)))),
        }
        revision = hashlib.sha256(json.dumps(description).encode()).hexdigest()[:16]
        self._description, self.revision = description | {"revision": revision}, revision
        self.warnings = [f"a saved shape of {stats.name} is not in use: {problem}" for problem in problems.values()]
