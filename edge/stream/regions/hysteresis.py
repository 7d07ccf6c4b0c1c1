"""Keeping the faint objects of a model with attention, which scores them lower on a canvas than in the whole frame."""

from typing import NamedTuple

import numpy as np

from edge.detection.boxes import Detections, box_iou
from edge.detection.bundle import Bundle

_LOW_SHARE = 0.5  # of the threshold


class Hysteresis(NamedTuple):
    """An object appears above `high`, and stays for as long as the looks at it score above `low`."""

    low: float
    high: float
    iou: float

    @staticmethod
    def of(bundle: Bundle, conf: float, iou: float) -> "Hysteresis":
        """Any other model scores alike in both, so this would only prolong its false alarms."""
        return Hysteresis(conf * _LOW_SHARE if bundle.attention else conf, conf, iou)

    def apply(self, earlier: Detections, found: Detections, least: float) -> tuple[Detections, list[bool]]:
        """The boxes above `least`, and which of them are faint ones that took the score of a lost object there."""
        faint, scores = np.flatnonzero((found.scores > self.low) & (found.scores <= self.high)), found.scores.copy()
        if len(faint) and len(earlier := earlier[earlier.scores > self.high]):
            same = (box_iou(earlier.xyxy, found.xyxy) > self.iou) & (earlier.class_ids[:, None] == found.class_ids)
            lost = ~same[:, found.scores > self.high].any(axis=1)
            for old, new in np.argwhere(same[:, faint]).tolist():
                if lost[old]:
                    lost[old], scores[faint[new]] = False, earlier.scores[old]
        kept = scores > least
        return Detections(found.xyxy, scores, found.class_ids)[kept], (scores > found.scores)[kept].tolist()
