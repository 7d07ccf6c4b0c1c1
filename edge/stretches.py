"""Holding out frames by stretches of time."""

import math
from itertools import pairwise

VALIDATION_SHARE = 0.2


def stretches(total: int, count: int) -> list[int]:
    """`count` of range(total), in a few unbroken stretches spread over it.

    Neighbouring frames are near copies, so holding out scattered ones would test a model on what it has seen.
    """
    if not (parts := math.ceil(math.sqrt(count) / 2)):
        return []
    ends = [count * part // parts for part in range(parts + 1)]
    gaps = [(total - count) * (2 * part + 1) // (2 * parts) for part in range(parts)]
    return [gap + index for gap, own in zip(gaps, pairwise(ends), strict=True) for index in range(*own)]
