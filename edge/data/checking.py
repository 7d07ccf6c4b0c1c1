"""The checks that labels of every format go through on their way into a Dataset."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.data.dataset import MAX_CLASSES, SPLITS, Box, Dataset, Ignored, Sample
from edge.data.leftovers import report_leftovers
from edge.data.orientation import Header, View, read_header
from edge.detection.boxes import Floats
from edge.detection.folders import natural_order
from edge.detection.shapes import Size
from targets.errors import UserError

SLIGHT_OVERSHOOT = 0.05  # of the image's side


class Label(NamedTuple):
    place: str  # its file and line
    class_id: int
    xyxy: Box
    outline: NDArray[np.float64] | None = None  # (points, 2)
    crowd: bool = False
    difficult: bool = False


def bounds(points: NDArray[np.float64]) -> Box:
    (left, top), (right, bottom) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    return left, top, right, bottom


def _upright(label: Label, view: View) -> Label:
    outline = None if label.outline is None else view.upright(label.outline)
    return label._replace(xyxy=bounds(view.upright(np.reshape(label.xyxy, (2, 2)))), outline=outline)


def _clipped(outline: NDArray[np.float64] | None, size: Size) -> Floats | None:
    return None if outline is None or not np.isfinite(outline).all() else outline.clip(0, size).astype(np.float32)


class Collector:
    """Gathers samples, and the problems met on the way. A bad box never costs an image its other boxes."""

    def __init__(self, path: Path, format: str, files: Iterable[Path] = ()) -> None:
        self.path, self.format = path, format
        self.files = list(files)  # each that looks like an image or a label must be `seen`, or is reported
        self.seen: set[Path] = set()
        self.problems: list[str] = []
        self._splits: dict[str, dict[Path, Sample]] = {split: {} for split in SPLITS}
        self._boxes = self._subpixel_boxes = 0

    def header(self, image: Path) -> Header | None:
        self.seen.add(image)
        try:
            return read_header(image)
        except UserError as error:
            self.problems.append(str(error))
            return None

    def add(self, split: str, image: Path, size: Size, labels: Iterable[Label]) -> None:
        kept: dict[tuple[int, Box], Label] = {}
        for label in labels:
            if box := self._checked(label, size):
                if (label.class_id, box) in kept:
                    self.problems.append(f"{label.place}: repeats an earlier box; skipped")
                kept.setdefault((label.class_id, box), label)
        wanted = {key: label for key, label in kept.items() if not (label.crowd or label.difficult)}
        outlines = [_clipped(label.outline, size) for label in wanted.values()]
        self._splits[split][image] = Sample(
            image,
            size,
            np.array([box for _, box in wanted], np.float32).reshape(-1, 4),
            np.array([class_id for class_id, _ in wanted], np.int64),
            outlines if any(outline is not None for outline in outlines) else (),
            tuple(Ignored(*key, label.crowd) for key, label in kept.items() if key not in wanted),
        )

    def add_declared(self, split: str, image: Path, declared: tuple[float, float], labels: Sequence[Label]) -> None:
        """Add labels in pixels, from a file that also says how large the image was when they were drawn."""
        if not (header := self.header(image)):
            return
        if labels and declared != header.size and all(0 < side < math.inf for side in declared):
            view = View(header, declared)
            mismatch = f"{labels[0].place}: labelled at {declared[0]:g}x{declared[1]:g}, but {image} is {header.size}"
            if not (view.scaled or view.turned):
                self.problems.append(f"{mismatch}; image skipped, so correct the size")
                return
            self.problems.append(f"{mismatch}; labels {'scaled' if view.scaled else 'turned'} to fit")
            labels = [_upright(label, view) for label in labels]
        self.add(split, image, header.size, labels)

    def _checked(self, label: Label, size: Size) -> Box | None:
        """The box inside the image, or None if nothing usable is left."""
        left, top, right, bottom = label.xyxy
        box = max(left, 0), max(top, 0), min(right, size.width), min(bottom, size.height)
        self._boxes += 1
        self._subpixel_boxes += 0 < right <= 1.5 and 0 < bottom <= 1.5
        if not math.isfinite(left + top + right + bottom):
            fault = "has a coordinate that is not a finite number"
        elif right <= left or bottom <= top:
            fault = "has no area"
        elif box[2] <= box[0] or box[3] <= box[1]:
            fault = "lies outside the image"
        else:
            overshoot = max(max(-left, right - size.width) / size.width, max(-top, bottom - size.height) / size.height)
            if overshoot > SLIGHT_OVERSHOOT:
                self.problems.append(f"{label.place}: the box reaches far beyond the image; clipped")
            return box
        self.problems.append(f"{label.place}: the box {fault}; skipped")
        return None

    def dataset(self, class_names: Sequence[str]) -> Dataset:
        splits = {
            split: [samples[image] for image in sorted(samples, key=natural_order)]
            for split, samples in self._splits.items()
            if samples
        }
        if not splits:
            cause = self.problems[0] if self.problems else "check that it was unpacked whole"
            raise UserError(f"{self.path} has no usable image: {cause}")
        if self._subpixel_boxes > self._boxes / 2:
            raise UserError(f"{self.path} has boxes as fractions of the image; this format needs them in pixels")
        if len(class_names) > MAX_CLASSES:
            raise UserError(f"{self.path} has {len(class_names):,} classes; the limit is {MAX_CLASSES:,}")
        leftovers = report_leftovers((file for file in dict.fromkeys(self.files) if file not in self.seen), self.format)
        problems = tuple(dict.fromkeys([*self.problems, *leftovers]))
        return Dataset(self.path, tuple(class_names), splits, problems, self.format)
