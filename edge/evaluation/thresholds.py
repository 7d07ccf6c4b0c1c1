"""Precision and recall at each threshold that a user might set, and the one with the best F1."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from edge.data.dataset import Sample
from edge.detection.boxes import Detections, Floats, Indices
from edge.evaluation.metrics import FALSE_ALARM, match

CHOICES = [step / 100 for step in range(1, 100)]


class Matched(NamedTuple):
    """One image's labels, and what a Detector would report there."""

    sample: Sample
    found: Detections
    labels: Indices  # from `match`

    def above(self, conf: float) -> "Matched":
        """NMS and matching both go from the best box down, so weaker boxes change nothing for the others."""
        kept = self.found.scores > conf
        return Matched(self.sample, self.found[kept], self.labels[kept])


def match_all(samples: Sequence[Sample], deployed: Sequence[Detections]) -> list[Matched]:
    return [Matched(sample, own, match(sample, own)) for sample, own in zip(samples, deployed, strict=True)]


class OperatingPoint(NamedTuple):
    conf: float
    precision: float
    recall: float
    f1: float


class Curve(NamedTuple):
    hits: Floats  # their scores
    false_alarms: Floats
    boxes: int  # labelled

    def at(self, conf: float) -> OperatingPoint:
        hits, false_alarms = (int(np.count_nonzero(scores > conf)) for scores in (self.hits, self.false_alarms))
        reported = hits + false_alarms
        return OperatingPoint(conf, hits / max(reported, 1), hits / self.boxes, 2 * hits / (reported + self.boxes))

    def best(self) -> OperatingPoint | None:
        """Of equally good thresholds, the middle one has the most margin. None if no threshold finds anything."""
        points = list(map(self.at, CHOICES))
        top = max(point.f1 for point in points)
        tied = [point for point in points if point.f1 == top]
        return tied[len(tied) // 2] if top else None


def curves(images: Sequence[Matched]) -> tuple[Curve, dict[int, Curve]]:
    """Over all boxes, and for each class that has a label."""
    found, labels = Detections.join([each.found for each in images]), np.concatenate([each.labels for each in images])
    hits, false_alarms = found[labels >= 0], found[labels == FALSE_ALARM]
    class_ids, counts = np.unique(np.concatenate([each.sample.class_ids for each in images]), return_counts=True)
    return Curve(hits.scores, false_alarms.scores, int(counts.sum())), {
        index: Curve(hits.scores[hits.class_ids == index], false_alarms.scores[false_alarms.class_ids == index], boxes)
        for index, boxes in zip(class_ids.tolist(), counts.tolist(), strict=True)
    }
