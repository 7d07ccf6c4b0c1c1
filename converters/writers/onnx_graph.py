"""Writing a graph as ONNX. Rows and columns stay symbolic, so one file serves every input size."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper
from torch import Tensor

from calibration.graph import Graph, Weights, gate_name
from edge.detection.heads import Head
from edge.model.architecture import IMAGE, LEAKY_SLOPE, Activation, Layer

OPSET = 14  # the first with HardSwish; TensorRT 8.6 reads up to 17
IR_VERSION = 8


def features_name(output: str) -> str:
    return f"{output}_features"


def gate_output_name(head: Head) -> str:
    return f"{head.name}_gate"


def _window(layer: Layer) -> dict[str, Sequence[int]]:
    return {"kernel_shape": layer.kernel, "strides": layer.stride, "pads": layer.padding}


class OnnxWriter:
    """Writes the float model: bytes as NHWC in, and each head's features and gate as NHWC out."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, values: ArrayLike, dtype: type[np.generic] = np.float32) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def per_channel(self, values: Tensor) -> str:
        return self.constant(values.reshape(1, -1, 1, 1).numpy())

    def node(self, operator: str, inputs: Sequence[str], output: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [output], output, **attributes))
        return output

    def activate(self, activation: Activation, source: str, output: str) -> str:
        match activation:
            case "silu":
                return self.node("Mul", [source, self.node("Sigmoid", [source], f"{output}_sigmoid")], output)
            case "relu":
                return self.node("Relu", [source], output)
            case "hardswish":
                return self.node("HardSwish", [source], output)
            case "leaky":
                return self.node("LeakyRelu", [source], output, alpha=LEAKY_SLOPE)
            case "mish":
                softplus = self.node("Softplus", [source], f"{output}_softplus")
                return self.node("Mul", [source, self.node("Tanh", [softplus], f"{output}_tanh")], output)
            case "linear":
                return source

    def kernel(self, name: str, kernel: Tensor) -> str:
        return self.constant(kernel.numpy())

    def convolution(self, layer: Layer, source: str, weights: Weights) -> str:
        inputs = [source, self.kernel(layer.name, weights.kernel), self.constant(weights.bias.numpy())]
        output = layer.name if layer.activation == "linear" else f"{layer.name}_sum"
        return self.node("Conv", inputs, output, group=layer.groups, **_window(layer))

    def conv(self, layer: Layer, source: str) -> str:
        sums = self.convolution(layer, source, self.graph.weights[layer.name])
        return self.activate(layer.activation, sums, layer.name)

    def upsample(self, layer: Layer, source: str) -> str:
        scales = self.constant([1, 1, *layer.stride])
        rule = {"mode": "nearest", "nearest_mode": "floor", "coordinate_transformation_mode": "asymmetric"}
        return self.node("Resize", [source, "", scales], layer.name, **rule)

    def reorg(self, layer: Layer, source: str) -> str:
        assert self.graph.size is not None
        shape = self.graph.shapes(self.graph.size)[layer.name]
        runs = self.node("Reshape", [source, self.constant([-1, 2, 2 * shape[3], 2], np.int64)], f"{layer.name}_runs")
        scattered = self.node("Transpose", [runs], f"{layer.name}_scattered", perm=(1, 3, 0, 2))
        return self.node("Reshape", [scattered, self.constant(shape, np.int64)], layer.name)

    def attention(self, layer: Layer, sources: Sequence[str]) -> str:
        name, flat, scale = layer.name, self.constant([0, 0, -1], np.int64), self.graph.attention_scale(layer)
        queries, keys, values = (self.node("Reshape", [x, flat], f"{name}_flat{n}") for n, x in enumerate(sources))
        scaled = self.node("Mul", [queries, self.constant(scale)], f"{name}_scaled")
        products = self.node("MatMul", [self._turned(scaled), keys], f"{name}_products")
        weights = self.node("Softmax", [products], f"{name}_weights", axis=-1)
        mixed = self.node("MatMul", [weights, self._turned(values)], f"{name}_mixed")
        return self.node("Reshape", [self._turned(mixed), self.node("Shape", sources[2:], f"{name}_shape")], name)

    def _turned(self, matrix: str) -> str:
        return self.node("Transpose", [matrix], f"{matrix}_turned", perm=(0, 2, 1))

    def layer(self, layer: Layer, sources: Sequence[str]) -> str:
        match layer.kind:
            case "conv":
                return self.conv(layer, sources[0])
            case "add":
                return self.node("Add", sources, layer.name)
            case "concat":
                return self.node("Concat", sources, layer.name, axis=1)
            case "pool":
                return self.node("MaxPool", sources, layer.name, **_window(layer))
            case "upsample":
                return self.upsample(layer, sources[0])
            case "space_to_depth":
                return self.node("SpaceToDepth", sources, layer.name, blocksize=2)
            case "reorg":
                return self.reorg(layer, sources[0])
            case "attention":
                return self.attention(layer, sources)
        raise ValueError(f"a graph has no {layer.kind} layers")

    def image(self) -> str:
        # TensorRT allows nothing but a cast on a uint8 input.
        cast = self.node("Cast", [IMAGE], "image_float", to=TensorProto.FLOAT)
        return self.node("Transpose", [cast], "image_planes", perm=(0, 3, 1, 2))

    def image_input(self) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(IMAGE, TensorProto.UINT8, [1, "rows", "columns", 3])

    def output(self, tensor: str, name: str, element: int = TensorProto.FLOAT) -> onnx.ValueInfoProto:
        self.node("Transpose", [tensor], name, perm=(0, 2, 3, 1))
        return helper.make_tensor_value_info(name, element, [1, None, None, None])

    def features(self, layer: str, tensor: str, name: str) -> onnx.ValueInfoProto:
        return self.output(tensor, name)

    def model(self) -> onnx.ModelProto:
        tensors = {IMAGE: self.image()}
        for layer in self.graph.body:
            tensors[layer.name] = self.layer(layer, [tensors[source] for source in layer.sources])
        outputs = []
        for head in self.graph.heads:
            read = {features_name(name): self.graph.branch(name)[0].sources[0] for name in head.outputs}
            for name, layer_name in (read | {gate_output_name(head): gate_name(head)}).items():
                outputs.append(self.features(layer_name, tensors[layer_name], name))
        return self.finish(self.image_input(), outputs)

    def finish(self, source: onnx.ValueInfoProto, outputs: Sequence[onnx.ValueInfoProto]) -> onnx.ModelProto:
        body = helper.make_graph(self.nodes, "yolo", [source], outputs, self.constants)
        opsets = [helper.make_opsetid("", OPSET)]
        return helper.make_model(body, opset_imports=opsets, ir_version=IR_VERSION, producer_name="edge-yolo")
