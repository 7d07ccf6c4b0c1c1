"""A bundle runs at sizes that it was not converted for."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from edge import Detector, Runner, UserError
from edge.config import read_config
from edge.config.flags import configure
from edge.detection.bundle import read_bundle
from tests.toy import scene

STORED = Path(__file__).with_name("format1")
WIDE = scene(512, 288, [("green", 5, 3)])  # at the bundles' own 256, the square is too small to be found


@pytest.mark.parametrize("target", ["onnx", "intel", "rpi"])
@pytest.mark.parametrize("size", [512, "512", "512x288"])
def test_a_larger_input_finds_a_smaller_object(target, size):
    assert not Detector(STORED / target)(WIDE)
    found = Detector(STORED / target, input_size=size)(WIDE)
    np.testing.assert_allclose(found.xyxy, [[160, 96, 192, 128]], atol=0.1)


def test_the_runner_takes_it_from_a_flag_or_the_file(tmp_path):
    (tmp_path / "run.toml").write_text("version = 1\ninput_size = 512\n")
    for config in (read_config(tmp_path / "run.toml"), configure(["--input-size", "512x288"])):
        (result,) = Runner([WIDE], config=config, model=STORED / "onnx")
        assert result.detections.labels == ["green"]


@pytest.mark.parametrize(
    ("size", "message"),
    [("1920x1080", "such as 1920x1088"), (0, "such as 32"), (8192, "such as 4096"), ("big", "not understood")],
)
def test_a_size_that_does_not_fit_is_refused_with_one_that_does(size, message):
    with pytest.raises(UserError, match=message):
        Detector(STORED / "onnx", input_size=size)


@pytest.mark.parametrize(("rule", "stated", "resizable"), [("yolov5", None, 1), ("yolov2", None, 0), ("yolov5", 0, 0)])
def test_a_model_of_one_size_refuses_others(tmp_path, rule, stated, resizable):
    folder = shutil.copytree(STORED / "onnx", tmp_path / "bundle")
    manifest = json.loads((folder / "manifest.json").read_text())
    manifest["input"] |= {"sizes": [[256, 256]]} | ({} if stated is None else {"resizable": False})
    manifest["heads"][0]["decoding"]["rule"] = rule
    (folder / "manifest.json").write_text(json.dumps(manifest))
    bundle = read_bundle(folder)
    assert (256, 256) in bundle.at_size(256).sizes
    if resizable:
        assert bundle.at_size("512x288").sizes == ((512, 288),)
    else:
        with pytest.raises(UserError, match="takes 256x256 alone"):
            bundle.at_size(512)
