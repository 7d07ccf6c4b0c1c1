"""The result type, and box geometry. Boxes are x1, y1, x2, y2 throughout."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]
Indices = NDArray[np.int64]
NO_TRACK = -1  # the track id of a detection whose track is not yet confirmed, as in supervision and MOT files


@dataclass(frozen=True, eq=False)
class Detections:
    """The objects in one image."""

    xyxy: Floats  # (n, 4)
    scores: Floats  # (n,)
    class_ids: Indices  # (n,)

    @staticmethod
    def empty() -> "Detections":
        return Detections(np.zeros((0, 4), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64))

    @staticmethod
    def join(parts: Sequence["Detections"]) -> "Detections":
        if len(parts) < 2:
            return parts[0] if parts else Detections.empty()
        return Detections(
            np.concatenate([part.xyxy for part in parts]),
            np.concatenate([part.scores for part in parts]),
            np.concatenate([part.class_ids for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, chosen: slice | NDArray[Any]) -> "Detections":
        return Detections(self.xyxy[chosen], self.scores[chosen], self.class_ids[chosen])


def box_iou(first: Floats, second: Floats) -> Floats:
    """Intersection over union of every pair: (n, 4) and (m, 4) give (n, m)."""
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    shared = sides.clip(min=0).prod(axis=2)
    first_area, second_area = ((boxes[:, 2:] - boxes[:, :2]).prod(axis=1) for boxes in (first, second))
    iou: Floats = shared / np.maximum(first_area[:, None] + second_area - shared, 1e-9)
    return iou
