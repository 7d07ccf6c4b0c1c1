"""An image's upright size without decoding it, and labels that were drawn on another view of it."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from edge.detection.images import read_image, require_decodable
from edge.detection.shapes import Size

# For each EXIF orientation that swaps the sides: whether x and y are mirrored after the swap.
_MIRRORED = {5: (False, False), 6: (True, False), 7: (True, True), 8: (False, True)}
_ALWAYS_DECODED = ("JPEG", "PNG", "BMP", "WEBP", "TIFF")  # by OpenCV, which knows fewer kinds than Pillow
_ASPECT_TOLERANCE = 0.02


class Header(NamedTuple):
    size: Size  # as read_image gives it
    orientation: int


def read_header(path: Path) -> Header:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # read_image has the limit
            image = Image.open(path, formats=_ALWAYS_DECODED)
        with image:
            require_decodable(path, image.size)
            exif = Image.Exif()  # getexif() would decode a PNG, and would obey XMP, which OpenCV does not
            exif.load(image.info.get("exif", b""))
            orientation = exif.get(ExifTags.Base.Orientation, 1)
            if orientation not in _MIRRORED and image.format != "TIFF":
                return Header(Size(*image.size), 1)
            if image.format in ("JPEG", "MPO"):
                return Header(Size(image.height, image.width), orientation)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        orientation = 1
    # Whether OpenCV turns other formats depends on its release, so it is asked.
    height, width = read_image(path).shape[:2]
    return Header(Size(width, height), orientation)


class View(NamedTuple):
    """The frame that an annotation's coordinates refer to."""

    header: Header
    declared: tuple[float, float]

    def _has_aspect(self, width: int, height: int) -> bool:
        return abs(self.declared[0] * height / (self.declared[1] * width) - 1) < _ASPECT_TOLERANCE

    @property
    def scaled(self) -> bool:
        return self._has_aspect(*self.header.size)

    @property
    def turned(self) -> bool:
        """The labels were drawn by a tool that ignores EXIF."""
        return not self.scaled and self.header.orientation in _MIRRORED and self._has_aspect(*self.header.size[::-1])

    def upright(self, points: NDArray[np.float64]) -> NDArray[np.float64]:
        shares = points / self.declared
        if self.turned:
            shares = np.where(_MIRRORED[self.header.orientation], 1 - shares[:, ::-1], shares[:, ::-1])
        return np.asarray(shares * self.header.size)
