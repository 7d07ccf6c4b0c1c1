"""Finding a dataset's files, whatever machine wrote their paths."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import TypeVar

from tqdm import tqdm

from edge.detection.images import is_image
from targets.errors import UserError

MAX_FILES = 5_000_000
MAX_TEXT_BYTES = 256 << 20
NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt", "labelmap.txt")
_SPLIT_WORD = re.compile(r"(?<![a-z])(train(?:ing|val)?|val(?:id|idation)?|test(?:ing)?)(?:set)?(?![a-z])")

T = TypeVar("T")


def walk(folder: Path) -> list[Path]:
    """Every file in and below a folder, in name order. Links are followed, and hidden files left out."""
    found: list[Path] = []
    visited = set()
    for parent, folders, names in os.walk(folder, followlinks=True):
        base = Path(parent)
        if (real := base.resolve()) in visited:
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name != "__MACOSX")
        found += (base / name for name in sorted(names) if name[0] != ".")
        if len(found) > MAX_FILES:
            raise UserError(f"{folder} holds over {MAX_FILES:,} files; give the dataset's own folder")
    return found


def absolute(path: Path) -> Path:
    """Links are not resolved: labels lie beside a link to the images, and not beside its target."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def with_progress(items: Iterable[T]) -> Iterable[T]:
    return tqdm(items, "Reading labels", leave=False, disable=None, delay=1)


def with_suffix(files: Iterable[Path], *suffixes: str) -> list[Path]:
    return [file for file in files if file.name.lower().endswith(suffixes)]


def read_bytes(path: Path, limit: int = MAX_TEXT_BYTES) -> bytes:
    if path.stat().st_size > limit:
        raise UserError(f"{path} is over {limit >> 20} MB; split it into smaller files")
    return path.read_bytes()


def read_text(path: Path) -> str:
    try:
        return read_bytes(path).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from error


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Each line that is neither blank nor a comment, with its number."""
    for number, line in enumerate(read_text(path).splitlines(), 1):
        if (text := line.strip()) and text[0] != "#":
            yield number, text


def listed_names(folders: Iterable[Path]) -> tuple[str, ...]:
    """Class names, one a line, from the first of the folders that has such a file."""
    for path in (folder / name for folder in folders for name in NAME_FILES):
        if path.is_file():
            names = [line for _, line in read_lines(path)]
            if path.name == "labelmap.txt":  # CVAT writes name:colour:parts:actions
                names = [name.partition(":")[0] for name in names if not name.startswith("background:")]
            return tuple(name for name in names if name not in ("__ignore__", "_background_"))
    return ()


def split_named_in(path: Path, root: Path) -> str | None:
    """The split that the part of a path below `root` names, as in valid/ or instances_train2017.json."""
    words = _SPLIT_WORD.findall(str(path).removeprefix(str(root)).lower())
    return {"tr": "train", "va": "val", "te": "test"}[words[-1][:2]] if words else None


def written_parts(written: str) -> tuple[str, ...]:
    return PurePosixPath(written.strip().strip('"').replace("\\", "/")).parts


def locate(written: str, bases: Iterable[Path]) -> Path | None:
    """Find a path from one of `bases`. Leading folders are dropped as needed, since exports keep stale ones."""
    parts, bases = written_parts(written), list(bases)
    for start in range(max(1, len(parts))):
        for base in bases:
            # Unlike Path.exists, this takes a line that is too long for a path as a missing file.
            if os.path.exists(path := absolute(base.joinpath(*parts[start:]))):  # noqa: PTH110
                return path
    return None


class ImageFinder:
    """Finds the image that an annotation names, wherever below the dataset's root it lies."""

    def __init__(self, root: Path, files: Iterable[Path]) -> None:
        self.root = root
        self.images = [file for file in files if is_image(file)]
        self._by_stem: dict[str, list[Path]] = defaultdict(list)
        for image in self.images:
            self._by_stem[image.stem.casefold()].append(image)

    def has_stem(self, stem: str) -> bool:
        return stem.casefold() in self._by_stem

    def find(self, written: str, annotation: Path) -> Path | None:
        """Among namesakes: the best match of folders, then of split, then the nearest to the annotation."""
        wanted = Path(*written_parts(written))
        found = self._by_stem.get(wanted.stem.casefold()) or self._by_stem.get(wanted.name.casefold(), [])
        if len(found) < 2:
            return found[0] if found else None
        split = split_named_in(annotation, self.root)

        def likeness(image: Path) -> tuple[int, ...]:
            return (
                _shared_length(image.with_suffix("").parts[::-1], wanted.with_suffix("").parts[::-1]),
                split_named_in(image.parent, self.root) == split,
                _shared_length(image.parts, annotation.parts),
                _shared_length(image.parent.parts[::-1], annotation.parent.parts[::-1]),
                image.suffix == wanted.suffix,
                image.parent.name.lower() in ("images", "jpegimages"),  # not the masks beside them
            )

        best, second = sorted(found, key=likeness, reverse=True)[:2]
        if likeness(best) == likeness(second):
            raise UserError(f"{annotation} could describe {best} or {second}; rename or remove one")
        return best


def _shared_length(first: tuple[str, ...], second: tuple[str, ...]) -> int:
    return len(os.path.commonprefix([first, second]))  # noqa: RUF071 (these are parts, not characters)
