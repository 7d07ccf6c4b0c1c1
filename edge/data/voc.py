"""Pascal VOC: an XML file for each image, with splits from ImageSets/Main or from folder names."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

import numpy as np

from edge.data.checking import Collector, Label, bounds
from edge.data.dataset import Dataset
from edge.data.files import (
    ImageFinder,
    listed_names,
    read_bytes,
    read_lines,
    split_named_in,
    with_progress,
    with_suffix,
)

_LISTS = {"train": ("train", "trainval", "default"), "val": ("val", "valid", "validation"), "test": ("test",)}


class Annotation(NamedTuple):
    declared: tuple[float, float]
    objects: list[tuple[str, Label]]  # class ids follow once every name is known


def _parse(path: Path) -> Element:
    """Like ElementTree's, but tags are in lower case and each element knows its line."""
    builder, parser = TreeBuilder(), expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler = lambda tag, _: builder.start(tag.lower(), {"line": str(parser.CurrentLineNumber)})
    parser.EndElementHandler = lambda tag: builder.end(tag.lower())
    parser.CharacterDataHandler = builder.data
    parser.Parse(read_bytes(path).lstrip(), True)
    return builder.close()


def _number(element: Element, tag: str) -> float:
    try:
        return float(element.findtext(tag, "").replace(",", "."))
    except ValueError:
        return math.nan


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


def _annotations(files: Sequence[Path], finder: ImageFinder, problems: list[str]) -> dict[Path, Annotation | None]:
    """By image. None marks an image whose file is damaged, and which so must not pass for a background."""
    found: dict[Path, Annotation | None] = {}
    for path in with_progress(with_suffix(files, ".xml")):
        # <filename> goes stale when files are renamed, so the file's own name comes first.
        image = finder.find(path.name, path)
        try:
            root = _parse(path)
        except (expat.ExpatError, ValueError, LookupError) as error:
            problems.append(f"{path}: not valid XML ({error}); image skipped")
            found |= {image: None} if image else {}
            continue
        if root.tag != "annotation":
            problems.append(f"{path}: not a Pascal VOC annotation; skipped")
        elif image := image or finder.find(root.findtext("filename", ""), path):
            objects = [(item.findtext("name", "").strip(), _label(path, item)) for item in root.findall("object")]
            problems += [f"{label.place}: the object has no name; skipped" for name, label in objects if not name]
            declared = _number(root, "size/width"), _number(root, "size/height")
            found[image] = Annotation(declared, [(name, label) for name, label in objects if name])
        else:
            problems.append(f"{path}: no image has its name; skipped")
    return found


def _listed(files: Sequence[Path], finder: ImageFinder, problems: list[str]) -> list[tuple[str, Path]]:
    lists = [file for file in with_suffix(files, ".txt") if file.parent.name.lower() in ("main", "imagesets")]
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


def read_voc(root: Path, files: Sequence[Path]) -> Dataset:
    collector, finder = Collector(root), ImageFinder(root, files)
    annotations = _annotations(files, finder, collector.problems)
    used = {name for annotation in annotations.values() if annotation for name, _ in annotation.objects}
    listed = listed_names([root])
    class_ids = {name: index for index, name in enumerate(dict.fromkeys([*listed, *sorted(used)]))}
    # Labelling tools write no file for an image without objects.
    folders = {image.parent for image in annotations}
    members = _listed(files, finder, collector.problems) or [
        (split_named_in(image.parent, root) or "train", image) for image in finder.images if image.parent in folders
    ]
    for split, image in with_progress(members):
        if annotation := annotations.get(image, Annotation((0, 0), [])):
            labels = [label._replace(class_id=class_ids[name]) for name, label in annotation.objects]
            collector.add_declared(split, image, annotation.declared, labels)
    return collector.dataset(list(class_ids))
