"""The networks that can be built by name."""

from collections.abc import Callable, Sequence
from functools import partial

from edge.model.architecture import Architecture
from edge.model.yolov5 import SCALES, yolov5

# Each builder takes the class names.
MODELS: dict[str, Callable[[Sequence[str]], Architecture]] = {name: partial(yolov5, name) for name in SCALES}
DEFAULT_MODEL = "yolov5n"
