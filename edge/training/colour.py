"""Augmentations that change pixels and leave labels where they are."""

import os
import threading
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from edge.training.hyperparameters import Hyperparameters
from targets.errors import UserError, install_command
from targets.runtime import Pixels

_LEVELS = np.arange(256)
_HUES = 180  # OpenCV's full circle, in 8 bits


def jitter_hsv(pixels: Pixels, hyper: Hyperparameters, random: Generator) -> Pixels:
    """Turn the hue by up to `hue` of a full circle, and scale saturation and value by up to their shares."""
    hue, saturation, value = random.uniform(-1, 1, 3) * (hyper.hue, hyper.saturation, hyper.value)
    if not (hue or saturation or value):
        return pixels
    table = np.rint(np.stack([_LEVELS + hue * _HUES, _LEVELS * (1 + saturation), _LEVELS * (1 + value)], axis=1))
    table[:, 0] %= _HUES
    hsv = cv2.LUT(cv2.cvtColor(pixels, cv2.COLOR_BGR2HSV), table.clip(max=255).astype(np.uint8)[None])
    return np.asarray(cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR), np.uint8)


class Albumentations:
    """One of blur, median blur, histogram equalisation and JPEG compression."""

    def __init__(self) -> None:
        os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # or importing it asks the internet for newer releases
        try:
            import albumentations as library
        except ModuleNotFoundError as error:
            cure = install_command("albumentations")
            raise UserError(f"the albumentations setting needs that package; run: {cure}") from error
        choices = [
            library.Blur(),
            library.MedianBlur(),
            library.CLAHE(),
            library.ImageCompression(quality_range=(50, 95)),
        ]
        self._transform: Any = library.Compose([library.OneOf(choices, p=1)])
        self._turn = threading.Lock()  # it holds its own random state

    def __call__(self, pixels: Pixels, random: Generator) -> Pixels:
        with self._turn:
            self._transform.set_random_seed(int(random.integers(2**31)))
            rgb = self._transform(image=cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))["image"]
        return np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), np.uint8)
