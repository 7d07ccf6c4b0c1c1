"""Full-integer TFLite: float ONNX with rounded weights, through onnx2tf, then given the plan's grids."""

from collections.abc import Sequence
from pathlib import Path

import onnx
import torch
from torch import Tensor

from calibration.graph import Weights
from calibration.plan import BYTES, MIDDLE_CODE, SIGMOID, Grid, Plan, Scheme, sigmoid_input_grid
from converters.model_file import ModelFile
from converters.onnx2tf_tool import float_tflite
from converters.onnx_writer import OnnxWriter
from converters.rewrites import widen_stem
from converters.tflite_integers import to_integers
from edge.model.architecture import IMAGE, Layer
from edge.model.network import HOMOGENEOUS
from targets.rpi import load_interpreter
from targets.runtime import SessionOptions

SCHEME = Scheme(integer_only=True, equalised_share=0.85)


class RpiWriter(OnnxWriter):
    """Writes operators that XNNPACK runs in int8, and notes the grid of each one's output.

    Inputs and outputs are NCHW here, and onnx2tf makes them NHWC. No operator holds a size, so the runtime can resize
    the one file to each input.
    """

    def __init__(self, plan: Plan) -> None:
        super().__init__(widen_stem(plan.graph))
        self.plan = plan
        self.grids = {IMAGE: BYTES}
        self.kernel_steps: dict[str, Tensor] = {}
        side = max(head.stride for head in plan.graph.heads) * 7  # any size will do
        self.pixels_per_column = self.graph.input_channels // 3
        self.shape = (1, side, side // self.pixels_per_column, self.graph.input_channels)

    def image(self) -> str:
        return IMAGE

    def image_input(self) -> onnx.ValueInfoProto:
        batch, rows, columns, channels = self.shape
        return onnx.helper.make_tensor_value_info(IMAGE, onnx.TensorProto.FLOAT, [batch, channels, rows, columns])

    def output(self, tensor: str, name: str, element: int = onnx.TensorProto.FLOAT) -> onnx.ValueInfoProto:
        # onnx2tf leaves an output in NCHW unless a layer of its own ends the graph there.
        self.node("MaxPool", [tensor], name, kernel_shape=(1, 1))
        return onnx.helper.make_tensor_value_info(name, element, None)

    def rounded(self, tensor: str, grid: Grid | None) -> str:
        assert grid is not None
        self.grids[tensor] = grid
        return tensor

    def conv(self, layer: Layer, source: str) -> str:
        name, storage = layer.name, self.plan.storage[layer.name]
        gain = torch.ones(layer.channels) if storage.gain is None else storage.gain
        # Hard-swish is x * relu6(x + 3) / 6, as XNNPACK lacks it in int8; the convolution takes the division.
        factor = 6 if layer.activation == "hardswish" else 1
        kernel, bias = self.graph.weights[name]
        scaled = Weights(kernel * (gain / factor)[:, None, None, None], bias * gain / factor)
        sums = self.convolution(layer, source, scaled)
        self.kernel_steps[sums] = self.plan.kernel_steps[name] * gain / factor
        grid = storage.sum_grid or storage.grid
        assert grid is not None
        self.rounded(sums, Grid(grid.scale / factor, grid.zero))
        if layer.activation in HOMOGENEOUS:
            return self.activate(layer.activation, sums, name)
        plain = sums
        if storage.gain is not None or factor != 1:
            plain = self.node("Mul", [sums, self.per_channel(factor / gain)], f"{name}_plain")
            self.rounded(plain, sigmoid_input_grid(grid))
        return self.node("Mul", [sums, self._gate(layer, plain)], name)

    def _gate(self, layer: Layer, source: str) -> str:
        """The factor by which the activation scales its input."""
        output = f"{layer.name}_factor"
        if layer.activation == "silu":
            return self.rounded(self.node("Sigmoid", [source], output), SIGMOID)
        raised = self.node("Add", [source, self.constant([3.0])], f"{layer.name}_raised")
        self.rounded(raised, Grid.spanning(0, 6))
        return self.node("Clip", [raised, self.constant(0.0), self.constant(6.0)], output)

    def upsample(self, layer: Layer, source: str) -> str:
        # XNNPACK has no nearest-neighbour resize, which would also fix the size.
        copies = self.node("Concat", [source] * layer.stride[0] ** 2, f"{layer.name}_copies", axis=1)
        return self.node("DepthToSpace", [copies], layer.name, blocksize=layer.stride[0])

    def layer(self, layer: Layer, sources: Sequence[str]) -> str:
        return self.rounded(super().layer(layer, sources), self.plan.storage[layer.name].grid)


def write(plan: Plan, folder: Path) -> ModelFile:
    writer = RpiWriter(plan)
    path = folder / "model.tflite"
    model = writer.model()
    path.write_bytes(to_integers(float_tflite(model), model, writer.grids, writer.kernel_steps))
    undelegated = _undelegated(SessionOptions(path, writer.shape, 1))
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
