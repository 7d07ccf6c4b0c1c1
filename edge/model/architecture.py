"""A network as plain data: a list of primitive layers, and the heads among them.

Checkpoints store this list, so training, calibration and every converter handle a few kinds of layer and know nothing
of blocks or generations.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

from edge.detection.heads import AnchorHead, Head, head_from_json, with_tuples
from edge.detection.shapes import Size, input_sizes
from targets.errors import UserError

IMAGE = "image"  # the name by which layers refer to the input

Kind = Literal["conv", "add", "concat", "pool", "upsample", "space_to_depth", "reorg", "slice", "attention"]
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
    groups: int = 1  # of a convolution; a depthwise one has as many as channels
    start: int = 0  # a slice's first channel


class Preprocessing(NamedTuple):
    """What the weights expect of a pixel."""

    order: Literal["RGB", "BGR"] = "RGB"
    white: float = 1.0  # the value of a byte of 255


@dataclass(frozen=True)
class Architecture:
    name: str
    layers: tuple[Layer, ...]  # each after its sources
    heads: tuple[Head, ...]  # finest first
    class_names: tuple[str, ...]
    preprocessing: Preprocessing = Preprocessing()  # noqa: RUF009

    @property
    def head_outputs(self) -> dict[str, Head]:
        """The convolutions that give logits."""
        return {name: head for head in self.heads for name in head.outputs}

    @property
    def size_multiple(self) -> int:
        """Input sides must be multiples of this."""
        return max(head.stride for head in self.heads)

    @property
    def fixed_size(self) -> Size | None:
        """The only input that the network takes, if its head has one."""
        return self.heads[0].fixed_size

    @property
    def takes_one_size(self) -> bool:
        """Whether what a layer does depends on the input's size, so that a converted model serves just one."""
        return bool(self.fixed_size) or any(layer.kind == "reorg" for layer in self.layers)

    def input_sizes(self, text: str) -> list[Size]:
        """The inputs for `--size`. Where there can be only one, a bare number is the square."""
        sizes = input_sizes(text, self.size_multiple)
        if self.fixed_size and self.fixed_size not in sizes:
            raise UserError(f"these weights take {self.fixed_size} alone; leave --size out")
        return [self.fixed_size or sizes[-1]] if self.takes_one_size else sizes

    def sized_for(self, text: str) -> "Architecture":
        """Made for `--size`, if it takes only one. The layer before such a head spans its grid."""
        if not self.fixed_size:
            return self
        size, (head,) = input_sizes(text, self.size_multiple)[-1], self.heads
        *body, spanning, output = self.layers
        head = head.sized_for(size)
        ends = replace(spanning, kernel=head.grid), replace(output, channels=head.widths(len(self.class_names))[0])
        return replace(self, layers=(*body, *ends), heads=(head,))

    @staticmethod
    def from_json(record: Mapping[str, Any]) -> "Architecture":
        """The inverse of `dataclasses.asdict` and a trip through JSON."""
        layers = tuple(Layer(**{key: with_tuples(value) for key, value in each.items()}) for each in record["layers"])
        heads = tuple(map(head_from_json, record["heads"]))
        preprocessing = Preprocessing(*record.get("preprocessing", ()))  # format 1 has none
        return Architecture(record["name"], layers, heads, tuple(record["class_names"]), preprocessing)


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

    def slice(self, name: str, source: str, start: int, channels: int) -> str:
        if not 0 <= start < start + channels <= self.channels(source):
            raise ValueError(f"{source} has no channels {start} to {start + channels}")
        return self.append(Layer(name, "slice", (source,), channels, start=start))

    def attention(self, name: str, queries: str, keys: str, values: str) -> str:
        """One head of it: at each position, the values weighted by softmax(query . keys / sqrt(their channels))."""
        return self.append(Layer(name, "attention", (queries, keys, values), self.channels(values)))

    def head(self, kind: type[Head], sources: Sequence[str], classes: int, **fields: Any) -> Head:
        """Add a head with these further `fields`, and its outputs, each of which reads one of `sources`."""
        self.heads.append(head := kind(f"head{len(self.heads)}", self.stride_of(sources[0]), **fields))
        for name, source, channels in zip(head.outputs, sources, head.widths(classes), strict=True):
            self.append(Layer(name, "conv", (source,), channels))
        return head

    def anchor_head(self, source: str, anchors: Sequence[Sequence[float]], classes: int, **fields: Any) -> str:
        sizes = tuple((float(width), float(height)) for width, height in anchors)
        return self.head(AnchorHead, [source], classes, **{"rule": "yolov5", "anchors": sizes} | fields).name

    def finish(self, name: str, class_names: Sequence[str]) -> Architecture:
        heads = sorted(self.heads, key=lambda head: head.stride)
        return Architecture(name, tuple(self.layers.values()), tuple(heads), tuple(class_names))
