"""An array that writes ONNX nodes in place of computing, so that a head's own `decode` becomes part of the graph."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from converters.writers.onnx_graph import OnnxWriter
from edge.detection.heads.ops import Ops

VALUES_AXIS = 2


@dataclass(frozen=True)
class Traced:
    """To a head this is (rows, values). In the graph it is (1, groups, values, positions), as a convolution leaves it,
    so that nothing is transposed. Row r is group r % groups at position r // groups.
    """

    writer: OnnxWriter
    name: str
    groups: int
    values: int
    positions: int

    @property
    def shape(self) -> tuple[int, int]:
        return self.groups * self.positions, self.values

    def apply(self, operator: str, *operands: str, values: int | None = None, **attributes: Any) -> "Traced":
        output = f"decode{len(self.writer.nodes)}"
        self.writer.node(operator, [self.name, *operands], output, **attributes)
        return Traced(self.writer, output, self.groups, values or self.values, self.positions)

    def beside(self, rows: Any) -> "Traced":
        """A constant with a row for each of these."""
        laid_out = np.reshape(rows, (1, self.positions, self.groups, -1)).transpose(0, 2, 3, 1)
        return Traced(self.writer, self.writer.constant(laid_out), self.groups, laid_out.shape[2], self.positions)

    def _integers(self, *numbers: int) -> str:
        return self.writer.constant(numbers, np.int64)

    def _arithmetic(self, operator: str, other: "Traced | float") -> "Traced":
        if isinstance(other, Traced):
            return self.apply(operator, other.name, values=max(self.values, other.values))
        return self.apply(operator, self.writer.constant(other))

    def __add__(self, other: "Traced | float") -> "Traced":
        return self._arithmetic("Add", other)

    def __sub__(self, other: "Traced | float") -> "Traced":
        return self._arithmetic("Sub", other)

    def __mul__(self, other: "Traced | float") -> "Traced":
        return self._arithmetic("Mul", other)

    def __truediv__(self, other: "Traced | float") -> "Traced":
        return self._arithmetic("Div", other)

    def __matmul__(self, matrix: Any) -> "Traced":
        # OpenVINO would run a MatMul, and all that comes before it, in bf16 on the CPUs that have it.
        products = (self.apply("Mul", self.writer.constant(column.reshape(1, 1, -1, 1))) for column in matrix.T)
        return concat([each.apply("ReduceSum", self._integers(VALUES_AXIS), values=1) for each in products])

    def __getitem__(self, index: tuple[slice, slice]) -> "Traced":
        start, stop, step = index[1].indices(self.values)
        if index[0] != slice(None) or step != 1:
            raise ValueError("a head may slice only a run of the last axis")
        if stop - start == self.values:
            return self
        return self.apply("Slice", *map(self._integers, (start, stop, VALUES_AXIS)), values=stop - start)

    def reshape(self, _rows: int, values: int) -> "Traced":
        groups = self.groups * self.values // values
        name = self.apply("Reshape", self._integers(1, groups, values, self.positions)).name
        return Traced(self.writer, name, groups, values, self.positions)

    def clip(self, low: float | None, high: float | None) -> "Traced":
        limits = np.finfo(np.float32)
        ends = limits.min if low is None else low, limits.max if high is None else high
        return self.apply("Clip", *map(self.writer.constant, ends))


def concat(parts: Sequence[Traced]) -> Traced:
    first, *others = parts
    values = sum(part.values for part in parts)
    return first.apply("Concat", *(part.name for part in others), values=values, axis=VALUES_AXIS) if others else first


TRACED = Ops(
    sigmoid=lambda logits: logits.apply("Sigmoid"),
    exp=lambda logits: logits.apply("Exp"),
    softmax=lambda logits: logits.apply("Softmax", axis=VALUES_AXIS),
    concat=concat,
    constant=lambda values: values,
)
