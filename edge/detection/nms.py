"""Non-maximum suppression. Work is bounded by counts, never by a timer."""

import logging
from functools import cache

import cv2
import numpy as np

from edge.detection.boxes import Detections, Indices

MAX_DETECTIONS = 5000
_CONSIDERED = (5, 100)  # candidates for each detection allowed, in the first pass and in the second
_FEW = 1500  # candidates that one call settles sooner than a call for each class

log = logging.getLogger(__name__)


@cache
def _say_limit_reached() -> None:
    log.warning("An image has more boxes than the limit of %d, so the weakest are dropped; raise conf", MAX_DETECTIONS)


def _survivors(candidates: Detections, iou: float) -> Indices:
    boxes = candidates.xyxy.astype(np.float64)
    spread = boxes.max() - boxes.min() + 1
    boxes[:, 2:] -= boxes[:, :2]
    boxes[:, 0] += candidates.class_ids * spread  # boxes of different classes then never meet
    return np.asarray(cv2.dnn.NMSBoxes(boxes, candidates.scores, 0.0, iou), np.int64).ravel()  # type: ignore[arg-type]


def _survivors_by_class(ranked: Detections, iou: float) -> Indices:
    """Each candidate is compared with every survivor so far, so many are best taken a class at a time."""
    if len(ranked) <= _FEW:
        return _survivors(ranked, iou)
    classes = (np.flatnonzero(ranked.class_ids == class_id) for class_id in np.unique(ranked.class_ids))
    return np.sort(np.concatenate([own[_survivors(ranked[own], iou)] for own in classes]))


def suppress(candidates: Detections, iou: float, limit: int = MAX_DETECTIONS) -> Detections:
    """Keep each box that no better box of its class overlaps by more than `iou`: the best `limit`, best first."""
    if len(candidates) < 2:
        return candidates
    if len(candidates) <= min(limit, _FEW):
        return candidates[_survivors(candidates, iou)]
    order = np.argsort(-candidates.scores, kind="stable")
    # A box's fate depends only on better ones, so the best few usually settle the whole result.
    for factor in _CONSIDERED:
        ranked = candidates[order[: factor * limit]]
        kept = _survivors_by_class(ranked, iou)
        if len(kept) >= limit or len(ranked) == len(candidates):
            break
    if limit >= MAX_DETECTIONS and (len(kept) > limit or len(ranked) < len(candidates)):
        _say_limit_reached()
    return ranked[kept[:limit]]
