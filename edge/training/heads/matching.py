"""A head's predictions beside the labels that they answer for, as every loss needs them."""

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from edge.detection.heads.anchored import OBJECTNESS, AnchorHead
from edge.training.batches import Targets
from edge.training.heads.assignment import Positives


def predictions_of(head: AnchorHead, grid: Tensor) -> Tensor:
    """One row a prediction, ordered by image, row, column and anchor. For channels-last grids this copies nothing."""
    return grid.permute(0, 2, 3, 1).reshape(-1, grid.shape[1] // len(head.anchors))


class Matches:
    """Boxes are in cells, with a match's centre measured from its cell's corner. Matches are the last dimension.

    With `exclusive`, a prediction that several labels claim answers for the first alone.
    """

    def __init__(
        self, head: AnchorHead, grid: Tensor, targets: Targets, positives: Positives, *, exclusive: bool = False
    ) -> None:
        self.head, self.grid, self.targets = head, grid, targets
        rows, columns = grid.shape[2:]
        labels, anchors, cells = positives.labels, positives.anchors, positives.cells
        places = ((targets.images[labels] * rows + cells[:, 1]) * columns + cells[:, 0]) * len(head.anchors) + anchors
        if exclusive:
            places, first = np.unique(places, return_index=True)
            labels, anchors, cells = labels[first], anchors[first], cells[first]
        self.predictions = predictions_of(head, grid).float()
        self.places = self.tensor(places)
        self.chosen = self.predictions.index_select(0, self.places)
        self.class_logits = self.chosen[:, OBJECTNESS + 1 :]
        self.class_ids = self.tensor(targets.class_ids[labels])
        self.anchors = self.tensor((head.anchor_sizes[anchors] / head.stride).T)
        self.truth = self.label_boxes(labels, cells)

    def tensor(self, values: NDArray[Any]) -> Tensor:
        return torch.from_numpy(np.ascontiguousarray(values)).to(self.grid.device, non_blocking=True)

    def label_boxes(self, labels: NDArray[Any] | slice, origins: NDArray[Any] | int = 0) -> Tensor:
        low, high = (corner / self.head.stride for corner in np.split(self.targets.xyxy[labels], 2, axis=1))
        return self.tensor(np.concatenate([(low + high) / 2 - origins, high - low], axis=1, dtype=np.float32).T)

    def offsets(self, logits: Tensor) -> Tensor:
        return logits.sigmoid() * self.head.centre_span - (self.head.centre_span - 1) / 2

    def one_hot(self) -> Tensor:
        return torch.zeros_like(self.class_logits).scatter_(1, self.class_ids[:, None], 1.0)
