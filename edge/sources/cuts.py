"""Whether a video is cut short. FFmpeg ends most such files as if they were whole."""

import struct
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer

_STATE_THEIR_LENGTH = ("matroska", "mov", "flv", "mxf")  # FFmpeg estimates the duration of others
_SLACK_SECONDS = 0.5
_TS_PACKETS = {188: 0, 192: 4, 204: 0}  # sizes, and where the sync byte is
_MOST_PARTS = 1_000_000


def ends_early(container: InputContainer, video_end: float, reopen: Callable[[], InputContainer]) -> bool:
    """Whether every stream stops before the duration in the header."""
    least = (container.duration or 0) / av.time_base - _SLACK_SECONDS
    if video_end >= least or not container.format.name.startswith(_STATE_THEIR_LENGTH):
        return False
    with reopen() as again:  # the sound may be longer, or the last frame held
        ends = (((p.pts or p.dts or 0) + (p.duration or 0)) * (p.time_base or 0) for p in again.demux() if p.size)
        return not any(end >= least for end in ends)


def _mp4_box(head: bytes) -> int:
    length, kind, long_length = struct.unpack_from(">I4sQ", head)
    known = kind in (b"ftyp", b"free", b"wide", b"skip", b"uuid", b"sidx", b"moov", b"moof", b"mdat")
    return int(long_length if length == 1 else length) if known else 0


def _riff_chunk(head: bytes) -> int:
    kind, length = struct.unpack_from("<4sI", head)
    return int(8 + length) if kind == b"RIFF" and length != 0xFFFFFFFF else 0


def _ebml_element(head: bytes) -> int:
    name = 9 - head[0].bit_length()
    if name > 4 or not head[name]:
        return 0
    width = 9 - head[name].bit_length()
    unknown = (1 << 7 * width) - 1  # as a live recorder writes it; the elements inside then follow
    length = int.from_bytes(head[name : name + width], "big") & unknown
    is_whole_file = head.startswith(b"\x18\x53\x80\x67") and length != unknown
    return (name + width + (0 if length == unknown else length)) * (-1 if is_whole_file else 1)


def _asf_object(head: bytes) -> int:
    return int.from_bytes(head[16:24], "little") if head[1:4] == b"&\xb2u" else 0


def _ogg_page(head: bytes) -> int:
    return 27 + head[26] + sum(head[27 : 27 + head[26]]) if head.startswith(b"OggS") else 0


def _overruns(file: BinaryIO, size: int, length_of: Callable[[bytes], int]) -> bool:
    """Whether a part ends beyond the file. A length of 0 is unknown, and a negative one is that of the last part."""
    start = 0
    for _ in range(_MOST_PARTS):
        file.seek(start)
        length = length_of(file.read(282).ljust(282, b"\0"))
        start += abs(length)
        if length <= 0 or start >= size:
            break
    return start > size


def is_cut_short(path: Path) -> bool:
    """Whether the file ends inside one of its own parts."""
    if not path.is_file():
        return False
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(1024)
        for packet, sync in _TS_PACKETS.items():
            if head[sync::packet].startswith(b"GGGG"):
                return bool(size % packet)
        kinds = {b"\x1a\x45\xdf\xa3": _ebml_element, b"RIFF": _riff_chunk, b"OggS": _ogg_page, b"0&\xb2u": _asf_object}
        return _overruns(file, size, kinds.get(head[:4], _mp4_box))
