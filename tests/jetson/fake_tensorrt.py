"""A strict stand-in for TensorRT 8.6, 10 and 11, which computes through onnxruntime.

It has only the names that its generation has, returns None or False where TensorRT does, and asserts on misuse.
"""

import enum
import json
import os
import time
import weakref
from types import SimpleNamespace

import numpy as np
import onnxruntime

from tests.jetson.fake_cuda import OK

DataType = enum.Enum("DataType", "FLOAT HALF UINT8")
TensorIOMode = enum.Enum("TensorIOMode", "INPUT OUTPUT")
NETWORK_FLAGS = {8: {"EXPLICIT_BATCH": 0}, 10: {"EXPLICIT_BATCH": 0, "STRONGLY_TYPED": 1}, 11: {"STRONGLY_TYPED": 0}}


def cpu_session(model):
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    settings.add_session_config_entry("session.disable_quant_qdq", "1")
    return onnxruntime.InferenceSession(model, settings)


def precision_of(model):
    return "INT8" if b"QuantizeLinear" in model else "FP16"


class ILogger:
    Severity = enum.IntEnum("Severity", "INTERNAL_ERROR ERROR WARNING INFO VERBOSE", start=0)


class Logger(ILogger):
    WARNING = ILogger.Severity.WARNING

    def __init__(self, severity):
        self.least = severity

    def log(self, severity, message):
        if severity <= self.least:
            os.write(1, f"[TRT] {message}\n".encode())


class FakeTensorRt:
    ILogger, Logger, TensorIOMode = ILogger, Logger, TensorIOMode
    MemoryPoolType = enum.Enum("MemoryPoolType", "WORKSPACE")

    def __init__(self, version, cuda):
        self.__version__, self.cuda = version, cuda
        self.major = int(version.split(".")[0])
        self.NetworkDefinitionCreationFlag = enum.IntEnum("NetworkDefinitionCreationFlag", NETWORK_FLAGS[self.major])
        self.BuilderFlag = enum.Enum("BuilderFlag", "TF32 FP16 INT8" if self.major < 11 else "TF32")
        self.builds = []
        self.on_build = lambda: time.sleep(0.05)
        self.can_build = self.can_capture = True
        self.faults = {}  # by precision: "build", "wrong", "memory", or "workspace" (memory, unless that is limited)
        self.seconds, self.clock, self.ran = {"INT8": 0.001, "FP16": 0.002}, 0.0, []
        self.hidden_state = "a"  # whatever else makes TensorRT refuse an old engine or timing cache

    def stamp(self):
        return f"{self.__version__} {self.cuda.name} {self.hidden_state}"

    def Builder(self, logger):
        assert isinstance(logger, ILogger)
        return Builder(self, logger)

    def OnnxParser(self, network, logger):
        return Parser(self, network)

    def Runtime(self, logger):
        return Runtime(self)


class Parser:
    def __init__(self, trt, network):
        self.trt, self.network, self.num_errors = trt, network, 0
        network.parser = weakref.ref(self)

    def parse(self, model):
        assert self.trt.major > 8 or self.network.flags & 1, "TensorRT 8 parses only explicit-batch networks"
        try:
            source = cpu_session(model).get_inputs()[0]
        except Exception:
            self.num_errors = 1
            return False
        self.network.model, self.network.get_input = model, [SimpleNamespace(name=source.name)].__getitem__
        return True

    def get_error(self, index):
        return SimpleNamespace(desc=lambda: "Failed to parse the ONNX model.")


class Timings:
    def __init__(self, stamp, builds):
        self.stamp, self.builds = stamp, builds

    def serialize(self):
        return memoryview(json.dumps([self.stamp, self.builds]).encode())


class Config:
    __slots__ = ("flags", "profiles", "timings", "trt", "workspace")

    def __init__(self, trt):
        self.trt, self.flags, self.profiles, self.timings = trt, set(), [], None
        self.workspace = None

    def set_memory_pool_limit(self, pool, pool_size):
        assert pool is self.trt.MemoryPoolType.WORKSPACE
        self.workspace = pool_size

    def set_flag(self, flag):
        assert isinstance(flag, self.trt.BuilderFlag)
        self.flags.add(flag.name)

    def add_optimization_profile(self, profile):
        self.profiles.append(dict(profile.shapes))

    def create_timing_cache(self, serialized):
        return Timings(*json.loads(serialized)) if serialized != b"" else Timings(self.trt.stamp(), 0)

    def set_timing_cache(self, cache, ignore_mismatch):
        assert not ignore_mismatch
        if cache.stamp == self.trt.stamp():
            self.timings = weakref.ref(cache)
        return cache.stamp == self.trt.stamp()


class Profile:
    def __init__(self):
        self.shapes = {}

    def set_shape(self, input, min, opt, max):
        assert min == opt == max
        self.shapes[input] = opt


class Builder:
    create_optimization_profile = Profile

    def __init__(self, trt, logger):
        self.trt, self.logger = trt, logger

    def create_network(self, flags=0):
        assert flags < 1 << len(self.trt.NetworkDefinitionCreationFlag)
        return SimpleNamespace(flags=flags)

    def create_builder_config(self):
        return Config(self.trt)

    def build_serialized_network(self, network, config):
        assert network.parser(), "the parser owns the weights"
        fault = self.trt.faults.get(precision := precision_of(network.model))
        assert self.trt.major > 10 or precision in config.flags, "a weakly typed network needs its precision's flag"
        assert precision == "INT8" or "INT8" not in config.flags, "without Q/DQ, INT8 needs a calibrator"
        self.logger.log(ILogger.Severity.VERBOSE, "Timing tactics")
        self.logger.log(ILogger.Severity.WARNING, "DLA requests all profiles have same min, max, and opt value.")
        timings = config.timings()
        assert timings, "the timing cache must outlive the build"
        if fault == "memory" or (fault == "workspace" and not config.workspace):
            self.logger.log(ILogger.Severity.ERROR, "Error Code 2: OutOfMemory (no further information)")
            return None
        if not self.trt.can_build or fault == "build":
            self.logger.log(ILogger.Severity.ERROR, "Error Code 10: Could not find any implementation for node")
            return None
        self.trt.on_build()
        shape = config.profiles[0][network.get_input(0).name]
        self.trt.builds.append(SimpleNamespace(shape=shape, flags=config.flags, earlier_timings=timings.builds))
        timings.builds += 1
        return memoryview(json.dumps([self.trt.stamp(), shape, len(network.model)]).encode() + b"\n" + network.model)


class Runtime:
    def __init__(self, trt):
        self.trt = trt

    def deserialize_cuda_engine(self, plan):
        header, _, model = plan.partition(b"\n")
        stamp, shape, length = json.loads(header)
        assert len(model) == length, "a damaged engine can crash TensorRT"
        return Engine(self, model, tuple(shape)) if stamp == self.trt.stamp() else None


class Engine:
    def __init__(self, runtime, model, shape):
        self.trt, self.runtime, self.contexts = runtime.trt, weakref.ref(runtime), 0
        self.session, self.precision = cpu_session(model), precision_of(model)
        self.source, self.results = self.session.get_inputs()[0].name, [o.name for o in self.session.get_outputs()]
        outputs = self.session.run(None, {self.source: np.zeros(shape, np.uint8)})
        self.shapes = {name: output.shape for name, output in zip(self.results, outputs, strict=True)}
        self.shapes[self.source] = shape  # last, since nothing promises an order
        self.num_io_tensors = len(self.shapes)

    def get_tensor_name(self, index):
        return list(self.shapes)[index]

    def get_tensor_mode(self, name):
        return TensorIOMode.INPUT if name == self.source else TensorIOMode.OUTPUT

    def get_tensor_dtype(self, name):
        return DataType.UINT8 if name == self.source else DataType.FLOAT

    def create_execution_context(self):
        self.contexts += 1
        assert self.trt.major > 8 or self.contexts == 1, "on TensorRT 8 a profile serves one context"
        return Context(self)


class Context:
    def __init__(self, engine):
        self.engine, self.addresses, self.has_shape, self.has_run = engine, {}, False, False

    def set_input_shape(self, name, shape):
        self.has_shape = name == self.engine.source and shape == self.engine.shapes[name]
        return self.has_shape

    def get_tensor_shape(self, name):
        return self.engine.shapes[name] if self.has_shape else (1, -1, -1, -1)

    def set_tensor_address(self, name, memory):
        assert type(memory) is int
        self.addresses[name] = memory
        return True

    def execute_async_v3(self, stream_handle):
        engine, cuda = self.engine, self.engine.trt.cuda
        assert engine.runtime(), "the runtime must outlive its engines"
        assert type(stream_handle) is int and self.has_shape
        assert getattr(cuda.thread, "error", OK) is OK, "TensorRT would report an uncleared CUDA error as its own"
        stream = cuda.streams[stream_handle]
        if stream.captured is not None:
            assert self.has_run, "run once before capturing"
            if not engine.trt.can_capture:
                stream.spoiled = True
                return False
        self.has_run = True
        addresses = dict(self.addresses)

        def compute():
            pixels = np.frombuffer(cuda.device[addresses[engine.source]], np.uint8).reshape(
                engine.shapes[engine.source]
            )
            engine.trt.ran.append(engine.precision)
            engine.trt.clock += engine.trt.seconds[engine.precision]
            if engine.trt.faults.get(engine.precision) == "wrong":
                pixels = pixels[..., ::-1].copy()
            for name, output in zip(engine.results, engine.session.run(None, {engine.source: pixels}), strict=True):
                memoryview(cuda.device[addresses[name]])[:] = output.tobytes()

        stream.add(compute)
        return True
