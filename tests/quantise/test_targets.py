"""The failures that every target must be free of, on a hand-set network."""

import cv2
import numpy as np
import onnx
import pytest
import torch

from converters.writers.intel import IntelWriter
from converters.writers.qdq_graph import QdqWriter
from converters.writers.write import write_model
from edge import Detector
from edge.detection.bundle import read_bundle, write_bundle
from edge.detection.heads import DistanceHead
from edge.detection.shapes import Size
from edge.model.architecture import IMAGE, Builder, Layer
from edge.model.checkpoint import load_checkpoint
from edge.model.network import Network
from targets import TARGETS
from tests.core import pickled
from tests.quantise.tensorrt_rules import broken_rules
from tests.toy import COLOURS, random_scenes, scene, toy_bundle, toy_network

NAMES, ANCHOR = ("Rotkäppchen", "緑", "<b>синий</b>"), (37.5, 21.25)


def detector_for(bundle):
    return Detector(bundle, runtime="onnx" if bundle.target == "jetson" else None)


@pytest.fixture(scope="module", params=TARGETS)
def bundle(request, tmp_path_factory):
    return read_bundle(toy_bundle(tmp_path_factory.mktemp("toy"), request.param, "640", toy_network(NAMES, ANCHOR)))


def test_odd_anchors_and_names_survive(bundle):
    found = detector_for(bundle)(scene(640, 384, [("blue", 17, 2)]))
    assert [bundle.class_names[index] for index in found.class_ids] == [NAMES[2]]
    np.testing.assert_allclose(found.xyxy, [[560 - 18.75, 80 - 10.625, 560 + 18.75, 80 + 10.625]], atol=0.1)


@pytest.mark.parametrize(
    ("source", "canvas"),
    [
        ((640, 384),) * 2,
        ((384, 640),) * 2,
        ((1920, 1080), (640, 384)),
        ((1080, 1920), (384, 640)),
        ((641, 359), (640, 384)),
    ],
)
def test_an_off_centre_object_maps_back_within_a_pixel(bundle, source, canvas):
    gain = min(np.divide(canvas, source))
    margin = (np.array(canvas) - np.array(source) * gain) / 2
    centre = (np.array([9.5, 2.5]) * 32 - margin) / gain
    image = np.full((*source[::-1], 3), 114, np.uint8)
    corners = [np.round(centre + sign * 16 / gain).astype(int).tolist() for sign in (-1, 1)]
    found = detector_for(bundle)(cv2.rectangle(image, *corners, COLOURS["red"], cv2.FILLED))
    half = np.array(ANCHOR) / 2 / gain
    np.testing.assert_allclose(found.xyxy, [[*centre - half, *centre + half]], atol=1)


@pytest.mark.parametrize("target", list(TARGETS)[:3])
def test_every_activation_and_kind_of_layer_converts(target, tmp_path):
    torch.manual_seed(0)
    net = Builder()
    stem, branches = net.conv("stem", IMAGE, 8, 3, 2), []
    # Side by side, as depth would amplify the noise of a random network.
    for activation in ("hardswish", "relu", "leaky", "silu"):
        net.activation = activation
        skip = net.conv(activation, stem, 8)
        branches.append(net.add(f"{skip}_add", skip, net.conv(f"{skip}_change", skip, 8, 3)))
    coarse = net.pool("pooled", net.conv("down", stem, 8, 3, 2), 3)
    for features in (net.conv("fine", net.concat("all", net.upsample("up", coarse), *branches), 16), "down"):
        net.anchor_head(features, [(8, 8)], 2)
    network = Network(net.finish("mixed", ["a", "b"]))
    random = np.random.default_rng(0)
    images = [cv2.resize(random.integers(0, 256, (6, 8, 3), np.uint8), (64, 48)) for _ in range(25)]
    with torch.no_grad():
        for module in network.modules():
            module.momentum = 1.0
        network(network.prepare(torch.from_numpy(np.stack(images))))
        expected = network.eval()(network.prepare(torch.from_numpy(images[-1])[None]))

    written = write_model(target, network, [Size(64, 48)], images[:-1], tmp_path)
    outputs = detector_for(written.bundle).infer(images[-1])
    assert written.undelegated_operators == (() if target == "rpi" else None)
    for thin, grid in zip(written.bundle.heads, expected, strict=True):
        logits = thin.logits(outputs).reshape(*outputs[thin.gate].shape[:3], -1)
        gate = (outputs[thin.gate] - np.float32(thin.gate_zero)) * thin.gate_scale
        error = np.abs(logits - grid.permute(0, 2, 3, 1).numpy()).mean() / grid.std((2, 3)).mean().item()
        assert error < 0.06
        assert np.abs(gate - logits[..., 4:5]).max() < 0.1


def test_a_layer_that_openvino_runs_in_float_is_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(IntelWriter, "quantised", QdqWriter.quantised)
    written = write_model("intel", toy_network(), [Size(256, 256)], random_scenes(4), tmp_path)
    assert written.float_layers == ["colour", "head0"] and written.int8_share < 0.9


def test_a_single_class_scores_its_objectness(tmp_path):
    bundle = read_bundle(toy_bundle(tmp_path, "intel", network=toy_network(["any"])))
    found = detector_for(bundle)(scene(256, 256, [("green", 1, 1)]))  # its class logit is -6
    assert found.scores.tolist() == pytest.approx([0.997], abs=0.003)


@pytest.mark.parametrize("target", TARGETS)
def test_attention_and_groups_convert_once_for_every_size(tmp_path, target):
    torch.save(pickled.later_model(), tmp_path / "later.pt")
    network, random = load_checkpoint(tmp_path / "later.pt").network, np.random.default_rng(0)
    images = [cv2.resize(random.integers(0, 256, (6, 8, 3), np.uint8), (64, 48)) for _ in range(25)]
    with torch.no_grad():
        for module in network.modules():
            module.momentum = 1.0
        network.train()(network.prepare(torch.from_numpy(np.stack(images))))
    written = write_model(target, network.eval(), [Size(64, 48), Size(32, 48)], images[:-1], tmp_path)
    assert not written.undelegated_operators and written.bundle.attention
    assert target != "jetson" or not broken_rules(onnx.load(tmp_path / "model.onnx"))
    for image in (images[-1], images[-1][:, :32].copy()):
        logits = written.bundle.heads[0].logits(detector_for(written.bundle).infer(image))
        expected = network(network.prepare(torch.from_numpy(image)[None]))[0].detach()[0].flatten(1).T.numpy()
        assert np.abs(logits - expected).mean() < 0.1 * expected.std(0).mean()


@pytest.mark.parametrize("target", ["intel", "rpi"])
def test_a_costly_box_branch_runs_only_at_chosen_cells(tmp_path, target):
    torch.manual_seed(0)
    net = Builder()
    neck = net.conv("neck", IMAGE, 48, 3, 8)
    net.head(DistanceHead, [net.conv("second", net.conv("first", neck, 64, 3), 64, 3), net.conv("own", neck, 8)], 2)
    network, random = Network(net.finish("wide", "ab")).eval(), np.random.default_rng(0)
    images = [random.integers(0, 256, (48, 64, 3), np.uint8) for _ in range(25)]
    write_bundle(write_model(target, network, [Size(64, 48)], images[:-1], tmp_path).bundle)
    detector = Detector(tmp_path)
    (thin,), outputs = detector.bundle.heads, detector.infer(images[-1])
    expected = network(network.prepare(torch.from_numpy(images[-1])[None]))[0].detach()[0].flatten(1).T.numpy()
    assert [len(branch.convs) for branch in thin.branches] == [2, 0]
    assert np.abs(thin.logits(outputs) - expected)[:, :64].max() < 0.2 * expected[:, :64].std(0).mean()
    for cells in ([0], [7, 8], [3, 20, 21, 47]):  # corners, a row's two ends, and neighbours
        np.testing.assert_allclose(thin.logits(outputs, np.array(cells)), thin.logits(outputs)[cells], atol=1e-5)


@pytest.mark.parametrize("target", ["intel", "rpi", "jetson"])
def test_a_stem_with_a_tiny_channel_that_matters_stays_in_float(tmp_path, target):
    torch.manual_seed(0)
    net = Builder()
    depthwise = Layer("own", "conv", (net.conv("stem", IMAGE, 8, 3, 2),), 8, (3, 3), (2, 2), (1,) * 4, "silu", True, 8)
    net.anchor_head(net.conv("mixed", net.append(depthwise), 16), [(8, 8)], 2)
    network, random = Network(net.finish("uneven", "ab")), np.random.default_rng(0)
    images = [cv2.resize(random.integers(0, 256, (6, 8, 3), np.uint8), (64, 48)) for _ in range(25)]
    with torch.no_grad():
        network.conv("stem").norm.weight[:] = torch.tensor([30] * 7 + [0.03])
        network.conv("own").conv.weight[7] *= 1000
        for module in network.modules():
            module.momentum = 1.0
        network(network.prepare(torch.from_numpy(np.stack(images))))
        expected = network.eval()(network.prepare(torch.from_numpy(images[-1])[None]))[0][0].flatten(1).T.numpy()
    written = write_model(target, network, [Size(64, 48)], images[:-1], tmp_path)
    logits = written.bundle.heads[0].logits(detector_for(written.bundle).infer(images[-1]))
    assert "own" in written.float_layers and not written.undelegated_operators
    assert np.abs(logits - expected).mean() < 0.03 * expected.std(0).mean()
