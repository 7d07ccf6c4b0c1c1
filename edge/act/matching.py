"""Pairing boxes by overlap. Only the contested pairs go to the solver, so a crowd stays cheap."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence

import lap
import numpy as np

Box = Sequence[float]  # x1, y1, x2, y2


def area(box: Box) -> float:
    return (box[2] - box[0]) * (box[3] - box[1])


def shared_area(first: Box, second: Box) -> float:
    (left, top, right, bottom), (x1, y1, x2, y2) = first, second
    # This runs for each track in each frame, and min and max take several times as long.
    width = (right if right < x2 else x2) - (left if left > x1 else x1)
    height = (bottom if bottom < y2 else y2) - (top if top > y1 else y1)
    return width * height if width > 0 and height > 0 else 0


def overlaps(firsts: Sequence[Box], seconds: Sequence[Box], least: float) -> Iterator[tuple[int, int, float]]:
    """The indices and IoU of each pair whose IoU reaches `least`, which must be above 0."""
    ordered = sorted([(*box, index) for index, box in enumerate(seconds)])
    widest = max([box[2] - box[0] for box in seconds], default=0)
    for first, (left, top, right, bottom) in enumerate(firsts):
        width = right - left
        start, end = bisect_left(ordered, (left - widest,)), bisect_left(ordered, (right,))
        for x1, y1, x2, y2, second in ordered[start:end]:
            if y1 < bottom and y2 > top and x2 > left:
                shared = (min(right, x2) - max(left, x1)) * (min(bottom, y2) - max(top, y1))
                iou = shared / (width * (bottom - top) + (x2 - x1) * (y2 - y1) - shared + 1e-9)
                if iou >= least:
                    yield first, int(second), iou


def best_pairs(gains: Sequence[tuple[int, int, float]]) -> dict[int, int]:
    """The row for each column, in the one-to-one pairing of greatest total gain. Takes (row, column, gain)."""
    owners = {column: row for row, column, _ in gains}
    if len(set(owners.values())) == len(gains):  # nothing is contested
        return owners
    by_row, by_column = Counter(row for row, _, _ in gains), Counter(column for _, column, _ in gains)
    pairs = {column: row for row, column, _ in gains if by_row[row] == by_column[column] == 1}
    rows, columns, values = zip(*(gain for gain in gains if gain[1] not in pairs), strict=True)
    row_ids, column_ids = sorted(set(rows)), sorted(set(columns))
    costs = np.zeros((len(row_ids), len(column_ids)))
    costs[np.searchsorted(row_ids, rows), np.searchsorted(column_ids, columns)] = np.negative(values)
    chosen = enumerate(lap.lapjv(costs, extend_cost=True)[1].tolist())
    return pairs | {column_ids[column]: row_ids[row] for row, column in chosen if column >= 0 and costs[row, column]}
