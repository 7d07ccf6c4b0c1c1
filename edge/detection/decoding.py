"""From a head's logits to boxes. Only cells whose gate can reach the threshold are decoded."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.detection.boxes import Detections, Floats, Indices
from edge.detection.heads import Head
from edge.detection.heads.ops import NUMPY
from edge.detection.letterbox import Letterbox
from edge.detection.nms import MAX_DETECTIONS, suppress
from targets.errors import UserError


@dataclass(frozen=True)
class Selection:
    """Which predictions become detections."""

    conf: float = 0.25
    iou: float = 0.45
    class_ids: tuple[int, ...] | None = None
    every_class: bool = False  # report each class above `conf`, as mAP expects, and not just a box's best
    limit: int = MAX_DETECTIONS

    def __post_init__(self) -> None:
        for name, value in (("conf", self.conf), ("iou", self.iou)):
            if not 0 <= value <= 1:
                raise UserError(f"{name} is {value}; give a value from 0 to 1")


def decode_cells(head: Head, logits: Floats, cells: Indices, columns: int, selection: Selection) -> Detections:
    """Decode `logits`, one row for each of `cells`, which are flat positions in a grid `columns` wide."""
    rows = logits.reshape(len(cells) * head.predictions, -1)
    passed = np.flatnonzero(rows[:, head.gate].max(axis=1) > head.least_logit(selection.conf))
    cell, slot = np.divmod(passed, head.predictions)
    xyxy, scores = head.decode(rows[passed], head.priors(cells[cell], columns, slot), NUMPY)
    if selection.every_class:
        kept, class_ids = np.nonzero(scores > selection.conf)
    else:
        kept = np.flatnonzero(scores.max(axis=1) > selection.conf)
        class_ids = scores.argmax(axis=1)[kept]
    return Detections(xyxy[kept], scores[kept, class_ids], class_ids)


def decode_grid(head: Head, logits: Floats, selection: Selection) -> Detections:
    """Decode a whole output of shape (rows, columns, channels)."""
    rows, columns, channels = logits.shape
    return decode_cells(head, logits.reshape(-1, channels), np.arange(rows * columns), columns, selection)


def select(candidates: Sequence[Detections], selection: Selection, letterbox: Letterbox) -> Detections:
    """Turn every head's candidates into detections in the source's pixels."""
    found = Detections.join(candidates)
    if not len(found):
        return found
    if selection.class_ids is not None:
        found = found[np.isin(found.class_ids, selection.class_ids)]
    found = suppress(found, selection.iou, selection.limit)
    return Detections(letterbox.to_source(found.xyxy), found.scores, found.class_ids)
