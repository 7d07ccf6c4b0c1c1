import html
import json
import math
import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import onnx
import pytest
from onnx import numpy_helper

from converters import convert as conversion
from converters.convert import convert
from converters.inputs import gather
from converters.writers.write import write_model
from edge import Detector, UserError
from edge.detection.images import read_image
from edge.detection.selftest import run_selftest
from edge.evaluate import evaluate
from edge.model.checkpoint import Checkpoint, save_checkpoint
from targets import RPI
from tests.data.exports import squares_dataset, write, write_image
from tests.toy import scene, toy_network

CHECKOUT = Path(__file__).resolve().parents[2]


def files_in(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def after_writing(monkeypatch, change):
    def write_changed(target, *arguments):
        written = write_model(target, *arguments)
        return written if target == "onnx" else change(written) or written

    monkeypatch.setattr(conversion, "write_model", write_changed)


def train_run(name, dataset, age=0, network=None):
    (path := Path("runs", name, "best.safetensors")).parent.mkdir(parents=True)
    save_checkpoint(Checkpoint(network or toy_network(), "256x256", str(dataset)), path)
    os.utime(path, (1e9 - age, 1e9 - age))
    return path


def test_a_training_run_needs_nothing_more(squares):
    train_run("train2", "/an/older/dataset", age=10)
    train_run("train10", squares)
    report = convert("intel")
    detector = Detector("build/intel")
    assert detector.bundle.sizes == ((256, 256),)
    assert detector(scene(256, 256, [("blue", 2, 1)])).class_ids.tolist() == [2]
    run_selftest(detector.bundle)
    assert (report.origin["weights"], report.origin["calibration"]["images"]) == ("train10/best.safetensors", 24)
    scored = evaluate(report.folder, squares)
    assert (report.scored_on["images"], report.models["int8"].scores["map"]) == (scored["images"], scored["map"])
    assert scored["map"] > 0.9
    assert os.listdir("build") == ["intel"]  # noqa: PTH208


def test_renamed_classes_are_still_scored_on_the_runs_dataset(squares):
    train_run("train", squares)
    report = convert("onnx", names=write(Path("french.txt"), "rouge\nvert\nbleu"))
    scores = report.models["float"].scores
    assert [item["name"] for item in scores["classes"]] == ["rouge", "vert", "bleu"] and scores["map"] > 0.9


def test_own_weights_with_no_calibration_data_are_refused(toy_weights, mirror):
    with pytest.raises(UserError, match="INT8 needs calibration images"):
        convert("rpi", toy_weights)
    train_run("train", "/moved/data.yaml")
    with pytest.raises(UserError, match=r"trained on /moved/data.yaml, which is not there now"):
        convert("rpi")
    assert (mirror[1], files_in("build")) == ([], {})
    assert convert("onnx").fidelity is None


@pytest.mark.parametrize("calib", ["same", "images", "copy"])
def test_no_image_both_calibrates_and_is_scored(calib, toy_weights, squares, tmp_path):
    copy = shutil.copytree(squares.parent / "images", tmp_path / "copy")
    source = {"same": squares, "images": squares.parent / "images", "copy": copy}[calib]
    inputs = gather(RPI, toy_weights, source, squares, None)
    scored = {read_image(image).tobytes() for image in inputs.evaluation.images}
    assert scored == {image.tobytes() for image in inputs.images.held_out}
    assert (len(scored), len({image.tobytes() for image in inputs.images.calibration} - scored)) == (6, 24)


def corrupt_one_scale(written):
    model = onnx.load(path := written.bundle.folder / written.bundle.model_file)
    name = [node for node in model.graph.node if node.op_type == "QuantizeLinear" and not node.attribute][1].input[1]
    [scale] = [constant for constant in model.graph.initializer if constant.name == name]
    scale.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(scale) / 10, name))
    onnx.save(model, path)


def test_a_corrupted_scale_fails_and_the_previous_bundle_stays(toy_weights, squares, monkeypatch):
    assert convert("jetson", toy_weights, squares).fidelity.agreement > 90
    before = files_in("build")
    after_writing(monkeypatch, corrupt_one_scale)
    for out in (None, Path("build/new")):
        with pytest.raises(UserError, match="broken, so nothing was published"):
            convert("jetson", toy_weights, squares, out=out)
    assert files_in("build") == before


def shift_logit(channel, amount):
    def shift(written):
        written.bundle.heads[0].branches[0].bias[channel] += amount

    return shift


def test_a_class_whose_scores_drop_is_refused_though_its_map_is_whole(toy_weights, squares, monkeypatch):
    after_writing(monkeypatch, shift_logit(7, -7.5))
    with pytest.raises(UserError, match=r"loses 6 of float's 18 confident boxes \(pass mark: at most a tenth"):
        convert("jetson", toy_weights, squares, squares)
    assert not Path("build").exists()


def test_the_report_in_its_three_forms(tmp_path, monkeypatch):
    names = ("<script>alert(1)</script>", "grün & 青", "blue")
    dataset = squares_dataset(tmp_path, 30)
    dataset.write_text(f"train: images\nnames: {list(names)}", encoding="utf-8")
    train_run("train", dataset, network=toy_network(names))
    lists = {
        "float_layers": ["stem", "head0"],
        "undelegated_operators": ["RESIZE"],
        "layer_losses": {"a": 0.2, "b": 0.8},
    }
    after_writing(monkeypatch, lambda written: replace(written, **lists))
    report = convert("jetson")

    data = json.loads((report.folder / "report.json").read_bytes())
    assert {key: data[key] for key in lists} == lists
    assert [item["name"] for item in data["models"]["int8"]["scores"]["classes"]] == list(names)
    assert all(model["latency_ms"] > 0 and model["file_bytes"] > 0 for model in data["models"].values())
    page = report.page.read_text(encoding="utf-8")
    for text in (page.replace("&#39;", "'"), report.summary()):
        assert "stem, head0" in text
        assert text.index("Passed: on 6 held-out images, INT8 loses 0 of float's 18 confident") < text.index("Runtime")
        assert all(row.meaning in text for row in [*report.rows(), *report.int8_rows()])
        assert "The latency is not TensorRT's" in text
        assert len(re.findall(r"\d ms", text)) == 2
    assert "Layers that lose most: b 80%, a 20%" in report.summary()
    assert "fast kernels: RESIZE" in replace(report, target="rpi").summary()
    assert (page.count("<svg"), page.count("<rect"), "<script" in page, "grün &amp; 青" in page) == (
        12,
        36,
        False,
        True,
    )
    assert {link[:5] for link in re.findall(r'(?:href|src)="([^"]*)', page)} == {"data:", "#pict"}


def test_where_float_finds_nothing_the_raw_outputs_decide(toy_weights, tmp_path, monkeypatch):
    for level in range(4):
        write_image(tmp_path / f"{level}.png", scene(256, 256, []) + level)
    report = convert("jetson", toy_weights, tmp_path)
    assert report.fidelity.agreement is None
    assert re.match(r"Passed: .*raw outputs.*\(pass mark: at most 50%\)", report.summary())
    for change in (shift_logit(0, 1), shift_logit(4, -3), shift_logit(7, math.nan)):
        after_writing(monkeypatch, change)
        with pytest.raises(UserError, match=r"nothing was published.*raw outputs"):
            convert("jetson", toy_weights, tmp_path)


def test_a_float_report_has_a_verdict_and_the_checkpoints_notes(monkeypatch, toy_weights):
    noted = Checkpoint(toy_network(), "256", recording="/door.mp4", notes=("a <pose> model",))
    monkeypatch.setattr("converters.weights.load_checkpoint", lambda *_, **__: noted)
    report = convert("onnx", toy_weights)
    assert re.match(r"Passed: .*pass mark", report.summary())
    for text in (report.summary(), html.unescape(report.page.read_text()), (report.folder / "report.json").read_text()):
        assert "a <pose> model" in text and "tuned to the recording /door.mp4" in text


def test_only_a_bundle_is_replaced_and_what_else_it_holds_is_kept(toy_weights, squares):
    write(Path("site/manifest.json"), '{"name": "a web app", "files": []}')
    write(Path("photos/a.jpg"), "precious")
    before = files_in(".")
    for out in ("site", "photos", "photos/a.jpg", "."):
        with pytest.raises(UserError, match="is not a bundle, so it is not replaced"):
            convert("onnx", toy_weights, out=Path(out))
    assert files_in(".") == before

    folder = convert("intel", toy_weights, squares, out=Path("bundle")).folder
    old_model = folder / Detector(folder).bundle.model_file
    config = write(folder / "mine" / "config.toml", "conf = 0.4")
    Path("link").symlink_to(folder)
    convert("onnx", toy_weights, out=Path("link"))
    assert (Detector(folder).runtime, old_model.exists(), config.read_text()) == ("onnx", False, "conf = 0.4")


def test_truncated_weights_give_one_line(toy_weights):
    Path("cut.safetensors").write_bytes(toy_weights.read_bytes()[:-100])
    command = [sys.executable, "-m", "converters", "--target", "onnx", "--weights", "cut.safetensors"]
    failed = subprocess.run(command, capture_output=True, text=True)
    assert (failed.returncode, failed.stderr.count("\n"), "is truncated" in failed.stderr) == (2, 1, True)


def test_make_passes_each_variable_as_one_argument():
    write(Path(".venv/bin/python"), '#!/bin/sh\nprintf "%s\\n" "$@"').chmod(0o755)
    make = ["make", "-sf", CHECKOUT / "Makefile", "-o", ".venv/.ready", "convert"]
    output = subprocess.check_output([*make, "TARGET=rpi", 'CALIB=Bob\'s "new" photos; ls', "SIZE=320"], text=True)
    assert output.splitlines()[2:] == ["--target", "rpi", "--calib", 'Bob\'s "new" photos; ls', "--size", "320"]
    assert "name a target" in subprocess.run(make, capture_output=True, text=True).stderr
