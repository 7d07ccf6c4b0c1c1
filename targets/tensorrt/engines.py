"""Building a TensorRT engine for one input shape, on TensorRT 8.6 to 11, or loading it from the cache."""

import hashlib
import importlib
import logging
import time
from functools import cache
from typing import Any, NamedTuple

from targets.engine_cache import EngineCache
from targets.errors import UserError, first_line
from targets.runtime import InputShape, SessionOptions
from targets.tensorrt import messages
from targets.tensorrt.cuda import CPU_HINT, CudaError, describe_gpu

OLDEST_TENSORRT = (8, 6)
_SMALL_WORKSPACE = 256 << 20  # by default, a build may take all the memory, which a Jetson shares with its CPU
RECIPE = 1  # part of every cache key: raise it when `_build` changes

log = logging.getLogger(__name__)


class TensorRt(NamedTuple):
    api: Any
    logger: Any  # TensorRT keeps the first logger that it sees, for the whole process
    runtime: Any  # must outlive its engines
    platform: str  # an engine runs only where this is the same


@cache
def tensorrt() -> TensorRt:
    try:
        api = importlib.import_module("tensorrt")
    except (ImportError, OSError) as error:
        raise UserError(
            f"the jetson runtime needs TensorRT ({first_line(error)}); on a Jetson, apt install nvidia-jetpack "
            f"and make the venv with --system-site-packages; {CPU_HINT}"
        ) from error
    if tuple(map(int, api.__version__.split(".")[:2])) < OLDEST_TENSORRT:
        raise UserError(f"TensorRT {api.__version__} is too old; install JetPack 6 or later; {CPU_HINT}")
    platform = f"TensorRT {api.__version__} on {describe_gpu()}"
    logger = messages.make_logger(api)
    return TensorRt(api, logger, api.Runtime(logger), platform)


def load_engine(options: SessionOptions) -> Any:
    trt, store = tensorrt(), EngineCache("tensorrt")
    name = f"{cache_key(options.model.sha256, options.shape)}.engine"

    def cached() -> Any:
        plan = store.read(name)
        return trt.runtime.deserialize_cuda_engine(plan) if plan else None

    if (engine := cached()) is not None:
        return engine
    with store.building():
        messages.recent.clear()
        if (engine := cached()) is not None:  # another process built it meanwhile
            return engine
        log.info("building an engine for input %s with %s; this takes minutes, once", options.shape, trt.platform)
        started = time.monotonic()
        try:
            plan = _build(options.model.read(), options.shape, store)
        except CudaError:
            log.warning("the build ran out of memory; trying again with a smaller workspace")
            plan = _build(options.model.read(), options.shape, store, _SMALL_WORKSPACE)
        store.write(name, plan)
        messages.recent.clear()
        log.info("built the engine in %.0f s", time.monotonic() - started)
        if (engine := cached()) is None:
            raise _failure("load the engine that it built")
    return engine


def cache_key(*parts: object) -> str:
    return hashlib.sha256(repr((RECIPE, tensorrt().platform, parts)).encode()).hexdigest()[:32]


def _failure(action: str) -> Exception:
    if messages.ran_out_of_memory():
        return CudaError(f"TensorRT lacked the memory to {action}; stop other programs or the desktop, and try again")
    return UserError(f"TensorRT could not {action}; see its messages above; {CPU_HINT}")


def _build(model: bytes, shape: InputShape, store: EngineCache, workspace: int | None = None) -> bytes:
    api, logger = tensorrt().api, tensorrt().logger
    builder = api.Builder(logger)
    explicit_batch = getattr(api.NetworkDefinitionCreationFlag, "EXPLICIT_BATCH", None)
    network = builder.create_network(0 if explicit_batch is None else 1 << int(explicit_batch))
    parser = api.OnnxParser(network, logger)
    if not parser.parse(model):
        cause = parser.get_error(0).desc() if parser.num_errors else "no reason given"
        raise UserError(f"TensorRT cannot read the model ({cause}); convert it again for jetson; {CPU_HINT}")

    config = builder.create_builder_config()
    if workspace:
        config.set_memory_pool_limit(api.MemoryPoolType.WORKSPACE, workspace)
    # INT8 enables the Q/DQ layers and FP16 speeds up the rest. TensorRT 11 has neither, and follows the file's types.
    for precision in ("INT8", "FP16") if b"DequantizeLinear" in model else ("FP16",):
        if hasattr(api.BuilderFlag, precision):
            config.set_flag(getattr(api.BuilderFlag, precision))
    profile = builder.create_optimization_profile()
    profile.set_shape(network.get_input(0).name, shape, shape, shape)
    config.add_optimization_profile(profile)

    timings_name = f"{cache_key()}.timings"
    for stored in (store.read(timings_name) or b"", b""):
        timings = config.create_timing_cache(stored)
        if timings is not None and config.set_timing_cache(timings, ignore_mismatch=False):
            break
    plan = builder.build_serialized_network(network, config)
    store.write(timings_name, bytes(timings.serialize()))  # after a failure too, so that the next try gets further
    if plan is None:
        raise _failure("build an engine")
    return bytes(plan)
