"""Files that release 0.1 wrote or read. They must open in every later release: never remake them."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from edge import Detector, Runner
from edge.config import read_config
from edge.detection.bundle import read_bundle
from edge.detection.decoding import Selection
from edge.detection.selftest import run_selftest
from edge.model.checkpoint import load_checkpoint
from edge.model.predictor import Predictor
from edge.train import main as train
from edge.training.hyperparameters import read_hyperparameters
from edge.training.saved_run import load_run
from tests.data.exports import squares_dataset
from tests.toy import scene

STORED = Path(__file__).with_name("format1")


def predictor(path):
    checkpoint = load_checkpoint(path)
    return Predictor(checkpoint.network, checkpoint.network.architecture.input_sizes(checkpoint.size), Selection())


def opened(name):
    path = STORED / name
    return Detector(path, runtime="onnx" if name == "jetson" else None) if path.is_dir() else predictor(path)


@pytest.mark.parametrize("name", ["checkpoint.safetensors", "onnx", "intel", "rpi", "jetson"])
def test_what_users_stored_still_detects(name):
    model = opened(name)
    found = model(scene(256, 192, [("green", 5, 3)]))
    assert [model.class_names[index] for index in found.class_ids] == ["green"]
    np.testing.assert_allclose(found.xyxy, [[160, 96, 192, 128]], atol=0.1)


def test_a_stored_selftest_passes():
    assert run_selftest(read_bundle(STORED / "jetson"), "onnx") < 0.05


@pytest.mark.parametrize("name", ["yolov1.safetensors", "yolov1"])
def test_a_yolov1_gives_what_it_gave_then(name):
    found = opened(name)(scene(128, 128, [("green", 1, 2)]))[:2]
    np.testing.assert_allclose(found.xyxy, [[0, 8.53, 10.95, 28.06], [56.07, 20.3, 118.22, 87.52]], atol=0.02)
    np.testing.assert_allclose(found.scores, [0.3453, 0.2927], atol=1e-3)
    assert found.class_ids.tolist() == [2, 1]


def test_a_run_resumes_on_the_same_images(tmp_path, caplog):
    run, data = shutil.copytree(STORED / "run", tmp_path / "run"), squares_dataset(tmp_path / "squares", 24)
    hyper = read_hyperparameters(run / "hyperparameters.yaml")
    assert (hyper.learning_rate, hyper.mosaic, hyper.scale) == (0.001, 0, 0.1)
    train(["--resume", str(run), "--data", str(data), "--epochs", "3"])
    history = load_run(run).history
    assert len(history) == 3 and history[-1].map > 0.9
    assert "has changed" not in caplog.text


def test_a_configuration_counts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = read_config(STORED / "config.toml")
    assert (config.sources[0].fps, config.mqtt.topic, config.web.port) == (15, "farm/door", 9000)
    list(Runner([scene(256, 192, [("green", 5, 3), ("blue", 6, 4)])] * 5, config=config, fps=10, mqtt=None, web=None))
    assert Path("events.jsonl").read_text().count('"type": "enter", "place": "porch"') == 1
