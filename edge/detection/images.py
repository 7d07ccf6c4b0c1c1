"""Images as the rest of the code sees them: 8-bit BGR, upright."""

import logging
import math
from pathlib import Path
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from edge.detection.folders import unreachable, walk
from edge.detection.image_headers import stored_size, unusual_kind
from edge.detection.shapes import Size
from targets.errors import UserError
from targets.runtime import Pixels

IMAGE_SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"})  # read and written
_RAW_SUFFIXES = frozenset({".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2", ".srw"})
# Whether one of these can be read depends on its contents. If not, it is reported.
_LISTED_SUFFIXES = {
    *IMAGE_SUFFIXES,
    *_RAW_SUFFIXES,
    *(".jfif", ".jpe", ".mpo", ".dib", ".pbm", ".pgm", ".pnm", ".ppm", ".gif", ".avif", ".jp2"),
    *(".heic", ".heif", ".hif", ".jxl", ".psd", ".exr", ".hdr", ".pfm", ".dcm", ".svg"),
}
MAX_PIXELS = 250_000_000  # the largest phone photos have 200 million
MAX_FILE_BYTES = 2 << 30
_AS_STORED = cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH  # IMREAD_UNCHANGED would ignore EXIF
_STRAY_PIXELS = 0.001  # the share at each end of the levels that may be dead or stuck
_NARROW = 1 / 8  # of a bit depth's range

log = logging.getLogger(__name__)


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


def _levels(image: NDArray[Any]) -> list[float]:
    return [float(level) for level in np.quantile(image, (_STRAY_PIXELS, 1 - _STRAY_PIXELS))]


def is_narrow(image: Pixels) -> bool:
    """Whether 8 bits left so few levels that `eight_bit` should map the deep ones."""
    low, high = _levels(image)
    return high - low < _NARROW * 256


def eight_bit(image: NDArray[Any]) -> Pixels:
    """Deep levels as 8 bits. Sensors put 10 to 14 bits in 16; the narrow band of a thermal one is stretched."""
    low, high = _levels(image)
    if low == high:  # all that there is to see is that small
        low, high = float(image.min()), float(image.max())
    if image.dtype == np.uint16:
        bits = next(bits for bits in (8, 10, 12, 14, 16) if high < 1 << bits)
        if low == high or high - low >= _NARROW * (1 << bits):
            return np.asarray(np.minimum(image >> (bits - 8), 255), np.uint8)
    return np.asarray(((image.astype(np.float32) - low) * (255 / (high - low or 1))).clip(0, 255).round(), np.uint8)


def as_bgr(image: NDArray[Any]) -> Pixels:
    if not isinstance(image, np.ndarray):
        raise UserError(f"an image must be a NumPy array, not {type(image).__name__}; read files with cv2.imread")
    if image.dtype not in (np.uint8, np.uint16):
        raise UserError(f"an image must be uint8 or uint16, not {image.dtype}; scale it to 0-255 and cast it")
    if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,), (4,)) or not image.size:
        raise UserError(f"an image must be height x width with 1, 3 or 4 channels, not of shape {image.shape}")
    if image.dtype == np.uint16:
        image = eight_bit(image[..., :3] if image.ndim == 3 else image)
    if image.shape[2:] != (3,):
        image = cv2.cvtColor(image, cv2.COLOR_BGRA2BGR if image.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR)
    return np.asarray(image, np.uint8)


def _unread(path: Path, kind: str) -> UserError:
    return UserError(f"{path} is in {kind} format, which is not read; convert it to JPEG or PNG")


def require_decodable(path: Path, size: tuple[int, ...] = ()) -> None:
    """Refuse what must not reach the decoder."""
    if path.suffix.lower() in _RAW_SUFFIXES:  # many pass for a TIFF of their thumbnail
        raise _unread(path, "camera RAW")
    if math.prod(size) > MAX_PIXELS:
        limit = f"the limit is {MAX_PIXELS // 10**6} megapixels"
        raise UserError(f"{path} is {Size(*size)}, and {limit}; scale it down or cut it into tiles")


def read_image(path: Path) -> Pixels:
    """Decode a file, turned as its EXIF orientation says."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise UserError(f"{path} is over {MAX_FILE_BYTES >> 30} GB; scale it down or cut it into tiles")
        data = path.read_bytes()
        require_decodable(path, size := stored_size(data))
        image = cv2.imdecode(np.frombuffer(data, np.uint8), _AS_STORED) if size else None
    except OSError as error:
        raise UserError(unreachable(path) or f"cannot read {path}: {error.strerror}") from error
    except cv2.error:
        image = None
    if image is None:
        kind = unusual_kind(data)
        raise _unread(path, kind) if kind else UserError(f"{path} is damaged or is not an image; replace or remove it")
    return as_bgr(image if image.dtype == np.uint8 else eight_bit(np.nan_to_num(image, posinf=0, neginf=0)))


def is_image(path: Path) -> bool:
    """Whether the name is an image's, of whatever kind."""
    # Hidden files include the "._photo.jpg" that macOS leaves beside each photo.
    return path.suffix.lower() in _LISTED_SUFFIXES and not path.name.startswith(".")


def is_still(path: Path) -> bool:
    """Whether a file that was given alone is an image. A GIF then plays as a video."""
    return path.suffix.lower() in _LISTED_SUFFIXES - {".gif"}


def list_images(folder: Path) -> list[Path]:
    """Every image in and below a folder, in natural order, leaving out hidden ones."""
    found = []
    for path in walk(folder):
        if is_image(path):
            found.append(path)
        elif problem := unreachable(path):
            log.warning("%s", problem)
    if not found:
        raise UserError(f"{folder} has no images; add files that end in {', '.join(sorted(IMAGE_SUFFIXES))}")
    return found
