"""The detection loss. A head's `rule` selects its assignment and loss from LOSSES."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from edge.decoding import OBJECTNESS, Head
from edge.training.assignment import Targets, assign_by_ratio
from edge.training.hyperparameters import Hyperparameters

PARTS = ("box", "objectness", "class")
OBJECTNESS_BALANCE = {8: 4.0, 16: 1.0, 32: 0.4}  # by stride
_COARSER_BALANCE = 0.1
_REFERENCE_AREA, _REFERENCE_CLASSES = 640 * 640, 80  # where the gains apply as they stand
_TINY = 1e-7


def complete_iou(first: Tensor, second: Tensor) -> Tensor:
    """CIoU (Zheng et al., 2020) of paired boxes, given as (4, n): rows of centre x, centre y, width and height."""
    (centre, size), (other_centre, other_size) = first.split(2), second.split(2)
    apart, reach = (centre - other_centre).abs(), (size + other_size) / 2
    shared_sides = torch.minimum(reach - apart, torch.minimum(size, other_size))
    hull = size + other_size - shared_sides
    shared = _area(shared_sides.clamp(min=0))
    iou = shared / (_area(size) + _area(other_size) - shared + _TINY)
    aspect = (torch.atan2(*(size + _TINY)) - torch.atan2(*other_size)).square() * (4 / math.pi**2)
    trade_off = (aspect / (1 + _TINY - iou + aspect)).detach()
    penalty: Tensor = apart.square().sum(0) / (hull.square().sum(0) + _TINY) + trade_off * aspect
    return iou - penalty


def _area(sides: Tensor) -> Tensor:
    width, height = sides.unbind()
    return width * height


def predictions_of(head: Head, grid: Tensor) -> Tensor:
    """One row a prediction, ordered by image, row, column and anchor. For channels-last grids this copies nothing."""
    return grid.permute(0, 2, 3, 1).reshape(-1, grid.shape[1] // len(head.anchors))


def yolov5_loss(heads: Sequence[Head], grids: Sequence[Tensor], targets: Targets, hyper: Hyperparameters) -> Tensor:
    terms = [_yolov5_terms(head, grid, targets, hyper.anchor_ratio) for head, grid in zip(heads, grids, strict=True)]
    _, channels, rows, columns = grids[0].shape
    classes = channels // len(heads[0].anchors) - OBJECTNESS - 1
    area = rows * columns * heads[0].stride ** 2
    gains = (
        hyper.box_gain,
        hyper.objectness_gain * area / _REFERENCE_AREA,
        hyper.class_gain * max(classes, hyper.least_classes or 1) / _REFERENCE_CLASSES,
    )
    return torch.stack(terms).sum(0) * terms[0].new_tensor(gains)


def _yolov5_terms(head: Head, grid: Tensor, targets: Targets, ratio: float) -> Tensor:
    def tensor(values: NDArray[Any]) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(values)).to(grid.device, non_blocking=True)

    rows, columns = grid.shape[2:]
    positives = assign_by_ratio(head, targets.xyxy, rows, columns, ratio)
    cells = (targets.images[positives.labels] * rows + positives.cells[:, 1]) * columns + positives.cells[:, 0]
    places = tensor(cells * len(head.anchors) + positives.anchors)
    predictions = predictions_of(head, grid).float()
    wanted = predictions.new_zeros(len(predictions))
    box_loss = class_loss = predictions.new_zeros(())

    if len(places):
        chosen = predictions.index_select(0, places)
        offsets, sizes = (chosen[:, :OBJECTNESS].T.contiguous().sigmoid() * 2).split(2)
        boxes = torch.cat(
            [offsets - 0.5, sizes.square() * tensor(head.anchor_sizes[positives.anchors].T / head.stride)]
        )
        low, high = np.split(targets.xyxy[positives.labels].T / head.stride, 2)
        truth = np.concatenate([(low + high) / 2 - positives.cells.T, high - low], dtype=np.float32)
        overlap = complete_iou(boxes, tensor(truth))
        box_loss = 1 - overlap.mean()
        # Where labels share a prediction the best overlap counts; the zeros also floor a negative CIoU.
        wanted.scatter_reduce_(0, places, overlap.detach(), "amax")
        logits = chosen[:, OBJECTNESS + 1 :]
        if logits.shape[1] > 1:
            class_ids = tensor(targets.class_ids[positives.labels, None])
            class_loss = cross_entropy(logits, torch.zeros_like(logits).scatter_(1, class_ids, 1.0))

    balance = OBJECTNESS_BALANCE.get(head.stride, _COARSER_BALANCE)
    return torch.stack([box_loss, balance * cross_entropy(predictions[:, OBJECTNESS].contiguous(), wanted), class_loss])


# Each takes all the heads of its rule at once, as a label may go to the best anchor of any of them.
LOSSES: dict[str, Callable[[Sequence[Head], Sequence[Tensor], Targets, Hyperparameters], Tensor]] = {
    "yolov5": yolov5_loss,
}


def detection_loss(heads: Sequence[Head], grids: Sequence[Tensor], targets: Targets, hyper: Hyperparameters) -> Tensor:
    """The loss of a batch for each of PARTS, gains included."""
    by_rule: dict[str, list[int]] = {}
    for index, head in enumerate(heads):
        by_rule.setdefault(head.rule, []).append(index)
    losses = [
        LOSSES[rule]([heads[index] for index in chosen], [grids[index] for index in chosen], targets, hyper)
        for rule, chosen in by_rule.items()
    ]
    return torch.stack(losses).sum(0)
