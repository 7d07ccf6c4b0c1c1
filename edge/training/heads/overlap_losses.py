"""The losses of YOLO v4 and v5, which take means and regress boxes by CIoU."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from edge.detection.heads.anchored import LARGEST_EXPONENT, OBJECTNESS, AnchorHead
from edge.training.batches import Targets
from edge.training.heads.assignment import Positives, assign_by_iou, assign_by_ratio
from edge.training.heads.iou import complete_iou
from edge.training.heads.matching import Matches
from edge.training.hyperparameters import Hyperparameters

OBJECTNESS_BALANCE = {8: 4.0, 16: 1.0, 32: 0.4}  # by stride
_COARSER_BALANCE = 0.1
_REFERENCE_AREA, _REFERENCE_CLASSES = 640 * 640, 80  # where the gains apply as they stand
V4_LEAST_IOU = 0.213


def _overlap_terms(matches: Matches, size: Callable[[Tensor], Tensor]) -> Tensor:
    predictions = matches.predictions
    wanted = predictions.new_zeros(len(predictions))
    box_loss = class_loss = predictions.new_zeros(())

    if len(matches.places):
        centres, sizes = matches.chosen[:, :OBJECTNESS].T.contiguous().split(2)
        ciou = complete_iou(torch.cat([matches.offsets(centres), size(sizes) * matches.anchors]), matches.truth)
        box_loss = 1 - ciou.mean()
        # Where labels share a prediction the best overlap counts; the zeros also floor a negative CIoU.
        wanted.scatter_reduce_(0, matches.places, ciou.detach(), "amax")
        if matches.class_logits.shape[1] > 1:
            class_loss = cross_entropy(matches.class_logits, matches.one_hot())

    balance = OBJECTNESS_BALANCE.get(matches.head.stride, _COARSER_BALANCE)
    return torch.stack([box_loss, balance * cross_entropy(predictions[:, OBJECTNESS].contiguous(), wanted), class_loss])


def _overlap_loss(
    heads: Sequence[AnchorHead],
    grids: Sequence[Tensor],
    targets: Targets,
    hyper: Hyperparameters,
    assign: Callable[[AnchorHead, int, int], Positives],
    size: Callable[[Tensor], Tensor],
) -> Tensor:
    """CIoU and BCE, each a mean. `size` turns logits into multiples of the anchor."""
    terms = [
        _overlap_terms(Matches(head, grid, targets, assign(head, *grid.shape[2:])), size)
        for head, grid in zip(heads, grids, strict=True)
    ]
    _, channels, rows, columns = grids[0].shape
    classes = channels // len(heads[0].anchors) - OBJECTNESS - 1
    area = rows * columns * heads[0].stride ** 2
    gains = (
        hyper.box_gain,
        hyper.objectness_gain * area / _REFERENCE_AREA,
        hyper.class_gain * max(classes, hyper.least_classes or 1) / _REFERENCE_CLASSES,
    )
    return torch.stack(terms).sum(0) * terms[0].new_tensor(gains)


def yolov4_loss(
    heads: Sequence[AnchorHead], grids: Sequence[Tensor], targets: Targets, hyper: Hyperparameters, _seen: int
) -> Tensor:
    def assign(head: AnchorHead, rows: int, columns: int) -> Positives:
        return assign_by_iou(head, heads, targets.xyxy, rows, columns, V4_LEAST_IOU)

    return _overlap_loss(heads, grids, targets, hyper, assign, lambda logits: logits.clamp(max=LARGEST_EXPONENT).exp())


def yolov5_loss(
    heads: Sequence[AnchorHead], grids: Sequence[Tensor], targets: Targets, hyper: Hyperparameters, _seen: int
) -> Tensor:
    def assign(head: AnchorHead, rows: int, columns: int) -> Positives:
        return assign_by_ratio(head, targets.xyxy, rows, columns, hyper.anchor_ratio)

    return _overlap_loss(heads, grids, targets, hyper, assign, lambda logits: (logits.sigmoid() * 2).square())
