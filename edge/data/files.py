"""Reading a dataset's text files, and finding its files whatever machine wrote their paths."""

import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, TypeVar

from tqdm import tqdm

from targets.errors import UserError, first_line

MAX_TEXT_BYTES = 256 << 20
MAX_JSON_BYTES = 2 << 30
_SPLIT = "train(?:ing|val)?|val(?:id|idation)?|test(?:ing)?"
_FILLER = "[-_. ]|obj|data|set|split|images?|imgs?|labels?|annotations?|instances|coco|(?:19|20)[0-9]{2}"
_SPLIT_NAME = re.compile(f"(?:{_FILLER})*({_SPLIT})(?:{_FILLER})*")
_SPLIT_WORD = re.compile(f"(?<![a-z])({_SPLIT})(?:set)?(?![a-z])")
_SPLITS = {"tr": "train", "va": "val", "te": "test"}

T = TypeVar("T")


def absolute(path: Path) -> Path:
    """Links are not resolved: labels lie beside a link to the images, and not beside its target."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def folded(name: str) -> str:
    """Equal for names that Windows or macOS takes for the same."""
    return unicodedata.normalize("NFC", name).casefold()


def with_progress(items: Iterable[T]) -> Iterable[T]:
    return tqdm(items, "Reading labels", leave=False, disable=None, delay=1)


def with_suffix(files: Iterable[Path], *suffixes: str) -> list[Path]:
    return [file for file in files if file.name.lower().endswith(suffixes)]


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    try:
        if path.stat().st_size > limit:
            raise UserError(f"{path} is over {limit >> 20} MB; split it into smaller files")
        return path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}; mend or remove it") from error


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_bytes(path, MAX_JSON_BYTES))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON ({first_line(error)}); export it again") from error


def read_lines(path: Path, comments: bool = True) -> Iterator[tuple[int, str]]:
    """Each line that is neither blank nor a comment, with its number."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if (text := line.strip()) and not (comments and text[0] == "#"):
            yield number, text


@lru_cache(maxsize=4096)
def split_named_in(path: Path, root: Path) -> str | None:
    """The split that a whole name below `root` stands for, as train2017 does and train-station does not."""
    names = (_SPLIT_NAME.fullmatch(part) for part in str(path).removeprefix(str(root)).lower().split(os.sep)[::-1])  # noqa: PTH206
    return next((_SPLITS[name[1][:2]] for name in names if name), None)


def split_word_in(text: str) -> str | None:
    """The split that any word names, as in bees_val.json."""
    return _SPLITS[words[-1][:2]] if (words := _SPLIT_WORD.findall(text.lower())) else None


def written_parts(written: str) -> tuple[str, ...]:
    return PurePosixPath(written.strip().strip('"').replace("\\", "/")).parts


@lru_cache(maxsize=256)
def _folded_names(folder: Path, changed_at: int) -> dict[str, str]:
    return {folded(child.name): child.name for child in sorted(folder.iterdir())}


def in_any_case(base: Path, *parts: str) -> Path | None:
    """The path below `base`, if it is there despite letter case and Unicode form."""
    try:
        for part in parts:
            exact = os.path.exists(base / part)  # noqa: PTH110
            base /= part if exact else _folded_names(base, base.stat().st_mtime_ns)[folded(part)]
    except (OSError, KeyError):
        return None
    return absolute(base)


def locate(written: str, bases: Iterable[Path]) -> Path | None:
    """Find a path from one of `bases`. Leading folders are dropped as needed, since exports keep stale ones."""
    parts, bases = written_parts(written), list(bases)
    for start in range(max(1, len(parts))):
        for base in bases:
            # Unlike Path.exists, this takes a line that is too long for a path as a missing file.
            if os.path.exists(path := absolute(base.joinpath(*parts[start:]))):  # noqa: PTH110
                return path
        if found := next(filter(None, (in_any_case(base, *parts[start:]) for base in bases)), None):
            return found
    return None
