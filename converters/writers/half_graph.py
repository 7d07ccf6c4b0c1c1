"""An ONNX model in FP16. TensorRT 11 has no switch for that, and follows the file's types."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

LARGEST_HALF = float(np.finfo(np.float16).max)


def to_half(model: onnx.ModelProto) -> onnx.ModelProto | None:
    """Convert in place, keeping the types of the inputs and outputs. Gives None if a weight is too large."""
    graph = model.graph
    scales = {node.input[2] for node in graph.node if node.op_type == "Resize"}  # ONNX wants these in float32
    for constant in graph.initializer:
        if constant.data_type == TensorProto.FLOAT and constant.name not in scales:
            values = numpy_helper.to_array(constant)
            if np.abs(values).max() > LARGEST_HALF:
                return None
            constant.CopyFrom(numpy_helper.from_array(values.astype(np.float16), constant.name))
    halves = {output.name: f"{output.name}_half" for output in graph.output}
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [halves.get(name, name) for name in names]
        if node.op_type == "Cast" and node.attribute[0].i == TensorProto.FLOAT:
            node.attribute[0].i = TensorProto.FLOAT16
    graph.node.extend(
        helper.make_node("Cast", [half], [name], half + "_cast", to=TensorProto.FLOAT) for name, half in halves.items()
    )
    return model
