import os
from argparse import Namespace
from pathlib import PureWindowsPath

import numpy as np
import pytest
import torch

from edge import UserError
from edge.model.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from edge.model.network import Network
from edge.model.yolov5 import yolov5
from tests.core import pickled
from tests.toy import toy_network


@pytest.mark.parametrize(("scale", "millions"), [("n", 1.9), ("s", 7.2), ("m", 21.2), ("l", 46.5), ("x", 86.7)])
def test_parameter_counts_are_the_published_ones(scale, millions):
    with torch.device("meta"):
        network = Network(yolov5(f"yolov5{scale}", ["any"] * 80))
    assert sum(map(torch.numel, network.parameters())) / 1e6 == pytest.approx(millions, abs=0.07)


def test_the_official_checkpoint_is_our_yolov5n(coco_network):
    found = coco_network.architecture
    built = yolov5("yolov5n", found.class_names)
    assert (found.layers, found.heads, found.class_names[:2]) == (built.layers, built.heads, ("person", "bicycle"))


def old_model(names):
    torch.manual_seed(0)
    detect = pickled.Detect(16, 2, [[1.25, 0.5], [3.0, 7.75]])
    return pickled.Model([pickled.Focus(8), pickled.Conv(8, 16, 3, 2), pickled.SPP(16), detect], names)


@pytest.mark.parametrize("names", [["Käfer", "猫"], {1: "猫", 0: "Käfer"}])
def test_focus_and_spp_load_with_their_own_classes_and_anchors(tmp_path, names):
    model = old_model(names)
    model.class_weights, model.hyp = torch.ones(2), {"box": np.float64(0.05)}
    extras = {
        "best_fitness": np.array([0.5]),
        "optimizer": torch.optim.SGD(model.parameters(), 0.1).state_dict(),
        "opt": Namespace(project=PureWindowsPath("C:/runs")),
    }
    torch.save({"model": None, "ema": model, **extras}, tmp_path / "old.pt")
    network = load_checkpoint(tmp_path / "old.pt").network
    images = torch.rand(1, 3, 64, 96)
    torch.testing.assert_close(network(images)[0], model.model(images), atol=1e-4, rtol=1e-4)
    assert network.architecture.class_names == ("Käfer", "猫")
    assert network.architecture.heads[0].anchors == ((5, 2), (12, 31))


def test_another_architecture_is_refused_by_its_layer(tmp_path):
    torch.save({"model": pickled.Model([pickled.Conv(3, 8), pickled.RepNCSPELAN4()], ["a"])}, tmp_path / "v8.pt")
    with pytest.raises(UserError, match="layer 1 is RepNCSPELAN4"):
        load_checkpoint(tmp_path / "v8.pt")


class Trap:
    def __init__(self, function, *arguments):
        self.call = function, arguments

    def __reduce__(self):
        return self.call


def test_no_pickle_is_executed(tmp_path):
    marker = tmp_path / "ran"
    torch.save({"model": old_model(["a", "b"]), "x": Trap(exec, f"open({str(marker)!r}, 'w')")}, tmp_path / "a.pt")
    torch.save({"model": Trap(os.mkdir, str(marker))}, tmp_path / "b.pt")
    assert load_checkpoint(tmp_path / "a.pt").network.architecture.class_names == ("a", "b")
    with pytest.raises(UserError):
        load_checkpoint(tmp_path / "b.pt")
    assert not marker.exists()


def test_our_checkpoint_keeps_everything(tmp_path):
    saved = Checkpoint(toy_network(("Käfer", "猫"), (17.25, 3.5)), "320", "/data", "AGPL-3.0", "/door.mp4")
    save_checkpoint(saved, tmp_path / "best.safetensors")
    loaded = load_checkpoint(tmp_path / "best.safetensors")
    assert vars(loaded) | {"network": None} == vars(saved) | {"network": None}
    assert loaded.network.architecture == saved.network.architecture
    torch.testing.assert_close(loaded.network.state_dict(), saved.network.state_dict())


@pytest.mark.parametrize("share", [0, 0.01, 0.9])
def test_truncated_weights_are_refused(tmp_path, share):
    torch.save({"model": old_model(["a", "b"])}, tmp_path / "a.pt")
    save_checkpoint(Checkpoint(toy_network()), tmp_path / "a.safetensors")
    for path in tmp_path.iterdir():
        os.truncate(path, int(path.stat().st_size * share))
        with pytest.raises(UserError, match="truncated"):
            load_checkpoint(path)


def test_a_newer_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("edge.model.checkpoint.FORMAT_VERSION", 99)
        save_checkpoint(Checkpoint(toy_network()), tmp_path / "new.safetensors")
    with pytest.raises(UserError, match="upgrade"):
        load_checkpoint(tmp_path / "new.safetensors")
