"""YOLOX's head: one prediction a cell, with a branch for its box and objectness, and one for its classes."""

from dataclasses import dataclass

from edge.detection.heads.anchored import FIRST_CLASS, LARGEST_EXPONENT, OBJECTNESS
from edge.detection.heads.base import Head
from edge.detection.heads.ops import Array, Ops


@dataclass(frozen=True)
class YoloxHead(Head):
    rule: str = "yolox"

    @property
    def outputs(self) -> tuple[str, ...]:
        return f"{self.name}_box", f"{self.name}_class"

    def widths(self, classes: int) -> tuple[int, ...]:
        return FIRST_CLASS, classes

    @property
    def gate(self) -> slice:
        return slice(OBJECTNESS, FIRST_CLASS)

    def decode(self, logits: Array, priors: Array, ops: Ops) -> tuple[Array, Array]:
        centre, shares = logits[:, :2] + priors, ops.sigmoid(logits[:, OBJECTNESS:])
        half = ops.exp(logits[:, 2:OBJECTNESS].clip(None, LARGEST_EXPONENT)) * 0.5
        return ops.concat([centre - half, centre + half]) * self.stride, shares[:, :1] * shares[:, 1:]

    def calibration_terms(self, logits: Array, ops: Ops) -> Array:
        # A change of 0.1 in a size's logarithm costs about as much overlap as 0.3 in a score's logit moves the score.
        sizes = logits[:, 2:OBJECTNESS]
        return ops.concat(
            [
                logits[:, :2] / ops.exp(ops.constant(sizes).clip(0, LARGEST_EXPONENT)) * 3,
                sizes * 3,
                logits[:, self.gate],
            ]
        )
