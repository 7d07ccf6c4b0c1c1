"""Images as the rest of the code sees them: 8-bit BGR, upright."""

from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.detection.shapes import Size
from targets.errors import UserError
from targets.runtime import Pixels

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})


class Picture(Protocol):
    """Pixels in whatever form their source has them, so that they can be scaled before colour conversion."""

    @property
    def size(self) -> Size: ...

    def bgr(self, size: Size | None = None) -> Pixels:
        """The picture at `size`, by default its own. The caller must not write to it."""


class ArrayPicture:
    """A grey, BGR or BGRA array of 8 or 16 bits."""

    def __init__(self, image: NDArray[Any]) -> None:
        self._pixels = as_bgr(image)
        self.size = Size(image.shape[1], image.shape[0])

    def bgr(self, size: Size | None = None) -> Pixels:
        return self._pixels if size in (None, self.size) else np.asarray(cv2.resize(self._pixels, size), np.uint8)


def as_bgr(image: NDArray[Any]) -> Pixels:
    if not isinstance(image, np.ndarray):
        raise UserError(f"an image must be a NumPy array, not {type(image).__name__}; read files with cv2.imread")
    if image.dtype not in (np.uint8, np.uint16):
        raise UserError(f"an image must be uint8 or uint16, not {image.dtype}; scale it to 0-255 and cast it")
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)) or not image.size:
        raise UserError(f"an image must be height x width with 1, 3 or 4 channels, not of shape {image.shape}")
    if image.dtype == np.uint16:
        image = (image >> 8).astype(np.uint8)
    if image.shape[2:] != (3,):
        image = cv2.cvtColor(image, cv2.COLOR_BGRA2BGR if image.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR)
    return np.asarray(image, np.uint8)


def read_image(path: Path) -> Pixels:
    """Decode a file, turned as its EXIF orientation says."""
    try:
        data = np.fromfile(path, np.uint8)
        image = cv2.imdecode(data, cv2.IMREAD_COLOR)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}") from error
    except cv2.error:
        image = None
    if image is None:
        raise UserError(f"{path} is damaged or is not an image; replace or remove it")
    return np.asarray(image, np.uint8)


def is_image(path: Path) -> bool:
    # Hidden files include the "._photo.jpg" that macOS leaves beside each photo.
    return path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")


def list_images(folder: Path) -> list[Path]:
    """Every image in and below a folder, in name order, leaving out hidden folders."""
    found = sorted(
        path
        for path in folder.rglob("*")
        if is_image(path) and path.is_file() and not any(part[0] == "." for part in path.relative_to(folder).parts)
    )
    if not found:
        raise UserError(f"{folder} has no images; add files that end in {', '.join(sorted(IMAGE_SUFFIXES))}")
    return found
