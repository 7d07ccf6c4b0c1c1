"""Boxes and labels on a picture."""

import colorsys
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from typing import Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

from targets.runtime import Pixels

Colour = tuple[int, int, int]  # blue, green, red
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_DRAWS_UNICODE = hasattr(cv2, "FontFace")  # OpenCV 4 has only ASCII glyphs
_LONGEST_LABEL = 40


class Boxes(Protocol):
    """What is drawn of `Detections`, whose own module imports this one."""

    @property
    def xyxy(self) -> NDArray[np.float32]: ...
    @property
    def scores(self) -> NDArray[np.float32]: ...
    @property
    def class_ids(self) -> NDArray[np.int64]: ...


@lru_cache(maxsize=1024)
def class_colour(class_id: int) -> Colour:
    """Light colours, for black text. Steps of the golden ratio keep neighbouring classes apart in hue."""
    red, green, blue = colorsys.hsv_to_rgb((0.33 + class_id * 0.618034) % 1, 0.65, 255)
    return round(blue), round(green), round(red)


def _has_glyph(letter: str) -> bool:
    """OpenCV draws a question mark for a letter that its font lacks."""
    if letter.isascii() or not _DRAWS_UNICODE:
        return letter.isascii()
    blank = np.zeros((32, 32), np.uint8)
    drawn, unknown = (cv2.putText(blank.copy(), each, (4, 24), _FONT, 0.6, (255,)) for each in (letter, "?"))
    return not np.array_equal(drawn, unknown)


@lru_cache(maxsize=1024)
def _drawable(name: str, otherwise: str) -> str:
    if not _DRAWS_UNICODE:
        name = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    name = name[:_LONGEST_LABEL]
    return name if name.isprintable() and all(map(_has_glyph, name)) else otherwise


def draw_detections(
    image: Pixels,
    found: Boxes,
    class_names: Sequence[str],
    *,
    scores: bool = True,
    track_ids: NDArray[np.int64] | None = None,
    colour: Colour | None = None,
) -> Pixels:
    """A copy of a BGR image with labelled boxes. A name that the font lacks shows as its class number."""
    canvas = np.array(image, order="C")
    line = _line_width(canvas)
    rows = zip(found.xyxy.round().astype(int).tolist(), found.scores.tolist(), found.class_ids.tolist(), strict=True)
    for row, ((left, top, right, bottom), score, class_id) in reversed(list(enumerate(rows))):  # the best ends on top
        shade, name = colour or class_colour(class_id), _drawable(class_names[class_id], f"class {class_id}")
        name += "" if track_ids is None or track_ids[row] < 0 else f" #{track_ids[row]}"
        cv2.rectangle(canvas, (left, top), (right, bottom), shade, line)
        _draw_label(canvas, f"{name} {score:.2f}" if scores else name, left, top, shade, line)
    return canvas


def draw_outline(canvas: Pixels, corners: NDArray[np.float32], name: str, colour: Colour) -> None:
    """A polygon or a line, with its name at its highest corner if the font has the letters."""
    points = corners.round().astype(np.int32)
    cv2.polylines(canvas, [points], True, colour, max(2, max(canvas.shape[:2]) // 480), cv2.LINE_AA)
    if text := _drawable(name, ""):
        top, left = min(points[:, ::-1].tolist())
        _draw_label(canvas, text, left, top, colour, _line_width(canvas))


def _line_width(canvas: Pixels) -> int:
    return max(1, round(max(canvas.shape[:2]) / 640))


def _draw_label(canvas: Pixels, text: str, left: int, top: int, colour: Colour, line: int) -> None:
    """Sits on the box's top edge, and moves inside the picture where it would be cut off."""
    scale, weight, margin = 0.2 + 0.2 * line, (line + 1) // 2, line + 2
    (width, height), _ = cv2.getTextSize(text, _FONT, scale, weight)
    width, height = width + 2 * margin, height + 2 * margin
    left, top = max(0, min(left, canvas.shape[1] - width)), max(0, top - height)
    cv2.rectangle(canvas, (left, top), (left + width, top + height), colour, cv2.FILLED)
    cv2.putText(canvas, text, (left + margin, top + height - margin - 1), _FONT, scale, (0, 0, 0), weight, cv2.LINE_AA)
