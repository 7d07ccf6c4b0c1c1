"""A head's last convolutions, computed in float and only where they matter.

A model file ends with the features that those convolutions read, and with each head's gate: the logits that bound a
score. The rest is needed only at the handful of cells that pass the gate.
"""

from dataclasses import dataclass

import numpy as np

from edge.detection.boxes import Detections, Floats, Indices
from edge.detection.branch import Branch
from edge.detection.decoding import Selection, decode_cells, decode_grid
from edge.detection.heads import Head
from targets.runtime import Outputs

GATE_MARGIN = 0.25  # in logits: the gate is quantised, and must not close on what the float head would pass


@dataclass(frozen=True, eq=False)
class ThinHead:
    head: Head
    branches: tuple[Branch, ...]  # one for each of the head's outputs
    gate: str  # the name of an output of the model file
    gate_scale: float = 1.0  # logit = (gate - gate_zero) * gate_scale
    gate_zero: float = 0.0

    @property
    def output_names(self) -> list[str]:
        return [*(branch.features for branch in self.branches), self.gate]

    def logits(self, outputs: Outputs, cells: Indices | slice = slice(None)) -> Floats:
        """A row for each of `cells`, which are flat positions."""
        parts = [branch.logits(outputs, cells) for branch in self.branches]
        return np.concatenate(parts, axis=1) if parts[1:] else parts[0]

    def decode(self, outputs: Outputs, selection: Selection) -> Detections | None:
        gate = outputs[self.gate]
        least = (self.head.least_logit(selection.conf) - GATE_MARGIN) / self.gate_scale + self.gate_zero
        # Against a float, NumPy would convert every byte.
        passed = np.flatnonzero(gate > (least if gate.dtype.kind == "f" else int(np.floor(least))))
        if not len(passed):
            return None
        cells = np.bincount(passed // gate.shape[3]).nonzero()[0]  # np.unique is slower, and imports numpy.ma
        if self.head.fixed_size:
            return decode_grid(self.head, self.logits(outputs).reshape(*self.head.grid, -1), selection)
        return decode_cells(self.head, self.logits(outputs, cells), cells, gate.shape[2], selection)
