"""Task-aligned assignment (Feng et al., TOOD, 2021): a label goes to the cells that already predict it best.

Only pairs of a label and a cell inside it are looked at. Every count is known in NumPy, so a GPU never waits for one.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from edge.detection.boxes import Indices
from edge.training.batches import Targets
from edge.training.heads.iou import TINY, centred, overlap

BEST_CELLS = 10
SCORE_POWER, IOU_POWER = 0.5, 6.0
LEAST_TARGET = 0.05  # of a label's best cell; at 0, a label that no prediction overlaps would never be learnt


class Level(NamedTuple):
    stride: int
    rows: int
    columns: int


class Aligned(NamedTuple):
    """Pairs of a label and a prediction. Predictions are ordered by level, image, row and column."""

    places: Tensor
    xyxy: Tensor
    class_ids: Tensor
    scores: Tensor  # what the prediction's score should be; 0 where it went to another label


def _ranks(counts: Indices) -> Indices:
    """0, 1, 2... for each count in turn."""
    ranks: Indices = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    return ranks


def candidates(levels: Sequence[Level], images: int, targets: Targets) -> tuple[Indices, Indices]:
    """The labels and places of all cells whose centres lie in a box, which counts as at least one finest cell wide."""
    low, high = np.split(targets.xyxy.astype(np.float64), 2, axis=1)
    centres, halves = (low + high) / 2, np.maximum(high - low, min(level.stride for level in levels)) / 2
    labels, places, start = [], [], 0
    for stride, rows, columns in levels:
        first = np.ceil((centres - halves) / stride - 0.5).clip(0, (columns, rows)).astype(np.int64)
        beyond = (np.floor((centres + halves) / stride - 0.5) + 1).clip(0, (columns, rows)).astype(np.int64)
        counts = (beyond - first).prod(axis=1)
        labels.append(owners := np.repeat(np.arange(len(counts)), counts))
        down, across = np.divmod(_ranks(counts), (beyond - first)[owners, 0])
        corners = start + (targets.images * rows + first[:, 1]) * columns + first[:, 0]
        places.append(corners[owners] + down * columns + across)
        start += images * rows * columns
    return np.concatenate(labels), np.concatenate(places)


def _greatest(values: Tensor, groups: Tensor, count: int) -> Tensor:
    """For each value, the greatest in its group."""
    return values.new_zeros(count).scatter_reduce_(0, groups, values, "amax", include_self=False)[groups]


@torch.no_grad()
def assign(levels: Sequence[Level], images: int, targets: Targets, xyxy: Tensor, predicted: Tensor) -> Aligned:
    """`xyxy` and the `predicted` scores have a row for each prediction."""
    pairs = candidates(levels, images, targets)
    counts = np.bincount(pairs[0])
    leading = np.flatnonzero(_ranks(counts) < BEST_CELLS)
    labels, places, best, truth, class_ids = (
        torch.from_numpy(values).to(xyxy.device, non_blocking=True)
        for values in (*pairs, leading, targets.xyxy, targets.class_ids)
    )
    iou = overlap(centred(xyxy)[:, places], centred(truth)[:, labels])[0]
    # As a logarithm, since the sixth power of a poor overlap would vanish.
    merit = SCORE_POWER * (predicted[places, class_ids[labels]] + TINY).log() + IOU_POWER * (iou + TINY).log()
    by_merit = merit.argsort(descending=True, stable=True)
    chosen = by_merit[labels[by_merit].argsort(stable=True)[best]]
    labels, places, iou, merit = labels[chosen], places[chosen], iou[chosen], merit[chosen]

    standing = iou.argsort(stable=True).argsort()  # which, unlike the overlap, has no ties
    won = standing == _greatest(standing, places, len(xyxy))
    merit, iou = merit.where(won, torch.finfo(merit.dtype).min), iou * won
    best_iou = _greatest(iou, labels, len(truth)).clamp(min=LEAST_TARGET)
    scores = (merit - _greatest(merit, labels, len(truth))).exp() * best_iou * won
    return Aligned(places, truth[labels], class_ids[labels], scores)
