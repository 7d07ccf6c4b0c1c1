"""Reporting the files that look like images or labels, and that a reader did not use."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from edge.data.formats import YOLO, format_of
from edge.detection.folders import unreachable
from edge.detection.images import is_image

_MASK_FOLDERS = ("segmentationclass", "segmentationobject")  # of Pascal VOC


def emptied(file: Path) -> str | None:
    empty = file.suffix.lower() in (".json", ".xml") and file.is_file() and not file.stat().st_size
    return f"{file} is empty; export it again" if empty else None


def _cause(file: Path, read_as: str) -> str | None:
    if is_image(file):
        return None if file.parent.name.lower() in _MASK_FOLDERS else "in no split, list or annotation"
    if not (name := format_of(file)):
        return None
    if name != read_as:
        return f"{name} labels, in a dataset that is read as {read_as}"
    return "no image in use has its name" if name == YOLO else "not part of what was read"


def report_leftovers(files: Iterable[Path], read_as: str) -> list[str]:
    """A line for each folder and cause."""
    problems, groups = [], defaultdict(list)
    for file in files:
        if problem := unreachable(file) or emptied(file):
            problems.append(problem)
        elif cause := _cause(file, read_as):
            groups[file.parent, cause].append(file)
    for (_, cause), (first, *more) in groups.items():
        problems.append(f"{first}{f' and {len(more)} more in its folder' if more else ''}: {cause}; skipped")
    return problems
