"""Every kind of head and layer, in real clients, against what the runner's decoder makes of the torch network."""

import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import onnxruntime
import pytest
import torch
import uv

from converters.export.export import export
from converters.export.graphs import int8_model
from edge.detection.decoding import Selection, decode_grid
from edge.detection.heads import DenseHead, DistanceHead, YoloxHead
from edge.detection.shapes import Size
from edge.model.architecture import IMAGE, Builder, Layer, Preprocessing
from edge.model.checkpoint import Checkpoint, save_checkpoint
from edge.model.network import Network
from targets.openvino import cpu_settings, openvino
from tests.generations.test_darknet import OPENCV_4

SIZE = Size(96, 64)
PICTURES = [cv2.resize(each, SIZE) for each in np.random.default_rng(0).integers(0, 256, (8, 8, 12, 3), np.uint8)]
ANCHORS = [(10, 13), (33, 23), (20, 45)]


def anchored(net, fine, coarse, classes, **fields):
    net.anchor_head(fine, ANCHORS, classes, **fields)
    net.anchor_head(coarse, ANCHORS[:2], classes, **fields)


def with_reorg(net, fine, coarse, classes):
    joined = net.conv("joined", net.concat("both", net.rearrange("reorg", fine, "reorg"), coarse), 16)
    net.anchor_head(joined, ANCHORS, classes, rule="yolov2", centre_span=1.0)


def with_attention(net, fine, coarse, classes, **fields):
    parts = net.conv("qkv", coarse, 32)
    parts = net.slice("q", parts, 0, 8), net.slice("k", parts, 8, 8), net.slice("v", parts, 16, 16)
    mixed = net.conv("mixed", net.add("sum", net.attention("attention", *parts), coarse), 16)
    net.head(DistanceHead, [fine, net.conv("classes", fine, 16)], classes, **fields)
    net.head(DistanceHead, [mixed, mixed], classes, **fields)


def yolox(net, fine, coarse, classes):
    joined = net.conv("joined", net.concat("both", net.upsample("up", net.pool("pool", coarse, 3)), fine), 16)
    net.head(YoloxHead, [joined, joined], classes)


def dense(net, fine, coarse, classes):
    units = net.append(Layer("dense", "conv", (coarse,), 32, (4, 6), activation="leaky"))
    net.head(DenseHead, [units], classes, rule="yolov1", anchors=((96.0, 64.0),) * 2, centre_span=1.0)


KINDS = {  # the neck and heads, the activation, the number of classes, and the heads' fields
    "yolov1": (dense, "leaky", 3, {}),
    "yolov2": (with_reorg, "leaky", 3, {}),
    "yolov4": (anchored, "mish", 3, {"rule": "yolov4", "centre_span": 1.1}),
    "yolov5": (anchored, "silu", 3, {}),
    "one class": (anchored, "hardswish", 1, {}),
    "yolov8": (with_attention, "silu", 3, {}),
    "yolo26, one class": (with_attention, "silu", 1, {"bins": 1}),
    "yolox": (yolox, "relu", 2, {}),
}


@torch.no_grad()
def network_of(kind):
    finish, activation, classes, fields = KINDS[kind]
    torch.manual_seed(0)
    net = Builder(activation)
    fine = net.conv("fine", net.conv("second", net.conv("first", IMAGE, 16, 3, 2), 16, 3, 2), 16, 3, 2)
    finish(net, fine, net.conv("coarse", fine, 16, 3, 2), classes, **fields)
    preprocessing = Preprocessing("BGR", 255) if kind == "yolox" else Preprocessing()
    network = Network(replace(net.finish(kind, "abc"[:classes]), preprocessing=preprocessing))
    for module in network.modules():
        module.momentum = 1.0  # batch norm must fit the pictures, or they hardly move the output
    network(network.prepare(torch.from_numpy(np.stack(PICTURES))))
    return network.eval()


@torch.no_grad()
def decoded(network):
    """(4 + classes, cells), by the runner's own code."""
    parts, classes = [], len(network.architecture.class_names)
    grids = network(network.prepare(torch.from_numpy(PICTURES[0])[None]))
    everything = Selection(every_class=True)
    object.__setattr__(everything, "conf", -1e9)  # YOLOv1's scores can be exactly 0
    for head, grid in zip(network.architecture.heads, grids, strict=True):
        found = decode_grid(head, grid[0].permute(1, 2, 0).numpy(), everything)
        low, high = np.split(found.xyxy[::classes], 2, axis=1)
        rows = np.hstack([(low + high) / 2, high - low, found.scores.reshape(-1, classes)])
        groups = head.predictions * np.prod(head.grid)
        parts += [rows[group::groups].T for group in range(groups)]
    return np.hstack(parts)


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    made = {}
    for kind in KINDS:
        folder, network = tmp_path_factory.mktemp("export"), network_of(kind)
        save_checkpoint(Checkpoint(network, str(SIZE)), folder / "weights.safetensors")
        path = export(weights=folder / "weights.safetensors", out=folder / "model.onnx").path
        cv2.imwrite(f"{path}.png", PICTURES[0])
        made[kind] = path, decoded(network)
    return made


def blob():
    return cv2.dnn.blobFromImage(PICTURES[0], 1 / 255, swapRB=True)


def assert_same(output, expected, kind):
    np.testing.assert_allclose(output[0, :4], expected[:4], rtol=1e-3, atol=0.01, err_msg=kind)
    np.testing.assert_allclose(output[0, 4:], expected[4:], atol=1e-4, err_msg=kind)


@pytest.mark.parametrize("kind", KINDS)
def test_onnxruntime_and_openvino(exports, kind):
    path, expected = exports[kind]
    (output,) = onnxruntime.InferenceSession(path).run(["output0"], {"images": blob()})
    assert_same(output, expected, kind)
    assert_same(openvino.Core().compile_model(path, "CPU", cpu_settings(1))(blob())[0], expected, kind)


@pytest.mark.parametrize("release", ["installed", OPENCV_4])
def test_opencv(exports, release):
    script = [Path(__file__).with_name("opencv_client.py"), *(path for path, _ in exports.values())]
    run = [uv.find_uv_bin(), "run", "--no-project", "--isolated", "--with", release]
    if release == "installed":
        subprocess.run([sys.executable, *script], check=True)
    elif subprocess.run([*run, "--offline", "python", *script], capture_output=True).returncode:
        subprocess.run([*run, "python", *script], check=True)
    for kind, (path, expected) in exports.items():
        assert_same(np.load(f"{path}.npy"), expected, kind)


@pytest.mark.parametrize("kind", ["yolov1", "one class", "yolov8", "yolox"])
def test_int8_follows_float_and_decodes_in_float32_whatever_the_client_sets(kind):
    network, core = network_of(kind), openvino.Core()
    model, expected = core.read_model(int8_model(network, SIZE, PICTURES).SerializeToString()), decoded(network)
    compiled = core.compile_model(model, "CPU", {"INFERENCE_NUM_THREADS": 1})  # bf16, where the CPU has it
    gaps = np.abs(compiled(blob())[0][0] - expected)
    assert gaps[:4].mean() < 0.5 and gaps[4:].mean() < 0.01
    nodes = [node.get_rt_info() for node in compiled.get_runtime_model().get_ordered_ops()]
    precisions = {
        node["originalLayersNames"].astype(str): node["runtimePrecision"].astype(str)
        for node in nodes
        if node["layerType"].astype(str) != "Const"
    }
    assert {precision for names, precision in precisions.items() if names.startswith("decode")} == {"f32"}
    convolutions = [node for node in nodes if node["layerType"].astype(str) == "Convolution"]
    assert {node["runtimePrecision"].astype(str) for node in convolutions} <= {"u8", "i8"}
