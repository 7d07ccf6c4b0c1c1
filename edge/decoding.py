"""From a head's logits to boxes. Only cells whose objectness can reach the threshold are decoded."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.boxes import Detections, Floats, Indices
from edge.letterbox import Letterbox
from edge.nms import suppress
from targets.errors import UserError

OBJECTNESS = 4  # after x, y, w and h; the classes follow
RULES = ("yolov5",)


@dataclass(frozen=True)
class Head:
    """One output grid: `len(anchors)` predictions a cell, each x, y, w, h, objectness and the classes."""

    name: str  # of the 1x1 convolution that gives the logits
    stride: int
    anchors: tuple[tuple[float, float], ...]  # width and height, in input pixels
    rule: str = "yolov5"

    def __post_init__(self) -> None:
        if self.rule not in RULES:
            raise ValueError(f"unknown decoding rule {self.rule!r}")

    @cached_property
    def anchor_sizes(self) -> Floats:
        return np.array(self.anchors, np.float32)


@dataclass(frozen=True)
class Selection:
    """Which predictions become detections."""

    conf: float = 0.25
    iou: float = 0.45
    class_ids: tuple[int, ...] | None = None
    every_class: bool = False  # report each class above `conf`, as mAP expects, and not just a box's best

    def __post_init__(self) -> None:
        for name, value in (("conf", self.conf), ("iou", self.iou)):
            if not 0 <= value <= 1:
                raise UserError(f"{name} is {value}; give a value from 0 to 1")

    @cached_property
    def least_logit(self) -> float:
        """A score never exceeds its objectness, so lower logits cannot pass."""
        conf = min(max(self.conf, 1e-9), 1 - 1e-9)
        return math.log(conf / (1 - conf))


def sigmoid(logits: Floats) -> Floats:
    values: Floats = np.tanh(logits * 0.5) * 0.5 + 0.5  # exp would overflow on large negative logits
    return values


def decode_cells(head: Head, logits: Floats, cells: Indices, columns: int, selection: Selection) -> Detections:
    """Decode `logits`, one row for each of `cells`, which are flat positions in a grid `columns` wide."""
    predictions = logits.reshape(len(cells), len(head.anchors), logits.shape[1] // len(head.anchors))
    row, anchor = np.nonzero(predictions[..., OBJECTNESS] > selection.least_logit)
    values = sigmoid(predictions[row, anchor])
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
    box = values[kept, :OBJECTNESS] * 2
    centre = (box[:, :2] + grid - 0.5) * head.stride
    half = np.square(box[:, 2:]) * head.anchor_sizes[anchor[kept]] * 0.5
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
    found = suppress(found, selection.iou)
    return Detections(letterbox.to_source(found.xyxy), found.scores, found.class_ids)
