"""A strict stand-in for cuda-python's runtime module. Work is queued, and happens only when a stream is waited for."""

import ctypes
import enum
import threading
from types import SimpleNamespace

Status = enum.IntEnum(
    "cudaError_t",
    {
        "cudaSuccess": 0,
        "cudaErrorNoDevice": 100,
        "cudaErrorLaunchFailure": 719,
        "cudaErrorStreamCaptureInvalidated": 901,
    },
)
Kind = enum.IntEnum("cudaMemcpyKind", {"cudaMemcpyHostToDevice": 1, "cudaMemcpyDeviceToHost": 2})
Mode = enum.IntEnum("cudaStreamCaptureMode", {"cudaStreamCaptureModeGlobal": 0, "cudaStreamCaptureModeThreadLocal": 1})
OK = Status.cudaSuccess


class FakeStream:
    def __init__(self):
        self.queue, self.captured, self.spoiled = [], None, False

    def __int__(self):
        return id(self)

    def add(self, work):
        (self.queue if self.captured is None else self.captured).append(work)


class FakeCuda:
    cudaError_t, cudaMemcpyKind, cudaStreamCaptureMode, cudaStreamNonBlocking = Status, Kind, Mode, 1

    def __init__(self):
        self.name, self.driver = b"Orin", 12060
        self.failing = {}  # function name: the status that it returns
        self.pinned, self.device, self.streams, self.graphs, self.executables = {}, {}, {}, {}, {}
        self.launches = 0
        self.thread = threading.local()

    def __getattribute__(self, name):
        if name.startswith("cuda") and name in self.failing:
            return lambda *_: (self._fail(self.failing[name]), None)
        return super().__getattribute__(name)

    def _fail(self, status):
        self.thread.error = status
        return status

    def held(self):
        return sum(map(len, (self.pinned, self.device, self.streams, self.graphs, self.executables)))

    def cudaGetLastError(self):
        return (vars(self.thread).pop("error", OK),)

    def cudaGetDevice(self):
        return OK, 0

    def cudaGetDeviceProperties(self, device):
        return OK, SimpleNamespace(name=self.name, major=8, minor=7, multiProcessorCount=8)

    def cudaDriverGetVersion(self):
        return OK, self.driver

    def cudaMallocHost(self, size):
        assert type(size) is int and size > 0
        memory = ctypes.create_string_buffer(size)
        self.pinned[ctypes.addressof(memory)] = memory
        return OK, ctypes.addressof(memory)

    def cudaMalloc(self, size):
        memory = bytearray(size)
        self.device[id(memory)] = memory
        return OK, id(memory)

    def cudaFreeHost(self, address):
        ctypes.memset(address, 0xFF, len(self.pinned[address]))
        del self.pinned[address]
        return (OK,)

    def cudaFree(self, address):
        del self.device[address]
        return (OK,)

    def cudaStreamCreateWithFlags(self, flags):
        assert flags == self.cudaStreamNonBlocking, "a blocking stream's capture is broken by the default stream"
        stream = FakeStream()
        self.streams[int(stream)] = stream
        return OK, stream

    def cudaStreamDestroy(self, stream):
        del self.streams[int(stream)]
        return (OK,)

    def cudaMemcpyAsync(self, target, source, count, kind, stream):
        if kind is Kind.cudaMemcpyHostToDevice:
            target, source = self.device[target], self.pinned[source]
        else:
            target, source = self.pinned[target], self.device[source]
        assert count == len(target) == len(source)
        stream.add(lambda: target.__setitem__(slice(None), bytes(source)))
        return (OK,)

    def cudaStreamSynchronize(self, stream):
        assert stream.captured is None, "the stream is still capturing"
        while stream.queue:
            stream.queue.pop(0)()
        return (OK,)

    def cudaStreamBeginCapture(self, stream, mode):
        assert mode is Mode.cudaStreamCaptureModeThreadLocal, "a global capture breaks other threads' calls"
        stream.captured, stream.spoiled = [], False
        return (OK,)

    def cudaStreamEndCapture(self, stream):
        graph, stream.captured = stream.captured, None
        if stream.spoiled:
            return self._fail(Status.cudaErrorStreamCaptureInvalidated), None
        self.graphs[id(graph)] = graph
        return OK, graph

    def cudaGraphInstantiate(self, graph, flags):
        executable = list(self.graphs[id(graph)])
        self.executables[id(executable)] = executable
        return OK, executable

    def cudaGraphDestroy(self, graph):
        del self.graphs[id(graph)]
        return (OK,)

    def cudaGraphExecDestroy(self, executable):
        del self.executables[id(executable)]
        return (OK,)

    def cudaGraphLaunch(self, executable, stream):
        self.launches += 1
        stream.queue += self.executables[id(executable)]
        return (OK,)
