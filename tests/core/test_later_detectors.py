from dataclasses import replace

import numpy as np
import pytest
import torch

from calibration.graph import Graph
from edge import UserError
from edge.detection.decoding import Selection, decode_grid
from edge.detection.heads import DistanceHead, YoloxHead
from edge.model.architecture import IMAGE, Builder, Preprocessing
from edge.model.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from edge.model.network import Network
from edge.training.job import Job, with_settled_size
from tests.core import pickled


def load(folder, model, **extras):
    torch.save({"model": model, **extras}, folder / "model.pt")
    return load_checkpoint(folder / "model.pt")


@pytest.mark.parametrize("bins", [1, 16])
def test_later_blocks_compute_what_their_modules_do(tmp_path, bins):
    model, images = pickled.later_model(bins), torch.rand(2, 3, 32, 48)
    loaded = load(tmp_path, model)
    torch.testing.assert_close(loaded.network(images)[0], model.model(images), atol=1e-4, rtol=1e-4)
    assert loaded.network.architecture.heads == (DistanceHead("head0", 4, bins=bins),)
    assert "pose model" in loaded.notes[0]
    save_checkpoint(loaded, tmp_path / "ours.safetensors")
    assert load_checkpoint(tmp_path / "ours.safetensors").network.architecture == loaded.network.architecture


def test_a_block_that_someone_changed_is_refused(tmp_path):
    model = pickled.later_model()
    model.model[2].m[0][0].squeeze = torch.nn.Sigmoid()
    with pytest.raises(UserError, match="layer 2 is a Bottleneck with an added Sigmoid"):
        load(tmp_path, model)


@pytest.mark.parametrize(
    "extras", [{"opt": {"imgsz": 416}}, {"train_args": {"imgsz": [320, 415]}}, {"opt": {"img_size": [416, 640]}}]
)
def test_the_training_size_is_kept(tmp_path, extras):
    loaded = load(tmp_path, pickled.later_model(), **extras)
    assert loaded.size == with_settled_size(Job(data="."), loaded.network.architecture, loaded).size == "416"


def test_the_shared_cases_load(shared):
    assert load_checkpoint(shared / "cases/models/trained-at-416.pt").size == "416"
    widths = {
        layer.channels for layer in load_checkpoint(shared / "cases/models/pruned.pt").network.architecture.layers
    }
    assert any(width % 8 for width in widths)


def test_a_checkpoint_that_claims_more_than_it_holds_takes_no_memory(tmp_path):
    net = Builder()
    net.anchor_head(net.conv("wider", net.conv("wide", IMAGE, 8), 8), [(8, 8)], 1)
    network = Network(net.finish("small", ["a"]))
    net.anchor_head(net.conv("wider", net.conv("wide", IMAGE, 10**6), 10**6, 3), [(8, 8)], 1)  # 36 TB
    network.architecture = net.finish("large", ["a"])
    save_checkpoint(Checkpoint(network), tmp_path / "a.safetensors")
    with pytest.raises(UserError, match="its weights do not fit"):
        load_checkpoint(tmp_path / "a.safetensors")


@pytest.mark.parametrize("preprocessing", [Preprocessing(), Preprocessing("BGR", 255)])
def test_a_graph_folds_slices_and_preprocessing_away(preprocessing):
    net = Builder()
    whole, both = net.conv("whole", IMAGE, 8, 3), net.conv("both", IMAGE, 6)
    parts = net.slice("a", whole, 0, 5), net.slice("b", whole, 4, 4), net.slice("c", both, 1, 2), both
    features = net.conv("features", net.concat("all", *parts), 8)
    net.head(YoloxHead, [features, features], 2)
    network = Network(replace(net.finish("sliced", "ab"), preprocessing=preprocessing)).eval()
    graph, canvas = Graph.of(network), torch.randint(256, (1, 8, 8, 3), dtype=torch.uint8)
    outputs = graph.run(canvas.permute(0, 3, 1, 2).float())
    assert {layer.kind for layer in graph.layers} == {"conv", "concat"}
    logits = torch.cat([outputs["head0_box"], outputs["head0_class"]], 1)
    torch.testing.assert_close(logits, network(network.prepare(canvas))[0], atol=1e-3, rtol=1e-4)
    torch.testing.assert_close(outputs[graph.gates[0]], logits[:, 4:5])


def at_cell(*logits):
    """At column 2 of row 1."""
    grid = np.full((2, 3, len(logits)), -20, np.float32)
    grid[1, 2] = logits
    return grid


@pytest.mark.parametrize(
    ("head", "grid", "box", "score"),
    [
        (DistanceHead("h", 8, bins=1), at_cell(1, 0.5, 2, 3, 0), [12, 8, 36, 36], 0.5),
        (DistanceHead("h", 8, bins=2), at_cell(0, 0, 30, 0, 0, 30, 0, 0, 0), [16, 12, 28, 16], 0.5),
        (YoloxHead("h", 8), at_cell(0.5, 0, np.log(2), 0, 0, np.log(4)), [12, 4, 28, 12], 0.4),
    ],
)
def test_decoding(head, grid, box, score):
    found = decode_grid(head, grid, Selection())
    assert found.xyxy.tolist() == [pytest.approx(box, abs=1e-4)] and found.scores.tolist() == [pytest.approx(score)]
