"""Thresholds for each class, and masks."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from edge.act.settings import Classes, Mask, Points, Threshold
from edge.act.tracking import Sighting
from edge.detection.boxes import Detections, Floats
from edge.detection.classes import class_ids_of
from edge.detection.shapes import Size
from targets.errors import UserError


class Limits(NamedTuple):
    conf: float
    min_area: float = 0
    max_area: float = 1


def chosen_ids(classes: Classes, class_names: Sequence[str]) -> frozenset[int]:
    return frozenset(range(len(class_names)) if classes is None else class_ids_of(classes, class_names))


def check_reported(owner: str, classes: Classes, reported: Classes, class_names: Sequence[str]) -> None:
    """Refuse what would wait for ever, because the runner drops one of its classes."""
    if classes and not chosen_ids(classes, class_names) <= chosen_ids(reported, class_names):
        raise UserError(f"{owner} names a class that is never reported; add it to the runner's classes")


def limits_by_class(conf: float, thresholds: Sequence[Threshold], class_names: Sequence[str]) -> list[Limits]:
    """A table that names classes overrides one that does not, and a later one an earlier."""
    limits = [Limits(conf)] * len(class_names)
    for threshold in sorted(thresholds, key=lambda each: each.classes is not None):
        given = {key: value for key in Limits._fields if (value := getattr(threshold, key)) is not None}
        for class_id in chosen_ids(threshold.classes, class_names):
            limits[class_id] = limits[class_id]._replace(**given)
    return limits


class Outline:
    """Points that are given as shares of the picture, in the pixels of any size of it."""

    def __init__(self, points: Points) -> None:
        self._shares = np.array(points, np.float32)
        self.pixels = lru_cache(maxsize=2)(self._pixels)

    def _pixels(self, size: Size) -> Floats:
        return self._shares * np.array(size, np.float32)


class DetectionFilter:
    """Drops what is masked or of the wrong size, and marks what passes its class's score."""

    def __init__(self, limits: Sequence[Limits], masks: Sequence[Mask], class_names: Sequence[str]) -> None:
        self._limits = limits
        self.masks = [(mask.name, Outline(mask.points), chosen_ids(mask.classes, class_names)) for mask in masks]
        self.blind_spots = [mask.points for mask in masks if mask.classes is None]

    def __call__(self, found: Detections, size: Size) -> list[Sighting]:
        sightings, whole = [], size.width * size.height
        rows = zip(found.xyxy.tolist(), found.scores.tolist(), found.class_ids.tolist(), strict=True)
        for row, (box, score, class_id) in enumerate(rows):
            (x1, y1, x2, y2), (conf, least, most) = box, self._limits[class_id]
            if least <= (x2 - x1) * (y2 - y1) / whole <= most:
                sightings.append(Sighting(row, box, score, class_id, score > conf))
        for _, outline, class_ids in self.masks:
            polygon = outline.pixels(size)
            sightings = [each for each in sightings if each.class_id not in class_ids or _is_outside(each, polygon)]
        return sightings


def _is_outside(sighting: Sighting, polygon: Floats) -> bool:
    x1, y1, x2, y2 = sighting.box
    return cv2.pointPolygonTest(polygon, ((x1 + x2) / 2, (y1 + y2) / 2), False) < 0
