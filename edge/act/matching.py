"""Pairing boxes by overlap. Plain Python, which beats NumPy on a frame's few boxes and stays sparse in a crowd."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush

Box = Sequence[float]  # x1, y1, x2, y2
_START = 1 << 62  # stands for the column before the first of a chain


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
    costs: dict[int, dict[int, float]] = {}
    for row, column, gain in gains:
        costs.setdefault(row, {~row: 0.0})[column] = -gain  # the column ~row stands for staying single
    owners, prices = {}, dict[int, float]()
    for row in costs:
        _augment(row, costs, owners, prices)
    return {column: row for column, row in owners.items() if column >= 0}


def _augment(row: int, costs: dict[int, dict[int, float]], owners: dict[int, int], prices: dict[int, float]) -> None:
    """One step of the Hungarian method: seat `row` along the cheapest chain of displacements."""
    frontier: list[tuple[float, int, int]] = []
    reached: dict[int, tuple[float, int]] = {}  # each column's distance, and the column before it
    mover, base, column = row, 0.0, _START
    while True:
        for option, cost in costs[mover].items():
            if option not in reached:
                heappush(frontier, (base + cost + prices.get(option, 0), option, column))
        while column == _START or column in reached:
            distance, column, before = heappop(frontier)
        reached[column] = distance, before
        if column not in owners:
            break
        mover = owners[column]
        base = distance - costs[mover][column] - prices.get(column, 0)
    for seen, (its_distance, _) in reached.items():
        prices[seen] = prices.get(seen, 0) + distance - its_distance
    while column != _START:
        before = reached[column][1]
        owners[column], column = row if before == _START else owners[before], before
