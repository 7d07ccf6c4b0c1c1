"""What every head tells the code around it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from edge.detection.boxes import Floats, Indices
from edge.detection.heads.ops import Array, Ops
from edge.detection.shapes import Size


@dataclass(frozen=True)
class Head(ABC):
    """One grid of predictions. A prediction's logits start with its box and end with its classes.

    The logits come from plain 1x1 convolutions, the `outputs`, whose channels are joined in order.
    """

    name: str
    stride: int
    rule: str  # selects the kind of head, and its loss

    @property
    def outputs(self) -> tuple[str, ...]:
        return (self.name,)

    @abstractmethod
    def widths(self, classes: int) -> tuple[int, ...]:
        """The channels of each output."""

    @property
    def predictions(self) -> int:
        """For each cell."""
        return 1

    @property
    def class_groups(self) -> int:
        """The last output's channels come in so many equal groups, each of which ends with the classes."""
        return self.predictions

    @property
    def grid(self) -> tuple[int, int]:
        """The rows and columns of cells for each position that the outputs read."""
        return 1, 1

    @property
    def fixed_size(self) -> Size | None:
        """The only input that the head takes."""
        return None

    def sized_for(self, size: Size) -> "Head":
        return self

    def logit_order(self, classes: int) -> list[int] | None:
        """Which channel gives each logit of each cell's predictions. None is the channels' own order."""
        return None

    @property
    @abstractmethod
    def gate(self) -> slice:
        """The logits of a prediction whose greatest bounds its score. They come from one output."""

    def presence(self, gate: Array, ops: Ops) -> Array:
        """The score that a gate's logit allows."""
        return ops.sigmoid(gate)

    def least_logit(self, conf: float) -> float:
        """The inverse of `presence`."""
        conf = min(max(conf, 1e-9), 1 - 1e-9)
        return math.log(conf / (1 - conf))

    def priors(self, cells: Indices, columns: int, slots: Indices) -> Floats:
        """What `decode` needs to know of predictions, given their flat cells and their places in those."""
        places = np.empty((len(cells), 2), np.float32)
        places[:, 1], places[:, 0] = np.divmod(cells, columns)
        return places

    @abstractmethod
    def decode(self, logits: Array, priors: Array, ops: Ops) -> tuple[Array, Array]:
        """A row for each prediction gives its box, as x1, y1, x2, y2 in input pixels, and its classes' scores."""

    @abstractmethod
    def calibration_terms(self, logits: Array, ops: Ops) -> Array:
        """What INT8 must keep, besides the best class's logit, in units in which equal errors matter about equally."""
