"""TensorRT's rules for Q/DQ graphs, from the documentation of IDequantizeLayer and of onnx-tensorrt."""

import numpy as np
import onnx
from onnx import numpy_helper

QUANTISERS = ("QuantizeLinear", "DequantizeLinear")
ACTIVATIONS = ("Sigmoid", "Relu", "LeakyRelu", "HardSwish", "Softplus")


def broken_rules(model):
    onnx.checker.check_model(model, full_check=True)
    constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in model.graph.initializer}
    makers = {node.output[0]: node for node in model.graph.node}

    def readers(name):
        return [node for node in model.graph.node if name in node.input]

    def scale_of(name):
        return constants[makers[name].input[1]].item() if makers[name].op_type == "DequantizeLinear" else None

    def rules(node):
        if node.op_type in QUANTISERS:
            scale, zero = (constants[name] for name in node.input[1:])
            yield "signed, with zero points of 0", zero.dtype == np.int8 and not zero.any()
            yield "positive scales", (scale > 0).all()
            yield "per tensor, or along axis 0", not scale.ndim or [item.i for item in node.attribute] == [0]
        if node.op_type == "DequantizeLinear":
            yield "follows a Q with its scale", makers[node.input[0]].input[1:] == node.input[1:]
        if node.op_type == "Conv":
            yield "a float bias", constants[node.input[2]].dtype == np.float32
            yield "input and kernel alike", (node.input[1] in constants) == (scale_of(node.input[0]) is None)
        if node.op_type in ACTIVATIONS:
            yield "no Q before the activation", makers[node.input[0]].op_type == "Conv"
        if node.op_type in ("Concat", "MaxPool"):
            (after,) = readers(node.output[0])
            yield "one scale across", set(map(scale_of, node.input)) == {constants[after.input[1]].item()}
        if node.op_type == "Add" and node.input[1] not in constants:
            yield "a quantised skip input", scale_of(node.input[0]) is not None
        yield "no integer operator", node.op_type not in ("QLinearConv", "ConvInteger")
        yield "bytes are cast first", model.graph.input[0].name not in node.input or node.op_type == "Cast"

    broken = [f"{node.name}: {rule}" for node in model.graph.node for rule, holds in rules(node) if not holds]
    return broken + ["opset 13 to 17"] * (not 13 <= model.opset_import[0].version <= 17)
