import shutil
import sys
from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import onnx
import pytest

from converters.writers.half_graph import to_half
from edge import Detector, UserError, selftest
from edge.detection.bundle import read_bundle
from edge.detection.selftest import run_selftest
from edge.stream.runner import Runner
from targets.tensorrt import HALF_MODEL, precision
from targets.tensorrt.cuda import CudaError
from tests.deploy.conftest import add_selftest
from tests.jetson.test_session import TALL, WIDE
from tests.toy import toy_bundle, toy_network


@pytest.fixture(scope="module")
def tested(bundle, tmp_path_factory):
    return add_selftest(shutil.copytree(bundle, tmp_path_factory.mktemp("tested") / "bundle"))


@pytest.fixture
def jetson(boot, monkeypatch):
    """As `boot`, with the trial timed on the fake GPU's clock."""

    def start(version="10.3.0", faster="INT8", **faults):
        trt = boot(version)
        trt.faults, trt.seconds[faster], trt.on_build = faults, 0.0005, lambda: None
        monkeypatch.setattr(precision, "time", SimpleNamespace(perf_counter=lambda: trt.clock))
        return trt

    return start


def used_on(trt, model, image=WIDE):
    found, expected = Detector(model)(image), Detector(model, runtime="onnx")(image)
    np.testing.assert_allclose(sorted(found.xyxy.tolist()), sorted(expected.xyxy.tolist()), atol=0.5)
    assert sorted(found.class_ids) == sorted(expected.class_ids) != []
    return trt.ran[-1]


@pytest.mark.parametrize("version", ["8.6.2", "10.3.0", "11.1.0"])
@pytest.mark.parametrize("faster", ["INT8", "FP16"])
def test_the_faster_engine_is_kept_for_every_size_and_start(jetson, tested, version, faster):
    assert used_on(jetson(version, faster), tested) == faster
    trt = jetson(version)
    assert used_on(trt, tested, TALL) == faster and run_selftest(read_bundle(tested)) < 0.01
    assert set(trt.ran) == {faster} and len(trt.builds) == 1


@pytest.mark.parametrize("fault", ["build", "wrong"])
@pytest.mark.parametrize(("faulty", "other"), [("INT8", "FP16"), ("FP16", "INT8")])
def test_an_engine_that_fails_is_passed_over(jetson, tested, fault, faulty, other):
    assert used_on(jetson(faster=faulty, **{faulty: fault}), tested) == other


def test_two_wrong_engines_are_refused(jetson, tested):
    jetson(INT8="wrong", FP16="wrong")
    with pytest.raises(UserError, match=r"neither.*fails its self-test"):
        Detector(tested)(WIDE)


def test_a_bundle_without_the_fp16_file_runs_in_int8(jetson, tested):
    trt = jetson(faster="FP16")
    assert used_on(trt, replace(read_bundle(tested), companion_files=())) == "INT8" and len(trt.builds) == 1


def test_a_build_that_lacks_memory_is_tried_with_less_and_then_at_the_next_start(jetson, tested):
    assert used_on(jetson(faster="FP16", INT8="workspace", FP16="memory"), tested) == "INT8"
    assert used_on(jetson(faster="FP16"), tested) == "FP16"


def test_no_memory_is_no_mistake_of_the_users(jetson, tested, monkeypatch, tmp_path):
    jetson(INT8="build", FP16="memory")
    monkeypatch.setattr(sys, "argv", ["selftest", str(tested)])
    assert selftest.main() == 1
    cv2.imwrite(str(tmp_path / "a.png"), WIDE)
    with pytest.raises(CudaError, match="lacked the memory"):  # which `edge-yolo run` turns into status 1
        list(Runner(tmp_path / "a.png", model=tested))


def test_tensorrt_prints_nothing_among_the_results(jetson, tested, capfd, caplog):
    used_on(jetson(), tested)
    assert capfd.readouterr().out == "" and "DLA requests" in caplog.text and "tactics" not in caplog.text


def test_the_fp16_file_is_typed_throughout_and_keeps_the_interface(bundle):
    rounded, half = (onnx.load(bundle / name) for name in ("model.onnx", HALF_MODEL))
    onnx.checker.check_model(half, full_check=True)
    assert (half.graph.input, half.graph.output) == (rounded.graph.input, rounded.graph.output)
    inner = onnx.shape_inference.infer_shapes(half).graph.value_info
    assert {value.type.tensor_type.elem_type for value in inner} == {onnx.TensorProto.FLOAT16}


def test_a_model_beyond_the_range_of_fp16_gets_no_such_file(bundle, tmp_path):
    network = toy_network()
    network.conv("colour").conv.weight *= 4e3
    assert read_bundle(toy_bundle(tmp_path, "jetson", network=network)).companion_files == ()
    model = onnx.load(bundle / HALF_MODEL)
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([1e5]), "large"))
    assert to_half(model) is None
