"""TensorRT on the GPU. Named tensors and `execute_async_v3` are common to every supported version."""

import threading

from targets.runtime import Outputs, Pixels, Session, SessionOptions
from targets.tensorrt.cuda import Buffer, CudaError, Stream
from targets.tensorrt.engines import load_engine, tensorrt
from targets.tensorrt.precision import choose_model

# Workers wait here for one build. It also keeps the builder, which stops the whole GPU, away from a graph capture.
_opening = threading.Lock()
_DTYPES = {"UINT8": "uint8", "HALF": "float16", "FLOAT": "float32"}


class _Session:
    def __init__(self, options: SessionOptions) -> None:
        api = tensorrt().api
        # An engine each, because on TensorRT 8 two contexts cannot share a shape profile.
        self._engine = engine = load_engine(options)
        self._context = context = engine.create_execution_context()
        if context is None:
            raise CudaError("TensorRT could not make an execution context; the GPU may be out of memory")
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        (source,) = (name for name in names if engine.get_tensor_mode(name) == api.TensorIOMode.INPUT)
        context.set_input_shape(source, options.shape)
        self._results: dict[str, Buffer] = {}
        for name in names:
            buffer = Buffer(tuple(context.get_tensor_shape(name)), _DTYPES[engine.get_tensor_dtype(name).name])
            context.set_tensor_address(name, buffer.device)
            self._results[name] = buffer
        self._source = self._results.pop(source)
        self._outputs = {name: buffer.array for name, buffer in self._results.items()}
        self._stream = Stream()
        self._replay = self._stream.record(self._enqueue)

    def _enqueue(self) -> None:
        self._stream.upload(self._source)
        if not self._context.execute_async_v3(self._stream.handle):
            raise CudaError("TensorRT could not queue the inference")
        for buffer in self._results.values():
            self._stream.download(buffer)

    def __call__(self, pixels: Pixels) -> Outputs:
        self._source.array[...] = pixels
        (self._replay or self._enqueue)()
        self._stream.wait()
        return self._outputs


def describe() -> str:
    return tensorrt().platform


def open_session(options: SessionOptions) -> Session:
    with _opening:
        return _Session(options._replace(model=choose_model(options, _Session)))
