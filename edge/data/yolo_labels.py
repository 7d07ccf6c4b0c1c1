"""YOLO label files: a class and a box or polygon on each line, as fractions of the image."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from edge.data.checking import Collector, Label, bounds
from edge.data.dataset import MAX_CLASSES, Dataset
from edge.data.files import folded, in_any_case, read_lines, with_progress, with_suffix
from edge.data.formats import READ, YOLO, format_of, not_read
from edge.data.leftovers import emptied
from edge.detection.images import is_image
from edge.detection.shapes import Size
from targets.errors import UserError

_PIXELS_FROM = 2  # a fraction this large is no overshoot


def label_folders(folder: Path) -> list[Path]:
    """Where the labels of a folder's images may be: its last `images` turned to `labels`, beside them, or near."""
    parts = folder.parts
    last = [index for index, part in enumerate(parts) if part.lower() in ("images", "jpegimages")][-1:]
    mirrored = [in_any_case(Path(*parts[:index]), "labels", *parts[index + 1 :]) for index in last]
    return [path for path in (*mirrored, folder, in_any_case(folder, "labels")) if path and path.is_dir()]


def _label_files(images: Iterable[Path], collector: Collector) -> dict[Path, Path | None]:
    """Each image's. Letter case and Unicode form count only between files that differ in nothing else."""
    by_folder, paired = defaultdict(list), {}
    for image in dict.fromkeys(images):
        by_folder[image.parent].append(image)
    for folder, own in by_folder.items():
        files = [
            file for place in label_folders(folder)[::-1] for file in sorted(place.iterdir()) if file.name[0] != "."
        ]
        if collector.path.suffix.lower() != ".txt":  # a list that is given alone is one split of many
            collector.files += (file for file in files if not file.is_dir())
        exact = {file.stem: file for file in with_suffix(files, ".txt")}
        claimed = {file.stem for file in files if is_image(file)}
        loose = {folded(stem): file for stem, file in exact.items() if stem not in claimed}
        owners: dict[Path, Path] = {}
        for image in own:
            found = exact.get(image.stem) or exact.get(image.name)
            paired[image] = found = found or loose.get(folded(image.stem)) or loose.get(folded(image.name))
            if found and owners.setdefault(found, image) != image:
                collector.problems.append(f"{found}: labels both {owners[found].name} and {image.name}; rename one")
        collector.seen.update(owners)
    return paired


def _numbers(line: str) -> list[float]:
    try:
        return list(map(float, line.split()))
    except ValueError:
        fields = [field.strip(",") for field in re.split(r"[\s;]+", line.partition("#")[0]) if field.strip(",")]
        # Commas inside five or more fields are decimal commas; otherwise they separate the fields.
        fields = [field.replace(",", ".") for field in fields] if len(fields) >= 5 else ",".join(fields).split(",")
        return list(map(float, fields))


class LabelReader:
    """With no `class_names`, the classes are named by their numbers. Lines with `keypoints` start with a box."""

    def __init__(self, collector: Collector, class_names: Sequence[str], keypoints: bool = False) -> None:
        self.collector, self.class_names, self.keypoints = collector, class_names, keypoints
        self._classes_seen = self._lines = 0
        self._in_pixels: list[str] = []
        self._unreadable: list[str] = []

    def dataset(self, splits: Mapping[str, Sequence[Path]]) -> Dataset:
        files = _label_files((image for images in splits.values() for image in images), self.collector)
        if files and not any(files.values()):
            raise self._no_labels()
        for split, images in splits.items():
            if images and not any(files[image] for image in images):
                self.collector.problems.append(f"{self.collector.path}: no {split} image has a label file")
            for image in with_progress(images):
                if header := self.collector.header(image):
                    file = files[image]
                    self.collector.add(split, image, header.size, self._labels(file, header.size) if file else ())
        if len(self._in_pixels) > self._lines / 2:
            raise UserError(f"{self._in_pixels[0]}: the boxes are in pixels; divide them by the image's size")
        if len(self._unreadable) > self._lines / 2:
            raise UserError(f"{self._unreadable[0]}: not a YOLO label; write class, x, y, width and height as numbers")
        return self.collector.dataset(self.class_names or [str(index) for index in range(self._classes_seen)])

    def _no_labels(self) -> UserError:
        for file in self.collector.files:
            if problem := emptied(file):
                return UserError(problem)
            if (name := format_of(file)) and name not in READ:
                return not_read(file, name)
            if name and name != YOLO:
                return UserError(f"{self.collector.path} is for YOLO labels, and {file} is {name}; remove one of them")
        return UserError(f"{self.collector.path} has no label files; write labels/NAME.txt for images/NAME.jpg")

    def _labels(self, file: Path, size: Size) -> Iterator[Label]:
        for number, line in read_lines(file):
            place = f"{file}:{number}"
            self._lines += 1
            try:
                yield self._label(place, _numbers(line), size)
            except ValueError:
                if not self._unreadable and (name := format_of(file)) and name != YOLO:
                    raise not_read(file, name) from None
                self._unreadable.append(place)
                self.collector.problems.append(f"{place}: not a class number with a box or a polygon; skipped")

    def _label(self, place: str, numbers: list[float], size: Size) -> Label:
        class_id, *values = numbers
        if self.keypoints or len(values) == 5:  # a fifth value is a score or a track
            values = values[:4]
        if class_id < 0 or not class_id.is_integer() or len(values) < 4 or len(values) % 2:
            raise ValueError(place)
        if class_id >= (limit := len(self.class_names) or MAX_CLASSES):
            raise UserError(f"{place}: class {class_id:.0f} has no name; number classes 0 to {limit - 1}, or add names")
        self._classes_seen = max(self._classes_seen, int(class_id) + 1)
        if max(values) >= _PIXELS_FROM:
            self._in_pixels.append(place)
        if len(values) > 4:
            outline = np.reshape(values, (-1, 2)) * size
            return Label(place, int(class_id), bounds(outline), outline)
        x, y, width, height = values[0] * size[0], values[1] * size[1], values[2] * size[0], values[3] * size[1]
        return Label(place, int(class_id), (x - width / 2, y - height / 2, x + width / 2, y + height / 2))
