import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch

from edge.data.synthetic import CLASS_NAMES, write_dataset
from edge.detection.heads import DistanceHead, YoloxHead
from edge.detection.shapes import Size
from edge.model.architecture import IMAGE, Builder, Preprocessing
from edge.model.checkpoint import Checkpoint, save_checkpoint
from edge.model.network import network_with
from edge.training import plots
from edge.training.batches import Batch, Targets
from edge.training.heads import training_of
from edge.training.hyperparameters import Hyperparameters
from edge.training.start import inherit, known_classes, new_network

# Each is the kind of head and its fields.
ALIGNED_HEADS = {"bins": (DistanceHead, {"bins": 16}), "no bins": (DistanceHead, {"bins": 1}), "yolox": (YoloxHead, {})}


def small_network(class_names=CLASS_NAMES, seed=0, head=None):
    net, source = Builder(), IMAGE
    for number, (channels, stride) in enumerate([(8, 2), (16, 2), (32, 2), (32, 1)]):
        source = net.conv(f"layer{number}", source, channels, 3, stride)
    if head:
        kind, fields = ALIGNED_HEADS[head]
        net.head(kind, [source, source], len(class_names), **fields)
    else:
        net.anchor_head(source, [(10, 10), (16, 16)], len(class_names))
    return new_network(net.finish("small", class_names), seed)


def folded(network):
    """As an ONNX export has it, and with YOLOX's input."""
    state = {}
    for name in network.convs:
        state[f"convs.{name}.conv.weight"], state[f"convs.{name}.conv.bias"] = network.conv(name).folded()
    state["convs.layer0.conv.weight"] = state["convs.layer0.conv.weight"].flip(1) / 255
    layers = tuple(replace(layer, norm=False) for layer in network.architecture.layers)
    return network_with(replace(network.architecture, layers=layers, preprocessing=Preprocessing("BGR", 255)), state)


def heads_for(heads, sizes):
    return training_of(heads).fitted(heads, sizes, Hyperparameters(), seed=0)


def inherit_by_name(network, trained):
    """Gives the names of the classes that were kept."""
    names = network.architecture.class_names
    inherit(network, trained, kept := known_classes(trained.architecture, names))
    return [names[index] for index in kept]


def targets(*rows):
    """From rows of image, class, x1, y1, x2, y2."""
    table = np.array(rows, np.float32).reshape(-1, 6)
    return Targets(table[:, 0].astype(np.int64), table[:, 2:], table[:, 1].astype(np.int64))


def noise_batch(seed, images=2):
    pixels = np.random.default_rng(seed).integers(0, 256, (images, 32, 32, 3), np.uint8)
    return Batch(pixels, targets((0, 1, 3, 4, 15, 18)))


@pytest.fixture
def no_charts(monkeypatch):
    """They take longer than these runs do."""
    for name in ("plot_history", "plot_precision_recall", "plot_confusion"):
        monkeypatch.setattr(plots, name, lambda *_: None)


@pytest.fixture(autouse=True)
def one_thread():
    """These networks are too small to gain from a second, which a busy machine would make them wait for."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(before)


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    return write_dataset(tmp_path_factory.mktemp("scenes"), 24, 8, Size(96, 64))


@pytest.fixture(scope="session")
def small_weights(tmp_path_factory):
    path = tmp_path_factory.mktemp("weights") / "small.safetensors"
    save_checkpoint(Checkpoint(small_network(), licence="MIT"), path)
    return path


@pytest.fixture
def arguments(tmp_path, monkeypatch, scenes, small_weights):
    monkeypatch.chdir(tmp_path)

    def build(*more, data=scenes, epochs=4, hyper="validate_every: 1"):
        Path("hyp.yaml").write_text(hyper)
        common = ["--data", data, "--weights", small_weights, "--size", 96, "--batch", 4, "--hyp", "hyp.yaml"]
        return [str(part) for part in (*common, "--epochs", epochs, "--device", "cpu", *more)]

    return build


def history(folder):
    return list(csv.DictReader(Path(folder, "history.csv").read_text().splitlines()))


def tensors(path):
    return safetensors.torch.load(Path(path).read_bytes())


def assert_same_runs(first, second):
    for name in ("best", "last", "resume"):
        torch.testing.assert_close(*(tensors(f"{run}/{name}.safetensors") for run in (first, second)), atol=0, rtol=0)
    assert [row | {"seconds": 0} for row in history(first)] == [row | {"seconds": 0} for row in history(second)]
