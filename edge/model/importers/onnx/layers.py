"""From the operators before a graph's heads to layers."""

import itertools
import math
from collections.abc import Callable, Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from edge.model.architecture import IMAGE, Builder, Layer
from edge.model.importers.focus import focus_as_conv
from edge.model.importers.onnx import activations, attention
from edge.model.importers.onnx.attention import Channels, Scores, Tokens
from edge.model.importers.onnx.graph import Node, Unsupported
from edge.model.importers.onnx.trace import Trace

OPERATORS = activations.OPERATORS | {"Conv", "Add", "Concat", "MaxPool", "Resize", "Split", "Slice", "Cast", "Identity"}
OPERATORS |= {"Reshape", "Transpose", "MatMul", "Softmax"}


class Sampled(NamedTuple):
    """Every other row or column of a layer, from these offsets. None is every one."""

    layer: str
    row: int | None = None
    column: int | None = None


class Focused(NamedTuple):
    """Four samplings of a layer, stacked as Focus does."""

    layer: str


Value = str | Sampled | Focused | Tokens | Scores  # a plain feature map is its layer's name


class Translation:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.graph, self.net = trace, trace.graph, Builder()
        self.values: dict[str, Value] = {self.graph.inputs[0].name: IMAGE}
        self.weights: dict[str, tuple[Tensor, Tensor]] = {}  # and biases, of each convolution
        self.makers: dict[str, Node] = {}  # the operator whose output each layer gives
        self._parts: dict[Channels, str] = {}
        self._pools: dict[tuple[str, int], str] = {}
        self._operators: dict[str, Callable[[Node, list[Value]], Value | None]] = {
            **dict.fromkeys(("Cast", "Identity"), lambda _, inputs: inputs[0]),
            "Add": self._add,
            "Concat": self._concat,
            "MatMul": self._attend,
            "MaxPool": self._pool,
            "Reshape": self._reshape,
            "Resize": self._upsample,
            "Slice": self._slice,
        }

    def translate(self, nodes: Iterable[Node]) -> None:
        done: set[Node] = set()
        for node in nodes:
            if node in done:
                continue
            if not all(name in self.values for name in self.graph.sources(node)):
                raise Unsupported(node, "reads from the middle of a layer")
            inputs = [self.values[name] for name in self.graph.sources(node)]
            if node.operator == "Conv":
                ending = activations.ending_of(self.graph, node)
                done.update(ending.nodes)
                self._record(ending.nodes[-1], self._conv(node, inputs[0], ending))
            elif node.operator == "Split":
                self._split(node, inputs[0])
            else:
                value = self._operators.get(node.operator, lambda *_: None)(node, inputs)
                self._record(node, value or attention.step(node, list(inputs), self._factor(node)))

    def _record(self, node: Node, value: Value) -> None:
        self.values[node.output] = value
        if isinstance(value, str):
            stride, size = self.net.stride_of(value), self.trace.size
            if [side * stride for side in self.trace.shapes[node.output][2:]] != [size.height, size.width]:
                raise Unsupported(node, "has a window or a size that does not divide the picture evenly")
            self.makers.setdefault(value, node)

    def _name(self, kind: str) -> str:
        return f"layer{len(self.net.layers)}_{kind}"

    def _factor(self, node: Node) -> float | None:
        constants = [self.trace[name] for name in node.inputs if name not in self.graph.varying and name]
        return float(constants[0].item()) if [each.size for each in constants] == [1] else None

    def parameters(self, conv: Node) -> tuple[Tensor, Tensor]:
        """A convolution's weight and bias, with its batch norm folded in."""
        weight = torch.tensor(self.trace.constant(conv, 1))
        bias = torch.tensor(self.trace.constant(conv, 2, [0.0] * len(weight)), dtype=torch.float32)
        if norm := activations.ending_of(self.graph, conv).norm:
            scale, shift, mean, variance = (torch.tensor(self.trace.constant(norm, at)) for at in range(1, 5))
            gain = scale / (variance + norm.attribute("epsilon", 1e-5)).sqrt()
            return weight * gain[:, None, None, None], (bias - mean) * gain + shift
        return weight, bias

    def _conv(self, node: Node, source: Value, ending: activations.Ending) -> str:
        weight, bias = self.parameters(node)
        stride, padding = node.attribute("strides", [1, 1]), node.attribute("pads", [0] * 4)
        groups = node.attribute("group", 1)
        if isinstance(source, Focused) and groups == 1:
            weight, source = focus_as_conv(weight), source.layer
            stride, padding = [2 * step for step in stride], [2 * pad for pad in padding]
        is_plain = set(node.attribute("dilations", [1])) == {1} and node.attribute("auto_pad", b"NOTSET") == b"NOTSET"
        if not isinstance(source, str) or weight.ndim != 4 or not is_plain:
            raise Unsupported(node, "is dilated, is padded automatically or reads no feature map")
        name, window = self._name("conv"), ((weight.shape[2], weight.shape[3]), tuple(stride), tuple(padding))
        self.weights[name] = weight, bias
        return self.net.append(Layer(name, "conv", (source,), len(weight), *window, ending.activation, groups=groups))

    def _add(self, node: Node, inputs: list[Value]) -> Value | None:
        match inputs:
            case [str(first), str(second)] if len({self.trace.shapes[name] for name in node.inputs}) == 1:
                return self.net.add(self._name("add"), first, second)
        return None

    def _concat(self, node: Node, inputs: list[Value]) -> Value | None:
        if node.attribute("axis") not in (1, -3) or len(inputs) != len(node.inputs):
            return None
        if isinstance(first := inputs[0], Sampled):
            quarters = [Sampled(first.layer, row, column) for column in range(2) for row in range(2)]
            return Focused(first.layer) if inputs == quarters else None
        layers = [value for value in inputs if isinstance(value, str)]
        return self.net.concat(self._name("concat"), *layers) if layers == inputs else None

    def _pool(self, node: Node, inputs: list[Value]) -> Value | None:
        kernel, stride = node.attribute("kernel_shape")[0], node.attribute("strides", [1])[0]
        if not isinstance(source := inputs[0], str):
            return None
        if stride > 1 or kernel % 2 == 0 or kernel == 1:
            return self.net.pool(self._name("pool"), source, kernel, stride)
        # SPP's pools of k, 2k - 1 and 3k - 2 equal SPPF's three of k in series, which are quicker.
        beside = (each for each in self.graph.readers[node.inputs[0]] if each.operator == "MaxPool")
        reaches = (each.attribute("kernel_shape")[0] - 1 for each in beside)
        reach = min(each for each in reaches if each > 0 and each % 2 == 0 and (kernel - 1) % each == 0)
        for _ in range((kernel - 1) // reach):
            if (source, reach) not in self._pools:
                self._pools[source, reach] = self.net.pool(self._name("pool"), source, reach + 1)
            source = self._pools[source, reach]
        return source

    def _upsample(self, node: Node, inputs: list[Value]) -> Value | None:
        factor = self.trace.shapes[node.output][-1] // self.trace.shapes[node.inputs[0]][-1]
        if node.attribute("mode", b"nearest") != b"nearest" or not factor or not isinstance(inputs[0], str):
            raise Unsupported(node, "is not a nearest upsampling")
        return self.net.upsample(self._name("upsample"), inputs[0], factor)

    def _layer_of(self, part: Channels) -> str:
        if part not in self._parts:
            self._parts[part] = self.net.slice(self._name("slice"), *part)
        return self._parts[part]

    def _cut(self, node: Node, source: Value, axis: int, start: int, width: int) -> Value:
        if isinstance(source, str) and axis % 4 == 1:
            return self._layer_of(Channels(source, start, width))
        if isinstance(source, Tokens) and axis % 4 == 2 + source.swapped:
            return source.part(start, width)
        raise Unsupported(node, "cuts something other than channels")

    def _split(self, node: Node, source: Value) -> None:
        axis = node.attribute("axis", 0)
        widths = [self.trace.shapes[name][axis] for name in node.outputs]
        for name, start, width in zip(node.outputs, itertools.accumulate([0, *widths]), widths, strict=False):
            if self.graph.readers[name]:
                self.values[name] = self._cut(node, source, axis, start, width)

    def _slice(self, node: Node, inputs: list[Value]) -> Value | None:
        value, shape = inputs[0], self.trace.shapes[node.inputs[0]]
        starts, ends = (self.trace.constant(node, position).tolist() for position in (1, 2))
        axes = self.trace.constant(node, 3, range(len(starts))).tolist()
        for axis, *bounds in zip(axes, starts, ends, self.trace.constant(node, 4, [1] * len(starts)), strict=True):
            taken = range(shape[axis])[slice(*bounds)]
            if taken.step == 1:
                value = value if len(taken) == shape[axis] else self._cut(node, value, axis, taken.start, len(taken))
            elif isinstance(value, str | Sampled) and taken.step == 2 and axis % 4 > 1:
                value = Sampled(value) if isinstance(value, str) else value
                value = value._replace(row=taken.start) if axis % 4 == 2 else value._replace(column=taken.start)
            else:
                return None
        return value

    def _reshape(self, node: Node, inputs: list[Value]) -> Value | None:
        before, after = self.trace.shapes[node.inputs[0]], self.trace.shapes[node.output]
        match inputs[0], after:
            case str(layer), (_, heads, width, positions) if positions == math.prod(before[2:]):
                return Tokens(tuple(Channels(layer, head * width, width) for head in range(heads)))
            case str(layer), (_, width, positions) if positions == math.prod(before[2:]):
                return Tokens((Channels(layer, 0, width),))
            case Tokens(parts, swapped=False, scale=1), (_, channels, _, _) if channels == math.prod(before[1:-1]):
                layers = [self._whole_or_part(part) for part in parts]
                return self.net.concat(self._name("concat"), *layers) if layers[1:] else layers[0]
        return None

    def _whole_or_part(self, part: Channels) -> str:
        return part.layer if part.width == self.net.channels(part.layer) else self._layer_of(part)

    def _attend(self, node: Node, inputs: list[Value]) -> Value | None:
        match inputs:
            case [Tokens(swapped=False, scale=1) as values, Scores(swapped=True, normalised=True) as scores]:
                pass
            case [Scores(swapped=False, normalised=True) as scores, Tokens(swapped=True, scale=1) as values]:
                pass
            case _:
                return None
        mixed = []
        for parts in zip(scores.queries, scores.keys, values.heads, strict=True):
            layer, start, width = parts[0]
            if layer not in self.weights or self.net.layers[layer].activation != "linear":
                raise Unsupported(node, "has queries that no linear convolution gives")
            for tensor in self.weights[layer]:
                tensor[start : start + width] *= scores.query_gain
            self.makers.pop(layer, None)
            sources = [self._whole_or_part(part) for part in parts]
            mixed.append(Channels(self.net.attention(self._name("attention"), *sources), 0, parts[2].width))
        return Tokens(tuple(mixed), values.swapped)
