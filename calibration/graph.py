"""The inference graph: an architecture's layers with batch norm and preprocessing folded into the weights."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import torch
from torch import Tensor

from edge.detection.heads import Head
from edge.detection.shapes import Size
from edge.model.architecture import IMAGE, Layer
from edge.model.network import ACTIVATIONS, Network, apply_weightless, convolve


class Weights(NamedTuple):
    kernel: Tensor  # (outputs, inputs, rows, columns)
    bias: Tensor


def gate_name(head: Head) -> str:
    return f"{head.name}_bound"


def _fold_slices(layers: dict[str, Layer], weights: dict[str, Weights]) -> None:
    """Slices would be copies. Those of a convolution become convolutions, and any other a choice of channels."""
    read_whole = {source for layer in layers.values() if layer.kind != "slice" for source in layer.sources}
    sliced = {layer.sources[0] for layer in layers.values() if layer.kind == "slice"}
    split = {name for name in sliced - read_whole if name in weights and layers[name].groups == 1}
    for name, layer in layers.items():
        if layer.kind == "slice":
            source, rows = layers[layer.sources[0]], slice(layer.start, layer.start + layer.channels)
            if source.name in split:
                layers[name] = replace(source, name=name, channels=layer.channels)
                weights[name] = Weights(*(tensor[rows] for tensor in weights[source.name]))
            else:
                layers[name] = replace(layer, kind="conv", start=0)
                weights[name] = Weights(torch.eye(source.channels)[rows, :, None, None], torch.zeros(layer.channels))
    for name in split:
        del layers[name], weights[name]


def _add_gate(head: Head, classes: int, layers: dict[str, Layer], weights: dict[str, Weights]) -> None:
    if order := head.logit_order(classes):
        weights[head.name] = Weights(*(tensor[order] for tensor in weights[head.name]))
        layers[head.name] = replace(layers[head.name], channels=len(order))
    channels = [(name, row) for name in head.outputs for row in range(layers[name].channels)]
    wanted = torch.arange(len(channels)).view(head.predictions * math.prod(head.grid), -1)[:, head.gate].flatten()
    output, rows = channels[wanted[0]][0], [channels[index][1] for index in wanted]
    weights[gate_name(head)] = Weights(*(tensor[rows] for tensor in weights[output]))
    layers[gate_name(head)] = replace(layers[output], name=gate_name(head), channels=len(rows))


@dataclass(frozen=True, eq=False)
class Graph:
    """Takes the camera's BGR bytes, 0 to 255, as (batch, channels, rows, columns).

    Beside each head stands its gate: a convolution for those of its logits that bound a score.
    """

    layers: tuple[Layer, ...]
    weights: Mapping[str, Weights]
    heads: tuple[Head, ...]
    classes: int
    size: Size | None = None  # of the input, where it serves only one
    sparse: frozenset[str] = frozenset()  # layers ahead of a head's outputs that are computed only where the gate opens
    whole: bool = False  # whether the file will hold the heads' outputs too, so that their kernels are rounded

    @staticmethod
    def of(network: Network, size: Size | None = None) -> "Graph":
        architecture, weights = network.architecture, {}
        layers, (order, white) = {layer.name: layer for layer in architecture.layers}, architecture.preprocessing
        for layer in layers.values():
            if layer.kind == "conv":
                kernel, bias = network.conv(layer.name).folded()
                if layer.sources == (IMAGE,):
                    kernel = (kernel.flip(1) if order == "RGB" else kernel) / (255 / white)
                weights[layer.name] = Weights(kernel, bias)
        _fold_slices(layers, weights)
        for head in architecture.heads:
            _add_gate(head, len(architecture.class_names), layers, weights)
        return Graph(tuple(layers.values()), weights, architecture.heads, len(architecture.class_names), size)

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
        """What a model file holds: every layer but the heads' outputs and the sparse ones."""
        heads = self.sparse | {name for head in self.heads for name in head.outputs}
        return tuple(layer for layer in self.layers if layer.name not in heads)

    def branch(self, output: str) -> list[Layer]:
        """The layers that compute a head's output from what the model file gives."""
        layers = [self.by_name[output]]
        while layers[0].sources[0] in self.sparse:
            layers.insert(0, self.by_name[layers[0].sources[0]])
        return layers

    def readers(self, name: str) -> list[Layer]:
        return [layer for layer in self.layers if name in layer.sources]

    def is_depthwise(self, layer: Layer) -> bool:
        return layer.groups > 1 and layer.groups == layer.channels and self.weights[layer.name].kernel.shape[1] == 1

    def attention_scale(self, layer: Layer) -> float:
        return 1 / math.sqrt(self.by_name[layer.sources[0]].channels)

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
        shape = 1, self.input_channels, size.height, 3 * size.width // self.input_channels
        outputs = replace(self, weights=weights).run(torch.empty(shape, device="meta"))
        return {name: output.shape for name, output in outputs.items()}

    def multiply_adds(self, size: Size) -> dict[str, int]:
        """For each convolution of the body, on one image."""
        shapes, convs = self.shapes(size), [layer.name for layer in self.body if layer.kind == "conv"]
        return {name: shapes[name][2:].numel() * self.weights[name].kernel.numel() for name in convs}
