"""The forms in which a program may hand over an image: an array, a path or a PIL image."""

import os
import sys
import weakref
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np
from numpy.typing import NDArray

from edge.detection.images import ArrayPicture, as_bgr, eight_bit, read_image
from edge.detection.shapes import Size
from targets.errors import UserError
from targets.runtime import Pixels

if TYPE_CHECKING:
    import PIL.Image

Image: TypeAlias = Union[NDArray[Any], str, os.PathLike[str], "PIL.Image.Image"]
_kept: deque[object] = deque(maxlen=8)


def is_one_image(value: object) -> bool:
    pillow = sys.modules.get("PIL.Image")  # whoever has such an image has imported it
    return isinstance(value, np.ndarray | str | os.PathLike) or bool(pillow and isinstance(value, pillow.Image))


def as_picture(image: Image, *, rgb: bool = False) -> ArrayPicture:
    """`rgb` is the order of an array's channels. Files and PIL images are turned as their EXIF orientation says."""
    if not is_one_image(image):
        raise UserError(f"{type(image).__name__} is not an image; give a NumPy array, a path or a PIL image")
    if isinstance(image, str | os.PathLike):
        return ArrayPicture(read_image(Path(image)))
    if not isinstance(image, np.ndarray):
        image, rgb = _pillow_pixels(image), True
    return ArrayPicture(np.ascontiguousarray(as_bgr(image)[..., ::-1]) if rgb else image)


def _pillow_pixels(image: "PIL.Image.Image") -> NDArray[Any]:
    from PIL import ImageOps

    upright = ImageOps.exif_transpose(image)
    if upright.mode.startswith("I;16"):
        return np.asarray(upright, np.uint16)
    return eight_bit(np.asarray(upright)) if upright.mode in ("I", "F") else np.asarray(upright.convert("RGB"))


def keep_for_plotting(images: object) -> None:
    """Hold the latest few images or lists of them, so that a result can be drawn though its program kept none."""
    _kept.append(images)


class BorrowedPicture:
    """A result's image, which it does not keep alive: a list of a video's results must not hold every frame."""

    def __init__(self, image: Image | None, size: Size, rgb: bool = False) -> None:
        self.size, self._rgb = size, rgb
        self._path = Path(image).absolute() if isinstance(image, str | os.PathLike) else None
        self._image: Callable[[], Image | None] | None = None if image is None or self._path else weakref.ref(image)

    def __reduce__(self) -> tuple[Any, ...]:
        return BorrowedPicture, (self._path, self.size)

    def bgr(self, size: Size | None = None) -> Pixels:
        if (image := self._image() if self._image else self._path) is None:
            raise UserError("this result does not hold its image; give it, as in detections.plot(image)")
        return as_picture(image, rgb=self._rgb).bgr(size)
