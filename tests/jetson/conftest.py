import sys

import pytest

from targets import engine_cache
from targets.tensorrt import cuda, engines, precision
from tests.jetson.fake_cuda import FakeCuda
from tests.jetson.fake_tensorrt import FakeTensorRt
from tests.toy import toy_bundle

CUDA_LAYOUTS = ("cuda.cudart", "cuda.bindings.runtime")


def forget_libraries():
    cuda._api.cache_clear()
    engines.tensorrt.cache_clear()
    engine_cache._unsaved.clear()
    precision._provisional.clear()


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    return toy_bundle(tmp_path_factory.mktemp("jetson"), "jetson")


@pytest.fixture
def boot(monkeypatch, tmp_path):
    """Start afresh on a fake Jetson, keeping only the disk."""
    monkeypatch.setenv("EDGE_YOLO_CACHE", str(tmp_path / "cache"))

    def start(version="10.3.0", layout=CUDA_LAYOUTS[1]):
        forget_libraries()
        trt = FakeTensorRt(version, FakeCuda())
        monkeypatch.setitem(sys.modules, "tensorrt", trt)
        for name in CUDA_LAYOUTS:
            monkeypatch.setitem(sys.modules, name, trt.cuda if name == layout else None)
        return trt

    yield start
    forget_libraries()
