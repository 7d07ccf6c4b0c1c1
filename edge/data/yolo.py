"""YOLO datasets: a data.yaml, a list of images, or bare folders."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from edge.data.checking import Collector
from edge.data.dataset import MAX_CLASSES, SPLITS, Dataset
from edge.data.files import absolute, listed_names, locate, read_lines, read_text, split_named_in, walk, with_suffix
from edge.data.yolo_labels import LabelReader, label_folders
from edge.detection.images import is_image
from targets.errors import UserError

MAX_YAML_BYTES = 1 << 20
_KEYS = {"train": ("train",), "val": ("val", "valid", "validation"), "test": ("test",)}
_NOTHING = ("", "null", "None", "~")


def _settings(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_YAML_BYTES:
        raise UserError(f"{path} is over {MAX_YAML_BYTES >> 20} MB; list the images in a text file instead")
    try:
        # BaseLoader builds only strings, lists and dicts, so classes called "no" or "010" keep their names.
        settings = yaml.load(read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        line = f":{mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        raise UserError(f"{path}{line}: not valid YAML ({getattr(error, 'problem', error)}); correct it") from error
    pairs = settings.items() if isinstance(settings, dict) else ()
    return {key.lower(): value for key, value in pairs if value not in _NOTHING}


def descriptions_in(folder: Path) -> list[Path]:
    """The YAML files that describe a dataset. The usual names outrank any other."""
    files = sorted(file for file in with_suffix(folder.iterdir(), ".yaml", ".yml") if file.name[0] != ".")
    usual = [file for file in files if file.stem.lower() in ("data", "dataset")]
    return usual[:1] or [file for file in files if "names" in _settings(file)]


def _class_names(path: Path, settings: Mapping[str, Any]) -> tuple[str, ...]:
    names, count = settings.get("names", []), str(settings.get("nc", ""))
    if isinstance(names, str) and (file := locate(names, [path.parent])) and file.is_file():
        names = [line for _, line in read_lines(file)]
    if isinstance(names, dict):
        names = [names.get(str(index)) for index in range(len(names))]
    if not isinstance(names, list) or not all(isinstance(name, str) and name for name in names):
        raise UserError(f"{path}: names is not understood; write a list, or number the names from 0 without gaps")
    names = [name.strip() for name in names] or listed_names([path.parent])
    if count and not (count.isdecimal() and int(count) <= MAX_CLASSES and len(names) in (0, int(count))):
        raise UserError(f"{path}: nc is {count[:20]}, but there are {len(names)} names; make them agree")
    return tuple(names or map(str, range(int(count or 0))))


def _images_in(source: Path, bases: Sequence[Path], collector: Collector) -> list[Path]:
    """The images of a folder, or of a file that lists them."""
    if source.is_dir() or is_image(source):
        return [file for file in walk(source) or [source] if is_image(file)]
    images = []
    for number, line in read_lines(source):
        if (image := locate(line, [source.parent, *bases])) and is_image(image):
            images.append(image)
        else:
            collector.problems.append(f"{source}:{number}: there is no image {line[:200]}; skipped")
    return images


def read_description(path: Path) -> Dataset:
    settings, collector = _settings(path), Collector(path)
    if not settings.keys() & {"names", "nc", *SPLITS}:
        raise UserError(f"{path} describes no dataset; write train: FOLDER and names: [...] in it")
    root = locate(str(settings.get("path", ".")), [path.parent, path.parent.parent])
    bases = [root, path.parent] if root else [path.parent]
    splits: dict[str, list[Path]] = defaultdict(list)
    whole_folders = True
    for split in SPLITS:
        entries: Any = next((settings[key] for key in _KEYS[split] if key in settings), [])
        for entry in entries if isinstance(entries, list) else [entries]:
            if not isinstance(entry, str):
                raise UserError(f"{path}: {split} is not understood; write a path or a list of paths")
            if source := _source(entry, bases):
                splits[split] += _images_in(source, bases, collector)
                whole_folders &= source.is_dir()
            elif split == "train":
                raise UserError(f"{path}: there is no {entry}; correct the train path")
            else:
                collector.problems.append(f"{path}: there is no {entry}; correct the {split} path")
    if not splits and not collector.problems:
        splits.update(_by_folder(path.parent, walk(path.parent)))
    return LabelReader(collector, _class_names(path, settings), "kpt_shape" in settings).dataset(splits, whole_folders)


def _source(entry: str, bases: Sequence[Path]) -> Path | None:
    # Roboflow writes ../train/images for a folder beside the file, and a neighbouring dataset may have that path too.
    beside = bases[0] / entry.removeprefix("../")
    source = absolute(beside) if entry.startswith("../") and beside.exists() else locate(entry, bases)
    # Dropping stale folders must not turn valid/images into images/, which holds another split.
    named = split_named_in(Path(*Path(entry.replace("\\", "/")).parts[-2:]), Path("/"))
    return source if source and named in (None, split_named_in(Path(*source.parts[-2:]), Path("/"))) else None


def _by_folder(root: Path, files: Sequence[Path]) -> dict[str, list[Path]]:
    """Beside a train folder, images outside any split's folder are previews or leftovers."""
    splits: dict[str | None, list[Path]] = defaultdict(list)
    for image in filter(is_image, files):
        splits[split_named_in(image.parent, root)].append(image)
    loose = splits.pop(None, [])
    return {"train": loose} | {split: images for split, images in splits.items() if split}


def _names_near(root: Path, images: Sequence[Path]) -> tuple[str, ...]:
    folders = [root, *(label_folders(images[0].parent) if images else ()), root / "labels"]
    if names := listed_names(folders):
        return names
    # Given one split's folder, the names are with the whole dataset.
    for folder in (root, *root.parents[:2]):
        if (description := folder / "data.yaml").is_file():
            return _class_names(description, _settings(description))
        if names := listed_names([folder]):
            return names
    return ()


def read_list(path: Path) -> Dataset:
    collector = Collector(path)
    images = _images_in(path, [path.parent.parent], collector)
    return LabelReader(collector, _names_near(path.parent, images)).dataset({"train": images}, whole_folders=False)


def read_folders(root: Path, files: Sequence[Path]) -> Dataset:
    """Splits come from Darknet's train.txt and valid.txt if they are there, and otherwise from folder names."""
    collector = Collector(root)
    lists = {split: file for split in SPLITS for key in _KEYS[split] if (file := root / f"{key}.txt").is_file()}
    listed = {split: _images_in(file, [], collector) for split, file in lists.items()}
    splits = listed if any(listed.values()) else _by_folder(root, files)
    names = _names_near(root, next(filter(None, splits.values()), []))
    return LabelReader(collector, names).dataset(splits, whole_folders=not lists)
