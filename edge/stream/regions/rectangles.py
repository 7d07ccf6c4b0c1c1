"""Rectangles as plain tuples of x1, y1, x2, y2. A frame has so few that NumPy would be slower."""

import math
from collections.abc import Iterable

import cv2
import numpy as np

from edge.act.matching import Box, area, shared_area
from edge.detection.shapes import Size
from targets.runtime import Pixels

Rect = tuple[int, int, int, int]


def touches(box: Box, others: Iterable[Box]) -> bool:
    left, top, right, bottom = box
    for x1, y1, x2, y2 in others:  # noqa: SIM110  # a generator takes twice as long
        if x1 < right and left < x2 and y1 < bottom and top < y2:
            return True
    return False


def lies_in(box: Box, others: Iterable[Box], share: float) -> bool:
    """Whether one of the others holds this share of it."""
    least = share * area(box)
    return any(shared_area(box, other) >= least for other in others)


def grown(box: Box, margin: float) -> Box:
    return box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin


def patches_of(mask: Pixels) -> list[Rect]:
    """The bounds of each connected group of set cells."""
    outlines = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
    return [(x, y, x + width, y + height) for x, y, width, height in map(cv2.boundingRect, outlines)]


def disjoint_cover(boxes: Iterable[Box], size: Size, grid: int) -> list[Rect]:
    """Rectangles on the grid and within `size`, such that each box is in one of them and no two meet."""
    mask, count = np.zeros((size.height // grid, size.width // grid), np.uint8), -1
    rects = [
        (max(int(x1 // grid), 0), max(int(y1 // grid), 0), max(math.ceil(x2 / grid), 0), max(math.ceil(y2 / grid), 0))
        for x1, y1, x2, y2 in boxes
    ]
    while len(rects) != count:
        for x1, y1, x2, y2 in rects:
            mask[y1:y2, x1:x2] = 1
        count, rects = len(rects), patches_of(mask)
    return [(x1 * grid, y1 * grid, x2 * grid, y2 * grid) for x1, y1, x2, y2 in rects]
