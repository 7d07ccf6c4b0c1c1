"""Input sizes: how users write them, and which one serves a frame."""

import math
import re
from collections.abc import Sequence
from typing import NamedTuple

from targets.errors import UserError

DEFAULT_SIZE = "640"
LARGEST_SIDE = 4096
ASPECTS = (9 / 16, 3 / 4, 1)


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


def input_sizes(text: str, multiple: int = 32) -> list[Size]:
    """`640` gives a size for each common aspect, smallest first; `640x384` gives that one alone."""
    match = re.fullmatch(r"(\d{1,9})(?:[x\u00d7](\d{1,9}))?", text.strip().lower())
    if not match:
        raise UserError(f"size {text!r} is not understood; write 640, or width x height as in 640x384")
    sides = [int(side) for side in match.groups() if side]
    if any(side % multiple or not 0 < side <= LARGEST_SIDE for side in sides):
        near = "x".join(str(min(max(1, round(side / multiple)) * multiple, LARGEST_SIDE)) for side in sides)
        cure = f"use multiples of {multiple}, up to {LARGEST_SIDE}, such as {near}"
        raise UserError(f"size {text} does not fit the network; {cure}")
    if len(sides) == 2:
        return [Size(*sides)]
    long = sides[0]
    shorts = [math.ceil(long * aspect / multiple) * multiple for aspect in ASPECTS]
    return list(dict.fromkeys(size for short in shorts for size in (Size(long, short), Size(short, long))))


def scaled_size(source: Size, canvas: Size) -> Size:
    """The largest size of the source's aspect that fits the canvas."""
    gain = min(canvas.width / source.width, canvas.height / source.height)
    return Size(max(1, round(source.width * gain)), max(1, round(source.height * gain)))


def best_size(source: Size, sizes: Sequence[Size]) -> Size:
    """The smallest of the sizes that show the source at the highest resolution."""
    return min(sizes, key=lambda size: (-math.prod(scaled_size(source, size)), math.prod(size)))
