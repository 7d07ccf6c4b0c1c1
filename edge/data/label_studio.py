"""Label Studio's JSON: a list of tasks, with shapes in percent of the image."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from edge.data.annotations import (
    Annotation,
    dataset_of,
    ellipse,
    following,
    rectangle,
    shape,
    splits_of,
    turned,
    with_images,
)
from edge.data.checking import Collector, Label
from edge.data.dataset import Dataset
from edge.data.files import read_json
from edge.data.formats import LABEL_STUDIO
from edge.data.image_finder import ImageFinder
from edge.detection.images import is_image

Record = Mapping[str, Any]

_NO_SHAPES = ("labels", "choices", "textarea", "taxonomy", "rating", "number", "datetime", "relation")
_UPLOAD_PREFIX = re.compile(r"(?<=/)[0-9a-f]{8}-(?=[^/]+$)")


def _filename(task: Record, finder: ImageFinder) -> str:
    """From an upload's path, a local file's ?d=, or a URL. The key is whatever the project called it."""
    texts = [value for value in task["data"].values() if isinstance(value, str)]
    names = [text.rpartition("?d=")[2].partition("?")[0] for text in texts]
    name = next((name for name in names if is_image(Path(name))), names[0])
    forms = (name, unquote(name), _UPLOAD_PREFIX.sub("", unquote(name)))
    return next((form for form in forms if finder.has_namesake(Path(form))), name)


def _size(result: Record) -> tuple[float, float]:
    return float(result["original_width"]), float(result["original_height"])


def _points(result: Record) -> NDArray[np.float64] | None:
    kind, value = result["type"].removesuffix("labels"), result.get("value")
    if kind not in ("rectangle", "ellipse", "polygon") or not value:
        return None
    percent = np.divide(_size(result), 100)
    if kind == "polygon":
        return np.asarray(np.array(value["points"], np.float64) * percent)
    x, y, degrees = float(value["x"]), float(value["y"]), float(value.get("rotation") or 0)
    if kind == "ellipse":
        points = ellipse((x, y), (float(value["radiusX"]), float(value["radiusY"])))
    else:
        points = rectangle(x, y, x + float(value["width"]), y + float(value["height"]), is_turned=bool(degrees))
    return turned(points * percent, degrees, percent * (x, y)) if degrees else points * percent


def _objects(place: str, results: Sequence[Record], problems: list[str]) -> Iterator[tuple[str, Label]]:
    # With a separate <Labels> tag, the names are in another result that has the shape's id.
    apart = {result.get("id"): result["value"]["labels"] for result in results if result["type"] == "labels"}
    for result in results:
        if (points := _points(result)) is not None:
            names = result["value"].get(result["type"]) or apart.get(result.get("id")) or [""]
            yield from ((str(name).strip(), shape(place, points)) for name in names)
        elif result["type"] not in _NO_SHAPES:
            problems.append(f"{place}: the type {result['type']!r} is no rectangle, polygon or ellipse; skipped")


def _annotation(path: Path, task: Record, finder: ImageFinder, problems: list[str]) -> Annotation | None:
    place, filename = f"{path}: task {task.get('id')}", _filename(task, finder)
    done = [one for one in task.get("annotations") or task.get("completions") or () if not one.get("was_cancelled")]
    if not done:
        problems.append(f"{place}: nobody has labelled {filename[:200]}; skipped")
        return None
    if len(done) > 1:
        problems.append(f"{place}: labelled {len(done)} times; only the ground truth, or else the latest, is used")
    results = max(done[::-1], key=lambda one: (bool(one.get("ground_truth")), one.get("updated_at") or ""))["result"]
    declared = next((_size(result) for result in results if "original_width" in result), (0.0, 0.0))
    return Annotation(declared, list(_objects(place, results, problems)), filename)


def read_label_studio(paths: Sequence[Path], finder: ImageFinder, collector: Collector) -> Dataset:
    entries = []
    for path, split in splits_of(paths, finder.root).items():
        with following(LABEL_STUDIO, path):
            annotations = [_annotation(path, task, finder, collector.problems) for task in read_json(path)]
        entries += [(path, split, annotation) for annotation in annotations if annotation]
    return dataset_of(with_images(entries, finder, collector), collector, finder.root)
