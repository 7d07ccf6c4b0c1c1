"""Video files, decoded by FFmpeg and scaled while they are still YUV."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import av
import cv2
import numpy as np

from edge.boxes import Floats
from edge.images import Picture
from edge.shapes import Size
from targets.errors import UserError
from targets.runtime import Pixels

_PLANAR = frozenset({"yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"})
_BT601 = (0.299, 0.114)  # the shares of red and blue in luma
_LUMA_SHARES = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}  # by FFmpeg's AVColorSpace: BT.709, BT.2020
_FULL_RANGE = 2  # AVCOL_RANGE_JPEG


@cache
def _yuv_to_bgr(red: float, blue: float, full_range: bool) -> Floats:
    green = 1 - red - blue
    to_blue, to_red = 2 * (1 - blue), 2 * (1 - red)
    matrix = np.array([[1, to_blue, 0], [1, -blue * to_blue / green, -red * to_red / green], [1, 0, to_red]])
    if not full_range:
        matrix *= (255 / 219, 255 / 224, 255 / 224)
    offset = -matrix @ (0 if full_range else 16, 128, 128)
    return np.column_stack([matrix, offset]).astype(np.float32)


class VideoPicture:
    """A decoded frame. Converting colour after scaling touches a quarter of the pixels of a 720p frame."""

    def __init__(self, frame: av.VideoFrame) -> None:
        self._frame = frame
        self.size = Size(frame.width, frame.height)

    def bgr(self, size: Size | None = None) -> Pixels:
        frame, size = self._frame, size or self.size
        if frame.format.name not in _PLANAR:
            return np.asarray(cv2.resize(frame.to_ndarray(format="bgr24"), size), np.uint8)
        planes = [
            np.asarray(plane, np.uint8).reshape(-1, plane.line_size)[: plane.height, : plane.width]
            for plane in frame.planes
        ]
        full_range = frame.format.name.startswith("yuvj") or frame.color_range == _FULL_RANGE
        matrix = _yuv_to_bgr(*_LUMA_SHARES.get(frame.colorspace, _BT601), full_range)
        return np.asarray(cv2.transform(cv2.merge([cv2.resize(plane, size) for plane in planes]), matrix), np.uint8)


def video_pictures(path: Path) -> Iterator[Picture]:
    try:
        with av.open(str(path)) as container:
            stream = container.streams.video[0]
            stream.thread_count = 1
            yield from map(VideoPicture, container.decode(stream))
    except (av.FFmpegError, IndexError) as error:
        raise UserError(f"{path} is damaged or is not a video; check that a player opens it") from error
