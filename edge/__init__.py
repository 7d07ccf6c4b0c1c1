"""Run a converted YOLO detector: `Detector("build/rpi")(bgr_image)`."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from edge.boxes import Detections
    from edge.detector import Detector
    from targets.errors import UserError

__all__ = ["Detections", "Detector", "UserError"]
_HOMES = {"Detections": "edge.boxes", "Detector": "edge.detector", "UserError": "targets.errors"}


def __getattr__(name: str) -> object:
    # Importing on first use lets a command set up threads and signals before NumPy loads.
    if name not in _HOMES:
        raise AttributeError(f"module 'edge' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
