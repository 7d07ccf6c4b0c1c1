import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from converters.convert import convert
from converters.inputs import gather
from converters.tuning import tune as tuning
from converters.tuning.settings import Settings
from converters.tuning.tune import fine_tune, tune
from edge import Detector, UserError
from edge.data import load_dataset, with_validation_split
from edge.data.provenance import fingerprint_of
from edge.data.splitting import with_format_1_split
from edge.data.synthetic import write_dataset, write_video
from edge.detection.shapes import Size
from edge.model.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from edge.training.compute import open_compute
from edge.training.hyperparameters import Hyperparameters
from edge.training.job import Job
from edge.training.runs import train
from targets import FLOAT
from tests.data.exports import squares_dataset, write_image
from tests.toy import scene, toy_network
from tests.training.conftest import folded, small_network


@pytest.fixture
def run(tmp_path, monkeypatch):
    """A training run in the working folder."""
    monkeypatch.chdir(tmp_path)
    (path := Path("runs/train/best.safetensors")).parent.mkdir(parents=True)
    save_checkpoint(Checkpoint(toy_network(), "256", str(squares_dataset(tmp_path / "squares", 10))), path)
    return path


def default_weights():
    return gather(FLOAT, None, None, None, None).weights


def test_the_command_writes_a_checkpoint_that_converts_with_nothing_more(run):
    command = [sys.executable, "-m", "edge.tune", "--weights", run.parent, "--epochs", "2", "--speedup", "1"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.stdout.startswith("Passed: mAP50-95 is"), finished.stderr
    record = json.loads(Path("runs/tune/tuning.json").read_text())
    assert record["epochs"] == 2 and record["tuned_map"] > 90

    report = convert("onnx")
    assert report.origin["weights"] == "tune/best.safetensors"
    assert 100 * report.models["float"].scores["map"] == pytest.approx(record["tuned_map"], abs=0.1)
    found = Detector(report.folder)(scene(256, 256, [("blue", 2, 1)]))
    np.testing.assert_allclose(found.xyxy, [[64, 32, 96, 64]], atol=3)
    with pytest.raises(UserError, match="would overwrite"):
        tune(Settings(run, out=Path("runs/tune")))


def test_an_export_with_a_later_head_is_pruned_and_trained_with_batch_norm(tmp_path, monkeypatch):
    data, random = write_dataset(tmp_path / "scenes", 16, 8, Size(64, 64)), tmp_path / "random.safetensors"
    save_checkpoint(Checkpoint(small_network(head="bins")), random)
    with open_compute("cpu") as compute:
        best = train(
            Job(
                data=data,
                weights=random,
                size="64",
                epochs=15,
                batch=4,
                hyper=Hyperparameters(learning_rate=0.02, mosaic=0),
            ),
            compute,
            tmp_path / "run",
        ).best
    trained, trainers = load_checkpoint(best), []
    save_checkpoint(replace(trained, network=folded(trained.network)), best)
    monkeypatch.setattr(tuning, "fine_tune", lambda *given: trainers.append(given[0]) or fine_tune(*given))
    tuned = tune(Settings(best, out=tmp_path / "tuned", epochs=2, speedup=10, floor=0))
    assert tuned.epochs == 2 and load_checkpoint(Path(tuned.checkpoint)).network.conv("layer2").layer.channels == 16
    assert trainers[0].optimiser.network.conv("layer2").norm and "distance" in trainers[0].history[0].losses


def test_a_result_under_the_floor_is_kept_and_is_not_the_default(run, monkeypatch):
    def blind_to_blue(*_):
        (network := toy_network()).conv("head0").conv.bias[7] = -50
        return network.requires_grad_()

    monkeypatch.setattr("converters.tuning.tune.prune", blind_to_blue)
    with pytest.raises(UserError, match=r"pass mark: at least 95%\), so it is kept as runs/tune/under-floor"):
        tune(Settings(run, minutes=0.01, epochs=1000))
    record = json.loads(Path("runs/tune/tuning.json").read_text())
    assert not record["passed"] and record["epochs"] < 1000
    assert load_checkpoint(Path(record["checkpoint"])).dataset == load_checkpoint(run).dataset
    assert default_weights() == run
    with pytest.raises(UserError, match="holds an earlier result"):
        tune(Settings(run, out=Path("runs/tune")))


def test_a_released_checkpoint_keeps_its_own_split_and_takes_names(run, monkeypatch):
    monkeypatch.setattr("converters.tuning.tune.prune", lambda *_: toy_network().requires_grad_())
    Path("squares.names").write_text("red\ngreen\nblue\n")
    save_checkpoint(replace(load_checkpoint(run), network=toy_network(("0", "1", "2"))), run)
    tuned = load_checkpoint(Path(tune(Settings(run, names=Path("squares.names"), epochs=1)).checkpoint))
    dataset = load_dataset(Path(tuned.dataset))
    old, new = (
        fingerprint_of(split(dataset).splits["train"]) for split in (with_format_1_split, with_validation_split)
    )
    assert tuned.fingerprint == old != new


def test_a_checkpoint_tuned_to_a_recording_converts_only_when_named(run):
    (path := Path("runs/tune/best.safetensors")).parent.mkdir()
    save_checkpoint(replace(load_checkpoint(run), recording="/door.mp4"), path)
    assert default_weights() == run
    assert "tuned to the recording /door.mp4" in convert("onnx", path).summary()
    with pytest.raises(UserError, match="tune the original"):
        tune(Settings(path))


def test_anything_but_the_models_dataset_is_refused(run, data_without_labels):
    for data in data_without_labels:
        with pytest.raises(UserError, match=r"labelled dataset.*--skip-still or --input-size"):
            tune(Settings(run, data))
    dataset = Path(load_checkpoint(run).dataset)
    save_checkpoint(Checkpoint(toy_network(("a", "b", "c"))), run)
    with pytest.raises(UserError, match="remembers no dataset"):
        tune(Settings(run))
    with pytest.raises(UserError, match="are not those of"):
        tune(Settings(run, dataset))
    assert list(Path("runs").iterdir()) == [run.parent]


@pytest.fixture
def data_without_labels(tmp_path):
    for number in range(3):
        write_image(tmp_path / "frames" / f"{number}.png", scene(64, 64, []) + number)
    write_video(tmp_path / "door.mp4", 3)
    return tmp_path / "frames", tmp_path / "door.mp4"
