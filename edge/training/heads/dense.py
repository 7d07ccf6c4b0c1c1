"""Training YOLOv1, whose dense layers need first weights of their own.

YOLOv1 was published on a backbone pretrained on ImageNet. From plain random weights it learns nothing in thousands of
steps: no shortcut crosses its 24 convolutions, and each cell of the dense layers asks them for different features.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from edge.detection.heads import AnchorHead
from edge.model.network import Network
from edge.training.batches import Targets
from edge.training.heads.anchored import PARTS
from edge.training.heads.base import HeadTraining
from edge.training.heads.summed_losses import yolov1_loss
from edge.training.hyperparameters import Hyperparameters
from targets.errors import UserError

_FIRST_BOX = [0.5, 0.5, 0.4, 0.4, 0.0]  # in the middle of its cell, and with no object
_RANDOM_SHARE, _CENTRE_GAIN = 0.1, 0.6
# Steps have a set size, so these make the dense layers, with their many inputs, move slower than the rest.
_DENSE_GAIN, _HIDDEN_GAIN = 15.0, 0.1


def _pass_through(weight: Tensor) -> None:
    """Let the kernel's centre rotate the channels, which keeps the signal whole from layer to layer."""
    outputs, inputs, rows, columns = weight.shape
    gain = _CENTRE_GAIN * math.sqrt(max(outputs / inputs, 1))
    weight.mul_(_RANDOM_SHARE)[..., rows // 2, columns // 2] += nn.init.orthogonal_(torch.empty(outputs, inputs), gain)


def _start_as_convolutions(network: Network, head: AnchorHead) -> None:
    """Give each cell its own hidden units, and every cell the same weights. Training then frees them all."""
    _, *backbone, hidden, output = map(network.conv, network.convs)
    for conv in backbone:
        _pass_through(conv.conv.weight)
    assert hidden.norm
    hidden.norm.weight.fill_(_HIDDEN_GAIN)
    cells = math.prod(head.grid)
    outputs = output.layer.channels // cells
    if units := hidden.layer.channels // cells:
        into = hidden.conv.weight[: cells * units].zero_().view(cells, units, -1, cells)
        out_of = output.conv.weight.zero_().view(cells, outputs, -1)[..., : cells * units].unflatten(2, (cells, -1))
        features = into.shape[2]
        into.diagonal(dim1=0, dim2=3).copy_(torch.randn(units, features, 1) * _DENSE_GAIN / math.sqrt(features))
        out_of.diagonal(dim1=0, dim2=2).copy_(torch.randn(outputs, units, 1) / math.sqrt(units))


class DenseTraining(HeadTraining[AnchorHead]):
    parts = PARTS
    unused = frozenset({"anchor_ratio"})

    def loss(
        self, heads: Sequence[AnchorHead], grids: Sequence[Tensor], targets: Targets, hyper: Hyperparameters, seen: int
    ) -> Tensor:
        return yolov1_loss(heads, grids, targets, hyper, seen)

    def first_biases(self, head: AnchorHead, classes: int) -> list[list[float]]:
        return [(_FIRST_BOX * head.predictions + [1 / classes] * classes) * head.class_groups]

    def start(self, network: Network, head: AnchorHead) -> None:
        _start_as_convolutions(network, head)
        super().start(network, head)

    def check(self, hyper: Hyperparameters, batch: int) -> None:
        if hyper.multi_scale or batch == 1:
            raise UserError("dense layers need one size and several images; set multi_scale: false and --batch over 1")
