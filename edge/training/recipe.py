"""The defaults that follow a dataset's size.

The published YOLOv5 recipe is made for COCO, with its 1,800 optimiser steps an epoch. A few hundred images give it a
handful, so its warm-up and its EMA outlast the run. Here a small set steps after every batch, with an optimiser that
needs few steps, and the published recipe takes over as the set grows.
"""

import math
from dataclasses import dataclass, fields

from edge.training.hyperparameters import Hyperparameters

LARGE_DATASET = 10_000  # images
_LEAST_STEPS_PER_EPOCH = 100  # before gradients are accumulated
_MOST_IMAGES_PER_STEP = 64
_WARMUP_EPOCHS, _LONGEST_WARMUP = 3, 0.1
_TRAINED_PER_VALIDATED, _RAREST_VALIDATION = 10, 5
# The class loss is weighted by the count of classes. Under the weight of a few, a short run hardly tells them apart.
_CLASSES_TUNING, _CLASSES_FROM_SCRATCH = 8, 32
ADAMW_RATES = 0.003, 0.0  # the default, and the least for a head's outputs


@dataclass(frozen=True)
class Recipe:
    """How to optimise. Each field is a hyper-parameter, with its value settled."""

    optimiser: str
    learning_rate: float
    output_rate: float
    final_rate: float
    momentum: float
    weight_decay: float
    warmup: float
    images_per_step: int
    ema_decay: float
    validate_every: int
    least_classes: int

    def rate_at(self, progress: float) -> float:
        """The learning rate when `progress`, a share of the run, is done: a linear warm-up, then half a cosine."""
        if progress < self.warmup:
            return self.learning_rate * progress / self.warmup
        fall = (1 - math.cos(math.pi * min(1, (progress - self.warmup) / (1 - self.warmup)))) / 2
        return self.learning_rate * (1 - fall * (1 - self.final_rate))


def default_epochs(images: int, *, pretrained: bool) -> int:
    """Enough to see 20,000 images when fine-tuning, and three times as many from scratch."""
    return min(max(round(20_000 / images), 30), 200) * (1 if pretrained else 3)


def recipe_for(
    hyper: Hyperparameters,
    images: int,
    validation_images: int,
    epochs: int,
    *,
    pretrained: bool = True,
    adamw_rates: tuple[float, float] = ADAMW_RATES,
) -> Recipe:
    optimiser = hyper.optimiser or ("adamw" if images < LARGE_DATASET else "sgd")
    rate, least_output_rate, momentum, decay = (
        (*adamw_rates, 0.9, 0.05) if optimiser == "adamw" else (0.01, 0.0, 0.937, 0.0005)
    )
    by_size = Recipe(
        optimiser,
        rate,
        max(least_output_rate / (hyper.learning_rate or rate), 1.0),
        hyper.final_rate,
        momentum,
        decay,
        warmup=min(_WARMUP_EPOCHS / epochs, _LONGEST_WARMUP),
        images_per_step=min(max(images // _LEAST_STEPS_PER_EPOCH, 1), _MOST_IMAGES_PER_STEP),
        ema_decay=hyper.ema_decay,
        least_classes=(_CLASSES_TUNING if pretrained else _CLASSES_FROM_SCRATCH) if images < LARGE_DATASET else 1,
        validate_every=min(max(math.ceil(_TRAINED_PER_VALIDATED * validation_images / images), 1), _RAREST_VALIDATION),
    )
    chosen = hyper.model_dump(include={field.name for field in fields(Recipe)}, exclude_none=True)
    return Recipe(**vars(by_size) | chosen)
