import gc
import multiprocessing
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from edge import Detector, UserError
from edge.detection.bundle import read_bundle
from edge.detection.selftest import run_selftest, write_selftest
from targets import JETSON, engine_cache
from targets.held_file import HeldFile
from targets.runtime import SessionOptions
from targets.tensorrt.cuda import CudaError
from tests.jetson.conftest import CUDA_LAYOUTS
from tests.jetson.fake_cuda import Status
from tests.toy import scene, toy_bundle, toy_network

WIDE = scene(256, 160, [("red", 6, 1), ("blue", 0, 3)])
TALL = scene(160, 256, [("green", 1, 6)])


def assert_same_as_cpu(detector, image=WIDE):
    found, expected = detector(image), Detector(detector.bundle, runtime="onnx")(image)
    assert len(expected)
    np.testing.assert_allclose(found.xyxy, expected.xyxy, atol=1e-3)
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-5)
    np.testing.assert_array_equal(found.class_ids, expected.class_ids)


@pytest.mark.parametrize("layout", CUDA_LAYOUTS)
@pytest.mark.parametrize("version", ["8.6.2", "10.3.0", "10.16.2.10", "11.1.0"])
def test_every_generation_gives_the_boxes_of_the_cpu(boot, bundle, version, layout):
    trt = boot(version, layout)
    detector = Detector(bundle)
    for image in (WIDE, TALL, WIDE[::-1]):
        assert_same_as_cpu(detector, image)
    assert [build.shape for build in trt.builds] == [(1, 160, 256, 3), (1, 256, 160, 3)]
    assert trt.builds[0].flags == (set() if version.startswith("11") else {"INT8", "FP16"})
    assert trt.cuda.launches == 3


def test_the_selftest_recorded_on_the_cpu_passes_on_tensorrt(boot, bundle, tmp_path):
    trt, bundle = boot(), shutil.copytree(bundle, tmp_path / "copy")
    write_selftest(read_bundle(bundle))
    assert not trt.builds
    assert run_selftest(read_bundle(bundle)) < 0.01
    assert trt.builds


def test_engines_and_timings_outlive_the_process(boot, bundle):
    boot()
    Detector(bundle)(WIDE)
    trt = boot()
    assert_same_as_cpu(Detector(bundle))
    assert not trt.builds
    Detector(bundle)(TALL)
    assert trt.builds[0].earlier_timings == 1


@pytest.mark.parametrize("change", ["tensorrt", "gpu", "driver", "unforeseen", "model"])
def test_a_stale_engine_is_rebuilt(boot, bundle, tmp_path, change):
    boot()
    Detector(bundle)(WIDE)
    trt = boot("10.7.0" if change == "tensorrt" else "10.3.0")
    if change == "gpu":
        trt.cuda.name = b"Thor"
    elif change == "driver":
        trt.cuda.driver = 13000
    elif change == "unforeseen":
        trt.hidden_state = "b"
    elif change == "model":
        network = toy_network()
        network.conv("mean8").conv.weight *= 1.1
        bundle = toy_bundle(tmp_path / "other", "jetson", network=network)
    for _ in range(2):
        assert_same_as_cpu(Detector(bundle))
    assert len(trt.builds) == 1


@pytest.mark.parametrize("damage", [lambda old: b"", lambda old: old[:-9], lambda old: old[:-9] + b"123456789"])
def test_damaged_files_are_rebuilt(boot, bundle, tmp_path, damage):
    boot()
    Detector(bundle)(WIDE)
    for path in (tmp_path / "cache" / "tensorrt").iterdir():
        path.write_bytes(damage(path.read_bytes()))
    trt = boot()
    assert_same_as_cpu(Detector(bundle))
    assert [build.earlier_timings for build in trt.builds] == [0]


@pytest.mark.parametrize("writable", [True, False])
def test_threads_share_one_build(boot, bundle, tmp_path, caplog, writable):
    trt = boot("8.6.2")
    if not writable:
        (tmp_path / "cache").touch()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(assert_same_as_cpu, [Detector(bundle) for _ in range(4)]))
    assert len(trt.builds) == 1
    assert ("EDGE_YOLO_CACHE" in caplog.text) != writable


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_processes_share_one_build(boot, bundle):
    trt = boot()
    forks = multiprocessing.get_context("fork")
    builds, together = forks.Value("i"), forks.Barrier(3)

    def count_build():
        with builds.get_lock():
            builds.value += 1
        time.sleep(0.2)

    def work():
        together.wait()
        assert len(Detector(bundle)(WIDE)) == 2

    trt.on_build = count_build
    workers = [forks.Process(target=work, daemon=True) for _ in range(3)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join(60)
    assert ([worker.exitcode for worker in workers], builds.value) == ([0, 0, 0], 1)


def test_the_cache_drops_the_least_recently_used_and_only_its_own(boot, monkeypatch):
    monkeypatch.setattr(engine_cache, "KEPT_FILES", 2)
    store = engine_cache.EngineCache("tensorrt")
    used, unused, new, lookalike = (f"{digit * 32}.engine" for digit in "abcd")
    others = {"notes.txt", "partial", "1234567890123456789.blob", lookalike}
    with store.building():
        (store.folder / "models").mkdir()
        for name in others:
            (store.folder / name).write_text("the user's")
        for name in (used, unused, new):
            store.write(name, b"plan")
            time.sleep(0.02)
            store.read(used)
    assert {path.name for path in store.folder.iterdir()} == {used, new, "models", *others}


@pytest.mark.parametrize("failing", ["enqueue", "cudaStreamBeginCapture", "cudaGraphInstantiate"])
def test_a_failed_capture_falls_back_to_plain_launches(boot, bundle, caplog, failing):
    trt = boot()
    trt.can_capture = failing != "enqueue"
    trt.cuda.failing[failing] = Status.cudaErrorStreamCaptureInvalidated
    assert_same_as_cpu(Detector(bundle))
    assert (trt.cuda.launches, trt.cuda.graphs) == (0, {})
    assert "without a CUDA graph" in caplog.text


def test_a_gpu_fault_raises_and_never_repeats_the_last_result(boot, bundle):
    trt = boot()
    detector = Detector(bundle)
    detector(WIDE)
    trt.cuda.failing["cudaStreamSynchronize"] = Status.cudaErrorLaunchFailure
    with pytest.raises(CudaError, match="cudaErrorLaunchFailure"):
        detector(WIDE)


def test_memory_is_freed_but_not_under_a_callers_outputs(boot, bundle):
    trt = boot()
    outputs = Detector(bundle).infer(WIDE)
    gc.collect()
    assert all(np.isfinite(output).all() for output in outputs.values())
    assert trt.cuda.held() == len(outputs)
    del outputs
    assert trt.cuda.held() == 0


@pytest.mark.parametrize("cause", ["needs TensorRT", "too old", "needs cuda-python", "NoDevice", "build", "read"])
def test_failures_name_the_way_out_and_never_switch_runtime(boot, bundle, monkeypatch, cause):
    trt = boot("8.5.2" if cause == "too old" else "10.3.0", None if cause == "needs cuda-python" else CUDA_LAYOUTS[0])
    trt.can_build = cause != "build"
    if cause == "needs TensorRT":
        monkeypatch.setitem(sys.modules, "tensorrt", None)
    if cause == "NoDevice":
        trt.cuda.failing["cudaGetDevice"] = Status.cudaErrorNoDevice
    model = bundle / ("manifest.json" if cause == "read" else read_bundle(bundle).model_file)
    with pytest.raises(UserError, match=f"{cause}.*--runtime onnx"):
        JETSON.open_session(SessionOptions(HeldFile(model), (1, 160, 256, 3), 1))
