"""Turning a float TFLite model into a full-integer one, with exactly the scales and kernel steps given."""

import re
from collections.abc import Mapping
from typing import Any

import flatbuffers
import numpy as np
import onnx
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike, NDArray
from torch import Tensor

from calibration.plan import LAST_CODE, MIDDLE_CODE, QuantParams
from converters.writers.tflite_attention import expand_attention
from edge.model.architecture import IMAGE

_OPERATORS = schema.BuiltinOperator
_INT8_VERSIONS = {
    _OPERATORS.CONV_2D: 3,
    _OPERATORS.DEPTHWISE_CONV_2D: 3,
    _OPERATORS.RESHAPE: 1,
}  # the other operators took up int8 in version 2
_ARITHMETIC = {
    "Add": _OPERATORS.ADD,
    "LeakyRelu": _OPERATORS.LEAKY_RELU,
    "Mul": _OPERATORS.MUL,
    "Sigmoid": _OPERATORS.LOGISTIC,
}
_CHANNEL_AXES = {_OPERATORS.CONV_2D: 0, _OPERATORS.DEPTHWISE_CONV_2D: 3}  # of the outputs, in a kernel
_TYPES = {np.int8: schema.TensorType.INT8, np.int32: schema.TensorType.INT32}


class _Rewriter:
    def __init__(self, content: bytes) -> None:
        self.model = schema.ModelT.InitFromPackedBuf(content, 0)
        self.graph = self.model.subgraphs[0]

    def name(self, index: int) -> str:
        return str(self.graph.tensors[index].name.decode())

    def values(self, index: int) -> NDArray[np.float64]:
        tensor = self.graph.tensors[index]
        data = self.model.buffers[tensor.buffer].data
        return np.frombuffer(data.tobytes(), np.float32).reshape(tensor.shape).astype(np.float64)

    def _retype(self, tensor: Any, dtype: type[np.integer], scales: ArrayLike, zero: int) -> None:
        tensor.type = _TYPES[dtype]
        tensor.quantization = schema.QuantizationParametersT()
        tensor.quantization.scale = np.atleast_1d(scales).tolist()
        tensor.quantization.zeroPoint = [zero] * len(tensor.quantization.scale)

    def activation(self, index: int, params: QuantParams) -> None:
        self._retype(self.graph.tensors[index], np.int8, params.scale, params.zero - MIDDLE_CODE)

    def constant(self, index: int, dtype: type[np.integer], scales: ArrayLike, zero: int = 0, axis: int = 0) -> int:
        """Add a rounded copy, as operators may share a constant and need different scales for it."""
        values, limits = self.values(index), np.iinfo(dtype)
        codes = np.round(values.swapaxes(axis, -1) / np.asarray(scales)).swapaxes(axis, -1) + zero
        buffer, tensor = schema.BufferT(), schema.TensorT()
        buffer.data = np.frombuffer(codes.clip(limits.min, limits.max).astype(dtype).tobytes(), np.uint8)
        tensor.name, tensor.shape, tensor.buffer = self.name(index), values.shape, len(self.model.buffers)
        self._retype(tensor, dtype, scales, zero)
        tensor.quantization.quantizedDimension = axis
        self.model.buffers.append(buffer)
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def is_float(self, index: int) -> bool:
        return bool(self.graph.tensors[index].type == schema.TensorType.FLOAT32)

    def finish(self, attentions: Mapping[int, float]) -> bytes:
        for index, tensor in enumerate(self.graph.tensors):
            if self.is_float(index):  # replaced by its rounded copy
                self.model.buffers[tensor.buffer].data = None
                tensor.type, tensor.shape, tensor.shapeSignature, tensor.buffer = schema.TensorType.INT8, [1], None, 0
        for code in self.model.operatorCodes:
            code.version = _INT8_VERSIONS.get(code.builtinCode, 2)
        expand_attention(self.model, attentions)
        builder = flatbuffers.Builder()
        builder.Finish(self.model.Pack(builder), b"TFL3")
        return bytes(builder.Output())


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


def to_integers(
    content: bytes,
    source: onnx.ModelProto,
    params_of: Mapping[str, QuantParams],
    kernel_steps: Mapping[str, Tensor],
    attention_scales: Mapping[str, float],
) -> bytes:
    """`content` is what onnx2tf made of `source`, by whose tensor names the mappings are keyed.

    onnx2tf renames all tensors but kernels, so the two graphs are matched by structure.
    """
    model, nodes = _Rewriter(content), _arithmetic_nodes(source)
    (image,) = model.graph.inputs
    origins, attentions = {image: IMAGE}, {}
    model.activation(image, params_of[IMAGE])
    for operator in model.graph.operators:
        inputs, (output,) = list(operator.inputs), operator.outputs
        kind = model.model.operatorCodes[operator.opcodeIndex].builtinCode
        sources = [origins[index] for index in inputs if index in origins]
        if kind in _CHANNEL_AXES:
            origins[output] = name = re.sub(r"_(conv|depthwise)_filter$", "", model.name(inputs[1]))
            if name in attention_scales:
                attentions[output] = attention_scales[name]
                del inputs[1:]
            else:
                steps = kernel_steps[name].double().numpy()
                inputs[1] = model.constant(inputs[1], np.int8, steps, axis=_CHANNEL_AXES[kind])
                inputs[2] = model.constant(inputs[2], np.int32, steps * params_of[sources[0]].scale)
        else:
            origins[output] = nodes[kind, frozenset(sources)] if kind in _ARITHMETIC.values() else sources[0]
        for position, index in enumerate(inputs):
            if model.is_float(index):  # a positive factor or term
                inputs[position] = model.constant(index, np.int8, model.values(index).max() / LAST_CODE, -MIDDLE_CODE)
        operator.inputs = inputs
        model.activation(output, params_of[origins[output]])
    return model.finish(attentions)
