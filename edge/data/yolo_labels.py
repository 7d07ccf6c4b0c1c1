"""YOLO label files: a class and a box or polygon on each line, as fractions of the image."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from edge.data.checking import Collector, Label, bounds
from edge.data.dataset import MAX_CLASSES, Dataset
from edge.data.files import NAME_FILES, read_lines, with_progress, with_suffix
from edge.detection.shapes import Size
from targets.errors import UserError

_PIXELS_FROM = 2  # a fraction this large is no overshoot


def label_folders(folder: Path) -> list[Path]:
    """Where the labels of a folder's images may be: its last `images` turned to `labels`, beside them, or near."""
    parts = folder.parts
    last = [index for index, part in enumerate(parts) if part.lower() in ("images", "jpegimages")][-1:]
    names = ("labels", "Labels")
    mirrored = [Path(*parts[:index], name, *parts[index + 1 :]) for index in last for name in names]
    return [path for path in (*mirrored, folder, folder / "labels") if path.is_dir()]


class LabelFinder:
    """Pairs images with label files, listing each folder once."""

    def __init__(self) -> None:
        self._in_folder = lru_cache(maxsize=None)(self._list)
        self.unused: set[Path] = set()

    def _list(self, folder: Path) -> dict[str, Path]:
        files = [file for place in label_folders(folder)[::-1] for file in with_suffix(place.iterdir(), ".txt")]
        self.unused.update(
            file for file in files if file.parent != folder and file.name not in NAME_FILES and file.name[0] != "."
        )
        return {file.stem: file for file in files}

    def find(self, image: Path) -> Path | None:
        labels = self._in_folder(image.parent)
        found = labels.get(image.stem) or labels.get(image.name)
        self.unused.discard(found)
        return found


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

    def dataset(self, splits: Mapping[str, Sequence[Path]], whole_folders: bool = True) -> Dataset:
        finder = LabelFinder()
        files = {image: finder.find(image) for images in splits.values() for image in images}
        if files and not any(files.values()):
            raise UserError(f"{self.collector.path} has no label files; write labels/NAME.txt for images/NAME.jpg")
        for split, images in splits.items():
            if images and not any(files[image] for image in images):
                self.collector.problems.append(f"{self.collector.path}: no {split} image has a label file")
            for image in with_progress(images):
                if header := self.collector.header(image):
                    file = files[image]
                    self.collector.add(split, image, header.size, self._labels(file, header.size) if file else ())
        if whole_folders:
            self.collector.problems += [f"{file}: no image has its name; skipped" for file in sorted(finder.unused)]
        if len(self._in_pixels) > self._lines / 2:
            raise UserError(f"{self._in_pixels[0]}: the boxes are in pixels; divide them by the image's size")
        if len(self._unreadable) > self._lines / 2:
            raise UserError(f"{self._unreadable[0]}: not a YOLO label; write class, x, y, width and height as numbers")
        return self.collector.dataset(self.class_names or [str(index) for index in range(self._classes_seen)])

    def _labels(self, file: Path, size: Size) -> Iterator[Label]:
        for number, line in read_lines(file):
            place = f"{file}:{number}"
            self._lines += 1
            try:
                yield self._label(place, _numbers(line), size)
            except ValueError:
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
