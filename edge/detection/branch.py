"""The end of one branch of a head, computed in float at chosen cells."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from edge.detection.boxes import Floats, Indices
from edge.detection.heads.ops import NUMPY
from targets.runtime import Outputs


@lru_cache(maxsize=64)
def _neighbours(rows: int, columns: int) -> Indices:
    """The 3x3 cells around each cell. Those outside the grid get the number after the last."""
    cells = np.pad(np.arange(rows * columns).reshape(rows, columns), 1, constant_values=rows * columns)
    return np.lib.stride_tricks.sliding_window_view(cells, (3, 3)).reshape(-1, 9)


def _affine(inputs: Floats, weight: Floats, bias: Floats) -> Floats:
    # Row by row, the products stay below the size at which BLAS wakes threads that compete with the runtime's.
    sums: Floats = np.matmul(inputs.reshape(len(inputs), 1, -1), weight)[:, 0] + bias
    return sums


class PatchConv(NamedTuple):
    """A 3x3 convolution with SiLU."""

    weight: Floats  # (9 x inputs, outputs), with inputs running fastest
    bias: Floats
    padding: float  # the input's value outside the grid

    def __call__(self, inputs: NDArray[Any], rows: Indices) -> Floats:
        """`rows` are those of `inputs` that make each patch."""
        patches = inputs.take(rows, axis=0, mode="clip").astype(np.float32, copy=False)
        patches[rows == len(inputs)] = self.padding
        sums = _affine(patches, self.weight, self.bias)
        sums *= NUMPY.sigmoid(sums)
        return sums


class Branch(NamedTuple):
    """Its first weights are for the features as the runtime returns them."""

    features: str  # the name of an output of the model file
    weight: Floats  # (inputs, logits), of the last convolution
    bias: Floats
    convs: tuple[PatchConv, ...] = ()  # ahead of that

    def logits(self, outputs: Outputs, cells: Indices | slice) -> Floats:
        _, rows, columns, channels = outputs[self.features].shape
        values: NDArray[Any] = outputs[self.features].reshape(-1, channels)
        if not self.convs:
            return _affine(values[cells].astype(np.float32), self.weight, self.bias)
        around, needed = _neighbours(rows, columns), [np.arange(len(values))[cells]]
        for _ in self.convs[1:]:  # each is needed one cell further out than the next
            needed.insert(0, np.bincount(around[needed[0]].ravel())[: len(values)].nonzero()[0])
        values = self.convs[0](values, around[needed[0]])
        for conv, known, wanted in zip(self.convs[1:], needed, needed[1:], strict=False):
            values = conv(values, np.searchsorted(known, around[wanted]))
        return _affine(values, self.weight, self.bias)
