"""Recognising a dataset's format from the path given."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

from edge.data import coco, cvat, label_studio, labelme, voc, yolo
from edge.data.checking import Collector
from edge.data.dataset import Dataset
from edge.data.descriptions import COLLECTED, descriptions_in
from edge.data.files import absolute, read_json, with_suffix
from edge.data.formats import COCO, CVAT, LABEL_STUDIO, LABELME, READ, VOC, YOLO, format_of, not_read
from edge.data.image_finder import ImageFinder
from edge.detection.folders import walk
from edge.detection.images import is_image
from targets.errors import UserError

DESCRIPTION_SUFFIXES = (".data", ".json", ".txt", ".xml", ".yaml", ".yml")
_GIVE = "give a data.yaml, a Darknet .data, a COCO, Label Studio or CVAT file, or a dataset's folder"
_VOC_FOLDERS = ("annotations", "imagesets", "jpegimages")
_CORRECTIONS = (CVAT, LABEL_STUDIO, COCO)
_FILE_AN_IMAGE = (VOC, LABELME, YOLO)
_READERS: dict[str, Callable[[Sequence[Path], ImageFinder, Collector], Dataset]] = {
    COCO: coco.read_coco,
    VOC: voc.read_voc,
    CVAT: cvat.read_cvat,
    LABELME: labelme.read_labelme,
    LABEL_STUDIO: label_studio.read_label_studio,
    YOLO: yolo.read_folders,
}


def load_dataset(path: str | os.PathLike[str]) -> Dataset:
    """Read a folder in any format, a data.yaml or .data, a list of images, or one file that labels many images."""
    path = absolute(Path(path).expanduser())
    if not path.exists():
        raise UserError(f"there is no dataset {path}; {_GIVE}")
    if path.is_dir():
        return _read_folder(path)
    suffix, name = path.suffix.lower(), format_of(path)
    if suffix in (".yaml", ".yml", ".data"):
        return yolo.read_description(path, Collector(path, YOLO))
    if suffix in (".zip", ".tar", ".gz", ".tgz", ".7z", ".rar"):
        raise UserError(f"{path} is an archive; unpack it and give the folder")
    if name in _FILE_AN_IMAGE:
        raise UserError(f"{path} holds the {name} labels of one image; give the dataset's folder")
    if name and name not in READ:
        raise not_read(path, name)
    if name:
        finder = ImageFinder(path.parent, walk(path.parent))
        if not finder.images:  # annotations/ beside the images' folders
            finder = ImageFinder(path.parent.parent, walk(path.parent.parent))
        return _READERS[name]([path], finder, Collector(path, name))
    if suffix == ".txt":
        return yolo.read_list(path, Collector(path, YOLO))
    if suffix == ".json":
        read_json(path)  # which says why, if it is damaged
    raise UserError(f"{path} is not a dataset; {_GIVE}")


def _read_folder(root: Path) -> Dataset:
    descriptions, files = descriptions_in(root), walk(root)
    # The labels that `collect` wrote are a model's, and an export beside them is likely to hold the corrections.
    if descriptions and (root / COLLECTED).is_file():
        descriptions = [*descriptions, *(path for path in sorted(root.iterdir()) if format_of(path) in _CORRECTIONS)]
    if len(descriptions) > 1:
        raise UserError(f"{root} holds several datasets; give one of: {', '.join(map(str, descriptions))}")
    if descriptions:
        return yolo.read_description(descriptions[0], Collector(descriptions[0], YOLO, files))
    if root.name.lower() in _VOC_FOLDERS and not any(map(is_image, files)):
        return _read_folder(root.parent)
    tops = {file.parts[len(root.parts)] for file in files if file != root}
    if len(tops) == 1 and (inner := root / tops.pop()).is_dir() and inner.name.lower() not in ("images", *_VOC_FOLDERS):
        return _read_folder(inner)  # unpacked into a folder of its own
    finder = ImageFinder(root, files)
    labels = _label_files(finder)
    if not (names := [name for name in READ if name in labels]) and labels:
        raise next(not_read(paths[0], name) for name, paths in labels.items())
    if not finder.images:
        raise UserError(f"{root} has no images; give the folder that holds both the images and their labels")
    return _fullest({name: labels.get(name, []) for name in names or [YOLO]}, finder)


def _label_files(finder: ImageFinder) -> dict[str, list[Path]]:
    """By format. Text files are looked into only if there is a rival, as YOLO is what is tried last."""
    labels: dict[str, list[Path]] = defaultdict(list)
    unknown: list[Path] = []
    texts = with_suffix(finder.files, ".txt")
    for file in finder.files:
        if file.suffix.lower() != ".txt":
            (labels[name] if (name := format_of(file)) else unknown).append(file)
    if labels and (own := [file for file in texts if finder.has_namesake(file) and format_of(file) == YOLO]):
        labels[YOLO] = own
    for name, suffix in ((VOC, ".xml"), (LABELME, ".json")):
        if name in labels:  # an emptied file must not make its image a background
            labels[name] += (file for file in with_suffix(unknown, suffix) if finder.has_namesake(file))
    return labels


def _fullest(labels: dict[str, list[Path]], finder: ImageFinder) -> Dataset:
    """Read the format that labels the most images. The others' files are then reported as leftovers."""
    outcomes: list[tuple[int, Dataset | UserError]] = []
    for name, paths in labels.items():
        try:
            dataset = _READERS[name](paths, finder, Collector(finder.root, name, finder.files))
        except UserError as error:
            # What a broken file for many images holds is unknown, so it is never passed over.
            outcomes.append((len(paths) if name in _FILE_AN_IMAGE else len(finder.files), error))
        else:
            images = {sample.image for samples in dataset.splits.values() for sample in samples if len(sample.xyxy)}
            outcomes.append((len(images), dataset))
    best = max(outcomes, key=lambda outcome: outcome[0])[1]
    if isinstance(best, Dataset):
        return best
    if len(labels) > 1:
        raise UserError(f"{best}. {finder.root} has {' and '.join(labels)} labels; remove any that are left over")
    raise best
