"""The head of YOLOv5u, v8, 11 and 26: a box is four distances from a cell's centre, and there is no objectness."""

from dataclasses import dataclass

import numpy as np

from edge.detection.heads.base import Head
from edge.detection.heads.ops import Array, Ops

SIDES = 4  # left, top, right, bottom
_BOX_WEIGHT = 4.0  # of an error in a distance, as a share of the box's side, against one in a score's logit


@dataclass(frozen=True)
class DistanceHead(Head):
    rule: str = "distance"
    bins: int = 16  # a distance, in strides, is the mean of a softmax over so many; with 1 it is the logit itself

    @property
    def outputs(self) -> tuple[str, ...]:
        return f"{self.name}_box", f"{self.name}_class"

    def widths(self, classes: int) -> tuple[int, ...]:
        return SIDES * self.bins, classes

    @property
    def gate(self) -> slice:
        return slice(SIDES * self.bins, None)

    def distances(self, logits: Array, ops: Ops) -> Array:
        codes = logits[:, : SIDES * self.bins]
        if self.bins == 1:
            return codes
        steps = ops.constant(np.arange(self.bins, dtype=np.float32)[:, None])
        return (ops.softmax(codes.reshape(-1, self.bins)) @ steps).reshape(-1, SIDES)

    def decode(self, logits: Array, priors: Array, ops: Ops) -> tuple[Array, Array]:
        distances, centre = self.distances(logits, ops), priors + 0.5
        corners = ops.concat([centre - distances[:, :2], centre + distances[:, 2:]])
        return corners * self.stride, ops.sigmoid(logits[:, self.gate])

    def calibration_terms(self, logits: Array, ops: Ops) -> Array:
        distances = self.distances(logits, ops)
        sides = ops.constant(distances[:, :2] + distances[:, 2:]).clip(1, None)
        return distances / ops.concat([sides, sides]) * _BOX_WEIGHT
