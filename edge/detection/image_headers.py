"""What an image file's first bytes say about it, so that a huge one is refused before it is decoded."""

import re
import struct

_JPEG_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
_TIFF_WIDTH, _TIFF_HEIGHT = 256, 257
_TIFF_INTEGERS = {3: "H", 4: "I", 16: "Q"}
_NETPBM = re.compile(rb"P[1-6](?:\s|#.*\n)+(\d{1,10})(?:\s|#.*\n)+(\d{1,10})")
_KINDS = {  # that OpenCV does not read, or only in some builds
    rb"....ftypavi[fs]": "AVIF",
    rb"....ftyp(?:hei[cxms]|hev[cx]|m[is]f1)": "HEIC",
    rb"....ftypcrx |FUJIFILMCCD|IIRO|IIU\0": "camera RAW",
    rb"\xff\x0a|....JXL ": "JPEG XL",
    rb"....jP  ": "JPEG 2000",
    rb"GIF8": "GIF",
    rb"8BPS": "Photoshop",
    rb"v/1\x01": "OpenEXR",
    rb"#\?R(?:ADIANCE|GBE)": "Radiance HDR",
    rb"P[Ff]\s": "PFM",
    rb"%PDF": "PDF",
    rb".{128}DICM": "DICOM",
    rb".{0,400}<svg": "SVG",
}


def unusual_kind(data: bytes) -> str | None:
    return next((kind for start, kind in _KINDS.items() if re.match(start, data, re.DOTALL)), None)


def _jpeg(data: bytes) -> tuple[int, ...]:
    at = 2
    while marker := _JPEG_MARKER.search(data, at):
        if marker[0][1] in _JPEG_FRAMES:
            return struct.unpack_from(">HH", data, marker.end() + 3)[::-1]
        at = marker.end() + struct.unpack_from(">H", data, marker.end())[0]
    return ()


def _tiff(data: bytes) -> tuple[int, ...]:
    order = "<" if data[:2] == b"II" else ">"
    word, count, start = ("Q", "Q", 8) if b"+" in data[2:4] else ("I", "H", 4)  # BigTIFF, or the usual
    [at] = struct.unpack_from(order + word, data, start)
    [entries] = struct.unpack_from(order + count, data, at)
    entry, sides = struct.Struct(f"{order}HH{word}{start}s"), {}
    for index in range(entries):
        tag, kind, _, value = entry.unpack_from(data, at + struct.calcsize(count) + index * entry.size)
        if tag in (_TIFF_WIDTH, _TIFF_HEIGHT):
            [sides[tag]] = struct.unpack_from(order + _TIFF_INTEGERS[kind], value)
    return sides[_TIFF_WIDTH], sides[_TIFF_HEIGHT]


def _webp(data: bytes) -> tuple[int, ...]:
    if data[12:16] == b"VP8X":
        return tuple(int.from_bytes(data[at : at + 3], "little") + 1 for at in (24, 27))
    if data[12:16] == b"VP8L":
        return tuple((int.from_bytes(data[21:25], "little") >> shift & 0x3FFF) + 1 for shift in (0, 14))
    return tuple(side & 0x3FFF for side in struct.unpack_from("<HH", data, 26))


def stored_size(data: bytes) -> tuple[int, ...]:
    """The width and height, before any EXIF turn. Empty if the kind is unknown or the header is damaged."""
    try:
        if data.startswith(b"\xff\xd8"):
            return _jpeg(data)
        if data.startswith(b"\x89PNG"):
            return struct.unpack_from(">II", data, 16)
        if data.startswith((b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")):
            return _tiff(data)
        if data[8:12] == b"WEBP":
            return _webp(data)
        if data.startswith(b"BM"):  # the oldest header has short sides, and a negative height means top row first
            return tuple(map(abs, struct.unpack_from("<HH" if data[14:15] == b"\x0c" else "<ii", data, 18)))
        if data.startswith(b"GIF8"):
            return struct.unpack_from("<HH", data, 6)
        if data[4:11] == b"ftypavi":
            return struct.unpack_from(">II", data, data.index(b"ispe") + 8)
        if data[4:8] == b"jP  ":
            return struct.unpack_from(">II", data, data.index(b"ihdr") + 4)[::-1]
    except (struct.error, KeyError, ValueError, OverflowError):
        return ()
    return tuple(map(int, header.groups())) if (header := _NETPBM.match(data[:4096])) else ()
