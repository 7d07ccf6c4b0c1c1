"""The one dataset type that every reader gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.boxes import Floats, Indices
from edge.shapes import Size


@dataclass(frozen=True, eq=False)
class Sample:
    """One image and its labels, in the pixels of the upright image."""

    image: Path
    size: Size
    xyxy: Floats
    class_ids: Indices


@dataclass(frozen=True, eq=False)
class Dataset:
    path: Path
    class_names: tuple[str, ...]
    splits: Mapping[str, Sequence[Sample]]  # among "train", "val" and "test"
    problems: Sequence[str] = ()  # what was skipped or mended, each with its file and line
