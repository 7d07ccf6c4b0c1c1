"""What training asks of every kind of head."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

import torch
from torch import Tensor

from edge.detection.boxes import Floats
from edge.detection.heads import Head
from edge.model.network import Network
from edge.training.batches import Targets
from edge.training.hyperparameters import Hyperparameters
from edge.training.recipe import ADAMW_RATES

_OBJECTS_PER_PIXEL = 8 / 640**2  # of a typical photo

Kind = TypeVar("Kind", bound=Head)


def object_logit(head: Head) -> float:
    """How rarely one of the head's cells holds an object."""
    return math.log(_OBJECTS_PER_PIXEL * head.stride**2)


def even_class_logits(classes: int) -> list[float]:
    return [-math.log(max(classes - 1, 1))] * classes


class HeadTraining(ABC, Generic[Kind]):
    parts: tuple[str, ...]  # the names of the loss's terms
    unused: frozenset[str] = frozenset()  # hyper-parameters that change nothing, and so do not evolve
    trains_lone_class = False
    borrows_classes = False  # whether a new class starts from the old one that fires on its boxes

    @abstractmethod
    def loss(
        self, heads: Sequence[Kind], grids: Sequence[Tensor], targets: Targets, hyper: Hyperparameters, seen: int
    ) -> Tensor:
        """A batch's loss for each of `parts`, gains included, after the run has `seen` so many images."""

    @abstractmethod
    def first_biases(self, head: Kind, classes: int) -> list[list[float]]:
        """Each output's bias before training."""

    def adamw_rates(self, images: int) -> tuple[float, float]:
        """The default `learning_rate` for so many training images, and the least that the outputs take by default."""
        return ADAMW_RATES

    def start(self, network: Network, head: Kind) -> None:
        """Set what should not be random in a new network."""
        for name, bias in zip(
            head.outputs, self.first_biases(head, len(network.architecture.class_names)), strict=True
        ):
            network.get_parameter(f"convs.{name}.conv.bias").copy_(torch.tensor(bias))

    def fitted(self, heads: Sequence[Kind], sizes: Floats, hyper: Hyperparameters, seed: int) -> tuple[Kind, ...]:
        """The heads, made to suit boxes of these widths and heights in input pixels."""
        return tuple(heads)

    def check(self, hyper: Hyperparameters, batch: int) -> None:
        """Refuse settings that such a head cannot train with."""
