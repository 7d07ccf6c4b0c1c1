"""From a head's logits to boxes. Only cells whose objectness can reach the threshold are decoded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.detection.boxes import Detections, Floats, Indices
from edge.detection.letterbox import Letterbox
from edge.detection.nms import MAX_DETECTIONS, suppress
from edge.detection.rules import OBJECTNESS as OBJECTNESS
from edge.detection.rules import RULES
from targets.errors import UserError


@dataclass(frozen=True)
class Head:
    """One output grid: `len(anchors)` predictions a cell, each x, y, w, h, objectness and the classes.

    A dense head reads a single position and gives its whole grid from there. Its anchors are the input's size, and the
    predictions of a cell share their classes.
    """

    name: str  # of the 1x1 convolution that gives the logits
    stride: int
    anchors: tuple[tuple[float, float], ...]  # width and height, in input pixels
    rule: str = "yolov5"
    centre_span: float = 2.0  # how many cells wide the range of a predicted centre is
    dense: bool = False

    def __post_init__(self) -> None:
        if self.rule not in RULES:
            raise ValueError(f"unknown decoding rule {self.rule!r}")
        if not all(0 < side < math.inf for anchor in self.anchors for side in anchor):
            raise ValueError(f"the anchors {self.anchors} are not all positive numbers")

    @cached_property
    def anchor_sizes(self) -> Floats:
        return np.array(self.anchors, np.float32)

    @cached_property
    def half_anchors(self) -> Floats:
        return self.anchor_sizes * np.float32(0.5)

    @property
    def grid(self) -> tuple[int, int]:
        """The rows and columns of cells for each position that the convolution reads."""
        width, height = self.anchors[0]
        return (round(height / self.stride), round(width / self.stride)) if self.dense else (1, 1)

    @property
    def predictions(self) -> int:
        """For each such position."""
        return len(self.anchors) * math.prod(self.grid)

    @property
    def classes_start(self) -> int:
        """The convolution's channels come in groups: this many for boxes and their objectness, then the classes."""
        return (OBJECTNESS + 1) * (len(self.anchors) if self.dense else 1)

    def channels(self, classes: int) -> int:
        return (math.prod(self.grid) if self.dense else len(self.anchors)) * (self.classes_start + classes)

    def least_logit(self, conf: float) -> float:
        """A score never exceeds its objectness, so lower logits cannot pass."""
        return RULES[self.rule].logit_of(conf)


@dataclass(frozen=True)
class Selection:
    """Which predictions become detections."""

    conf: float = 0.25
    iou: float = 0.45
    class_ids: tuple[int, ...] | None = None
    every_class: bool = False  # report each class above `conf`, as mAP expects, and not just a box's best
    limit: int = MAX_DETECTIONS

    def __post_init__(self) -> None:
        for name, value in (("conf", self.conf), ("iou", self.iou)):
            if not 0 <= value <= 1:
                raise UserError(f"{name} is {value}; give a value from 0 to 1")


def decode_cells(head: Head, logits: Floats, cells: Indices, columns: int, selection: Selection) -> Detections:
    """Decode `logits`, one row for each of `cells`, which are flat positions in a grid `columns` wide."""
    predictions = logits.reshape(len(cells), len(head.anchors), logits.shape[1] // len(head.anchors))
    row, anchor = np.nonzero(predictions[..., OBJECTNESS] > head.least_logit(selection.conf))
    rule = RULES[head.rule]
    values = rule.activate(predictions[row, anchor])
    scores = values[:, OBJECTNESS, None]
    if values.shape[1] > OBJECTNESS + 2:  # a lone class is never trained
        scores = scores * values[:, OBJECTNESS + 1 :]
    if selection.every_class:
        kept, class_ids = np.nonzero(scores > selection.conf)
    else:
        kept = np.flatnonzero(scores.max(axis=1) > selection.conf)
        class_ids = scores.argmax(axis=1)[kept]

    grid = np.empty((len(kept), 2), np.float32)
    grid[:, 1], grid[:, 0] = np.divmod(cells[row[kept]], columns)
    box = values[kept, :OBJECTNESS]
    centre = (box[:, :2] * head.centre_span + grid - (head.centre_span - 1) / 2) * head.stride
    half = rule.size(box[:, 2:]) * head.half_anchors[anchor[kept]]
    return Detections(np.concatenate([centre - half, centre + half], axis=1), scores[kept, class_ids], class_ids)


def decode_grid(head: Head, logits: Floats, selection: Selection) -> Detections:
    """Decode a whole output of shape (rows, columns, channels)."""
    rows, columns, channels = logits.shape
    return decode_cells(head, logits.reshape(-1, channels), np.arange(rows * columns), columns, selection)


def select(candidates: Sequence[Detections], selection: Selection, letterbox: Letterbox) -> Detections:
    """Turn every head's candidates into detections in the source's pixels."""
    found = Detections.join(candidates)
    if not len(found):
        return found
    if selection.class_ids is not None:
        found = found[np.isin(found.class_ids, selection.class_ids)]
    found = suppress(found, selection.iou, selection.limit)
    return Detections(letterbox.to_source(found.xyxy), found.scores, found.class_ids)
