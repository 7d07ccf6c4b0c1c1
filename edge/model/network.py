"""An architecture as a torch module."""

import math
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.detection.decoding import OBJECTNESS, Head
from edge.model.architecture import IMAGE, LEAKY_SLOPE, Activation, Architecture, Layer

NORM_EPSILON = 1e-3
NORM_MOMENTUM = 0.03

ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "linear": lambda values: values,
    "silu": functional.silu,
    "relu": functional.relu,
    "hardswish": functional.hardswish,
    "leaky": lambda values: functional.leaky_relu(values, LEAKY_SLOPE),
    "mish": functional.mish,
}
HOMOGENEOUS = ("linear", "relu", "leaky")  # scaling the input scales the output alike


def _padded(layer: Layer, values: Tensor, fill: float) -> tuple[Tensor, tuple[int, int]]:
    """Even padding is left to the operator, which needs no copy for it."""
    top, left, bottom, right = layer.padding
    if (top, left) == (bottom, right):
        return values, (top, left)
    return functional.pad(values, (left, right, top, bottom), value=fill), (0, 0)


def convolve(layer: Layer, values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    values, padding = _padded(layer, values, 0.0)
    return functional.conv2d(values, weight, bias, layer.stride, padding)


def apply_weightless(layer: Layer, inputs: Sequence[Tensor]) -> Tensor:
    match layer.kind:
        case "add":
            return inputs[0] + inputs[1]
        case "concat":
            return torch.cat(list(inputs), dim=1)
        case "pool":
            values, padding = _padded(layer, inputs[0], -torch.inf)
            return functional.max_pool2d(values, layer.kernel, layer.stride, padding)
        case "upsample":
            upsampled: Tensor = functional.interpolate(inputs[0], scale_factor=layer.stride)
            return upsampled
        case "space_to_depth":
            blocks: Tensor = inputs[0].unflatten(3, (-1, 2)).unflatten(2, (-1, 2))
            return blocks.permute(0, 2, 4, 3, 5, 1).flatten(3).permute(0, 3, 1, 2)
        case "reorg":
            batch, channels, rows, columns = inputs[0].shape
            scattered = inputs[0].reshape(batch, -1, 2, columns, 2).permute(0, 2, 4, 1, 3)
            return scattered.reshape(batch, 4 * channels, rows // 2, columns // 2)
    raise ValueError(f"unknown kind of layer {layer.kind!r}")


def with_own_classes(head: Head, outputs: Tensor) -> Tensor:
    """Repeat shared classes, so that each prediction has its own. The head's channels are the first dimension."""
    if not head.dense:
        return outputs
    cells = outputs.unflatten(0, (math.prod(head.grid), -1))
    boxes, classes = cells[:, : head.classes_start].split(OBJECTNESS + 1, dim=1), cells[:, head.classes_start :]
    return torch.cat([part for box in boxes for part in (box, classes)], dim=1).flatten(0, 1)


def _as_grid(head: Head, outputs: Tensor) -> Tensor:
    if not head.dense:
        return outputs
    return with_own_classes(head, outputs.flatten(1).T).T.reshape(len(outputs), *head.grid, -1).permute(0, 3, 1, 2)


def last_uses(layers: Sequence[Layer]) -> dict[str, list[str]]:
    """For each layer, the tensors that nothing reads after it."""
    last_reader = {source: layer.name for layer in layers for source in layer.sources}
    return {layer.name: [name for name in set(layer.sources) if last_reader[name] == layer.name] for layer in layers}


class Conv(nn.Module):
    """Convolution, batch norm and activation."""

    def __init__(self, layer: Layer, inputs: int) -> None:
        super().__init__()
        self.layer = layer
        self.conv = nn.Conv2d(inputs, layer.channels, layer.kernel, bias=not layer.norm)
        self.norm = nn.BatchNorm2d(layer.channels, NORM_EPSILON, NORM_MOMENTUM) if layer.norm else None

    def forward(self, values: Tensor) -> Tensor:
        values = convolve(self.layer, values, self.conv.weight, self.conv.bias)
        return ACTIVATIONS[self.layer.activation](self.norm(values) if self.norm else values)

    @torch.no_grad()
    def folded(self) -> tuple[Tensor, Tensor]:
        """The weight and bias of one convolution that does the batch norm's work too."""
        weight, bias, norm = self.conv.weight, self.conv.bias, self.norm
        if norm:
            assert norm.running_mean is not None and norm.running_var is not None
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            return weight * gain[:, None, None, None], norm.bias - norm.running_mean * gain
        assert bias is not None
        return weight.clone(), bias.clone()


class Network(nn.Module):
    """Takes RGB in 0 to 1 and gives each head's logits, both as (batch, channels, rows, columns)."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        channels = {IMAGE: 3} | {layer.name: layer.channels for layer in architecture.layers}
        self.convs = nn.ModuleDict(
            {
                layer.name: Conv(layer, channels[layer.sources[0]])
                for layer in architecture.layers
                if layer.kind == "conv"
            }
        )
        self._finished = last_uses(architecture.layers)

    def conv(self, name: str) -> Conv:
        module = self.convs[name]
        assert isinstance(module, Conv)
        return module

    def forward(self, images: Tensor) -> list[Tensor]:
        tensors = {IMAGE: images}
        for layer in self.architecture.layers:
            inputs = [tensors[source] for source in layer.sources]
            is_conv = layer.kind == "conv"
            tensors[layer.name] = self.convs[layer.name](*inputs) if is_conv else apply_weightless(layer, inputs)
            for name in self._finished[layer.name]:
                del tensors[name]
        return [_as_grid(head, tensors[head.name]) for head in self.architecture.heads]


def as_network_input(canvases: Tensor) -> Tensor:
    """BGR bytes as (batch, rows, columns, 3) to what a Network takes, laid out channels-last."""
    return canvases.flip(3).permute(0, 3, 1, 2).float().div_(255)
