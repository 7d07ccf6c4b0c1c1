"""Which classes a model takes for which."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from edge.data.dataset import Sample
from edge.detection.boxes import Detections, box_iou
from edge.evaluation.metrics import EXCUSED, MATCH_IOU, as_deployed, match


def confusion_matrix(samples: Sequence[Sample], found: Sequence[Detections], shown: Sequence[int]) -> NDArray[np.int64]:
    """Counts at the deployed threshold, by true class (rows) and detected class, for the `shown` classes in order.

    The last row and column are for the background and every other class.
    """
    places = defaultdict(lambda: -1, {class_id: place for place, class_id in enumerate(shown)})
    counts = np.zeros((len(shown) + 1,) * 2, np.int64)
    for sample, deployed in zip(samples, map(as_deployed, found), strict=True):
        scored = deployed[match(sample, deployed) != EXCUSED]
        truths = [places[class_id] for class_id in sample.class_ids.tolist()]
        unmatched = np.ones(len(truths), bool)
        for class_id, overlaps in zip(scored.class_ids.tolist(), box_iou(scored.xyxy, sample.xyxy), strict=True):
            near, row = unmatched & (overlaps >= MATCH_IOU), -1
            if near.any():
                label = (near * (overlaps + (sample.class_ids == class_id))).argmax()  # its own class comes first
                unmatched[label], row = False, truths[label]
            counts[row, places[class_id]] += 1
        for missed in np.flatnonzero(unmatched):
            counts[truths[missed], -1] += 1
    counts[-1, -1] = 0
    return counts
