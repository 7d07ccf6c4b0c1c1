"""COCO JSON: one file for each split."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.data.annotations import Annotation, add_members, following, splits_of, with_images
from edge.data.checking import Collector, Label, bounds
from edge.data.dataset import Dataset
from edge.data.files import read_json
from edge.data.formats import COCO
from edge.data.image_finder import ImageFinder
from targets.errors import UserError

_OTHER_TASKS = ("captions_", "person_keypoints_", "panoptic_", "stuff_", "image_info_")

Record = Mapping[str, Any]


def _categories(document: Record) -> dict[str, str]:
    """Names by id, in order of id. Ids are compared as text, as some tools quote them in one place only."""
    used = {str(annotation.get("category_id")) for annotation in document["annotations"]}
    parents = {category.get("supercategory") for category in document["categories"]}
    return {
        str(category["id"]): str(category["name"]).strip()
        for category in sorted(document["categories"], key=lambda category: str(category["id"]).zfill(20))
        if category["name"] not in (None, "")
        # Roboflow lists the project itself first, as the parent of the real classes.
        if str(category["id"]) in used or category.get("supercategory") != "none" or category["name"] not in parents
    }


def _polygons(segmentation: Any) -> list[NDArray[np.float64]]:
    if not isinstance(segmentation, list) or not segmentation:  # a run-length mask is a dict
        return []
    parts = segmentation if isinstance(segmentation[0], list) else [segmentation]
    return [np.array(part, np.float64).reshape(-1, 2) for part in parts if len(part) >= 6 and len(part) % 2 == 0]


def _label(place: str, annotation: Record) -> Label:
    polygons = _polygons(annotation.get("segmentation"))
    if annotation.get("bbox"):
        left, top, width, height = map(float, annotation["bbox"])
        xyxy = left, top, left + width, top + height
    else:
        xyxy = bounds(np.concatenate(polygons))
    # Each part is closed and then leads back to the first point, so the joins enclose nothing.
    joined = [points for part in polygons for points in (part, part[:1], polygons[0][:1])]
    outline = np.concatenate(joined) if len(polygons) > 1 else next(iter(polygons), None)
    crowd, difficult = (annotation.get(flag) in (1, "1") for flag in ("iscrowd", "ignore"))
    return Label(place, 0, xyxy, outline, crowd, difficult)


def _annotations(path: Path, document: Record, categories: Mapping[str, str], problems: list[str]) -> list[Annotation]:
    objects = defaultdict(list)
    for index, annotation in enumerate(document["annotations"]):
        place = f"{path}: annotation {annotation.get('id', index)}"
        if (category := str(annotation.get("category_id"))) not in categories:
            raise UserError(f"{place}: category {category} has no name; add it to the categories")
        try:
            objects[str(annotation["image_id"])].append((categories[category], _label(place, annotation)))
        except (KeyError, TypeError, ValueError):
            problems.append(f"{place}: needs an image_id and a bbox of four numbers; skipped")
    if len({str(record["id"]) for record in document["images"]}) < len(document["images"]):
        raise UserError(f"{path} gives one id to several images, so its boxes are ambiguous; export it again")
    annotations = [
        Annotation(
            (float(record.get("width") or 0), float(record.get("height") or 0)),
            objects.pop(str(record["id"]), []),
            str(record.get("file_name") or record["coco_url"]),
        )
        for record in document["images"]
    ]
    problems += [f"{own[0][1].place}: its image is not listed; skipped" for own in objects.values() if own]
    return annotations


def read_coco(paths: Sequence[Path], finder: ImageFinder, collector: Collector) -> Dataset:
    collector.seen.update(paths)
    splits = splits_of([path for path in paths if not path.name.startswith(_OTHER_TASKS)] or paths, finder.root)
    if len(splits) == 1:
        collector.path = next(iter(splits))
    names: list[str] = []  # files may number the same classes differently
    entries: list[tuple[Path, str | None, Annotation]] = []
    for path in sorted(splits, key=lambda path: (splits[path] != "train", splits[path] is None)):
        with following(COCO, path):
            document = read_json(path)
            categories = _categories(document)
            annotations = _annotations(path, document, categories, collector.problems)
        if splits[path] or "train" not in splits.values():
            names += categories.values()
            entries += [(path, splits[path] or "train", annotation) for annotation in annotations]
        elif not {one.filename for one in annotations} <= {one.filename for *_, one in entries}:
            # Otherwise it is the whole that was also saved in splits.
            collector.problems.append(f"{path}: its name gives no split, unlike those of the others; skipped")
    return collector.dataset(add_members(with_images(entries, finder, collector), names, collector))
