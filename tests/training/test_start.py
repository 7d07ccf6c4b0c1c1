"""Hyper-parameter files, anchors, and the network that a run starts from."""

import numpy as np
import pytest
import torch

from edge.model.yolov5 import yolov5
from edge.training.heads.anchors import best_possible_recall
from edge.training.hyperparameters import Hyperparameters, read_hyperparameters
from edge.training.start import freeze, new_network, with_classes
from targets.errors import UserError
from tests.training.conftest import heads_for, inherit_by_name, small_network

COCO_HEADS = yolov5("yolov5n", "a").heads


@pytest.mark.parametrize(
    "content",
    [
        "learning_rate: 1e-3\nmulti_scale: true\n",
        "\ufeff# mine\r\n\r\nLearning-Rate: 0.001  # lower\r\nmulti_scale: Yes\r\nwarmup:\r\n",
        '{"format_version": 1, "learning_rate": "0.001", "multi_scale": true, "warmup": null}',
        Hyperparameters(learning_rate=0.001, multi_scale=True).to_yaml(),
    ],
)
def test_a_file_changes_only_what_it_names(tmp_path, content):
    (tmp_path / "hyp.yaml").write_bytes(content.encode())
    expected = Hyperparameters(learning_rate=0.001, multi_scale=True)
    assert read_hyperparameters(tmp_path / "hyp.yaml").model_dump() == expected.model_dump()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("flip: 0\nmosiac: 1", r"hyp.yaml:2: .*use mosaic$"),
        ("lr0: 0.01", "learning_rate"),
        ("mosaic: 1.5", "hyp.yaml:1: mosaic is '1.5'.*less than or equal to 1"),
        ("mosaic: 0,5", "number"),
        ("mosaic: true", "number"),
        ("learning_rate: nan", "finite"),
        ("optimiser: lion", "adamw"),
        ("flip: 0\nflip: 1", "twice"),
        ("mosaic: [1]", "lists"),
        ("mosaic=1", "mosaic: 0.5"),
        ("flip: 0\n\tmosaic: 1", "line 2"),
        ("format_version: 2", "upgrade"),
        pytest.param("[" * 600, "YAML", id="deep"),
        pytest.param("#" * 100_000, "kB", id="large"),
    ],
)
def test_a_wrong_file_is_refused(tmp_path, content, message):
    (tmp_path / "hyp.yaml").write_text(content)
    with pytest.raises(UserError, match=message):
        read_hyperparameters(tmp_path / "hyp.yaml")


def test_anchors_that_fit_are_kept():
    sizes = np.random.default_rng(0).uniform(20, 100, (200, 2)).astype(np.float32)
    assert heads_for(COCO_HEADS, sizes) == COCO_HEADS


@pytest.mark.parametrize("boxes", [2, 300])
def test_thin_objects_get_new_anchors_in_order_of_area(boxes):
    sizes = np.random.default_rng(0).uniform((150, 2), (600, 6), (boxes, 2)).astype(np.float32)
    heads = heads_for(COCO_HEADS, sizes)
    anchors = np.concatenate([head.anchor_sizes for head in heads])
    assert best_possible_recall(sizes, anchors, 1.5) > 0.98
    assert (np.diff(anchors.prod(axis=1)) > -5).all()  # they are rounded after sorting
    assert heads == heads_for(COCO_HEADS, sizes)


def outputs(network):
    image = torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    return network.eval()(image)[0].detach()[0].unflatten(0, (2, -1))


def test_new_classes_keep_boxes_objectness_and_classes_of_the_same_name():
    trained = small_network(["car", "Dog", "person"], seed=1)
    network = new_network(with_classes(trained.architecture, ["dog", "drone", "car", "kite"]), seed=0)
    assert inherit_by_name(network, trained) == ["dog", "car"]
    assert torch.allclose(
        outputs(network)[:, [0, 1, 2, 3, 4, 5, 7]], outputs(trained)[:, [0, 1, 2, 3, 4, 6, 5]], atol=1e-6
    )
    assert outputs(network)[:, [6, 8]].sigmoid().mean() == pytest.approx(1 / 4, abs=0.02)


def test_an_untrained_lone_class_is_not_kept():
    assert inherit_by_name(small_network(["car", "bus"]), small_network(["car"])) == []


def test_freezing_ten_layers_is_the_backbone():
    network = new_network(yolov5("yolov5n", "a"), seed=0)
    freeze(network, 10)
    frozen = {name.partition("_")[0] for name, conv in network.convs.items() if not conv.conv.weight.requires_grad}
    assert frozen == {f"layer{number}" for number in range(10)}
    with pytest.raises(UserError, match="24 lie before the head"):
        freeze(network, 25)
