"""Run a converted YOLO detector: `Detector("build/rpi")(bgr_image)`."""

from edge.boxes import Detections
from edge.detector import Detector
from targets.errors import UserError

__all__ = ["Detections", "Detector", "UserError"]
