"""Video files, decoded by FFmpeg and scaled while they are still YUV."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

import av
import cv2
import numpy as np

from edge.detection.shapes import Size
from edge.sources.pictures import BT601, DamagedInput, yuv_to_bgr
from edge.sources.rotation import mp4_rotation
from targets.runtime import Pixels

# Older PyAV passes FFmpeg's messages to logging, and they quote URLs with their passwords.
logging.getLogger("libav").setLevel(logging.CRITICAL + 1)

_PLANAR = frozenset({"yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"})
_LUMA_SHARES = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}  # by FFmpeg's AVColorSpace: BT.709, BT.2020
_FULL_RANGE = 2  # AVCOL_RANGE_JPEG
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
_TEXT_FORMATS = frozenset({"tty", "bin", "xbin", "adf", "idf"})  # FFmpeg would play a .txt file as ANSI art
_URL_SECONDS = 10
# Before PyAV 19, which has no such keyword, a title that is not UTF-8 would stop the video from opening.
LENIENT_METADATA: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}


class VideoPicture:
    """A decoded frame, upright. `degrees` is its rotation where PyAV is too old to tell; `position` is in seconds."""

    def __init__(self, frame: av.VideoFrame, degrees: float = 0, position: float = 0) -> None:
        self._frame, self.position = frame, position
        self._turns = round(getattr(frame, "rotation", degrees) / 90) % 4
        self.size = self._turned(Size(frame.width, frame.height))

    def _turned(self, size: Size) -> Size:
        return Size(size.height, size.width) if self._turns % 2 else size

    def bgr(self, size: Size | None = None) -> Pixels:
        pixels = self._as_stored(self._turned(size or self.size))
        return np.asarray(cv2.rotate(pixels, _TURNS[self._turns]), np.uint8) if self._turns else pixels

    def planes(self) -> list[Pixels]:
        """The pixels in the form that is cheapest to get, and not turned."""
        if self._frame.format.name not in _PLANAR:
            return [self.bgr()]
        return [
            np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))
            for plane in self._frame.planes
        ]

    def _as_stored(self, size: Size) -> Pixels:
        frame, layout = self._frame, self._frame.format.name
        if layout not in _PLANAR:
            return np.asarray(cv2.resize(frame.to_ndarray(format="bgr24"), size), np.uint8)
        # PyAV 10 reports neither range nor colour space.
        full_range = layout.startswith("yuvj") or getattr(frame, "color_range", 0) == _FULL_RANGE
        return yuv_to_bgr(self.planes(), size, _LUMA_SHARES.get(getattr(frame, "colorspace", 0), BT601), full_range)


def video_pictures(path: Path | str, threads: int = 1, name: str = "") -> Iterator[VideoPicture]:
    """Every frame of a file or URL, upright. Damage is reported at the end, under `name`, after all that decodes."""
    is_url = isinstance(path, str)
    name, count, damaged = name or ("the URL" if is_url else str(path)), 0, False
    try:
        # Without "file:", FFmpeg takes a name such as 12:30.mp4 for a protocol.
        location, timeout = (str(path), _URL_SECONDS) if is_url else (f"file:{path}", None)
        with av.open(location, timeout=timeout, **LENIENT_METADATA) as container:
            if not container.streams.video or container.format.name in _TEXT_FORMATS:
                raise DamagedInput(f"{name} holds no video; give a video, an image or a folder of images")
            stream = container.streams.video[0]
            stream.codec_context.thread_count, stream.codec_context.thread_type = threads, "AUTO"
            rate = float(stream.average_rate or 25)
            degrees = 0 if hasattr(av.VideoFrame, "rotation") else mp4_rotation(Path(path))
            for packet in container.demux(stream):
                frames = decode_packet(packet)
                damaged = damaged or frames is None
                for frame in frames or ():
                    yield VideoPicture(frame, degrees, count / rate if frame.pts is None else frame.time)
                    count += 1
    except av.FFmpegError as error:
        if isinstance(error, OSError) and not count:
            raise DamagedInput(f"cannot read {name} ({error.strerror}); check the path and its permissions") from None
        damaged = True
    if not count:
        raise DamagedInput(f"{name} is damaged or is not a video; check that a player opens it")
    if damaged:
        raise DamagedInput(f"{name} is damaged or cut short, and only {count} frames could be read; copy it again")


def decode_packet(packet: "av.Packet[Any]") -> list[av.VideoFrame] | None:
    """None if the packet is damaged."""
    try:
        return None if packet.is_corrupt else cast("list[av.VideoFrame]", packet.decode())
    except av.InvalidDataError:
        return None
