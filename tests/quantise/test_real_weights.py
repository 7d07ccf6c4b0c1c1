"""Real weights, converted as users convert them."""

import json
import os
import runpy
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from ai_edge_litert.interpreter import Interpreter

from converters.convert import convert
from edge import Detector
from edge.detection.bundle import read_bundle
from edge.detection.images import read_image
from edge.detection.thin_head import GATE_MARGIN
from tests.quantise.tensorrt_rules import broken_rules

# On 159 images, the same method scores up to a point higher or lower with another CPU's rounding in calibration.
LEAST_AGREEMENT = [
    *(("yolov5n.pt", *case) for case in [("onnx", 99.5), ("intel", 94), ("rpi", 92), ("jetson", 92)]),
    *(("yolo26n.pt", *case) for case in [("onnx", 99.5), ("intel", 97), ("rpi", 94)]),
    ("yolov8n.pt", "intel", 97),
    ("yolox_nano.onnx", "intel", 88),
]


@pytest.fixture(scope="module")
def converted(data, tmp_path_factory):
    """Two conversions of one thread each finish sooner than one after the other on two."""
    pool, reports = ProcessPoolExecutor(2, get_context("spawn"), torch.set_num_threads, (1,)), {}
    for weights, target, _ in LEAST_AGREEMENT:
        out = tmp_path_factory.mktemp("real") / target
        reports[target, weights] = pool.submit(
            convert, target, data / "weights" / weights, data / "coco-train", out=out
        )
    yield lambda target, weights="yolov5n.pt": reports[target, weights].result()
    pool.shutdown(cancel_futures=True)


@pytest.fixture(scope="module")
def photo(data):
    return data / "coco-val/images/000000017627.jpg"


@pytest.mark.parametrize(("weights", "target", "least"), LEAST_AGREEMENT)
def test_agreement_with_the_original_implementation(converted, shared, data, weights, target, least):
    reference = json.loads((data / f"reference/{Path(weights).stem.replace('_', '-')}-coco-val.json").read_text())
    report = converted(target, weights)
    bundle = replace(read_bundle(report.folder), sizes=(max(report.sizes, key=min),))
    detector = Detector(bundle, conf=0.05, runtime="onnx" if target == "jetson" else None)
    found = (detector(read_image(data / "coco-val/images" / name)) for name in reference)
    rows = [np.column_stack([each.xyxy, each.scores, each.class_ids]) for each in found]
    assert runpy.run_path(shared / "tools/agreement.py")["agreement"](list(reference.values()), rows) >= least
    assert not report.undelegated_operators


def test_the_tflite_file_is_all_integers_and_all_in_xnnpack(converted):
    report = converted("rpi")
    tensors = Interpreter(str(report.folder / "model.tflite")).get_tensor_details()
    assert {tensor["dtype"] for tensor in tensors} == {np.int8, np.int32}
    assert (report.undelegated_operators, report.int8_share) == ((), 1)


def test_openvino_runs_every_convolution_in_int8(converted):
    assert list(converted("intel").float_layers) == ["head0", "head1", "head2"]


def test_the_jetson_graph_follows_tensorrts_rules(converted):
    report = converted("jetson")
    assert broken_rules(onnx.load(report.folder / "model.onnx")) == []
    assert report.int8_share >= 0.85
    assert list(report.float_layers) == ["layer0", "head0", "head1", "head2"]


def test_the_rule_check_notices_a_zero_point(converted):
    model = onnx.load(converted("jetson").folder / "model.onnx")
    zero = next(tensor for tensor in model.graph.initializer if tensor.data_type == onnx.TensorProto.INT8)
    zero.raw_data = b"\x03" * len(zero.raw_data)
    assert broken_rules(model)


LOGITS = """
import sys, numpy, cv2, edge
detector = edge.Detector(sys.argv[1])
outputs = detector.infer(cv2.resize(cv2.imread(sys.argv[2]), (640, 480)))
head = detector.bundle.heads[2]
numpy.save(sys.argv[3], head.logits(outputs))
"""


def test_cpus_without_vnni_do_not_saturate(converted, photo, tmp_path):
    def logits(target, instructions):
        command = [sys.executable, "-c", LOGITS, converted(target).folder, photo, tmp_path / "logits.npy"]
        subprocess.run(command, env=os.environ | {"ONEDNN_MAX_CPU_ISA": instructions}, check=True)
        return np.load(tmp_path / "logits.npy")

    exact = logits("onnx", "ALL")
    best, *others = (np.abs(logits("intel", name) - exact).mean() for name in ("ALL", "AVX2", "AVX512_CORE", "SSE41"))
    assert best < 0.1 and others == pytest.approx([best] * 3, rel=0.1)


@pytest.mark.parametrize("target", ["rpi", "intel"])
def test_the_gate_closes_on_nothing_that_the_head_would_pass(converted, photo, target):
    detector = Detector(converted(target).folder)
    outputs = detector.infer(read_image(photo))
    for thin in detector.bundle.heads:
        objectness = thin.logits(outputs).reshape(*outputs[thin.gate].shape[:3], -1)[..., 4::85]
        gate = (outputs[thin.gate] - np.float32(thin.gate_zero)) * thin.gate_scale
        assert (objectness - gate)[objectness > thin.head.least_logit(0.001)].max() < GATE_MARGIN


def test_the_order_of_outputs_does_not_matter(converted, photo):
    bundle = read_bundle(converted("intel").folder)
    first, second = (Detector(each)(read_image(photo)) for each in (bundle, replace(bundle, heads=bundle.heads[::-1])))
    assert len(first) > 5
    np.testing.assert_array_equal(first.xyxy, second.xyxy)
