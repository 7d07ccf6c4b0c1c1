"""Which predictions answer for which labels. It runs in NumPy, so that a GPU never waits to learn a count."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from edge.boxes import Floats, Indices
from edge.decoding import Head


class Targets(NamedTuple):
    """The labels of a batch, in input pixels."""

    images: Indices  # each box's place in the batch
    xyxy: Floats
    class_ids: Indices


@dataclass(frozen=True, eq=False)
class Positives:
    """Pairs of a label and one of a head's predictions."""

    labels: Indices  # rows of the targets
    anchors: Indices
    cells: Indices  # (n, 2): column, row


def side_ratios(sizes: Floats, anchors: Floats) -> Floats:
    """For each size and anchor, the factor between them on the side where it is larger: (n, anchors)."""
    widths, heights = sizes[:, :1] / anchors[:, 0], sizes[:, 1:] / anchors[:, 1]
    worst: Floats = np.maximum(np.maximum(widths, 1 / widths), np.maximum(heights, 1 / heights))
    return worst


def assign_by_ratio(head: Head, xyxy: Floats, rows: int, columns: int, ratio: float) -> Positives:
    """Match every anchor within `ratio` of a box, in the centre's cell and in the nearer neighbour along each axis."""
    labels, anchors = np.nonzero(side_ratios(xyxy[:, 2:] - xyxy[:, :2], head.anchor_sizes) < ratio)
    centres = ((xyxy[:, :2] + xyxy[:, 2:]) / (2 * head.stride))[labels]
    own = np.minimum(centres.astype(np.int64), (columns - 1, rows - 1))
    lean = np.sign(centres - own - 0.5).astype(np.int64)  # 0 in the very middle, which no neighbour can reach
    beside = own + lean
    exists = (lean != 0) & (beside >= 0) & (beside < (columns, rows))
    across, down = np.flatnonzero(exists[:, 0]), np.flatnonzero(exists[:, 1])
    cells = np.concatenate([own, (own + lean * (1, 0))[across], (own + lean * (0, 1))[down]])
    matches = np.concatenate([np.arange(len(own)), across, down])
    return Positives(labels[matches], anchors[matches], cells)
