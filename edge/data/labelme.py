"""LabelMe: a JSON file for each image."""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from edge.data.annotations import (
    Annotation,
    by_folder,
    dataset_of,
    ellipse,
    following,
    read_sidecars,
    shape,
    with_labels,
)
from edge.data.checking import Collector
from edge.data.dataset import Dataset
from edge.data.files import read_json
from edge.data.formats import LABELME
from edge.data.image_finder import ImageFinder

_WITH_AREA = ("rectangle", "polygon", "mask", "rotation", "oriented_rectangle", "circle")


def _annotation(problems: list[str], path: Path) -> Annotation:
    document, objects = read_json(path), []
    with following(LABELME, path):
        for number, item in enumerate(document["shapes"], 1):
            place, points = f"{path}: shape {number}", item["points"]
            kind = (item.get("shape_type") or "polygon").strip().lower()
            if kind not in _WITH_AREA or not points:
                problems.append(f"{place}: this {kind} is no rectangle, polygon, circle or mask; skipped")
                continue
            if kind == "circle":
                centre, rim = np.array(points, np.float64)
                points = ellipse(centre.tolist(), [math.dist(centre, rim)] * 2)
            label = shape(place, points)
            objects.append((str(item["label"] or "").strip(), label._replace(difficult=item.get("difficult") is True)))
        declared = float(document.get("imageWidth") or 0), float(document.get("imageHeight") or 0)
        return Annotation(declared, objects, str(document.get("imagePath")))


def read_labelme(paths: Sequence[Path], finder: ImageFinder, collector: Collector) -> Dataset:
    annotations = read_sidecars(paths, partial(_annotation, collector.problems), finder, collector)
    return dataset_of(with_labels(by_folder(annotations, finder), annotations), collector, finder.root)
