"""Editing a TFLite model: its tensors are changed in place, and its operators are listed anew."""

from collections.abc import Sequence
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import ArrayLike, NDArray

from calibration.plan import MIDDLE_CODE, QuantParams

OPERATORS = schema.BuiltinOperator
# The version in which each operator took up int8, where that is not 2.
_VERSIONS = {OPERATORS.CONV_2D: 3, OPERATORS.DEPTHWISE_CONV_2D: 3, OPERATORS.RESHAPE: 1, OPERATORS.BATCH_MATMUL: 1}
_TYPES = {"int8": schema.TensorType.INT8, "int32": schema.TensorType.INT32, "float32": schema.TensorType.FLOAT32}


class TfliteModel:
    def __init__(self, content: bytes) -> None:
        self._model = schema.ModelT.InitFromPackedBuf(content, 0)
        self.graph = self._model.subgraphs[0]
        self.original, self.graph.operators = self.graph.operators, []

    def kind(self, operator: Any) -> int:
        return int(self._model.operatorCodes[operator.opcodeIndex].builtinCode)

    def name(self, index: int) -> str:
        return str(self.graph.tensors[index].name.decode())

    def shape(self, index: int) -> list[int]:
        return list(self.graph.tensors[index].shape)

    def is_float(self, index: int) -> bool:
        return bool(self.graph.tensors[index].type == schema.TensorType.FLOAT32)

    def values(self, index: int) -> NDArray[np.float64]:
        data = self._model.buffers[self.graph.tensors[index].buffer].data
        return np.frombuffer(data.tobytes(), np.float32).reshape(self.shape(index)).astype(np.float64)

    def tensor(self, shape: Sequence[int]) -> int:
        """Add one that an operator computes in float."""
        self.graph.tensors.append(tensor := schema.TensorT())
        tensor.name, tensor.shape, tensor.type = f"added{len(self.graph.tensors)}", list(shape), _TYPES["float32"]
        return len(self.graph.tensors) - 1

    def constant(self, values: NDArray[Any]) -> int:
        self._model.buffers.append(buffer := schema.BufferT())
        buffer.data, tensor = np.frombuffer(values.tobytes(), np.uint8), self.graph.tensors[self.tensor(values.shape)]
        tensor.buffer, tensor.type = len(self._model.buffers) - 1, _TYPES[values.dtype.name]
        return len(self.graph.tensors) - 1

    def _scale(self, index: int, scales: ArrayLike, zero: int, axis: int = 0) -> int:
        self.graph.tensors[index].quantization = params = schema.QuantizationParametersT()
        params.scale, params.quantizedDimension = np.atleast_1d(scales).tolist(), axis
        params.zeroPoint = [zero] * len(params.scale)
        return index

    def quantise(self, index: int, params: QuantParams) -> None:
        self.graph.tensors[self._scale(index, params.scale, params.zero - MIDDLE_CODE)].type = _TYPES["int8"]

    def rounded(self, index: int, dtype: type[np.integer], scales: ArrayLike, zero: int = 0, axis: int = 0) -> int:
        """Add a rounded copy, as operators may share a constant and need different scales for it."""
        codes = np.round(self.values(index).swapaxes(axis, -1) / np.asarray(scales)).swapaxes(axis, -1) + zero
        limits = np.iinfo(dtype)
        return self._scale(self.constant(codes.clip(limits.min, limits.max).astype(dtype)), scales, zero, axis)

    def add(self, kind: int, inputs: Sequence[int], output: int, options: str = "", **settings: object) -> int:
        self._model.operatorCodes.append(code := schema.OperatorCodeT())
        self.graph.operators.append(operator := schema.OperatorT())
        code.builtinCode = code.deprecatedBuiltinCode = kind
        operator.opcodeIndex, operator.inputs, operator.outputs = len(self._model.operatorCodes) - 1, inputs, [output]
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            operator.builtinOptions = getattr(schema, f"{options}T")()
            vars(operator.builtinOptions).update(settings)
        return output

    def as_float(self, index: int) -> int:
        return (
            index if self.is_float(index) else self.add(OPERATORS.DEQUANTIZE, [index], self.tensor(self.shape(index)))
        )

    def finish(self) -> bytes:
        used = {index for operator in self.graph.operators for index in (*operator.inputs, *operator.outputs)}
        for index, tensor in enumerate(self.graph.tensors):
            if index not in used:
                tensor.type, tensor.shape, tensor.shapeSignature, tensor.buffer = _TYPES["int8"], [1], None, 0
        held = {tensor.buffer for tensor in self.graph.tensors} | {each.buffer for each in self._model.metadata or ()}
        for index, buffer in enumerate(self._model.buffers):
            buffer.data = buffer.data if index in held else None
        for code in self._model.operatorCodes:
            code.version = _VERSIONS.get(code.builtinCode, 2)
        builder = flatbuffers.Builder()
        builder.Finish(self._model.Pack(builder), b"TFL3")
        return bytes(builder.Output())
