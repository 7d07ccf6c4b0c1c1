"""How each kind of head trains. Nothing else in training knows a family of detector."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from edge.detection.heads import Head
from edge.training.batches import Targets
from edge.training.heads.aligned import DistanceTraining, YoloxTraining
from edge.training.heads.anchored import AnchorTraining
from edge.training.heads.anchors import by_iou, by_ratio
from edge.training.heads.base import HeadTraining
from edge.training.heads.dense import DenseTraining
from edge.training.heads.overlap_losses import yolov4_loss, yolov5_loss
from edge.training.heads.summed_losses import yolov2_loss, yolov3_loss
from edge.training.hyperparameters import Hyperparameters

_BY_RULE: dict[str, HeadTraining[Any]] = {
    "yolov1": DenseTraining(),
    "yolov2": AnchorTraining(yolov2_loss, by_iou),
    "yolov3": AnchorTraining(yolov3_loss, by_iou),
    "yolov4": AnchorTraining(yolov4_loss, by_iou),
    "yolov5": AnchorTraining(yolov5_loss, by_ratio),
    "yolox": YoloxTraining(),
    "distance": DistanceTraining(),
}


def training_of(heads: Sequence[Head]) -> HeadTraining[Head]:
    """A network's heads are all of one kind."""
    return _BY_RULE[heads[0].rule]


def detection_loss(
    heads: Sequence[Head], grids: Sequence[Tensor], targets: Targets, hyper: Hyperparameters, seen: int = 0
) -> Tensor:
    """Darknet can mix the rules of anchored heads in one network, so each rule gives the loss of its own."""
    by_rule: dict[str, list[int]] = {}
    for index, head in enumerate(heads):
        by_rule.setdefault(head.rule, []).append(index)
    losses = [
        _BY_RULE[rule].loss([heads[at] for at in chosen], [grids[at] for at in chosen], targets, hyper, seen)
        for rule, chosen in by_rule.items()
    ]
    return torch.stack(losses).sum(0)
