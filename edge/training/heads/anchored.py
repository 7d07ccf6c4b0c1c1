"""Training the heads of YOLO v2 to v5, which differ in their loss and in how they judge an anchor."""

from collections.abc import Callable, Sequence

from torch import Tensor

from edge.detection.boxes import Floats
from edge.detection.heads.anchored import OBJECTNESS, AnchorHead
from edge.training.batches import Targets
from edge.training.heads.anchors import Fitter, by_ratio, refitted
from edge.training.heads.base import HeadTraining, even_class_logits, object_logit
from edge.training.hyperparameters import Hyperparameters

PARTS = ("box", "objectness", "class")

# It takes all the heads at once, as a label may go to the best anchor of any of them.
Loss = Callable[[Sequence[AnchorHead], Sequence[Tensor], Targets, Hyperparameters, int], Tensor]


class AnchorTraining(HeadTraining[AnchorHead]):
    parts = PARTS

    def __init__(self, loss: Loss, fit: Fitter) -> None:
        self._loss, self._fit = loss, fit
        self.unused = frozenset(() if fit is by_ratio else {"anchor_ratio"})

    def loss(
        self, heads: Sequence[AnchorHead], grids: Sequence[Tensor], targets: Targets, hyper: Hyperparameters, seen: int
    ) -> Tensor:
        return self._loss(heads, grids, targets, hyper, seen)

    def first_biases(self, head: AnchorHead, classes: int) -> list[list[float]]:
        return [([0.0] * OBJECTNESS + [object_logit(head), *even_class_logits(classes)]) * head.predictions]

    def fitted(
        self, heads: Sequence[AnchorHead], sizes: Floats, hyper: Hyperparameters, seed: int
    ) -> tuple[AnchorHead, ...]:
        return refitted(heads, self._fit, sizes, hyper.anchor_ratio, seed) if hyper.auto_anchor else tuple(heads)
