"""The inference graph: an architecture's layers with batch norm and preprocessing folded into the weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from torch import Tensor

from edge.decoding import Head
from edge.model.architecture import IMAGE, Layer
from edge.model.network import ACTIVATIONS, Network, apply_weightless, convolve


class Weights(NamedTuple):
    kernel: Tensor  # (outputs, inputs, rows, columns)
    bias: Tensor


@dataclass(frozen=True, eq=False)
class Graph:
    """Takes the camera's BGR bytes, 0 to 255, as (batch, channels, rows, columns)."""

    layers: tuple[Layer, ...]
    weights: Mapping[str, Weights]
    heads: tuple[Head, ...]

    @staticmethod
    def of(network: Network) -> "Graph":
        layers = network.architecture.layers
        weights = {}
        for layer in layers:
            if layer.kind == "conv":
                kernel, bias = network.conv(layer.name).folded()
                weights[layer.name] = Weights(kernel.flip(1) / 255 if layer.sources == (IMAGE,) else kernel, bias)
        return Graph(layers, weights, network.architecture.heads)

    @cached_property
    def by_name(self) -> dict[str, Layer]:
        return {layer.name: layer for layer in self.layers}

    @cached_property
    def body(self) -> tuple[Layer, ...]:
        """Every layer but the heads."""
        heads = {head.name for head in self.heads}
        return tuple(layer for layer in self.layers if layer.name not in heads)

    def readers(self, name: str) -> list[Layer]:
        return [layer for layer in self.layers if name in layer.sources]

    def apply(self, layer: Layer, inputs: Sequence[Tensor]) -> Tensor:
        if layer.kind != "conv":
            return apply_weightless(layer, inputs)
        return ACTIVATIONS[layer.activation](convolve(layer, inputs[0], *self.weights[layer.name]))

    def run(self, pixels: Tensor) -> dict[str, Tensor]:
        """Every layer's output."""
        tensors = {IMAGE: pixels}
        for layer in self.layers:
            tensors[layer.name] = self.apply(layer, [tensors[source] for source in layer.sources])
        return tensors
