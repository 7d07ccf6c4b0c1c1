"""Run a converted YOLO detector: `Detector("build/rpi")("photo.jpg")`."""

import importlib
from typing import TYPE_CHECKING

from edge.shadowing import refuse_shadow

if TYPE_CHECKING:
    from edge.act.events import Event
    from edge.act.results import Result
    from edge.act.settings import Line, Mask, Threshold, Zone
    from edge.act.tracker import Tracker
    from edge.detection.boxes import Detections
    from edge.detection.detector import Detector
    from edge.stream.runner import Runner
    from targets.errors import UserError

refuse_shadow("targets")

__version__ = "0.2.0"
__all__ = [
    "Detections",
    "Detector",
    "Event",
    "Line",
    "Mask",
    "Result",
    "Runner",
    "Threshold",
    "Tracker",
    "UserError",
    "Zone",
]
_HOMES = {
    "Detections": "edge.detection.boxes",
    "Detector": "edge.detection.detector",
    "Event": "edge.act.events",
    "Line": "edge.act.settings",
    "Mask": "edge.act.settings",
    "Result": "edge.act.results",
    "Runner": "edge.stream.runner",
    "Threshold": "edge.act.settings",
    "Tracker": "edge.act.tracker",
    "UserError": "targets.errors",
    "Zone": "edge.act.settings",
}


def __getattr__(name: str) -> object:
    # Importing on first use lets a command set up threads and signals before NumPy loads.
    if name not in _HOMES:
        raise AttributeError(f"module 'edge' has no attribute {name!r}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*globals(), *__all__]
