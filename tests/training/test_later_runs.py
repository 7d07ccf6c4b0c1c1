"""Whole runs of the heads that have no anchors, and how they start."""

import logging
from pathlib import Path

import numpy as np
import pytest
import torch

from edge.data.synthetic import CLASS_NAMES, write_dataset
from edge.detection.shapes import Size
from edge.evaluate import evaluate
from edge.model.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from edge.model.locations import BEST
from edge.train import main
from edge.training.batch_norm import with_batch_norm
from edge.training.batches import plain_batches
from edge.training.compute import open_compute
from edge.training.job import Job, first_checkpoint, origin_of
from edge.training.run_folder import RunFolder
from edge.training.runs import train
from edge.training.start import inherit, new_network, with_classes
from edge.training.training_data import open_training_data
from tests.training.conftest import assert_same_runs, folded, history, inherit_by_name, small_network


@pytest.fixture(scope="module")
def many_scenes(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("many"), 400, 24, Size(64, 64))


def saved(network, path):
    save_checkpoint(Checkpoint(network), path)
    return path


@pytest.fixture(scope="module")
def learnt(many_scenes):
    """From random weights, with default settings."""
    weights = saved(small_network(head="bins"), many_scenes.with_name("random.safetensors"))
    with open_compute("cpu") as compute:
        return train(
            Job(data=many_scenes, weights=weights, size="64", epochs=16), compute, weights.with_name("run")
        ).best


def test_default_settings_learn_to_a_high_score(learnt, many_scenes):
    assert evaluate(learnt, many_scenes)["map50"] > 0.9


@pytest.mark.parametrize("head", ["no bins", "yolox"])
def test_the_other_heads_learn_on_that_body(head, learnt, many_scenes, tmp_path, no_charts):
    network, body = small_network(head=head), load_checkpoint(learnt).network.state_dict()
    network.load_state_dict({name: tensor for name, tensor in body.items() if "head" not in name}, strict=False)
    weights = saved(folded(network), tmp_path / "folded.safetensors")
    main([f"--data={many_scenes}", f"--weights={weights}", "--size=64", "--epochs=6", f"--out={tmp_path / 'run'}"])
    assert evaluate(tmp_path / "run/best.safetensors", many_scenes)["map50"] > 0.8


def test_new_classes_start_from_the_old_ones_that_fire_on_their_boxes(learnt, many_scenes, tmp_path, caplog):
    """The old classes are shuffled and renamed, so that neither place nor name gives them away."""
    caplog.set_level(logging.INFO)
    trained = load_checkpoint(learnt).network
    shuffled = new_network(with_classes(trained.architecture, "dbac"), seed=0)
    inherit(shuffled, trained, dict(enumerate([3, 1, 0, 2])))
    job = Job(data=many_scenes, weights=saved(shuffled, tmp_path / "renamed.safetensors"), size="64")
    with open_training_data(many_scenes, "64", 8) as data:
        started = first_checkpoint(job, *origin_of(job), data).network
    torch.testing.assert_close(started.state_dict(), trained.state_dict())
    assert "ball from a, crate from b, cone from c, star from d" in caplog.text


def test_batch_norm_comes_back_as_the_identity(scenes):
    network = folded(small_network(head="yolox"))
    network.conv("layer1").conv.weight.data[0] = 0  # a channel that training turned off
    with open_training_data(scenes, "96", 8) as data:
        batches = list(plain_batches(data.train))
    restored = with_batch_norm(network, batches)
    assert [layer.norm for layer in restored.architecture.layers] == [True] * 4 + [False] * 2
    images = network.prepare(torch.from_numpy(np.concatenate([batch.pixels for batch in batches])))
    for mode in (restored.eval, restored.train):
        torch.testing.assert_close(mode()(images), network(images), atol=1e-4, rtol=1e-4)
    assert with_batch_norm(restored, batches) is restored


def test_a_lone_class_is_trained_and_so_kept():
    trained = small_network(["car"], seed=1, head="no bins").eval()
    network = new_network(with_classes(trained.architecture, ["bus", "car"]), seed=0).eval()
    assert inherit_by_name(network, trained) == ["car"]
    image = torch.rand(1, 3, 32, 32)
    torch.testing.assert_close(network(image)[0][:, [0, 1, 2, 3, 5]], trained(image)[0])


@pytest.mark.parametrize("head", ["bins", "yolox"])
def test_a_folded_network_resumes_exactly_and_logs_its_own_losses(head, arguments, no_charts, tmp_path, monkeypatch):
    weights = saved(folded(small_network(head=head)), tmp_path / "folded.safetensors")
    main(arguments("--weights", weights, "--out", "whole", epochs=2))
    record = RunFolder.record

    def interrupt(folder, epoch):
        record(folder, epoch)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(RunFolder, "record", interrupt)
        main(arguments("--weights", weights, epochs=2))
    main(["--resume", "--device", "cpu"])
    assert_same_runs("whole", "runs/train")
    assert list(history("whole")[0])[:4] == ["epoch", "box", "distance", "class"]
    assert load_checkpoint(Path("whole/best.safetensors")).network.conv("layer0").norm


def test_evolution_leaves_alone_what_the_head_does_not_use(arguments, tmp_path):
    weights = saved(small_network(head="bins"), tmp_path / "bins.safetensors")
    main(arguments("--weights", weights, "--evolve", 2, "--out", "search", epochs=1))
    tried = Path("search/trials.log").read_text()
    assert "box_gain" in tried and "anchor_ratio" not in tried and "objectness_gain" not in tried


@pytest.mark.parametrize("name", ["yolov8n.pt", "yolo11n-pose.pt", "yolo26n.pt", "yolo26n.onnx", "yolox_nano.onnx"])
def test_real_weights_of_each_family_train(name, data, arguments, no_charts):
    main(arguments("--weights", data / "weights" / name, epochs=1))
    before, after = (load_checkpoint(path).network for path in (data / "weights" / name, Path("runs/train", BEST)))
    assert after.architecture.class_names == CLASS_NAMES
    assert all(0 < float(history("runs/train")[0][part]) < 100 for part in ("box", "distance", "class"))
    first = next(iter(after.convs))
    assert after.conv(first).norm and not torch.equal(after.conv(first).conv.weight, before.conv(first).conv.weight)
