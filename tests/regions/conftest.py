import cv2
import numpy as np
import pytest

from edge.detection.boxes import Detections
from edge.detection.detector import Detector
from tests.toy import toy_bundle


@pytest.fixture(scope="package")
def model(tmp_path_factory):
    return toy_bundle(tmp_path_factory.mktemp("toy") / "bundle")


def red_blobs(canvas):
    """Like a detector at its worst, this reports any cut piece, and joins whatever touches."""
    stats = cv2.connectedComponentsWithStats(cv2.inRange(canvas, (0, 0, 200), (70, 70, 255)))[2][1:, :4]
    xyxy = np.hstack([stats[:, :2], stats[:, :2] + stats[:, 2:]]).astype(np.float32)
    return Detections(xyxy, np.full(len(xyxy), 0.9, np.float32), np.zeros(len(xyxy), np.int64))


@pytest.fixture
def blobs(model, monkeypatch):
    """Settings for a runner whose model finds red shapes of any size to the pixel, which the toy's grid cannot."""

    def decode(_, canvas, letterbox, selection=None):
        found = red_blobs(canvas)
        return Detections(letterbox.to_source(found.xyxy), found.scores, found.class_ids)

    monkeypatch.setattr(Detector, "infer", lambda _, canvas: canvas)
    monkeypatch.setattr(Detector, "decode", decode)
    return {"model": model, "input_size": 640, "fps": 10, "skip_still": True, "still_interval": 600}
