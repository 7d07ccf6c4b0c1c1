"""Run a converted YOLO detector: `Detector("build/rpi")(bgr_image)`."""

import importlib
from typing import TYPE_CHECKING

from edge.shadowing import refuse_shadow

if TYPE_CHECKING:
    from edge.detection.boxes import Detections
    from edge.detection.detector import Detector
    from targets.errors import UserError

refuse_shadow("targets")

__version__ = "0.2.0"
__all__ = ["Detections", "Detector", "UserError"]
_HOMES = {"Detections": "edge.detection.boxes", "Detector": "edge.detection.detector", "UserError": "targets.errors"}


def __getattr__(name: str) -> object:
    # Importing on first use lets a command set up threads and signals before NumPy loads.
    if name not in _HOMES:
        raise AttributeError(f"module 'edge' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)
