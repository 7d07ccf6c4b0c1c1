"""Which predictions answer for which labels. It runs in NumPy, so that a GPU never waits to learn a count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from edge.detection.boxes import Floats, Indices
from edge.detection.heads.anchored import AnchorHead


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


def shape_ious(sizes: Floats, anchors: Floats) -> Floats:
    """For each size and anchor, their IoU when they share a centre: (n, anchors)."""
    shared = np.minimum(sizes[:, :1], anchors[:, 0]) * np.minimum(sizes[:, 1:], anchors[:, 1])
    ious: Floats = shared / (sizes.prod(axis=1, keepdims=True) + anchors.prod(axis=1) - shared)
    return ious


def _placed(
    head: AnchorHead, xyxy: Floats, matched: NDArray[np.bool_], rows: int, columns: int, span: float
) -> Positives:
    """Each matched label and anchor in the centre's cell, and in the nearer neighbours whose `span` reaches it."""
    labels, anchors = np.nonzero(matched)
    centres = ((xyxy[:, :2] + xyxy[:, 2:]) / (2 * head.stride))[labels]
    own = np.minimum(centres.astype(np.int64), (columns - 1, rows - 1))
    off_middle = centres - own - 0.5
    lean = np.sign(off_middle).astype(np.int64)
    beside = own + lean
    exists = (np.abs(off_middle) > 1 - span / 2) & (beside >= 0) & (beside < (columns, rows))
    across, down = np.flatnonzero(exists[:, 0]), np.flatnonzero(exists[:, 1])
    cells = np.concatenate([own, (own + lean * (1, 0))[across], (own + lean * (0, 1))[down]])
    matches = np.concatenate([np.arange(len(own)), across, down])
    return Positives(labels[matches], anchors[matches], cells)


def assign_by_ratio(head: AnchorHead, xyxy: Floats, rows: int, columns: int, ratio: float) -> Positives:
    """Match every anchor within `ratio` of a box, in the centre's cell and in the nearer neighbour along each axis."""
    matched = side_ratios(xyxy[:, 2:] - xyxy[:, :2], head.anchor_sizes) < ratio
    return _placed(head, xyxy, matched, rows, columns, head.centre_span)


def assign_by_iou(
    head: AnchorHead, heads: Sequence[AnchorHead], xyxy: Floats, rows: int, columns: int, least_iou: float = 1
) -> Positives:
    """Match the best anchor of all `heads`, if `head` has it, and every anchor whose IoU is over `least_iou`."""
    sizes = xyxy[:, 2:] - xyxy[:, :2]
    best = shape_ious(sizes, np.concatenate([other.anchor_sizes for other in heads])).max(axis=1, keepdims=True)
    ious = shape_ious(sizes, head.anchor_sizes)
    return _placed(head, xyxy, (ious >= best) | (ious > least_iou), rows, columns, head.centre_span)


def assign_to_cell(head: AnchorHead, xyxy: Floats, rows: int, columns: int) -> Positives:
    """The first prediction of each centre's cell. Which of the cell's boxes answers depends on what they predict."""
    return _placed(head, xyxy, np.ones((len(xyxy), 1), bool), rows, columns, 1)
