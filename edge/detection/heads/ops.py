"""The functions that a head's decoding may call, so that it is written once for NumPy, torch and exported graphs.

Beyond these it may use arithmetic, `@`, slices of the last axis, `reshape` and `clip`.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

Array = Any  # (rows, values), of the kind that the Ops are for


class Ops(NamedTuple):
    """`softmax` and `concat` work along the last axis."""

    sigmoid: Callable[[Array], Array]
    exp: Callable[[Array], Array]
    softmax: Callable[[Array], Array]
    concat: Callable[[Sequence[Array]], Array]
    constant: Callable[[Any], Array]  # from a NumPy array, or from an Array that no gradient is to pass through


def _softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


NUMPY = Ops(
    sigmoid=lambda logits: np.tanh(logits * 0.5) * 0.5 + 0.5,  # exp would overflow on large negative logits
    exp=np.exp,
    softmax=_softmax,
    concat=lambda parts: np.concatenate(parts, axis=-1),
    constant=np.asarray,
)
