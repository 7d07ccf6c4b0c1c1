"""Pictures that put off decoding and colour conversion until a worker asks for them, at the size that it needs."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from edge.detection.boxes import Floats
from edge.detection.images import ArrayPicture, read_image
from edge.detection.shapes import Size
from targets.cameras import Shot
from targets.errors import UserError
from targets.runtime import Pixels

BT601 = (0.299, 0.114)  # the shares of red and blue in luma
_JPEG_REDUCTIONS = {4: cv2.IMREAD_REDUCED_COLOR_4, 2: cv2.IMREAD_REDUCED_COLOR_2}


class DamagedInput(UserError):
    """One frame or file cannot be decoded; the rest may be fine."""


@cache
def _colour_matrix(red: float, blue: float, full_range: bool) -> Floats:
    green = 1 - red - blue
    to_blue, to_red = 2 * (1 - blue), 2 * (1 - red)
    matrix = np.array([[1, to_blue, 0], [1, -blue * to_blue / green, -red * to_red / green], [1, 0, to_red]])
    if not full_range:
        matrix *= (255 / 219, 255 / 224, 255 / 224)
    offset = -matrix @ (0 if full_range else 16, 128, 128)
    return np.column_stack([matrix, offset]).astype(np.float32)


def yuv_to_bgr(planes: Sequence[Pixels], size: Size, shares: tuple[float, float], full_range: bool) -> Pixels:
    """Converting colour after scaling touches a quarter of the pixels of a 720p frame."""
    scaled = [plane if plane.shape[::-1] == size else cv2.resize(plane, size) for plane in planes]
    return np.asarray(cv2.transform(cv2.merge(scaled), _colour_matrix(*shares, full_range)), np.uint8)


class FilePicture:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._decoded: ArrayPicture | None = None

    def _picture(self) -> ArrayPicture:
        try:
            self._decoded = self._decoded or ArrayPicture(read_image(self.path))
        except UserError as error:
            raise DamagedInput(error) from error
        return self._decoded

    @property
    def size(self) -> Size:
        return self._picture().size

    def bgr(self, size: Size | None = None) -> Pixels:
        return self._picture().bgr(size)


class CameraPicture:
    def __init__(self, shot: Shot) -> None:
        self._shot, self._decoded = shot, dict[int, Pixels]()
        self.size = Size(*shot.size)

    def bgr(self, size: Size | None = None) -> Pixels:
        shot, size = self._shot, size or self.size
        if self._has_scaled(size):
            return yuv_to_bgr(shot.scaled, size, BT601, full_range=True)
        return ArrayPicture(self._decode(size) if shot.pixels.ndim == 1 else shot.pixels).bgr(size)

    def planes(self, size: Size) -> Sequence[Pixels]:
        shot = self._shot
        return shot.scaled if self._has_scaled(size) else [self._decode(size) if shot.pixels.ndim == 1 else shot.pixels]

    def _has_scaled(self, size: Size) -> bool:
        scaled = self._shot.scaled
        return bool(scaled) and size.width <= scaled[0].shape[1] + 1  # the camera rounds sizes down to even

    def _decode(self, size: Size) -> Pixels:
        fitting = (flag for factor, flag in _JPEG_REDUCTIONS.items() if size.width * factor <= self.size.width)
        if (flag := next(fitting, cv2.IMREAD_COLOR)) not in self._decoded:
            if (image := cv2.imdecode(self._shot.pixels, flag)) is None:
                raise DamagedInput("the camera sent a damaged frame; if it goes on, check its cable and power")
            self._decoded[flag] = np.asarray(image, np.uint8)
        return self._decoded[flag]
