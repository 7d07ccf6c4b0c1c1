"""YOLOv1's head. It reads a single position, which dense layers made, and gives its whole grid from there."""

import math
from dataclasses import dataclass, replace

import numpy as np

from edge.detection.heads.anchored import FIRST_CLASS, OBJECTNESS, AnchorHead
from edge.detection.heads.ops import Array, Ops
from edge.detection.shapes import Size


@dataclass(frozen=True)
class DenseHead(AnchorHead):
    """Its anchors are the input's size. A cell's channels are its boxes, and then the classes, which they share."""

    @property
    def fixed_size(self) -> Size:
        return Size(*map(round, self.anchors[0]))

    def sized_for(self, size: Size) -> "DenseHead":
        return replace(self, anchors=((float(size.width), float(size.height)),) * self.predictions)

    @property
    def grid(self) -> tuple[int, int]:
        return round(self.fixed_size.height / self.stride), round(self.fixed_size.width / self.stride)

    @property
    def class_groups(self) -> int:
        return math.prod(self.grid)

    def widths(self, classes: int) -> tuple[int, ...]:
        return (self.class_groups * (self.predictions * FIRST_CLASS + classes),)

    def logit_order(self, classes: int) -> list[int]:
        cells = np.arange(*self.widths(classes)).reshape(self.class_groups, -1)
        boxes, shared = np.split(cells[:, :-classes], self.predictions, axis=1), cells[:, -classes:]
        return list(np.concatenate([part for box in boxes for part in (box, shared)], axis=1).ravel().tolist())

    def presence(self, gate: Array, ops: Ops) -> Array:
        return gate.clip(0, 1)

    def least_logit(self, conf: float) -> float:
        return conf

    def activate(self, logits: Array, ops: Ops) -> tuple[Array, Array, Array, Array]:
        root, shares = logits[:, 2:OBJECTNESS], self.presence(logits[:, OBJECTNESS:], ops)
        return logits[:, :2], root * root, shares[:, :1], shares[:, 1:]
