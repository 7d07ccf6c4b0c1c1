"""The inference graph: an architecture's layers with batch norm and preprocessing folded into the weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from edge.detection.decoding import OBJECTNESS, Head
from edge.detection.shapes import Size
from edge.model.architecture import IMAGE, Layer
from edge.model.network import ACTIVATIONS, Network, apply_weightless, convolve, with_own_classes


class Weights(NamedTuple):
    kernel: Tensor  # (outputs, inputs, rows, columns)
    bias: Tensor


def gate_name(head: Head) -> str:
    return f"{head.name}_objectness"


@dataclass(frozen=True, eq=False)
class Graph:
    """Takes the camera's BGR bytes, 0 to 255, as (batch, channels, rows, columns).

    Beside each head stands its gate: the same convolution for the objectness alone (see `edge.detection.thin_head`).
    """

    layers: tuple[Layer, ...]
    weights: Mapping[str, Weights]
    heads: tuple[Head, ...]
    size: Size | None = None  # of the input, where it serves only one

    @staticmethod
    def of(network: Network, size: Size | None = None) -> "Graph":
        layers = {layer.name: layer for layer in network.architecture.layers}
        weights = {}
        for layer in layers.values():
            if layer.kind == "conv":
                kernel, bias = network.conv(layer.name).folded()
                weights[layer.name] = Weights(kernel.flip(1) / 255 if layer.sources == (IMAGE,) else kernel, bias)
        for head in network.architecture.heads:
            kernel, bias = (with_own_classes(head, tensor) for tensor in weights[head.name])
            objectness = slice(OBJECTNESS, None, len(bias) // head.predictions)
            for name, rows in ((head.name, slice(None)), (gate_name(head), objectness)):
                weights[name] = Weights(kernel[rows], bias[rows])
                layers[name] = replace(layers[head.name], name=name, channels=len(bias[rows]))
        return Graph(tuple(layers.values()), weights, network.architecture.heads, size)

    @property
    def any_size(self) -> Size:
        """An input that the graph takes, for tools that need one."""
        side = max(head.stride for head in self.heads) * 7
        return self.size or Size(side, side)

    @property
    def gates(self) -> list[str]:
        return [gate_name(head) for head in self.heads]

    @property
    def input_channels(self) -> int:
        return self.weights[self.layers[0].name].kernel.shape[1]

    @cached_property
    def by_name(self) -> dict[str, Layer]:
        return {layer.name: layer for layer in self.layers}

    @cached_property
    def body(self) -> tuple[Layer, ...]:
        """What a model file holds: every layer but the heads."""
        heads = {head.name for head in self.heads}
        return tuple(layer for layer in self.layers if layer.name not in heads)

    def readers(self, name: str) -> list[Layer]:
        return [layer for layer in self.layers if name in layer.sources]

    def apply(self, layer: Layer, inputs: Sequence[Tensor]) -> Tensor:
        if layer.kind != "conv":
            return apply_weightless(layer, inputs)
        return ACTIVATIONS[layer.activation](convolve(layer, inputs[0], *self.weights[layer.name]))

    def apply_to_all(self, layer: Layer, tensors: Mapping[str, Sequence[Tensor]]) -> list[Tensor]:
        """One layer on many images. Outputs are kept in half precision, to save memory."""
        images = zip(*(tensors[source] for source in layer.sources), strict=True)
        return [self.apply(layer, [part.float() for part in inputs]).half() for inputs in images]

    def run(self, pixels: Tensor) -> dict[str, Tensor]:
        """Every layer's output."""
        tensors = {IMAGE: pixels}
        for layer in self.layers:
            tensors[layer.name] = self.apply(layer, [tensors[source] for source in layer.sources])
        return tensors

    def shapes(self, size: Size) -> dict[str, torch.Size]:
        """Of every layer's output, on one image."""
        weights = {name: Weights(kernel.to("meta"), bias.to("meta")) for name, (kernel, bias) in self.weights.items()}
        outputs = replace(self, weights=weights).run(torch.empty(1, 3, size.height, size.width, device="meta"))
        return {name: output.shape for name, output in outputs.items()}

    def multiply_adds(self, size: Size) -> dict[str, int]:
        """For each convolution of the body, on one image."""
        shapes, convs = self.shapes(size), [layer.name for layer in self.body if layer.kind == "conv"]
        return {name: shapes[name][2:].numel() * self.weights[name].kernel.numel() for name in convs}
