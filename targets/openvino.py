"""OpenVINO on the CPU."""

import hashlib
import os
import sys
from contextlib import suppress
from typing import Any

from targets.engine_cache import EngineCache
from targets.heap import release_freed_memory
from targets.runtime import Outputs, Pixels, Session, SessionOptions

# OpenVINO imports its model converter if it can. That is most of its import time, and brings in its telemetry.
_CONVERTER = "openvino.tools.ovc"
sys.modules.setdefault(_CONVERTER, None)  # type: ignore[arg-type]
try:
    import openvino
finally:
    if sys.modules[_CONVERTER] is None:
        del sys.modules[_CONVERTER]

_core = openvino.Core()
# The first array that OpenVINO gives sets up its NumPy bridge, and two threads that do that at once deadlock.
_ = openvino.Tensor(openvino.Type.u8, [1]).data


def cpu_settings(threads: int) -> dict[str, object]:
    return {
        "INFERENCE_PRECISION_HINT": "f32",  # the default is bf16 on some CPUs, which would change results
        "INFERENCE_NUM_THREADS": threads,
        "NUM_STREAMS": 1,
        "ENABLE_CPU_PINNING": False,  # several sessions would all be pinned to the first core
        "SNIPPETS_MODE": "DISABLE",  # these fused kernels are no faster here, and take a fifth of a model's memory
    }


def _cache_name(options: SessionOptions) -> str:
    processor = [_core.get_property("CPU", name) for name in ("FULL_DEVICE_NAME", "OPTIMIZATION_CAPABILITIES")]
    conditions = options.shape, cpu_settings(1), openvino.__version__, processor, os.environ.get("ONEDNN_MAX_CPU_ISA")
    files = [file.sha256 for file in (options.model, *options.companions)]
    return f"{hashlib.sha256(repr((conditions, files)).encode()).hexdigest()}.blob"


def _compile(options: SessionOptions) -> bytes:
    model = _core.read_model(options.model.read(), options.companions[0].read())
    model.reshape(list(options.shape))
    return bytes(_core.compile_model(model, "CPU", cpu_settings(options.threads)).export_model().getvalue())


def _compiled(options: SessionOptions) -> Any:
    """Loading a compiled model takes a fifth of the time of compiling it, and keeps less memory."""
    cache, name, settings = EngineCache("openvino"), _cache_name(options), cpu_settings(options.threads)

    def cached() -> Any:
        with suppress(RuntimeError):  # a model that will not load is compiled again
            return _core.import_model(blob, "CPU", settings) if (blob := cache.read(name)) else None

    if (compiled := cached()) is None:
        with cache.building():
            if (compiled := cached()) is None:
                cache.write(name, blob := _compile(options))
                compiled = _core.import_model(blob, "CPU", settings)
    return compiled


def describe() -> str:
    return f"openvino {openvino.__version__}"


def open_session(options: SessionOptions) -> Session:
    compiled = _compiled(options)
    release_freed_memory()  # loading leaves much
    request = compiled.create_infer_request()
    source = request.get_input_tensor().data
    outputs = {name: request.get_tensor(port).data for port in compiled.outputs for name in port.get_names()}

    def run(pixels: Pixels) -> Outputs:
        source[...] = pixels
        request.infer(share_outputs=True)
        return outputs

    return run
