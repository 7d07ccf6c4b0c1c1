"""Attention in a TFLite model: in float, inside XNNPACK, and with no operator that holds the input's size."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

_OPERATORS = schema.BuiltinOperator


class _Operators:
    def __init__(self, model: Any) -> None:
        self.model, self.graph = model, model.subgraphs[0]
        self.listed: list[Any] = []

    def tensor(self, shape: Sequence[int], values: NDArray[Any] | None = None) -> int:
        tensor, name = schema.TensorT(), f"attention{len(self.graph.tensors)}"
        tensor.name, tensor.shape, tensor.type = name, list(shape), schema.TensorType.FLOAT32
        if values is not None:
            self.model.buffers.append(buffer := schema.BufferT())
            buffer.data, tensor.buffer = np.frombuffer(values.tobytes(), np.uint8), len(self.model.buffers) - 1
            tensor.type = schema.TensorType.INT32 if values.dtype == np.int32 else tensor.type
        self.graph.tensors.append(tensor)
        return len(self.graph.tensors) - 1

    def add(self, kind: int, inputs: Sequence[int], output: int, options: str = "", **settings: object) -> int:
        code, operator = schema.OperatorCodeT(), schema.OperatorT()
        code.builtinCode = code.deprecatedBuiltinCode = kind
        code.version = 2 if kind in (_OPERATORS.DEQUANTIZE, _OPERATORS.QUANTIZE) else 1  # for int8
        self.model.operatorCodes.append(code)
        operator.opcodeIndex, operator.inputs, operator.outputs = len(self.model.operatorCodes) - 1, inputs, [output]
        if options:
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, options)
            operator.builtinOptions = getattr(schema, f"{options}T")()
            vars(operator.builtinOptions).update(settings)
        self.listed.append(operator)
        return output

    def _floats(self, codes: int) -> int:
        return self.add(_OPERATORS.DEQUANTIZE, [codes], self.tensor(self.graph.tensors[codes].shape))

    def _matrix(self, codes: int) -> int:
        """A row for each position."""
        _, rows, columns, channels = self.graph.tensors[codes].shape
        inputs = [self._floats(codes), self.tensor([4], np.array([1, 1, -1, channels], np.int32))]
        return self.add(_OPERATORS.RESHAPE, inputs, self.tensor([1, 1, rows * columns, channels]))

    def attention(self, queries: int, keys: int, values: int, output: int, scale: float) -> None:
        """The queries keep their rows and columns, which the products broadcast over, so nothing is reshaped back."""
        shape = _, rows, columns, _ = self.graph.tensors[queries].shape
        square = [1, rows, columns, rows * columns]
        inputs = [self._floats(queries), self.tensor([1], np.array([scale], np.float32))]
        inputs = [self.add(_OPERATORS.MUL, inputs, self.tensor(shape), "MulOptions"), self._matrix(keys)]
        products = self.add(_OPERATORS.BATCH_MATMUL, inputs, self.tensor(square), "BatchMatMulOptions", adjY=True)
        weights = self.add(_OPERATORS.SOFTMAX, [products], self.tensor(square), "SoftmaxOptions", beta=1.0)
        inputs, mixed = [weights, self._matrix(values)], self.tensor(self.graph.tensors[output].shape)
        self.add(_OPERATORS.QUANTIZE, [self.add(_OPERATORS.BATCH_MATMUL, inputs, mixed, "BatchMatMulOptions")], output)


def expand_attention(model: Any, scales: Mapping[int, float]) -> None:
    """Replace the stand-in that makes each tensor of `scales`: a convolution of queries, keys and values joined."""
    operators = _Operators(model)
    makers = {operator.outputs[0]: operator for operator in operators.graph.operators}
    joined = {makers[output].inputs[0] for output in scales}
    for output, operator in makers.items():
        if output in scales:
            queries, keys, values = makers[operator.inputs[0]].inputs
            operators.attention(queries, keys, values, output, scales[output])
        elif output not in joined:
            operators.listed.append(operator)
    operators.graph.operators = operators.listed
