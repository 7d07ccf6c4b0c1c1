"""Pascal VOC: an XML file for each image, with splits from ImageSets/Main or from folder names."""

import math
from collections.abc import Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from edge.data.annotations import Annotation, by_folder, dataset_of, read_sidecars, with_labels
from edge.data.checking import Collector, Label, bounds
from edge.data.dataset import Dataset
from edge.data.files import read_lines, with_suffix
from edge.data.image_finder import ImageFinder
from edge.data.xml_files import number_in, read_xml
from targets.errors import UserError

_LISTS = {"train": ("train", "trainval", "default"), "val": ("val", "valid", "validation"), "test": ("test",)}


def _number(element: Element, tag: str) -> float:
    return number_in(element.findtext(tag))


def _label(path: Path, element: Element) -> Label:
    difficult = element.findtext("difficult", "").strip().lower() in ("1", "true")
    # Roboflow adds outlines as x1, y1, x2, y2 and so on.
    polygon = [_number(point, ".") for point in element.findall("polygon/*")]
    outline = np.reshape(polygon, (-1, 2)) if len(polygon) >= 6 and len(polygon) % 2 == 0 else None
    box = element.find("bndbox")
    if box is None:
        xyxy = (math.nan,) * 4 if outline is None else bounds(outline)
    else:
        xyxy = _number(box, "xmin"), _number(box, "ymin"), _number(box, "xmax"), _number(box, "ymax")
    return Label(f"{path}:{element.get('line')}", 0, xyxy, outline, difficult=difficult)


def _annotation(path: Path) -> Annotation:
    root = read_xml(path)
    if root.tag != "annotation":
        raise UserError(f"{path}: not a Pascal VOC annotation; skipped")
    objects = [(item.findtext("name", "").strip(), _label(path, item)) for item in root.findall("object")]
    declared = _number(root, "size/width"), _number(root, "size/height")
    return Annotation(declared, objects, root.findtext("filename", ""))


def _listed(finder: ImageFinder, problems: list[str]) -> list[tuple[str, Path]]:
    lists = [file for file in with_suffix(finder.files, ".txt") if file.parent.name.lower() in ("main", "imagesets")]
    members = []
    for split, stems in _LISTS.items():
        stem = next((stem for stem in stems if any(file.stem.lower() == stem for file in lists)), None)
        for file in (file for file in lists if file.stem.lower() == stem):
            for number, line in read_lines(file):
                # Names may hold dots or spaces, and some lists add the annotation's path or a flag.
                names = (f"{line}.jpg", line, line.split()[0])
                if image := next(filter(None, (finder.find(name, file) for name in names)), None):
                    members.append((split, image))
                else:
                    problems.append(f"{file}:{number}: there is no image {line[:200]}; skipped")
    return members


def read_voc(paths: Sequence[Path], finder: ImageFinder, collector: Collector) -> Dataset:
    annotations = read_sidecars(paths, _annotation, finder, collector)
    members = _listed(finder, collector.problems) or by_folder(annotations, finder)
    return dataset_of(with_labels(members, annotations), collector, finder.root)
