"""The heads of YOLO v2 to v5: for each of a cell's anchors, x, y, w, h, objectness and the classes."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.detection.boxes import Floats, Indices
from edge.detection.heads.base import Head
from edge.detection.heads.ops import Array, Ops

OBJECTNESS, FIRST_CLASS = 4, 5
LARGEST_EXPONENT = 10.0  # of a box's size over its anchor's: far beyond any image, and far from overflow


@dataclass(frozen=True)
class AnchorHead(Head):
    anchors: tuple[tuple[float, float], ...]  # width and height, in input pixels
    centre_span: float = 2.0  # how many cells wide the range of a predicted centre is

    def __post_init__(self) -> None:
        if not all(len(anchor) == 2 and 0 < min(anchor) <= max(anchor) < math.inf for anchor in self.anchors):
            raise ValueError(f"the anchors {self.anchors} are not all pairs of positive numbers")

    @cached_property
    def anchor_sizes(self) -> Floats:
        return np.array(self.anchors, np.float32)

    @property
    def predictions(self) -> int:
        return len(self.anchors)

    def widths(self, classes: int) -> tuple[int, ...]:
        return (self.predictions * (FIRST_CLASS + classes),)

    @property
    def gate(self) -> slice:
        return slice(OBJECTNESS, FIRST_CLASS)

    def priors(self, cells: Indices, columns: int, slots: Indices) -> Floats:
        return np.concatenate([super().priors(cells, columns, slots), self.anchor_sizes[slots]], axis=1)

    def activate(self, logits: Array, ops: Ops) -> tuple[Array, Array, Array, Array]:
        """The centre's offset, the size as a multiple of the anchor, the objectness and the classes."""
        values = ops.sigmoid(logits)
        if self.rule == "yolov5":
            doubled = values[:, 2:OBJECTNESS] * 2
            size = doubled * doubled
        else:
            size = ops.exp(logits[:, 2:OBJECTNESS].clip(None, LARGEST_EXPONENT))
        classes = ops.softmax(logits[:, FIRST_CLASS:]) if self.rule == "yolov2" else values[:, FIRST_CLASS:]
        return values[:, :2], size, values[:, self.gate], classes

    def decode(self, logits: Array, priors: Array, ops: Ops) -> tuple[Array, Array]:
        offset, size, objectness, classes = self.activate(logits, ops)
        centre = (offset * self.centre_span + priors[:, :2] - (self.centre_span - 1) / 2) * self.stride
        half = size * priors[:, 2:] * 0.5
        scores = objectness * classes if classes.shape[1] > 1 else objectness  # a lone class is never trained
        return ops.concat([centre - half, centre + half]), scores

    def calibration_terms(self, logits: Array, ops: Ops) -> Array:
        return logits[:, :FIRST_CLASS]
