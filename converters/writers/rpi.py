"""Integer TFLite: float ONNX with rounded weights, through onnx2tf, then given the plan's scales."""

from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from torch import Tensor

from calibration.graph import Weights
from calibration.plan import (
    BYTES,
    MIDDLE_CODE,
    MISH_GAIN,
    MISH_PARAMS,
    MISH_SHIFT,
    MISH_SLOPE,
    SIGMOID,
    Plan,
    QuantParams,
    sigmoid_input_params,
)
from converters.writers.model_file import ModelFile
from converters.writers.onnx2tf_tool import float_tflite
from converters.writers.onnx_graph import OnnxWriter
from converters.writers.rewrites import ungrouped, widen_stem
from converters.writers.tflite_integers import to_integers
from edge.detection.bundle import input_shape
from edge.model.architecture import IMAGE, Layer
from edge.model.network import HOMOGENEOUS
from targets.held_file import HeldFile
from targets.litert import load_interpreter
from targets.runtime import SessionOptions


class RpiWriter(OnnxWriter):
    """Writes operators that XNNPACK runs in int8, and notes the quantisation of each one's output.

    Inputs and outputs are NCHW here, and onnx2tf makes them NHWC. Unless the graph is for one size, no operator holds
    any, so the runtime can resize the one file to each input.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__(widen_stem(plan.graph))
        self.plan = plan
        self.params_of = {IMAGE: BYTES}
        self.kernel_steps: dict[str, Tensor] = {}
        self.attention_scales: dict[str, float] = {}
        self.pixels_per_column = self.graph.input_channels // 3
        self.shape = input_shape(plan.graph.any_size, self.pixels_per_column)

    def image(self) -> str:
        return IMAGE

    def image_input(self) -> onnx.ValueInfoProto:
        batch, rows, columns, channels = self.shape
        return onnx.helper.make_tensor_value_info(IMAGE, onnx.TensorProto.FLOAT, [batch, channels, rows, columns])

    def output(self, tensor: str, name: str, element: int = onnx.TensorProto.FLOAT) -> onnx.ValueInfoProto:
        # onnx2tf leaves an output in NCHW unless a layer of its own ends the graph there.
        self.node("MaxPool", [tensor], name, kernel_shape=(1, 1))
        return onnx.helper.make_tensor_value_info(name, element, None)

    def rounded(self, tensor: str, params: QuantParams | None) -> str:
        if params:
            self.params_of[tensor] = params
        return tensor

    def conv(self, layer: Layer, source: str) -> str:
        name, storage = layer.name, self.plan.storage[layer.name]
        if name not in self.plan.kernel_steps:
            output = super().conv(layer, source)
            if storage.gain is None:
                return output
            return self.node("Mul", [output, self.per_channel(storage.gain)], f"{name}_gained")
        gain = torch.ones(layer.channels) if storage.gain is None else storage.gain
        # Hard-swish is x * relu6(x + 3) / 6, as XNNPACK lacks it in int8; the convolution takes the division.
        factor = 6 if layer.activation == "hardswish" else 1
        kernel, bias = self.graph.weights[name]
        scaled = Weights(kernel * (gain / factor)[:, None, None, None], bias * gain / factor)
        if layer.groups > 1 and not self.graph.is_depthwise(layer):
            layer, scaled = ungrouped(layer, scaled)  # TFLite's integer kernels are dense or depthwise
        sums = self.convolution(layer, source, scaled)
        self.kernel_steps[sums] = self.plan.kernel_steps[name] * gain / factor
        params = storage.sum_params or storage.params
        assert params is not None
        self.rounded(sums, QuantParams(params.scale / factor, params.zero))
        if layer.activation in HOMOGENEOUS:
            return self.activate(layer.activation, sums, name)
        if layer.activation == "mish":
            return self.node("Mul", [sums, self._mish_gate(name, sums, gain)], name)
        plain = sums
        if storage.gain is not None or factor != 1:
            plain = self.node("Mul", [sums, self.per_channel(factor / gain)], f"{name}_plain")
            self.rounded(plain, sigmoid_input_params(params))
        return self.node("Mul", [sums, self._gate(layer, plain)], name)

    def per_channel(self, values: Tensor) -> str:
        return self.constant(values[:1].numpy()) if values.min() == values.max() else super().per_channel(values)

    def _gate(self, layer: Layer, source: str) -> str:
        """The factor by which the activation scales its input."""
        output = f"{layer.name}_factor"
        if layer.activation == "silu":
            return self.rounded(self.node("Sigmoid", [source], output), SIGMOID)
        raised = self.node("Add", [source, self.constant([3.0])], f"{layer.name}_raised")
        self.rounded(raised, QuantParams.spanning(0, 6))
        return self.node("Clip", [raised, self.constant(0.0), self.constant(6.0)], output)

    def _mish_gate(self, name: str, sums: str, gain: Tensor) -> str:
        scaled = self.node("Mul", [sums, self.per_channel(MISH_GAIN / gain)], f"{name}_scaled")
        raised = self.node("Add", [scaled, self.constant([MISH_SHIFT])], f"{name}_raised")
        bent = self.node("LeakyRelu", [raised], f"{name}_bent", alpha=MISH_SLOPE)
        self.params_of |= dict.fromkeys([scaled, raised, bent], MISH_PARAMS)
        return self.rounded(self.node("Sigmoid", [bent], f"{name}_factor"), SIGMOID)

    def upsample(self, layer: Layer, source: str) -> str:
        # XNNPACK has no nearest-neighbour resize, which would also fix the size.
        copies = self.node("Concat", [source] * layer.stride[0] ** 2, f"{layer.name}_copies", axis=1)
        return self.node("DepthToSpace", [copies], layer.name, blocksize=layer.stride[0])

    def attention(self, layer: Layer, sources: Sequence[str]) -> str:
        """A stand-in, which `to_integers` replaces: onnx2tf's own form of attention would fix the input's size."""
        self.attention_scales[layer.name] = self.graph.attention_scale(layer)
        inputs = sum(self.graph.by_name[source].channels for source in layer.sources)
        joined = self.node("Concat", sources, f"{layer.name}_joined", axis=1)
        return self.convolution(
            layer, joined, Weights(torch.ones(layer.channels, inputs, 1, 1), torch.ones(layer.channels))
        )

    def layer(self, layer: Layer, sources: Sequence[str]) -> str:
        return self.rounded(super().layer(layer, sources), self.plan.storage[layer.name].params)


def write(plan: Plan, folder: Path) -> ModelFile:
    writer = RpiWriter(plan)
    model, path = writer.model(), folder / "model.tflite"
    path.write_bytes(
        to_integers(float_tflite(model), model, writer.params_of, writer.kernel_steps, writer.attention_scales)
    )
    undelegated = _undelegated(SessionOptions(HeldFile(path), writer.shape, 1))
    return ModelFile(path.name, (), -MIDDLE_CODE, writer.pixels_per_column, undelegated)


def _undelegated(options: SessionOptions) -> tuple[str, ...]:
    """The operators that XNNPACK leaves to LiteRT's slower kernels."""
    operators = load_interpreter(options)._get_ops_details()
    makers = {tensor: operator for operator in operators for tensor in operator["outputs"]}  # delegates come last
    wanted = [operator for operator in operators if operator["op_name"] == "DELEGATE"] or operators
    read = {tensor for operator in operators for tensor in operator["inputs"]}
    pending = [*(makers.keys() - read), *(tensor for operator in wanted for tensor in operator["inputs"])]
    left = {}
    while pending:
        operator = makers.pop(pending.pop(), None)
        if operator and operator["op_name"] != "DELEGATE":
            left[operator["index"]] = operator["op_name"]
            pending += list(operator["inputs"])
    return tuple(name for _, name in sorted(left.items()))
