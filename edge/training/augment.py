"""Augmentations that move pixels, and the labels with them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from edge.detection.boxes import Floats, Indices
from edge.detection.letterbox import GREY
from edge.detection.shapes import Size
from edge.training.hyperparameters import Hyperparameters
from targets.runtime import Pixels

LEAST_SIDE = 2  # pixels
LEAST_VISIBLE = 0.1  # of a box's area
_MOST_COVERED = 0.3  # of a box's area, by a pasted object
_FRACTION_BITS = 4


@dataclass(frozen=True, eq=False)
class LabelledImage:
    """An image and its labels. A pixel spans the coordinates from its index to the next."""

    pixels: Pixels
    xyxy: Floats
    class_ids: Indices
    outlines: Sequence[Floats | None]  # for each box, its (points, 2) polygon if it has one

    @property
    def size(self) -> Size:
        return Size(self.pixels.shape[1], self.pixels.shape[0])

    def only(self, chosen: Indices) -> "LabelledImage":
        return LabelledImage(
            self.pixels, self.xyxy[chosen], self.class_ids[chosen], [self.outlines[i] for i in chosen.tolist()]
        )

    def moved(self, matrix: Floats, pixels: Pixels) -> "LabelledImage":
        """The labels after a 2x3 affine map, on the `pixels` that it gave. Outlines keep turned boxes tight."""
        linear, shift = matrix[:, :2].T, matrix[:, 2]
        centres = (self.xyxy[:, :2] + self.xyxy[:, 2:]) @ linear / 2 + shift
        halves = (self.xyxy[:, 2:] - self.xyxy[:, :2]) @ np.abs(linear) / 2
        xyxy = np.concatenate([centres - halves, centres + halves], axis=1)
        outlines = [None if outline is None else outline @ linear + shift for outline in self.outlines]
        if linear[0, 1] or linear[1, 0]:
            for box, outline in zip(xyxy, outlines, strict=True):
                if outline is not None:
                    box[:2], box[2:] = outline.min(axis=0), outline.max(axis=0)
        return LabelledImage(pixels, xyxy, self.class_ids, outlines)


def _together(pixels: Pixels, images: Sequence[LabelledImage]) -> LabelledImage:
    xyxy, class_ids = (np.concatenate(part) for part in zip(*((s.xyxy, s.class_ids) for s in images), strict=True))
    return LabelledImage(pixels, xyxy, class_ids, [outline for image in images for outline in image.outlines])


def _areas(xyxy: Floats) -> Floats:
    areas: Floats = np.maximum(xyxy[:, 2:] - xyxy[:, :2], 0).prod(axis=1)
    return areas


def mosaic(images: Sequence[LabelledImage]) -> LabelledImage:
    """Four images on one sheet, meeting at its centre."""
    width, height = max(image.size.width for image in images), max(image.size.height for image in images)
    sheet = np.full((2 * height, 2 * width, 3), GREY, np.uint8)
    placed = []
    for image, (before, above) in zip(images, ((1, 1), (0, 1), (1, 0), (0, 0)), strict=True):
        left, top = width - before * image.size.width, height - above * image.size.height
        sheet[top : top + image.size.height, left : left + image.size.width] = image.pixels
        placed.append(image.moved(np.array([[1, 0, left], [0, 1, top]], np.float32), sheet))
    return _together(sheet, placed)


def random_affine(
    focus: tuple[float, float], canvas: Size, zoom: float, hyper: Hyperparameters, random: Generator
) -> Floats:
    """A map that mirrors, turns, scales and shears about `focus`, and puts that point near the canvas's centre."""
    turn, scale, shear_x, shear_y, shift_x, shift_y = random.uniform(-1, 1, 6).tolist()
    cos, sin = math.cos(math.radians(turn * hyper.rotation)), math.sin(math.radians(turn * hyper.rotation))
    slant_x, slant_y = (math.tan(math.radians(shear * hyper.shear)) for shear in (shear_x, shear_y))
    mirror = -1 if random.random() < hyper.flip else 1
    linear = np.array([[1, slant_x], [slant_y, 1]]) @ [[mirror * cos, -sin], [mirror * sin, cos]]
    linear *= zoom * (1 + scale * hyper.scale)
    centre = (0.5 + shift_x * hyper.translation) * canvas.width, (0.5 + shift_y * hyper.translation) * canvas.height
    return np.column_stack([linear, centre - linear @ focus]).astype(np.float32)


def warp(image: LabelledImage, matrix: Floats, canvas: Size) -> LabelledImage:
    """Apply an affine map. Boxes are cut to the canvas, and dropped if too little of them is left."""
    by_centres = matrix.copy()  # OpenCV puts a pixel's centre, not its corner, at its index
    by_centres[:, 2] += (matrix[:, 0] + matrix[:, 1] - 1) / 2
    pixels = cv2.warpAffine(image.pixels, by_centres, canvas, borderValue=(GREY,) * 3)
    whole = image.moved(matrix, np.asarray(pixels, np.uint8))
    cut = np.minimum(np.maximum(whole.xyxy, 0), np.array([*canvas, *canvas], np.float32))
    sides = cut[:, 2:] - cut[:, :2]
    visible = (sides.min(axis=1) >= LEAST_SIDE) & (sides.prod(axis=1) >= LEAST_VISIBLE * _areas(whole.xyxy))
    return replace(whole, xyxy=cut).only(np.flatnonzero(visible))


def copy_paste(image: LabelledImage, donor: LabelledImage, share: float, random: Generator) -> LabelledImage:
    """Paste a share of the outlined objects of `donor`, which is as large as `image`, where they hide no other."""
    mask = np.zeros(image.pixels.shape[:2], np.uint8)
    boxes, pasted = image.xyxy, []
    for index, (box, outline) in enumerate(zip(donor.xyxy, donor.outlines, strict=True)):
        if outline is None or random.random() >= share:
            continue
        covered = np.concatenate([np.maximum(boxes[:, :2], box[:2]), np.minimum(boxes[:, 2:], box[2:])], axis=1)
        if (_areas(covered) < _MOST_COVERED * _areas(boxes)).all():
            points = np.rint((outline - 0.5) * 2**_FRACTION_BITS).astype(np.int32)
            cv2.fillPoly(mask, [points], (1,), shift=_FRACTION_BITS)
            boxes = np.vstack([boxes, box])
            pasted.append(index)
    pixels = np.asarray(cv2.copyTo(donor.pixels, mask, image.pixels.copy()), np.uint8)
    return _together(pixels, [image, donor.only(np.array(pasted, np.int64))])


def mixup(first: LabelledImage, second: LabelledImage, random: Generator) -> LabelledImage:
    """Blend two images about evenly, since the labels of both count in full."""
    share = random.beta(32, 32)
    blend = cv2.addWeighted(first.pixels, share, second.pixels, 1 - share, 0)
    return _together(np.asarray(blend, np.uint8), [first, second])
