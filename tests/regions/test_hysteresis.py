"""Faint objects of a model with attention."""

import shutil
from dataclasses import replace

import numpy as np
import pytest

from edge import Runner
from edge.detection.boxes import Detections
from edge.detection.bundle import read_bundle, write_bundle
from edge.detection.detector import Detector
from edge.stream.regions.hysteresis import Hysteresis
from tests.regions.scenes import boxes_of, room_with


def found(*rows):
    """Each row is a left side, a score and a class."""
    xyxy = np.float32([(left, 0, left + 20, 40) for left, _, _ in rows]).reshape(-1, 4)
    return Detections(xyxy, np.float32([row[1] for row in rows]), np.int64([row[2] for row in rows]))


@pytest.mark.parametrize(
    ("rows", "scores"),
    [
        ([(2, 0.2, 0)], [0.5]),
        ([(2, 0.2, 0), (-4, 0.15, 0)], [0.5]),
        ([(2, 0.375, 0), (-4, 0.2, 0)], [0.375]),
        ([(2, 0.1, 0)], []),
        ([(2, 0.2, 1)], []),
        ([(30, 0.2, 0)], []),
        ([], []),
    ],
    ids=["held", "once", "not doubled", "too faint", "another class", "elsewhere", "gone"],
)
def test_only_a_lost_object_is_held_by_a_faint_box(rows, scores):
    kept, held = Hysteresis(0.125, 0.25, 0.45).apply(found((0, 0.5, 0)), found(*rows), 0.25)
    assert (kept.scores.tolist(), held) == (scores, [score == 0.5 for score in scores])


@pytest.mark.parametrize("track", [False, True])
@pytest.mark.parametrize("attention", [False, True])
def test_an_object_that_is_faint_on_a_canvas_is_kept_with_attention(blobs, tmp_path, monkeypatch, attention, track):
    on_canvas = Detector.detect_on_canvas

    def faintly(detector, canvas, selection):
        boxes = on_canvas(detector, canvas, selection)
        return replace(boxes, scores=boxes.scores * 0.2) if selection.conf < 0.18 else boxes[:0]

    monkeypatch.setattr(Detector, "detect_on_canvas", faintly)
    model = shutil.copytree(blobs["model"], tmp_path / "bundle")
    write_bundle(replace(read_bundle(model), attention=attention))
    boxes = [[100 + 4 * n, 100, 140 + 4 * n, 180] for n in range(12)]
    results = list(Runner(map(room_with, boxes), **blobs | {"model": model, "track": track}))
    assert results[-1].regions and bool(results[-1].frame.carried) == attention
    assert boxes_of(results)[3:] == [[box] if attention else [] for box in boxes[3:]]
