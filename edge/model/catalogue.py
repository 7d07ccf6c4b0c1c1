"""The networks that can be built by name."""

from collections.abc import Sequence
from functools import partial
from typing import Protocol

from edge.model import generations
from edge.model.architecture import Architecture
from edge.model.yolov5 import SCALES, yolov5


class Model(Protocol):
    def __call__(self, class_names: Sequence[str], *, width: float = 1) -> Architecture: ...


MODELS: dict[str, Model] = {
    "yolov1": generations.yolov1,
    "yolov2": generations.yolov2,
    "yolov3": generations.yolov3,
    "yolov3-tiny": generations.yolov3_tiny,
    "yolov4": generations.yolov4,
    "yolov4-tiny": generations.yolov4_tiny,
    **{name: partial(yolov5, name) for name in SCALES},
}
DEFAULT_MODEL = "yolov5n"
