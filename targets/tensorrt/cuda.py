"""The little of CUDA that a TensorRT session needs: pinned buffers, a stream and a graph."""

import ctypes
import importlib
import logging
import math
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache, partial
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from targets.errors import UserError

CPU_HINT = "to run this bundle on the CPU instead, pass --runtime onnx"

log = logging.getLogger(__name__)


class CudaError(RuntimeError):
    """A failed GPU call. It is no UserError, because a restart may cure it."""


@cache
def _api() -> Any:
    for name in ("cuda.bindings.runtime", "cuda.cudart"):  # from cuda-python 12.6.2, and before it
        with suppress(ImportError):
            return importlib.import_module(name)
    raise UserError(
        "the jetson runtime needs cuda-python, in the version of JetPack's CUDA, as in "
        f"pip install 'cuda-python==12.6.*'; {CPU_HINT}"
    )


def _call(name: str, *arguments: Any) -> Any:
    """cuda-python never raises: each function returns its status, and then its result."""
    status, *results = getattr(_api(), name)(*arguments)
    if status != _api().cudaError_t.cudaSuccess:
        raise CudaError(f"{name} failed with {status.name}")
    return results[0] if results else None


def _release_with(owner: object, function: str, handle: Any) -> None:
    weakref.finalize(owner, getattr(_api(), function), handle).atexit = False  # CUDA may be gone by then


def describe_gpu() -> str:
    """Names all that an engine depends on, apart from TensorRT itself."""
    try:
        gpu = _call("cudaGetDeviceProperties", _call("cudaGetDevice"))
        driver = _call("cudaDriverGetVersion")
    except RuntimeError as error:  # cuda-python raises its own when it finds no driver library
        raise UserError(
            f"CUDA cannot use the GPU ({error}); check that this user is in the video and render groups, "
            f"and that cuda-python is no newer than JetPack's CUDA; {CPU_HINT}"
        ) from error
    return (
        f"{gpu.name.decode()} (compute {gpu.major}.{gpu.minor}, {gpu.multiProcessorCount} SMs), "
        f"CUDA {driver // 1000}.{driver % 1000 // 10}"
    )


class Buffer:
    """An array in pinned host memory, and its twin on the GPU."""

    def __init__(self, shape: Sequence[int], dtype: DTypeLike) -> None:
        size = math.prod(shape) * np.dtype(dtype).itemsize
        self.host = int(_call("cudaMallocHost", size))
        memory = (ctypes.c_uint8 * size).from_address(self.host)
        _release_with(memory, "cudaFreeHost", self.host)  # not with `self`, which a caller's view may outlive
        self.array = np.frombuffer(memoryview(memory), dtype).reshape(shape)
        self.device = int(_call("cudaMalloc", size))
        _release_with(self, "cudaFree", self.device)


class Stream:
    def __init__(self) -> None:
        self._stream = _call("cudaStreamCreateWithFlags", _api().cudaStreamNonBlocking)
        _release_with(self, "cudaStreamDestroy", self._stream)
        self.handle = int(self._stream)

    def upload(self, buffer: Buffer) -> None:
        kind = _api().cudaMemcpyKind.cudaMemcpyHostToDevice
        _call("cudaMemcpyAsync", buffer.device, buffer.host, buffer.array.nbytes, kind, self._stream)

    def download(self, buffer: Buffer) -> None:
        kind = _api().cudaMemcpyKind.cudaMemcpyDeviceToHost
        _call("cudaMemcpyAsync", buffer.host, buffer.device, buffer.array.nbytes, kind, self._stream)

    def wait(self) -> None:
        _call("cudaStreamSynchronize", self._stream)

    def record(self, enqueue: Callable[[], None]) -> Callable[[], None] | None:
        """Return a function that queues the same work as `enqueue` in one launch, or None if CUDA cannot record it."""
        enqueue()  # TensorRT finishes setting up in its first run, with calls that cannot be captured
        self.wait()
        try:
            graph = self._capture(enqueue)
            try:
                executable = _call("cudaGraphInstantiate", graph, 0)
            finally:
                _call("cudaGraphDestroy", graph)
        except CudaError as error:
            _api().cudaGetLastError()  # clears it, or TensorRT would report it as its own
            log.warning("running without a CUDA graph, which is slower: %s", error)
            return None
        _release_with(self, "cudaGraphExecDestroy", executable)
        return partial(_call, "cudaGraphLaunch", executable, self._stream)

    def _capture(self, enqueue: Callable[[], None]) -> Any:
        # The global mode would make other workers' calls fail while this one captures.
        _call("cudaStreamBeginCapture", self._stream, _api().cudaStreamCaptureMode.cudaStreamCaptureModeThreadLocal)
        try:
            enqueue()
        finally:
            graph = _call("cudaStreamEndCapture", self._stream)
        return graph
