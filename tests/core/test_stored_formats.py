"""The toy network as format version 1 stores it. These files must open in every later release: never remake them."""

from pathlib import Path

import numpy as np
import pytest

from edge import Detector
from edge.detection.decoding import Selection
from edge.detection.shapes import input_sizes
from edge.model.checkpoint import load_checkpoint
from edge.model.predictor import Predictor
from tests.toy import scene

STORED = Path(__file__).with_name("format1")


def predictor(path):
    checkpoint = load_checkpoint(path)
    return Predictor(checkpoint.network, input_sizes(checkpoint.size), Selection())


@pytest.mark.parametrize("name", ["checkpoint.safetensors", "onnx", "intel", "rpi"])
def test_what_users_stored_still_detects(name):
    model = Detector(STORED / name) if (STORED / name).is_dir() else predictor(STORED / name)
    found = model(scene(256, 192, [("green", 5, 3)]))
    assert [model.class_names[index] for index in found.class_ids] == ["green"]
    np.testing.assert_allclose(found.xyxy, [[160, 96, 192, 128]], atol=0.1)
