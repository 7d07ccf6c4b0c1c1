"""COCO JSON: one file for each split."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.data.checking import Collector, Label, bounds
from edge.data.dataset import Dataset
from edge.data.files import ImageFinder, read_bytes, split_named_in, with_progress, with_suffix
from targets.errors import UserError, first_line

MAX_JSON_BYTES = 2 << 30

Record = Mapping[str, Any]


def read_document(path: Path) -> Record | None:
    """The file's content, if it is COCO's."""
    try:
        document = json.loads(read_bytes(path, MAX_JSON_BYTES))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON ({first_line(error)}); export it again") from error
    return document if isinstance(document, dict) and {"images", "annotations", "categories"} <= set(document) else None


def documents_among(files: Sequence[Path], finder: ImageFinder) -> dict[Path, Record]:
    """A folder's detection annotations, without captions, keypoints, or a whole that was also saved in splits."""
    paths = [path for path in with_suffix(files, ".json") if not finder.has_stem(path.stem)]
    paths = [path for path in paths if path.name.startswith("instances")] or paths
    documents = {path: document for path in paths if (document := read_document(path))}
    splits = {path: split_named_in(path, finder.root) for path in documents}
    return {path: documents[path] for path in documents if splits[path] or "train" not in splits.values()}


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


def _label(place: str, class_id: int, annotation: Record) -> Label:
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
    return Label(place, class_id, xyxy, outline, crowd, difficult)


def _add(path: Path, document: Record, class_ids: Mapping[str, int], finder: ImageFinder, collector: Collector) -> None:
    labels = defaultdict(list)
    for index, annotation in enumerate(document["annotations"]):
        place = f"{path}: annotation {annotation.get('id', index)}"
        if (category := str(annotation.get("category_id"))) not in class_ids:
            raise UserError(f"{place}: category {category} has no name; add it to the categories")
        try:
            labels[str(annotation["image_id"])].append(_label(place, class_ids[category], annotation))
        except (KeyError, TypeError, ValueError):
            collector.problems.append(f"{place}: needs an image_id and a bbox of four numbers; skipped")
    split = split_named_in(path, finder.root) or "train"
    if len({str(record["id"]) for record in document["images"]}) < len(document["images"]):
        raise UserError(f"{path} gives one id to several images, so its boxes are ambiguous; export it again")
    for record in with_progress(document["images"]):
        own, name = labels.pop(str(record["id"]), []), str(record.get("file_name") or record["coco_url"])
        if image := finder.find(name, path):
            declared = float(record.get("width") or 0), float(record.get("height") or 0)
            collector.add_declared(split, image, declared, own)
        else:
            collector.problems.append(f"{path}: there is no image {name[:200]} below {finder.root}; skipped")
    collector.problems += [f"{own[0].place}: its image is not listed; skipped" for own in labels.values()]


def read_coco(documents: Mapping[Path, Record], finder: ImageFinder) -> Dataset:
    collector = Collector(next(iter(documents)) if len(documents) == 1 else finder.root)
    names: dict[str, int] = {}  # files may number the same classes differently
    for path in sorted(documents, key=lambda path: split_named_in(path, finder.root) != "train"):
        try:
            categories = _categories(documents[path])
            class_ids = {category: names.setdefault(name, len(names)) for category, name in categories.items()}
            _add(path, documents[path], class_ids, finder, collector)
        except (AttributeError, KeyError, TypeError, ValueError) as error:
            cause = f"an entry lacks {error}" if isinstance(error, KeyError) else first_line(error)
            raise UserError(f"{path} does not follow the COCO format ({cause}); export it again") from error
    return collector.dataset(list(names))
