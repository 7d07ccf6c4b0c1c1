"""The head's last convolution, computed in float and only where it matters.

A model file ends with two outputs for each head: the features that the convolution reads, and a gate, which is the
objectness alone. The other channels, 99% of the head's arithmetic with 80 classes, are needed at a handful of cells.
"""

from dataclasses import dataclass

import numpy as np

from edge.detection.boxes import Detections, Floats
from edge.detection.decoding import Head, Selection, decode_cells, decode_grid
from targets.runtime import Outputs

GATE_MARGIN = 0.25  # in logits: the gate is quantised, and must not close on what the float head would pass


@dataclass(frozen=True, eq=False)
class ThinHead:
    head: Head
    features: str  # output names
    gate: str
    weight: Floats  # (features, logits), for the features as the runtime returns them
    bias: Floats
    gate_scale: float = 1.0  # objectness logit = (gate - gate_zero) * gate_scale
    gate_zero: float = 0.0

    def decode(self, outputs: Outputs, selection: Selection) -> Detections | None:
        gate, features = outputs[self.gate], outputs[self.features]
        least = (self.head.least_logit(selection.conf) - GATE_MARGIN) / self.gate_scale + self.gate_zero
        passed = np.flatnonzero(gate > least)
        if not len(passed):
            return None
        cells = np.bincount(passed // gate.shape[3]).nonzero()[0]  # np.unique is slower, and imports numpy.ma
        chosen = features.reshape(-1, features.shape[3])[cells].astype(np.float32)
        # Row by row, the products stay below the size at which BLAS wakes threads that compete with the runtime's.
        logits = np.matmul(chosen[:, None], self.weight)[:, 0] + self.bias
        if self.head.dense:
            return decode_grid(self.head, logits.reshape(*self.head.grid, -1), selection)
        return decode_cells(self.head, logits, cells, features.shape[2], selection)
