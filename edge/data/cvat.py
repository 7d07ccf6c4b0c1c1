"""CVAT for images: one XML file for many images."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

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
from edge.data.checking import Collector
from edge.data.dataset import Dataset
from edge.data.files import split_named_in
from edge.data.formats import CVAT, not_read
from edge.data.image_finder import ImageFinder
from edge.data.xml_files import number_in, read_xml

_NO_AREA = ("tag", "points", "polyline", "skeleton", "cuboid")  # a skeleton lists each joint as a label of points


def _points(item: Element) -> NDArray[np.float64] | None:
    def numbers(*names: str) -> list[float]:
        return [number_in(item.get(name)) for name in names]

    degrees = number_in(item.get("rotation", "0"))
    match item.tag:
        case "box":
            points = rectangle(*numbers("xtl", "ytl", "xbr", "ybr"), is_turned=bool(degrees))
        case "ellipse":
            points = ellipse(numbers("cx", "cy"), numbers("rx", "ry"))
        case "polygon":
            points = np.array([point.split(",") for point in item.attrib["points"].split(";")], np.float64)
        case "mask":
            points = np.cumsum([numbers("left", "top"), numbers("width", "height")], axis=0)
        case _:
            return None
    return turned(points, degrees, points.mean(axis=0)) if degrees else points


def _annotation(path: Path, image: Element, problems: list[str]) -> Annotation:
    objects = []
    for item in image:
        place = f"{path}:{item.get('line')}"
        if (points := _points(item)) is not None:
            objects.append((item.get("label", "").strip(), shape(place, points)))
        elif item.tag != "tag":  # which is about the whole image
            problems.append(f"{place}: a {item.tag} is no box, polygon, ellipse or mask; skipped")
    return Annotation((number_in(image.get("width")), number_in(image.get("height"))), objects, image.attrib["name"])


def read_cvat(paths: Sequence[Path], finder: ImageFinder, collector: Collector) -> Dataset:
    entries, names = [], []
    for path, split in splits_of(paths, finder.root).items():
        root = read_xml(path)
        if root.find("track") is not None:
            raise not_read(path, "CVAT for video")
        labels = root.findall("meta//labels/label")
        names += [label.findtext("name", "").strip() for label in labels if label.findtext("type") not in _NO_AREA]
        with following(CVAT, path):
            for image in root.findall("image"):
                annotation, subset = _annotation(path, image, collector.problems), image.get("subset", "")
                # A project's export has a folder for each subset, and their images may share names.
                annotation = annotation._replace(filename=f"{subset}/{annotation.filename}".lstrip("/"))
                entries.append((path, split_named_in(Path(subset), finder.root) or split, annotation))
    return dataset_of(with_images(entries, finder, collector), collector, finder.root, names)
