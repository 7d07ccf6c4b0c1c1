"""Files that describe a YOLO dataset: a data.yaml, or Darknet's .data."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import yaml

from edge.data.class_names import listed_names, read_names
from edge.data.dataset import MAX_CLASSES
from edge.data.files import locate, read_lines, read_text, with_suffix
from targets.errors import UserError

COLLECTED = "collected.json"  # what `collect` records beside its data.yaml
MAX_BYTES = 1 << 20
BACKSLASHES = "backslashes inside double quotes are escapes in YAML; use single quotes, or forward slashes"
_NOTHING = ("", "null", "None", "~")
_DARKNET_KEYS = {"classes": "nc"}
_DARKNET_TRAIN = re.compile(rb"train\s*=|\A\Z", re.IGNORECASE)  # or emptied; other programs have .data files too


def _unique(pairs: Iterable[tuple[int, str, Any]], path: Path) -> dict[str, Any]:
    """From each key's line, the key and its value."""
    settings: dict[str, Any] = {}
    for line, key, value in pairs:
        if key in settings:
            raise UserError(f"{path}:{line}: the key {key[:50]} is given twice; remove or renumber one")
        settings[key] = value
    return settings


def _read_yaml(path: Path) -> Any:
    class Loader(yaml.BaseLoader):
        """Builds only strings, lists and dicts, so classes called "no" or "010" keep their names."""

        def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
            mapping = super().construct_mapping(node, deep)
            _unique(((key.start_mark.line + 1, key.value.lower(), None) for key, _ in node.value), path)
            return mapping

    try:
        return yaml.load(read_text(path), Loader)
    except (yaml.YAMLError, RecursionError) as error:
        line = f":{mark.line + 1}" if (mark := getattr(error, "problem_mark", None)) else ""
        problem = str(getattr(error, "problem", error))
        cure = BACKSLASHES if "escape" in problem else f"not valid YAML ({problem}); correct it"
        raise UserError(f"{path}{line}: {cure}") from error


def _read_darknet(path: Path) -> dict[str, str]:
    lines = ((number, *line.partition("=")) for number, line in read_lines(path))
    pairs = ((number, key.strip().lower(), value.strip()) for number, key, equals, value in lines if equals)
    return _unique(((number, _DARKNET_KEYS.get(key, key), value) for number, key, value in pairs), path)


def read_settings(path: Path) -> dict[str, Any]:
    """With the keys of a data.yaml. Aliases can make a value endless, so check its type before any other use."""
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES >> 20} MB; list the images in a text file instead")
    settings = _read_darknet(path) if path.suffix.lower() == ".data" else _read_yaml(path)
    pairs = settings.items() if isinstance(settings, dict) else ()
    return {key.lower(): value for key, value in pairs if value not in _NOTHING}


def text_of(key: str, settings: Mapping[str, Any], path: Path) -> str:
    if not isinstance(value := settings.get(key, ""), str):
        raise UserError(f"{path}: {key} is not understood; write one value, and not a list")
    return value


def descriptions_in(folder: Path) -> list[Path]:
    """The usual names outrank any other, and YAML outranks Darknet's form."""
    files = sorted(file for file in with_suffix(folder.iterdir(), ".yaml", ".yml", ".data") if file.name[0] != ".")
    yamls = with_suffix(files, ".yaml", ".yml")
    usual = [file for file in yamls if file.stem.lower() in ("data", "dataset")]
    darknet = (file for file in with_suffix(files, ".data") if file.is_file() and file.stat().st_size <= MAX_BYTES)
    return (
        usual[:1]
        or [file for file in yamls if "names" in read_settings(file)]
        or [file for file in darknet if _DARKNET_TRAIN.search(file.read_bytes())]
    )


def class_names_in(path: Path, settings: Mapping[str, Any]) -> tuple[str, ...]:
    names, count = settings.get("names", []), text_of("nc", settings, path)
    if isinstance(names, str):
        file = locate(names, [path.parent])
        if not (names := list(read_names(file)) if file and file.is_file() else []):
            raise UserError(f"{path}: names is neither a list nor a file with names in it; correct it")
    if isinstance(names, dict):
        names = [names.get(str(index)) for index in range(len(names))]
    if not isinstance(names, list) or not all(isinstance(name, str) and name for name in names):
        raise UserError(f"{path}: names is not understood; write a list, or number the names from 0 without gaps")
    names = [name.strip() for name in names] or listed_names([path.parent])
    if count and not (
        count.isdecimal() and len(count) < 9 and int(count) <= MAX_CLASSES and len(names) in (0, int(count))
    ):
        key = "classes" if path.suffix.lower() == ".data" else "nc"
        raise UserError(f"{path}: {key} is {count[:20]}, but there are {len(names)} names; make them agree")
    return tuple(names or map(str, range(int(count or 0))))
