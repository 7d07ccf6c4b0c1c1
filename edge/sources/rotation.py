"""A phone video's rotation, read from the MP4 track header. PyAV 10 does not report it."""

import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_MATRIX_AND_SIZE = struct.Struct(">11i")  # how a track header ends


def _boxes(file: BinaryIO, start: int, end: int, path: tuple[bytes, ...]) -> Iterator[int]:
    """Where each box ends that is nested as `path` says."""
    while start + 16 <= end:
        file.seek(start)
        length, kind, long_length = struct.unpack(">I4sQ", file.read(16))
        header, length = (16, long_length) if length == 1 else (8, length)
        if not header <= length <= end - start:
            return
        if kind == path[0]:
            yield from _boxes(file, start + header, start + length, path[1:]) if path[1:] else [start + length]
        start += length


def mp4_rotation(path: Path) -> float:
    """Degrees anticlockwise by which a player turns the first video track; 0 for any other kind of file."""
    if not path.is_file():
        return 0
    with path.open("rb") as file:
        for end in _boxes(file, 0, path.stat().st_size, (b"moov", b"trak", b"tkhd")):
            file.seek(max(0, end - _MATRIX_AND_SIZE.size))
            cosine, sine, *_, width, _ = _MATRIX_AND_SIZE.unpack(file.read(_MATRIX_AND_SIZE.size))
            if width:  # sound has none
                return -math.degrees(math.atan2(sine, cosine))
    return 0
