"""A network as plain data: a list of primitive layers, and the heads among them.

Checkpoints store this list, so training, calibration and every converter handle a few kinds of layer and know nothing
of blocks or generations.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from edge.detection.bundle import head_from_json
from edge.detection.decoding import Head
from edge.detection.shapes import Size, input_sizes
from targets.errors import UserError

IMAGE = "image"  # the name by which layers refer to the input

Kind = Literal["conv", "add", "concat", "pool", "upsample", "space_to_depth", "reorg"]
Activation = Literal["linear", "silu", "relu", "hardswish", "leaky", "mish"]
LEAKY_SLOPE = 0.1
# Both turn blocks of positions into channels. Darknet's reorg also scatters rows, in an order that follows the size.
REARRANGING: tuple[Kind, ...] = ("space_to_depth", "reorg")


@dataclass(frozen=True)
class Layer:
    name: str
    kind: Kind
    sources: tuple[str, ...]
    channels: int
    kernel: tuple[int, int] = (1, 1)  # rows, columns
    stride: tuple[int, int] = (1, 1)
    padding: tuple[int, int, int, int] = (0, 0, 0, 0)  # top, left, bottom, right
    activation: Activation = "linear"
    norm: bool = False  # batch norm, in place of a bias


@dataclass(frozen=True)
class Architecture:
    name: str
    layers: tuple[Layer, ...]  # each after its sources
    heads: tuple[Head, ...]  # finest first
    class_names: tuple[str, ...]

    @property
    def size_multiple(self) -> int:
        """Input sides must be multiples of this."""
        return max(head.stride for head in self.heads)

    @property
    def fixed_size(self) -> Size | None:
        """The only input that a network with dense layers takes."""
        return next((Size(*map(round, head.anchors[0])) for head in self.heads if head.dense), None)

    @property
    def takes_one_size(self) -> bool:
        """Whether what a layer does depends on the input's size, so that a converted model serves just one."""
        return bool(self.fixed_size) or any(layer.kind == "reorg" for layer in self.layers)

    def input_sizes(self, text: str) -> list[Size]:
        """The inputs for `--size`. Where there can be only one, a bare number is the square."""
        sizes = input_sizes(text, self.size_multiple)
        if self.fixed_size and self.fixed_size not in sizes:
            raise UserError(f"these weights have dense layers, and take {self.fixed_size} alone; leave --size out")
        return [self.fixed_size or sizes[-1]] if self.takes_one_size else sizes

    def sized_for(self, text: str) -> "Architecture":
        """With its dense layers, if it has any, made for `--size`."""
        if not self.fixed_size:
            return self
        size, (head,) = input_sizes(text, self.size_multiple)[-1], self.heads
        *body, dense, output = self.layers
        head = replace(head, anchors=((float(size.width), float(size.height)),) * len(head.anchors))
        ends = replace(dense, kernel=head.grid), replace(output, channels=head.channels(len(self.class_names)))
        return replace(self, layers=(*body, *ends), heads=(head,))

    @staticmethod
    def from_json(record: Mapping[str, Any]) -> "Architecture":
        """The inverse of `dataclasses.asdict` and a trip through JSON."""
        layers = tuple(
            Layer(**{key: tuple(value) if isinstance(value, list) else value for key, value in layer.items()})  # type: ignore[arg-type]
            for layer in record["layers"]
        )
        heads = tuple(map(head_from_json, record["heads"]))
        return Architecture(record["name"], layers, heads, tuple(record["class_names"]))


def scaled_channels(channels: int, width: float) -> int:
    return math.ceil(channels * width / 8) * 8


@dataclass
class Builder:
    """Collects layers. Each method adds one and returns its name, for later layers to take as their source."""

    activation: Activation = "silu"
    layers: dict[str, Layer] = field(default_factory=dict)
    heads: list[Head] = field(default_factory=list)
    _strides: dict[str, int] = field(default_factory=lambda: {IMAGE: 1})

    def channels(self, name: str) -> int:
        return 3 if name == IMAGE else self.layers[name].channels

    def stride_of(self, name: str) -> int:
        """Input pixels per cell of a layer's output."""
        return self._strides[name]

    def append(self, layer: Layer) -> str:
        before, step = self._strides[layer.sources[0]], layer.stride[0]
        self._strides[layer.name] = before // step if layer.kind == "upsample" else before * step
        self.layers[layer.name] = layer
        return layer.name

    def conv(self, name: str, source: str, channels: int, kernel: int = 1, stride: int = 1) -> str:
        pad = (kernel - 1) // 2
        window = (kernel, kernel), (stride, stride), (pad, pad, pad, pad)
        return self.append(Layer(name, "conv", (source,), channels, *window, self.activation, norm=True))

    def add(self, name: str, first: str, second: str) -> str:
        return self.append(Layer(name, "add", (first, second), self.channels(first)))

    def concat(self, name: str, *sources: str) -> str:
        return self.append(Layer(name, "concat", sources, sum(map(self.channels, sources))))

    def pool(self, name: str, source: str, kernel: int, stride: int = 1) -> str:
        before = (kernel - 1) // 2
        after = max(kernel - stride - before, 0)
        window = (kernel, kernel), (stride, stride), (before, before, after, after)
        return self.append(Layer(name, "pool", (source,), self.channels(source), *window))

    def upsample(self, name: str, source: str, factor: int = 2) -> str:
        return self.append(Layer(name, "upsample", (source,), self.channels(source), stride=(factor, factor)))

    def rearrange(self, name: str, source: str, kind: Kind) -> str:
        return self.append(Layer(name, kind, (source,), 4 * self.channels(source), stride=(2, 2)))

    def head(self, source: str, anchors: Sequence[Sequence[float]], classes: int, **decoding: Any) -> str:
        """`decoding` sets further fields of the Head."""
        name = f"head{len(self.heads)}"
        sizes = tuple((float(width), float(height)) for width, height in anchors)
        self.heads.append(Head(name, self.stride_of(source), sizes, **decoding))
        return self.append(Layer(name, "conv", (source,), self.heads[-1].channels(classes)))

    def finish(self, name: str, class_names: Sequence[str]) -> Architecture:
        heads = sorted(self.heads, key=lambda head: head.stride)
        return Architecture(name, tuple(self.layers.values()), tuple(heads), tuple(class_names))
