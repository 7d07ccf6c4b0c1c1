"""A network as plain data: a list of primitive layers, and the heads among them.

Checkpoints store this list, so training, calibration and every converter handle a few kinds of layer and know nothing
of blocks or generations.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from edge.bundle import head_from_json
from edge.decoding import OBJECTNESS, Head

IMAGE = "image"  # the name by which layers refer to the input

Kind = Literal["conv", "add", "concat", "pool", "upsample"]
Activation = Literal["linear", "silu", "relu", "hardswish", "leaky"]
LEAKY_SLOPE = 0.1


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

    @staticmethod
    def from_json(record: Mapping[str, Any]) -> "Architecture":
        """The inverse of `dataclasses.asdict` and a trip through JSON."""
        layers = tuple(
            Layer(**{key: tuple(value) if isinstance(value, list) else value for key, value in layer.items()})  # type: ignore[arg-type]
            for layer in record["layers"]
        )
        heads = tuple(map(head_from_json, record["heads"]))
        return Architecture(record["name"], layers, heads, tuple(record["class_names"]))


@dataclass
class Builder:
    """Collects layers. Each method adds one and returns its name, for later layers to take as their source."""

    activation: Activation = "silu"
    layers: dict[str, Layer] = field(default_factory=dict)
    heads: list[Head] = field(default_factory=list)

    def channels(self, name: str) -> int:
        return 3 if name == IMAGE else self.layers[name].channels

    def stride_of(self, name: str) -> int:
        """Input pixels per cell of a layer's output."""
        if name == IMAGE:
            return 1
        layer = self.layers[name]
        before = self.stride_of(layer.sources[0])
        return before // layer.stride[0] if layer.kind == "upsample" else before * layer.stride[0]

    def append(self, layer: Layer) -> str:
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
        before, after = (kernel - stride) // 2, (kernel - stride + 1) // 2
        window = (kernel, kernel), (stride, stride), (before, before, after, after)
        return self.append(Layer(name, "pool", (source,), self.channels(source), *window))

    def upsample(self, name: str, source: str) -> str:
        return self.append(Layer(name, "upsample", (source,), self.channels(source), stride=(2, 2)))

    def head(self, source: str, anchors: Sequence[Sequence[float]], classes: int) -> str:
        name = f"head{len(self.heads)}"
        sizes = tuple((float(width), float(height)) for width, height in anchors)
        self.heads.append(Head(name, self.stride_of(source), sizes))
        return self.append(Layer(name, "conv", (source,), len(anchors) * (OBJECTNESS + 1 + classes)))

    def finish(self, name: str, class_names: Sequence[str]) -> Architecture:
        heads = sorted(self.heads, key=lambda head: head.stride)
        return Architecture(name, tuple(self.layers.values()), tuple(heads), tuple(class_names))
