import json
import subprocess
import sys
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import torch

from calibration.calibrate import as_tensors
from calibration.graph import Graph
from calibration.sensitivity import measure_layers
from converters.convert import convert
from converters.tuning.distillation import Imitation
from converters.tuning.frames import split_in_time
from converters.tuning.settings import Settings
from converters.tuning.slimming import VECTOR_WIDTH, Costs, Slimming, choose_slimming, rank_channels
from converters.tuning.student import as_network, slimmed_graph
from converters.tuning.tune import tune
from edge import Detector, UserError
from edge.detection.images import list_images, read_image
from edge.detection.shapes import Size
from edge.model.checkpoint import Checkpoint, save_checkpoint
from edge.training.compute import Compute
from tests.toy import random_scenes, scene, toy_network


@pytest.mark.parametrize("count", [25, 26, 100, 697, 1200])
def test_held_out_frames_have_no_neighbour_among_those_learnt(count):
    learn, held_out = split_in_time(count)
    assert np.abs(np.subtract.outer(learn, held_out)).min() > max(1, count // 150)
    assert len(learn) > count / 2 and max(held_out) > 0.75 * count > 0.25 * count > min(held_out)


def test_a_channel_that_others_explain_is_ranked_last():
    first, second = torch.randn(2, 500, generator=torch.Generator().manual_seed(0))
    order, unexplained = rank_channels(torch.stack([3 * first, 3.1 * first, second]).cov())
    assert order[1] == 2 and unexplained[1] == pytest.approx(1, abs=0.2) and unexplained[2] < 1e-4


@pytest.fixture(scope="module")
def surveyed(coco_network, data):
    graph = Graph.of(coco_network)
    canvases = as_tensors([read_image(path) for path in list_images(data / "coco-train")[:3]], [Size(128, 128)])
    return graph, canvases, measure_layers(graph, canvases, torch.Generator().manual_seed(0))


def test_slimming_meets_its_budget_in_whole_vectors(surveyed):
    graph, canvases, statistics = surveyed
    work = graph.multiply_adds(Size(128, 128))
    costs = Costs({name: count / sum(work.values()) for name, count in work.items()}, {})
    slim = slimmed_graph(graph, choose_slimming(graph, statistics, costs, 2), canvases, statistics)
    assert sum(slim.multiply_adds(Size(128, 128)).values()) / sum(work.values()) == pytest.approx(0.49, abs=0.01)
    assert all(layer.channels % VECTOR_WIDTH == 0 for layer in slim.body if layer.name not in slim.gates)


def test_a_student_that_gives_up_nothing_equals_its_teacher(coco_network, surveyed):
    graph, canvases, statistics = surveyed
    student = as_network(slimmed_graph(graph, Slimming(), canvases, statistics), "same", ["any"] * 80)
    images = canvases[0].flip(1) / 255
    torch.testing.assert_close(student(images), coco_network(images), atol=0.05, rtol=0)


def test_a_lone_class_learns_the_teachers_score_and_ignores_the_other_classes():
    optimiser = SimpleNamespace(compute=Compute(torch.device("cpu")), dtype=torch.float32)
    taught = torch.tensor([[0.5] * 4 + [0.8, 0.1, 0.9, 0.1], [0.5] * 4 + [0.8, 0.9, 0.2, 0.1]]).logit()
    assert Imitation(toy_network(), [1], optimiser).wanted(taught)[:, 4].tolist() == pytest.approx([0.72, 0], abs=0.01)


@pytest.fixture
def job(tmp_path):
    save_checkpoint(Checkpoint(toy_network(), "128"), tmp_path / "toy.safetensors")
    (tmp_path / "frames").mkdir()
    for number, image in enumerate(random_scenes(40, 128, 128)):
        cv2.imwrite(str(tmp_path / "frames" / f"{number:02}.png"), image)
    return {"weights": tmp_path / "toy.safetensors", "calib": tmp_path / "frames", "out": tmp_path / "out"}


def test_the_command_writes_a_checkpoint_that_converts_with_nothing_more(job):
    flags = [str(part) for name, path in job.items() for part in (f"--{name}", path)]
    command = [sys.executable, "-m", "edge.tune", *flags, "--minutes", "0.02", "--speedup", "1", "--classes", "blue"]
    finished = subprocess.run([*command, "--floor", "0"], capture_output=True, text=True)
    assert "recall" in finished.stdout, finished.stderr
    assert json.loads((job["out"] / "tuning.json").read_text())["recall"] == 100

    detector = Detector(convert("intel", job["out"], out=job["out"] / "intel").folder)
    assert detector.class_names == ("blue",)
    np.testing.assert_allclose(detector(scene(128, 128, [("blue", 2, 1)])).xyxy, [[64, 32, 96, 64]], atol=3)
    with pytest.raises(UserError, match="would overwrite"):
        tune(Settings(**job))


def test_a_result_under_the_floor_is_not_kept(job, monkeypatch):
    def forgetful(student, *_):
        student.conv("head0").conv.bias.data[4] = -50
        return student, 1

    monkeypatch.setattr("converters.tuning.tune.distil", forgetful)
    with pytest.raises(UserError, match=r"recall 0\.0%.*under the floor of 90%"):
        tune(Settings(**job))
    assert not list(job["out"].iterdir())


def test_too_few_frames_are_refused(job):
    for path in list_images(job["calib"])[10:]:
        path.unlink()
    with pytest.raises(UserError, match="only 10 frames"):
        tune(Settings(**job))
