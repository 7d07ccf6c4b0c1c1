"""Joining what the model found in a frame's regions to the boxes of the frame before."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.act.matching import Box, area, shared_area
from edge.detection.boxes import Detections
from edge.stream.regions.hysteresis import Hysteresis
from edge.stream.regions.rectangles import Rect, lies_in, touches

_SURE_SCORE, _CHANGED_SHARE = 0.5, 0.5  # a weaker new box must have this share of itself in a changed patch
_SEEN_SHARE = 0.9  # of a box that must be in a region, for the model to have had its chance to find it again
WASTEFUL_COST, _COST_FRAMES = 0.9, 16  # of a whole frame's, on average over so many frames
_TRIAL_COST = 0.85  # after whole frames, so that one more wasteful look is enough


class Look(NamedTuple):
    """What the model made of one frame."""

    found: Detections
    regions: Sequence[Rect] | None = None  # None for the whole frame
    changed: Sequence[Box] = ()
    cost: float | None = None  # as a share of a whole frame's, unless that was the plan
    least: float = 0  # the score above which a box of a region is reported


class Known(NamedTuple):
    """A source's objects after one of its frames."""

    found: Detections = Detections.empty()
    boxes: Sequence[Box] = ()
    carried: frozenset[int] = frozenset()  # the rows whose scores are from an earlier frame
    unseen: Sequence[Box] = ()  # boxes that have changed, and were not wholly in a region
    cost: float = 0  # of the recent looks, on average


def _rows(found: Detections) -> list[tuple[Box, int]]:
    return list(zip(found.xyxy.tolist(), found.class_ids.tolist(), strict=True))


def _is_among(box: Box, class_id: int, others: Sequence[tuple[Box, int]], iou: float) -> bool:
    for other, other_class in others:
        if other_class == class_id and other[0] < box[2] and box[0] < other[2]:
            shared = shared_area(box, other)
            if shared > iou * (area(box) + area(other) - shared):
                return True
    return False


def merge(known: Known, look: Look, hysteresis: Hysteresis) -> Known:
    """Only where pixels have changed can an object come or go. Elsewhere the box from the wider view stands."""
    cost = min(known.cost, _TRIAL_COST) if look.cost is None else known.cost + (look.cost - known.cost) / _COST_FRAMES
    if look.regions is None:
        return Known(look.found, look.found.xyxy.tolist(), cost=cost)
    if not look.regions:
        return Known(known.found, known.boxes, frozenset(range(len(known.boxes))), cost=cost)
    (seen, held), iou = hysteresis.apply(known.found, look.found, look.least), hysteresis.iou
    earlier, new = _rows(known.found), _rows(seen)
    touched = [touches(box, look.changed) for box, _ in earlier]
    stirred = [row for row, is_touched in zip(earlier, touched, strict=True) if is_touched]
    sure = (seen.scores > _SURE_SCORE).tolist()
    taken = [
        n
        for n, (box, class_id) in enumerate(new)
        if (touches(box, look.changed) and (sure[n] or lies_in(box, look.changed, _CHANGED_SHARE)))
        or _is_among(box, class_id, stirred, iou)
    ]
    fresh, kept, unseen = [new[n] for n in taken], [], []
    for n, (box, class_id) in enumerate(earlier):
        if _is_among(box, class_id, fresh, iou) or (touched[n] and lies_in(box, look.regions, _SEEN_SHARE)):
            continue
        kept.append(n)
        if touched[n]:
            unseen.append(box)
    both = Detections.join([known.found, seen])
    rows = np.array([*kept, *(len(earlier) + n for n in taken)], np.int64)
    rows = rows[np.argsort(-both.scores[rows], kind="stable")]
    carried = frozenset(n for n, row in enumerate(rows.tolist()) if row < len(earlier) or held[row - len(earlier)])
    found = both[rows]
    return Known(found, found.xyxy.tolist(), carried, unseen, cost)
