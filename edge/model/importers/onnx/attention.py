"""Attention, which a graph spells as a dozen operators on tensors that are no feature maps."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from edge.model.importers.onnx.graph import Node, Unsupported


class Channels(NamedTuple):
    """A run of a layer's channels."""

    layer: str
    start: int
    width: int


@dataclass(frozen=True)
class Tokens:
    """A feature map as (batch, heads, channels, positions), or with the last two swapped. One head needs no axis."""

    heads: tuple[Channels, ...]
    swapped: bool = False
    scale: float = 1.0

    def part(self, start: int, width: int) -> "Tokens":
        return replace(self, heads=tuple(Channels(head.layer, head.start + start, width) for head in self.heads))


@dataclass(frozen=True)
class Scores:
    """(batch, heads, queries, keys), or with the last two swapped."""

    queries: tuple[Channels, ...]
    keys: tuple[Channels, ...]
    scale: float
    swapped: bool = False
    normalised: bool = False

    @property
    def query_gain(self) -> float:
        """What makes an attention layer, with its fixed scale, give these scores."""
        return self.scale * math.sqrt(self.keys[0].width)


def step(node: Node, inputs: list[object], factor: float | None) -> Tokens | Scores:
    """Follow an operator short of the last product. `factor` is its constant input, if that is one number."""
    match node.operator, inputs:
        case "Transpose", [Tokens() | Scores() as value] if node.attribute("perm") in ([0, 1, 3, 2], [0, 2, 1]):
            return replace(value, swapped=not value.swapped)
        case "Mul" | "Div", [Tokens() | Scores(normalised=False) as value] if factor:
            return replace(value, scale=value.scale * (factor if node.operator == "Mul" else 1 / factor))
        case "MatMul", [Tokens(swapped=True) as queries, Tokens(swapped=False) as keys]:
            return Scores(queries.heads, keys.heads, queries.scale * keys.scale)
        case "Softmax", [Scores(swapped=False, normalised=False) as scores] if node.attribute("axis", -1) in (-1, 3):
            return replace(scores, normalised=True)
    raise Unsupported(node, "is not supported in this place")
