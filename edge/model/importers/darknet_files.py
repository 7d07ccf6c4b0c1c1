"""Darknet's three files: finding those that belong together, and reading each."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np

from edge.data.class_names import read_names
from edge.detection.boxes import Floats
from targets.errors import UserError

SUFFIXES = (".weights", ".cfg")
MAX_TEXT_BYTES = 1 << 20
MAX_SECTIONS = 2000
_SNAPSHOT = re.compile(r"_(final|best|last|ema|\d+)$")  # Darknet names its saves after the cfg, with one of these
_FOLDERS = (".", "cfg", "data", "backup", "..", "../cfg", "../data", "../backup")  # as Darknet lays them out
_ALIASES = {"network": "net", "conv": "convolutional", "max": "maxpool"}

Number = TypeVar("Number", int, float)


@dataclass
class Section:
    kind: str
    place: str  # file and line
    options: dict[str, str] = field(default_factory=dict)

    def fault(self, problem: str, cure: str = "check it against the cfg that was trained") -> UserError:
        return UserError(f"{self.place}: [{self.kind}] {problem}; {cure}")

    def unsupported(self, what: str) -> UserError:
        return self.fault(f"{what}is not supported", "give a YOLO v2, v3 or v4 cfg, or a tiny form of one")

    def numbers(self, key: str, parse: Callable[[str], Number], default: Iterable[Number] = ()) -> list[Number]:
        try:
            numbers = [parse(part) for part in self.options.get(key, "").split(",") if part] or list(default)
        except ValueError:
            raise self.fault(f"has {key}={self.options[key][:40]}, which is not the number expected") from None
        if not numbers or not all(abs(number) < 1e6 for number in numbers):
            raise self.fault(f"has no usable {key}")
        return numbers

    def number(self, key: str, parse: Callable[[str], Number], default: Number, least: float = 1) -> Number:
        number, *more = self.numbers(key, parse, [default])
        if more or number < least:
            raise self.fault(f"needs one number, {least:g} or more, for {key}")
        return number


def _lines(path: Path) -> list[str]:
    """In any encoding: only a cfg's comments hold more than ASCII, and names are only counted here."""
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise UserError(f"{path} is over {MAX_TEXT_BYTES >> 20} MB; give Darknet's own {path.suffix} file")
    return [line.strip() for line in path.read_text(encoding="utf-8-sig", errors="replace").split("\n")]


def read_cfg(path: Path) -> list[Section]:
    """The [net] section comes first."""
    sections: list[Section] = []
    for number, line in enumerate(_lines(path), 1):
        text = "".join(re.split("[#;]", line)[0].split()).lower()
        key, equals, value = text.partition("=")
        if text.startswith("[") and text.endswith("]"):
            sections.append(Section(_ALIASES.get(text[1:-1], text[1:-1]), f"{path}:{number}"))
        elif equals and sections:
            sections[-1].options.setdefault(key, value)  # Darknet takes the first of two
        elif text:
            raise UserError(f"{path}:{number}: {line[:40]!r} is not a [section] or its key=value; give a UTF-8 cfg")
    if not 1 < len(sections) <= MAX_SECTIONS or sections[0].kind != "net":
        raise UserError(f"{path} is not [net] followed by up to {MAX_SECTIONS} layers; give a whole Darknet cfg")
    return sections


def read_weights(path: Path, count: int, cfg: Path) -> Floats:
    """The `count` numbers after the header."""
    major, minor = (int(number) for number in np.resize(np.fromfile(path, "<i4", 2), 2))
    header = 20 if major * 10 + minor >= 2 else 16  # the count of images seen grew to 64 bits in version 0.2
    if (size := path.stat().st_size) != header + 4 * count:
        raise UserError(
            f"{path} has {size:,} bytes, and {cfg.name} needs {header + 4 * count:,}; "
            "give the cfg that it was trained with, and whole weights rather than a backbone or a cut download"
        )
    if not (0 <= major < 1000 and 0 <= minor < 1000):
        raise UserError(f"{path} does not begin as Darknet's weights do; copy it again")
    return np.fromfile(path, "<f4", offset=header)


def _sibling(given: Path, suffix: str, fits: Callable[[Path], bool], other_cure: str = "") -> Path | None:
    """The file of the same name, or else of that name but for a snapshot's ending, or else the only one that fits."""
    folders = dict.fromkeys((given.parent / folder).resolve() for folder in _FOLDERS)
    near = [path for folder in folders for path in sorted(folder.glob("*.*")) if path.suffix.lower() == suffix]
    near = [path for path in near if path.is_file() and not path.name.startswith(".")]
    stem = given.stem.lower()
    for wanted in (stem, _SNAPSHOT.sub("", stem)):
        if named := [path for path in near if path.stem.lower() == wanted]:
            return named[0]
    found = [path for path in near if _SNAPSHOT.sub("", path.stem.lower()) == stem] or list(filter(fits, near))
    if found[1:]:
        choices = ", ".join(path.name for path in found[:5])
        cure = f"put the right one beside it as {given.stem}{suffix}"
        raise UserError(f"{given} could go with any of {choices}; {cure}{other_cure}")
    return found[0] if found else None


def find_part(given: Path, suffix: str) -> Path:
    """The .cfg or the .weights, from either. One of another name counts only if it lies in the same folder."""
    if given.suffix.lower() == suffix:
        return given
    if not (found := _sibling(given, suffix, lambda path: path.parent == given.parent.resolve())):
        raise UserError(f"{given} has no {suffix} file; put the right one beside it as {given.stem}{suffix}")
    return found


def find_names(cfg: Path, weights: Path, classes: int) -> Path | None:
    def fits(path: Path) -> bool:
        return path.stat().st_size <= MAX_TEXT_BYTES and sum(map(bool, _lines(path))) == classes

    beside = (path for path in (weights.with_suffix(".names"), cfg.with_suffix(".names")) if path.is_file())
    path = next(beside, None) or _sibling(weights, ".names", fits, ", or give it as --names")
    if path and (count := len(read_names(path))) != classes:
        raise UserError(f"{path} has {count} names, and {cfg.name} has {classes} classes; give one name a line")
    return path
