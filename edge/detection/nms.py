"""Non-maximum suppression. Work is bounded by counts, never by a timer."""

import cv2
import numpy as np

from edge.detection.boxes import Detections

MAX_CANDIDATES = 30_000
MAX_DETECTIONS = 300
_FIRST_PASS = 1500


def suppress(candidates: Detections, iou: float) -> Detections:
    """Keep each box that no better box of its class overlaps by more than `iou`; best first."""
    if len(candidates) < 2:
        return candidates
    boxes = candidates.xyxy.astype(np.float64)
    spread = boxes.max() - boxes.min() + 1
    boxes[:, 2:] -= boxes[:, :2]
    boxes[:, 0] += candidates.class_ids * spread  # boxes of different classes then never meet
    # A box's fate depends only on better ones, so the best few usually settle the whole result.
    for considered in (_FIRST_PASS, MAX_CANDIDATES):
        kept = cv2.dnn.NMSBoxes(boxes, candidates.scores, 0.0, iou, top_k=considered)  # type: ignore[arg-type]
        if len(kept) >= MAX_DETECTIONS or len(candidates) <= considered:
            break
    return candidates[np.asarray(kept, np.int64).ravel()[:MAX_DETECTIONS]]
