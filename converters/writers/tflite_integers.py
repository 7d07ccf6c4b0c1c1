"""Turning a float TFLite model into an integer one, with exactly the scales and kernel steps given."""

import re
from collections.abc import Mapping, Sequence

import numpy as np
import onnx
from torch import Tensor

from calibration.plan import LAST_CODE, MIDDLE_CODE, QuantParams
from converters.writers.tflite_model import OPERATORS, TfliteModel
from edge.model.architecture import IMAGE

_ARITHMETIC = {
    "Add": OPERATORS.ADD,
    "LeakyRelu": OPERATORS.LEAKY_RELU,
    "Mul": OPERATORS.MUL,
    "Sigmoid": OPERATORS.LOGISTIC,
}
_CHANNEL_AXES = {OPERATORS.CONV_2D: 0, OPERATORS.DEPTHWISE_CONV_2D: 3}  # of the outputs, in a kernel


def _arithmetic_nodes(source: onnx.ModelProto) -> dict[tuple[int, frozenset[str]], str]:
    """Each computing node's output, keyed by its TFLite operator and the nodes that computed its inputs."""
    origins = {source.graph.input[0].name: IMAGE}
    found = {}
    for node in source.graph.node:
        inputs, (output,) = [origins[name] for name in node.input if name in origins], node.output
        origins[output] = output if node.op_type in ("Conv", *_ARITHMETIC) else inputs[0]
        if node.op_type in _ARITHMETIC:
            found[_ARITHMETIC[node.op_type], frozenset(inputs)] = output
    return found


def _attention(model: TfliteModel, sources: Sequence[int], scale: float) -> int:
    """In float. The products broadcast over the queries' rows and columns, so no operator holds the input's size."""
    queries, keys, values = map(model.as_float, sources)
    _, rows, columns, _ = model.shape(queries)

    def matrix(source: int) -> int:
        channels = model.shape(source)[3]
        inputs = [source, model.constant(np.array([1, 1, -1, channels], np.int32))]
        return model.add(OPERATORS.RESHAPE, inputs, model.tensor([1, 1, rows * columns, channels]))

    square, inputs = [1, rows, columns, rows * columns], [queries, model.constant(np.array([scale], np.float32))]
    inputs = [model.add(OPERATORS.MUL, inputs, model.tensor(model.shape(queries)), "MulOptions"), matrix(keys)]
    products = model.add(OPERATORS.BATCH_MATMUL, inputs, model.tensor(square), "BatchMatMulOptions", adjY=True)
    inputs = [
        model.add(OPERATORS.SOFTMAX, [products], model.tensor(square), "SoftmaxOptions", beta=1.0),
        matrix(values),
    ]
    return model.add(OPERATORS.BATCH_MATMUL, inputs, model.tensor(model.shape(values)), "BatchMatMulOptions")


def to_integers(
    content: bytes,
    source: onnx.ModelProto,
    params_of: Mapping[str, QuantParams],
    kernel_steps: Mapping[str, Tensor],
    attention_scales: Mapping[str, float],
) -> bytes:
    """`content` is what onnx2tf made of `source`, by whose tensor names the mappings are keyed. The rest is float.

    onnx2tf renames all tensors but kernels, so the two graphs are matched by structure.
    """
    model, nodes = TfliteModel(content), _arithmetic_nodes(source)
    (image,) = model.graph.inputs
    origins = {image: IMAGE}
    model.quantise(image, params_of[IMAGE])
    for operator in model.original:
        inputs, (output,), kind = list(operator.inputs), operator.outputs, model.kind(operator)
        computed = [index for index in inputs if index in origins]
        if kind in _CHANNEL_AXES:
            name = re.sub(r"_(conv|depthwise)_filter$", "", model.name(inputs[1]))
        else:
            name = origins[computed[0]]
            name = nodes[kind, frozenset(map(origins.__getitem__, computed))] if kind in _ARITHMETIC.values() else name
        origins[output], in_float = name, None

        if kind in _CHANNEL_AXES and name in attention_scales:  # a stand-in, which reads its three sources joined
            (joined,) = (each for each in model.graph.operators if each.outputs[0] == inputs[0])
            model.graph.operators.remove(joined)
            in_float = _attention(model, joined.inputs, attention_scales[name])
        elif any(map(model.is_float, computed)) or (kind in _CHANNEL_AXES and name not in kernel_steps):
            operator.inputs = [model.as_float(index) if index in origins else index for index in inputs]
            model.graph.operators.append(operator)
            if name not in params_of:
                continue
            operator.outputs = [in_float := model.tensor(model.shape(output))]
        else:
            if kind in _CHANNEL_AXES:
                steps = kernel_steps[name].double().numpy()
                inputs[1] = model.rounded(inputs[1], np.int8, steps, axis=_CHANNEL_AXES[kind])
                inputs[2] = model.rounded(inputs[2], np.int32, steps * params_of[origins[inputs[0]]].scale)
            for place, index in enumerate(inputs):
                if model.is_float(index):  # a positive factor or term
                    inputs[place] = model.rounded(index, np.int8, model.values(index).max() / LAST_CODE, -MIDDLE_CODE)
            operator.inputs = inputs
            model.graph.operators.append(operator)
        model.quantise(output, params_of[name])
        if in_float is not None:
            model.add(OPERATORS.QUANTIZE, [in_float], output)
    return model.finish()
