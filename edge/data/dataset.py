"""The one dataset type that every reader gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from edge.detection.boxes import Floats, Indices
from edge.detection.shapes import Size

SPLITS = ("train", "val", "test")
MAX_CLASSES = 10_000

Box = tuple[float, float, float, float]


class Ignored(NamedTuple):
    """A COCO crowd or a VOC difficult object. It is not trained on, and neither finding nor missing it is scored."""

    class_id: int
    xyxy: Box
    crowd: bool


@dataclass(frozen=True, eq=False)
class Sample:
    """One image and its labels, in the pixels of the upright image."""

    image: Path
    size: Size
    xyxy: Floats
    class_ids: Indices
    outlines: Sequence[Floats | None] = ()  # empty, or for each box its (points, 2) polygon if it has one
    ignored: Sequence[Ignored] = ()


@dataclass(frozen=True, eq=False)
class Dataset:
    path: Path  # absolute; loading it gives this dataset again
    class_names: tuple[str, ...]
    splits: Mapping[str, Sequence[Sample]]  # among SPLITS, none empty; a set that names no split is all "train"
    problems: Sequence[str] = ()  # what was skipped or mended, each with its file and line
    format: str = "YOLO"  # what it was read as
