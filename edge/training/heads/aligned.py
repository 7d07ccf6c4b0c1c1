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
from edge.training.heads.aligned_assignment import Aligned, Level, assign
from edge.training.heads.base import HeadTraining, Kind, even_class_logits, object_logit
from edge.training.heads.iou import centred, complete_iou
from edge.training.hyperparameters import Hyperparameters

BOX_GAIN, DISTANCE_GAIN, CLASS_GAIN = 7.5, 1.5, 0.5  # what the default `box_gain` and `class_gain` stand for
_FIRST_DISTANCE = 1.0  # in strides
_BODY_RATE, _OUTPUT_RATE = 0.001, 0.003
_IMAGES_FOR_FULL_RATE, _LEAST_SHARE = 400, 0.1


def _cells(levels: Sequence[Level], images: int) -> Tensor:
    """Each prediction's column, row and stride."""
    tables = []
    for stride, rows, columns in levels:
        row, column = np.divmod(np.arange(images * rows * columns) % (rows * columns), columns)
        tables.append(np.column_stack([column, row, np.full_like(row, stride)]))
    return torch.from_numpy(np.concatenate(tables).astype(np.float32))


def _cross_entropy(logits: Tensor, rows: Tensor, columns: Tensor | int, wanted: Tensor) -> Tensor:
    """Binary and summed, towards 0 everywhere but in the places given."""
    return (
        functional.softplus(logits).sum() - logits.flatten().index_select(0, rows * logits.shape[1] + columns) @ wanted
    )


class AlignedTraining(HeadTraining[Kind]):
    parts = ("box", "distance", "class")
    unused = frozenset({"anchor_ratio", "objectness_gain"})
    trains_lone_class = borrows_classes = True

    def adamw_rates(self, images: int) -> tuple[float, float]:
        """A few images cannot teach the body again what large steps make it forget, so it steps by their number."""
        return _BODY_RATE * min(max(images / _IMAGES_FOR_FULL_RATE, _LEAST_SHARE), 1), _OUTPUT_RATE

    @abstractmethod
    def score_error(self, head: Kind, logits: Tensor, aligned: Aligned) -> Tensor:
        """Summed over all predictions, of which `logits` has a row for each."""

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
        xyxy, predicted = head.decode(logits.detach(), cells, ops)
        places, truth, _, scores = aligned = assign(levels, images, targets, xyxy * strides, predicted)

        chosen, centres = logits.index_select(0, places), (cells[places] + 0.5).repeat(1, 2)
        found, wanted = head.decode(chosen, cells[places], ops)[0] - centres, truth / strides[places] - centres
        box = (1 - complete_iou(centred(found), centred(wanted))) @ scores
        distance = self.side_errors(head, chosen, found, wanted).mean(1) @ scores
        classes = self.score_error(head, logits, aligned)
        box_gain, class_gain = hyper.over_default("box_gain"), hyper.over_default("class_gain")
        terms = BOX_GAIN * box_gain * box, DISTANCE_GAIN * box_gain * distance, CLASS_GAIN * class_gain * classes
        return torch.stack(terms) / scores.sum().clamp(min=1)


class DistanceTraining(AlignedTraining[DistanceHead]):
    def score_error(self, head: DistanceHead, logits: Tensor, aligned: Aligned) -> Tensor:
        return _cross_entropy(logits[:, head.gate], aligned.places, aligned.class_ids, aligned.scores)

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
    def score_error(self, head: YoloxHead, logits: Tensor, aligned: Aligned) -> Tensor:
        """Objectness learns the score, and the classes, which multiply it, only which one is right."""
        places, _, class_ids, scores = aligned
        classes = logits.index_select(0, places)[:, FIRST_CLASS:]
        mistaken = functional.softplus(classes).sum(1) - classes.gather(1, class_ids[:, None])[:, 0]
        return _cross_entropy(logits[:, head.gate], places, 0, scores) + mistaken @ scores

    def first_biases(self, head: YoloxHead, classes: int) -> list[list[float]]:
        size = math.log(2 * _FIRST_DISTANCE)
        return [[0.5, 0.5, size, size, object_logit(head)], even_class_logits(classes)]
