"""Training the heads that have no anchors, those of YOLOX, v5u, v8, 11 and 26, with one task-aligned loss."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from edge.detection.heads import DistanceHead, YoloxHead
from edge.detection.heads.anchored import FIRST_CLASS
from edge.detection.heads.distance import SIDES
from edge.model.network import TORCH
from edge.training.batches import Targets
from edge.training.heads.aligned_assignment import Level, assign
from edge.training.heads.base import HeadTraining, Kind, even_class_logits, object_logit
from edge.training.heads.iou import centred, complete_iou
from edge.training.hyperparameters import Hyperparameters

BOX_GAIN, DISTANCE_GAIN, CLASS_GAIN = 7.5, 1.5, 0.5  # what the default `box_gain` and `class_gain` stand for
_FIRST_DISTANCE = 1.0  # in strides


def _cells(levels: Sequence[Level], images: int) -> Tensor:
    """Each prediction's column, row and stride."""
    tables = []
    for stride, rows, columns in levels:
        row, column = np.divmod(np.arange(images * rows * columns) % (rows * columns), columns)
        tables.append(np.column_stack([column, row, np.full_like(row, stride)]))
    return torch.from_numpy(np.concatenate(tables).astype(np.float32))


class AlignedTraining(HeadTraining[Kind]):
    parts = ("box", "distance", "class")
    unused = frozenset({"anchor_ratio", "objectness_gain"})
    adamw_rate = 0.001
    trains_lone_class = borrows_classes = True

    @abstractmethod
    def class_logits(self, head: Kind, logits: Tensor) -> Tensor:
        """The logits of the scores."""

    def side_errors(self, head: Kind, logits: Tensor, found: Tensor, wanted: Tensor) -> Tensor:
        """For each of a box's four sides, which are given in strides from its cell's centre."""
        return (found - wanted).abs()

    def loss(
        self, heads: Sequence[Kind], grids: Sequence[Tensor], targets: Targets, hyper: Hyperparameters, seen: int
    ) -> Tensor:
        levels = [Level(head.stride, *grid.shape[2:]) for head, grid in zip(heads, grids, strict=True)]
        logits = torch.cat([grid.permute(0, 2, 3, 1).flatten(0, 2) for grid in grids]).float()
        images, head = len(grids[0]), replace(heads[0], stride=1)  # which decodes every level, in its own strides
        cells, strides = _cells(levels, images).to(logits.device, non_blocking=True).split(2, dim=1)
        ops = TORCH._replace(constant=logits.new_tensor)
        class_logits = self.class_logits(head, logits)
        xyxy = head.decode(logits.detach(), cells, ops)[0] * strides
        places, truth, class_ids, scores = assign(levels, images, targets, xyxy, class_logits)

        chosen, centres = logits.index_select(0, places), (cells[places] + 0.5).repeat(1, 2)
        found, wanted = head.decode(chosen, cells[places], ops)[0] - centres, truth / strides[places] - centres
        box = (1 - complete_iou(centred(found), centred(wanted))) @ scores
        distance = self.side_errors(head, chosen, found, wanted).mean(1) @ scores
        # Binary cross-entropy, with no table of targets, as nearly all are 0.
        right = class_logits.flatten().index_select(0, places * class_logits.shape[1] + class_ids)
        classes = functional.softplus(class_logits).sum() - right @ scores
        box_gain, class_gain = hyper.over_default("box_gain"), hyper.over_default("class_gain")
        terms = BOX_GAIN * box_gain * box, DISTANCE_GAIN * box_gain * distance, CLASS_GAIN * class_gain * classes
        return torch.stack(terms) / scores.sum().clamp(min=1)


class DistanceTraining(AlignedTraining[DistanceHead]):
    def class_logits(self, head: DistanceHead, logits: Tensor) -> Tensor:
        return logits[:, head.gate]

    def side_errors(self, head: DistanceHead, logits: Tensor, found: Tensor, wanted: Tensor) -> Tensor:
        """With bins, cross-entropy on the two nearest (Li et al., Generalized Focal Loss, 2020)."""
        if head.bins == 1:
            return super().side_errors(head, logits, found, wanted)
        distances = torch.cat([-wanted[:, :2], wanted[:, 2:]], dim=1).clamp(0, head.bins - 1)
        shares = (1 - (distances[..., None] - torch.arange(head.bins, device=logits.device)).abs()).clamp(min=0)
        return -(shares * logits[:, : SIDES * head.bins].reshape(shares.shape).log_softmax(2)).sum(2)

    def first_biases(self, head: DistanceHead, classes: int) -> list[list[float]]:
        # Bins whose odds fall by this factor at each step have about the first distance as their mean.
        fall = math.log(_FIRST_DISTANCE / (1 + _FIRST_DISTANCE))
        side = [_FIRST_DISTANCE + fall * step for step in range(head.bins)]
        return [side * SIDES, [object_logit(head) - math.log(classes)] * classes]


class YoloxTraining(AlignedTraining[YoloxHead]):
    def class_logits(self, head: YoloxHead, logits: Tensor) -> Tensor:
        """The logit of objectness times class. The odds against both are a + b + ab, for odds a and b against each."""
        absent, other = -logits[:, head.gate], -logits[:, FIRST_CLASS:]
        return -torch.logaddexp(absent, other + functional.softplus(absent))

    def first_biases(self, head: YoloxHead, classes: int) -> list[list[float]]:
        size = math.log(2 * _FIRST_DISTANCE)
        return [[0.5, 0.5, size, size, object_logit(head)], even_class_logits(classes)]
