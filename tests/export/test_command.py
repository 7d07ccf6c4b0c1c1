import ast
import subprocess
import sys

import cv2
import numpy as np
import onnx
import pytest
import yaml

from converters.export import export as exporting
from converters.export import graphs
from converters.export.export import export
from edge import UserError
from edge.model.checkpoint import Checkpoint, save_checkpoint
from targets.openvino import openvino
from tests.data.exports import squares_dataset
from tests.stream.rigs import ROOT
from tests.toy import scene, toy_bundle, toy_network

NAMES = ("7", 'grün\'s: "a"', "no")
OUT = {"onnx": "toy.onnx", "openvino": "toy_openvino_model"}
each_format = pytest.mark.parametrize("format", OUT)


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    folder = tmp_path_factory.mktemp("given")
    save_checkpoint(Checkpoint(toy_network(NAMES), "256", licence="MIT"), folder / "toy.safetensors")
    return {"weights": folder / "toy.safetensors", "calib": squares_dataset(folder / "squares", 30)}


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_command_writes_a_square_onnx_file_with_the_usual_metadata(given, tmp_path):
    command = [sys.executable, "-m", "edge", "export", "--weights", given["weights"], "--out", tmp_path / "a/toy.onnx"]
    assert "Output: (1, 7, 64)" in subprocess.check_output(command, cwd=ROOT, text=True)
    onnx.checker.check_model(model := onnx.load(tmp_path / "a/toy.onnx"), full_check=True)
    said = {entry.key: entry.value for entry in model.metadata_props}
    assert ast.literal_eval(said["names"]) == dict(enumerate(NAMES))
    assert [said[key] for key in ("imgsz", "stride", "task", "license")] == ["[256, 256]", "32", "detect", "MIT"]
    assert (tmp_path / "a/toy.labels.txt").read_text("utf-8") == '0 7\n1 grün\'s: "a"\n2 no\n'


def test_a_float_export_reads_no_dataset_and_says_what_the_weights_lack(tmp_path):
    (emptied := tmp_path / "dataset").mkdir()
    save_checkpoint(Checkpoint(toy_network(), "256", str(emptied), recording="/door.mp4"), tmp_path / "toy.safetensors")
    exported = export("onnx", tmp_path / "toy.safetensors", out=tmp_path / "toy.onnx")
    assert "tuned to the recording /door.mp4" in exported.summary()


def test_int8_finds_an_off_centre_object_of_the_right_colour(given, tmp_path):
    exported = export("openvino", **given, size="320x256", out=tmp_path / OUT["openvino"])
    said = yaml.safe_load((exported.path / "metadata.yaml").read_bytes())
    assert said["names"] == dict(enumerate(NAMES)) and said["imgsz"] == [256, 320]
    images = cv2.dnn.blobFromImage(scene(320, 256, [("blue", 6, 1)]), 1 / 255, swapRB=True)
    output = openvino.Core().compile_model(exported.path / "model.xml", "CPU")(images)[0][0]
    ((class_id, cell),) = np.argwhere(output[4:] > 0.4)
    assert class_id == 2 and output[:4, cell] == pytest.approx([208, 48, 32, 32], abs=1)
    assert "Agreement with float" in exported.summary()


@each_format
def test_an_export_is_replaced_but_not_by_a_wrong_one(given, tmp_path, monkeypatch, format):
    out = tmp_path / OUT[format]
    labels = export(format, **given, size="128", out=out).labels
    (labels.parent / "config.yml").write_text("mine")
    assert export(format, **given, out=out).output_shape == (1, 7, 64)
    before = contents(tmp_path)
    assert before[labels.parent / "config.yml"] == b"mine"

    priors = graphs.all_priors
    monkeypatch.setattr(graphs, "all_priors", lambda *grid: priors(*grid) + 1)
    with pytest.raises(UserError, match="differs from torch"):
        export(format, **given, out=out)
    assert contents(tmp_path) == before

    labels.write_text("0 renamed\n")
    with pytest.raises(UserError, match="not as an export wrote it"):
        export(format, **given, out=out)
    assert labels.read_text() == "0 renamed\n"


@pytest.mark.parametrize("objects", [True, False])
def test_broken_int8_is_not_published(given, tmp_path, monkeypatch, objects):
    network = toy_network()
    network.conv("head0").conv.bias[4] -= 0 if objects else 40
    save_checkpoint(Checkpoint(network, "256"), weights := tmp_path / "toy.safetensors")
    fidelity = export("openvino", weights, given["calib"], out=tmp_path / "good").fidelity
    assert bool(fidelity.float_boxes) == objects == (fidelity.output_error is None)

    monkeypatch.setattr(graphs, "LAST_CODE", 25)
    monkeypatch.setattr(exporting, "check_float", lambda *_: ())
    with pytest.raises(UserError, match="INT8 model is broken"):
        export("openvino", weights, given["calib"], out=tmp_path / "bad")
    assert {path.name for path in tmp_path.iterdir()} == {"good", weights.name}


@each_format
def test_nothing_else_is_replaced(given, tmp_path, monkeypatch, format):
    toy_bundle(tmp_path / "bundle")
    (tmp_path / "empty.onnx").touch()
    (tmp_path / "notes.onnx").write_text("my notes")
    for name, text in {"peer": "names: {0: a}", "list": "[1]", "broken": "a: [", "blank": ""}.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "metadata.yaml").write_text(text)
    before = contents(tmp_path)
    monkeypatch.delattr("converters.weights.load_checkpoint")  # the refusal comes before any work
    for out in [*tmp_path.iterdir(), tmp_path / "bundle/model.onnx", given["weights"]]:
        with pytest.raises(UserError, match="so it is not replaced"):
            export(format, **given, out=out)
    assert contents(tmp_path) == before
