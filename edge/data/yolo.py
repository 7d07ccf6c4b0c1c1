"""YOLO datasets: a description, a list of images, or bare folders."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edge.data.checking import Collector
from edge.data.class_names import listed_names
from edge.data.dataset import SPLITS, Dataset
from edge.data.descriptions import BACKSLASHES, class_names_in, read_settings, text_of
from edge.data.files import absolute, in_any_case, locate, read_lines, split_named_in, split_word_in, written_parts
from edge.data.image_finder import ImageFinder
from edge.data.yolo_labels import LabelReader, label_folders
from edge.detection.folders import walk
from edge.detection.images import is_image
from targets.errors import UserError

_KEYS = {"train": ("train",), "val": ("val", "valid", "validation"), "test": ("test",)}


def _images_in(source: Path, bases: Sequence[Path], collector: Collector) -> list[Path]:
    """The images of a folder, or of a file that lists them."""
    if source.is_dir():
        collector.files += (files := walk(source))
        return list(filter(is_image, files))
    if is_image(source):
        return [source]
    written: dict[Path, tuple[str, ...]] = {}
    for number, line in read_lines(source, comments=False):
        image, parts = locate(line, [source.parent, *bases]), written_parts(line)
        # A missing image must not pass for its namesake in a folder further up.
        if image and is_image(image) and written.setdefault(image, parts[-2:]) == parts[-2:]:
            continue
        if line[0] != "#":
            collector.problems.append(f"{source}:{number}: there is no image {line[:200]}; skipped")
    return list(written)


def read_description(path: Path, collector: Collector) -> Dataset:
    settings = read_settings(path)
    if not settings.keys() & {"names", "nc", *SPLITS}:
        raise UserError(f"{path} describes no dataset; write train: FOLDER and names: [...] in it")
    root = locate(text_of("path", settings, path), [path.parent, path.parent.parent])
    bases = [root, path.parent] if root else [path.parent]
    splits: dict[str, list[Path]] = defaultdict(list)
    for split in SPLITS:
        entries: Any = next((settings[key] for key in _KEYS[split] if key in settings), [])
        entries = entries if isinstance(entries, list) else [entries]
        if not all(isinstance(entry, str) for entry in entries):
            raise UserError(f"{path}: {split} is not understood; write a path or a list of paths")
        for entry in dict.fromkeys(entries):
            if source := _source(entry, bases):
                if not (images := _images_in(source, bases, collector)):
                    collector.problems.append(f"{source} gives no {split} image; fill it or leave it out")
                splits[split] += images
            elif not entry.isprintable():  # "images\train" has a tab in it
                raise UserError(f"{path}: in the {split} path, {BACKSLASHES}")
            elif split == "train":
                raise UserError(f"{path}: there is no {entry}; correct the train path")
            else:
                collector.problems.append(f"{path}: there is no {entry}; correct the {split} path")
    if not splits and not collector.problems:
        splits.update(_by_folder(path.parent, _images_in(path.parent, bases, collector)))
    elif folders := {image.parent for images in splits.values() for image in images}:
        # Whatever lies between the splits' folders may be a split that was forgotten.
        common = Path(os.path.commonpath(list(folders)))
        if len(folders) > 1 and common.is_relative_to(bases[0]):
            collector.files += walk(common)
    return LabelReader(collector, class_names_in(path, settings), "kpt_shape" in settings).dataset(splits)


def _source(entry: str, bases: Sequence[Path]) -> Path | None:
    # Roboflow writes ../train/images for a folder beside the file, and a neighbouring dataset may have that path too.
    beside = bases[0] / entry.removeprefix("../")
    source = absolute(beside) if entry.startswith("../") and beside.exists() else locate(entry, bases)
    # Dropping stale folders must not turn valid/images into images/, which holds another split.
    named = split_word_in("/".join(written_parts(entry)[-2:]))
    return source if source and named in (None, split_word_in("/".join(source.parts[-2:]))) else None


def _by_folder(root: Path, images: Sequence[Path]) -> dict[str, list[Path]]:
    """Beside a train folder, images outside any split's folder are previews or leftovers."""
    splits: dict[str | None, list[Path]] = defaultdict(list)
    for image in images:
        splits[split_named_in(image.parent, root)].append(image)
    loose = splits.pop(None, [])
    return {"train": loose} | {split: images for split, images in splits.items() if split}


def _names_near(root: Path, images: Sequence[Path]) -> tuple[str, ...]:
    if names := listed_names([root, *(label_folders(images[0].parent) if images else ()), root / "labels"]):
        return names
    # Given one split's folder, the names are with the whole dataset.
    for folder in (root, *root.parents[:2]):
        if (description := folder / "data.yaml").is_file():
            return class_names_in(description, read_settings(description))
        if names := listed_names([folder]):
            return names
    return ()


def read_list(path: Path, collector: Collector) -> Dataset:
    images = _images_in(path, [path.parent.parent], collector)
    return LabelReader(collector, _names_near(path.parent, images)).dataset({"train": images})


def read_folders(_: Sequence[Path], finder: ImageFinder, collector: Collector) -> Dataset:
    """Splits come from Darknet's train.txt and valid.txt if they are there, and otherwise from folder names."""
    root = finder.root
    lists = {split: file for split in SPLITS for key in _KEYS[split] if (file := in_any_case(root, f"{key}.txt"))}
    listed = {split: _images_in(file, [], collector) for split, file in lists.items()}
    splits = listed if any(listed.values()) else _by_folder(root, finder.images)
    return LabelReader(collector, _names_near(root, next(filter(None, splits.values()), []))).dataset(splits)
