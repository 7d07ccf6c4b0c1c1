import json
import subprocess
import sys

import pytest

from converters.convert import convert
from edge import Detector, UserError
from edge.data import load_dataset
from edge.data.provenance import fingerprint_of
from edge.evaluate import evaluate
from edge.model.checkpoint import Checkpoint, save_checkpoint
from tests.data.exports import squares_dataset
from tests.toy import toy_bundle, toy_network

WITHOUT_TORCH = """
import runpy, sys
sys.modules.update(torch=None, onnx=None)
runpy.run_module("edge.evaluate", run_name="__main__")
"""


def command(*arguments):
    return subprocess.run([sys.executable, "-c", WITHOUT_TORCH, *arguments], capture_output=True, text=True)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    return toy_bundle(tmp_path_factory.mktemp("bundle"))


def test_a_bundle_is_scored_without_torch_and_classes_are_matched_by_name(bundle, tmp_path):
    dataset = squares_dataset(tmp_path, names=("unused", "Blue", "red"))
    result = json.loads(command("--model", bundle, "--data", dataset, "--json").stdout)
    assert [result[key] for key in ("map", "map50", "precision", "recall", "images")] == pytest.approx([1, 1, 1, 1, 20])
    assert [(item["name"], item["boxes"]) for item in result["classes"]] == [("red", 20), ("blue", 20)]
    assert "20 images: mAP50-95 100.0" in command("--model", bundle, "--data", dataset).stdout


def test_classes_that_the_model_lacks_are_named(bundle, tmp_path):
    dataset = squares_dataset(tmp_path, 2)
    dataset.write_text("train: images\nnames: [red, cat, blue]")
    assert evaluate(bundle, dataset)["unscored_classes"] == ["cat"]
    with pytest.raises(UserError, match="has no test split"):
        evaluate(bundle, dataset, "test")
    dataset.write_text("train: images\nnames: [dog, cat, cow]")
    with pytest.raises(UserError, match="has none of the classes"):
        evaluate(bundle, dataset)
    dataset.write_text("train: images\nnc: 3")
    assert evaluate(bundle, dataset)["map"] == pytest.approx(1)


def test_a_box_whose_best_class_the_dataset_lacks_counts_only_for_map(tmp_path):
    dataset = squares_dataset(tmp_path / "squares", 2)
    dataset.write_text("train: images\nnames: [red, green, blue]")
    network = toy_network(("red", "green", "blue", "crimson"))
    head = network.conv("head0").conv
    head.weight[8], head.bias[8] = head.weight[5], head.bias[5] + 1
    save_checkpoint(Checkpoint(network, "256"), weights := tmp_path / "toy.safetensors")
    report = convert("onnx", weights, val=dataset, out=tmp_path / "bundle")
    assert sorted(Detector(report.folder)(next(tmp_path.rglob("images/*"))).labels) == ["blue", "crimson", "green"]
    for result in (report.models["float"].scores, evaluate(weights, dataset), evaluate(report.folder, dataset)):
        assert (result["map"], result["precision"], result["recall"]) == pytest.approx((1, 1, 2 / 3))
    assert (result["classes"][0]["recall"], result["classes"][0]["best"]) == (0, None)


def test_a_checkpoint_is_scored_on_the_images_that_training_held_out(tmp_path):
    dataset = squares_dataset(tmp_path / "squares")
    save_checkpoint(Checkpoint(toy_network(), "256", str(dataset)), weights := tmp_path / "best.safetensors")
    result = evaluate(weights, dataset.parent)
    assert (result["images"], result["map"]) == (4, pytest.approx(1))
    assert evaluate(weights.parent, dataset, "all")["images"] == 20
    failed = command("--model", weights, "--data", dataset)
    assert (failed.returncode, failed.stderr.count("\n"), "needs torch" in failed.stderr) == (2, 1, True)


def test_a_model_knows_its_training_images_on_another_machine(tmp_path):
    own, unrelated = squares_dataset(tmp_path / "own"), squares_dataset(tmp_path / "bees", seed=1)
    fingerprint = fingerprint_of(load_dataset(own).splits["train"][:15])
    checkpoint = Checkpoint(toy_network(), "256", "/gone/bees/data.yaml", fingerprint=fingerprint)
    save_checkpoint(checkpoint, weights := tmp_path / "best.safetensors")
    report = convert("onnx", weights, val=own, out=tmp_path / "bundle")
    assert report.scored_on["images"] == 5
    for model in (weights, report.folder):
        assert [evaluate(model, dataset)["images"] for dataset in (own, unrelated)] == [5, 20]


def test_float_yolov5n_scores_as_the_original_does(data, tmp_path):
    report = convert("onnx", data / "weights" / "yolov5n.pt", size="640x640", out=tmp_path)
    result = evaluate(report.folder, data / "coco-val")
    assert (result["map"], result["map50"]) == pytest.approx((0.294, 0.472), abs=0.003)
