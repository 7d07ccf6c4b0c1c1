"""Other programs' model files, read into our layer list."""

import math
from typing import NamedTuple

from edge.model.network import Network

_EXTRAS = {"Pose": ("pose", "keypoints"), "Segment": ("segmentation", "masks")}


class Imported(NamedTuple):
    network: Network
    size: str | None  # what it was trained at, as `--size` takes it
    licence: str | None
    notes: tuple[str, ...] = ()  # what the user should know of the import


def boxes_only(head: str | None) -> tuple[str, ...]:
    """The note, if any, for a model with this kind of head."""
    note = "This is a {} model. It is read as a detector of its boxes, with no {}."
    return (note.format(*_EXTRAS[head]),) if head in _EXTRAS else ()


def long_side(size: object, multiple: int) -> str | None:
    """As `--size` takes it, from the side or sides that a file records. Trainers round them up."""
    sides = size if isinstance(size, list | tuple) else [size]
    longest = max((side for side in sides if isinstance(side, int)), default=0)
    return str(math.ceil(longest / multiple) * multiple) if longest > 0 else None


def numbered_classes(count: int) -> tuple[str, ...]:
    """The names of classes that have none."""
    return tuple(map(str, range(count)))
