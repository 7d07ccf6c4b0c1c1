"""Training the slimmed network towards the original's outputs, until the time is up."""

import copy
import time
from collections.abc import Sequence
from contextlib import closing
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy
from tqdm import tqdm

from edge.data import Sample
from edge.detection.heads.anchored import OBJECTNESS
from edge.detection.shapes import Size
from edge.model.network import Network
from edge.training.assignment import Targets
from edge.training.batches import Batch, Batches, Request
from edge.training.compute import Compute
from edge.training.hyperparameters import Hyperparameters
from edge.training.image_store import ImageStore
from edge.training.matching import predictions_of
from edge.training.optimiser import Optimiser
from edge.training.recipe import recipe_for

# Half of each batch looks as the camera sees it; the other half shows what the recording happens not to.
_VIEWS = (
    Hyperparameters(mosaic=0, scale=0.05, translation=0.03, flip=0, hue=0.005, saturation=0.1, value=0.1),
    Hyperparameters(mosaic=0.5, scale=0.3, translation=0.2, hue=0.1),
)
_IMAGES_PER_VIEW = 2
_OPTIMISING = Hyperparameters(optimiser="adamw", learning_rate=0.0008, weight_decay=0, warmup=0.04)
_LEAST_OBJECTNESS = 0.02  # below it in both networks, a prediction's box and class do not matter
_BOX_GAIN = 5.0
_TYPICAL_MASS = 10.0  # of objectness in an image with a few objects


class Imitation:
    """The loss between a student and a teacher, of whose classes it has those in `class_ids`."""

    def __init__(self, teacher: Network, class_ids: Sequence[int], optimiser: Optimiser) -> None:
        self.teacher = copy.deepcopy(teacher).to(
            optimiser.compute.device, optimiser.dtype, memory_format=torch.channels_last
        )  # type: ignore[call-overload]
        self.class_ids, self.dtype = list(class_ids), optimiser.dtype
        self.narrowed = len(class_ids) < len(teacher.architecture.class_names)

    def wanted(self, logits: Tensor) -> Tensor:
        """The teacher's probabilities, as the student's classes would have to give them."""
        values = logits.float().sigmoid()
        if not self.narrowed:
            return values
        box, objectness, classes = values.split([OBJECTNESS, 1, values.shape[1] - OBJECTNESS - 1], dim=1)
        kept = classes[:, self.class_ids]
        objectness = objectness * (kept.amax(1, keepdim=True) / classes.amax(1, keepdim=True)) ** 4
        # A lone class scores its objectness.
        return torch.cat([box, objectness * kept if len(self.class_ids) == 1 else objectness, kept], dim=1)

    def __call__(self, images: Tensor, grids: Sequence[Tensor], _targets: Targets) -> Tensor:
        with torch.no_grad():
            taught = self.teacher(images.to(self.dtype))
        terms = []
        for head, grid, lesson in zip(self.teacher.architecture.heads, grids, taught, strict=True):
            student, teacher = predictions_of(head, grid), predictions_of(head, lesson)
            objectness, wanted_objectness = student[:, OBJECTNESS].float(), teacher[:, OBJECTNESS].float().sigmoid()
            rows = (wanted_objectness.maximum(objectness.detach().sigmoid()) > _LEAST_OBJECTNESS).nonzero()[:, 0]
            chosen, wanted = student.index_select(0, rows).float(), self.wanted(teacher[rows])
            wanted_objectness[rows] = weight = wanted[:, OBJECTNESS]
            box = (chosen[:, :OBJECTNESS].sigmoid() - wanted[:, :OBJECTNESS]).abs().mean(1)
            classes = cross_entropy(chosen[:, OBJECTNESS + 1 :], wanted[:, OBJECTNESS + 1 :], reduction="none").sum(1)
            presence = cross_entropy(objectness, wanted_objectness, reduction="sum")
            terms.append(torch.stack([_BOX_GAIN * weight @ box, presence, weight @ classes]))
        return torch.stack(terms).sum(0) / (_TYPICAL_MASS * len(images) ** 2)


def distil(
    student: Network,
    teacher: Network,
    class_ids: Sequence[int],
    samples: Sequence[Sample],
    sizes: Sequence[Size],
    compute: Compute,
    seconds: float,
) -> tuple[Network, int]:
    """The trained student, and how many steps it took."""
    with closing(ImageStore(samples, sizes)) as store:
        multiple = student.architecture.size_multiple
        views = [Batches(store, hyper, _IMAGES_PER_VIEW, multiple, seed) for seed, hyper in enumerate(_VIEWS)]
        optimiser = Optimiser(student, recipe_for(_OPTIMISING, len(samples), 1, 1), compute)
        imitation, started = Imitation(teacher, class_ids, optimiser), time.monotonic()
        with tqdm(desc="Tuning", total=round(seconds), unit="s", leave=False, disable=None) as bar:
            for number in count():
                if (elapsed := time.monotonic() - started) >= seconds:
                    break
                parts = [view.make(Request(number)) for view in views]
                batch = Batch(np.concatenate([part.pixels for part in parts]), parts[0].targets)
                optimiser.step(imitation, [batch], elapsed / seconds)
                bar.update(int(elapsed) - bar.n)
    return optimiser.average.cpu(), optimiser.steps
