"""Q/DQ ONNX by TensorRT's rules. The engine is built on the board."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from torch import Tensor

from calibration.plan import Plan, QuantParams
from converters.writers.half_graph import LARGEST_HALF, to_half
from converters.writers.model_file import ModelFile
from converters.writers.onnx_graph import OnnxWriter
from converters.writers.qdq_graph import QdqWriter
from targets.tensorrt import HALF_MODEL

_HEADROOM = 16  # without rounding, nothing clips a value that is beyond its calibrated range


class JetsonWriter(QdqWriter):
    code_type = np.int8

    def kernel_codes(self, name: str, kernel: Tensor, parameters: Sequence[str]) -> str:
        # TensorRT 8 takes only float weights that the graph itself quantises.
        return self.node("QuantizeLinear", [self.constant(kernel.numpy()), *parameters], f"{name}_kernel_codes", axis=0)


class UnroundedWriter(QdqWriter):
    """The same graph without its Q/DQ nodes, so that the same heads read its outputs."""

    def quantised(self, source: str, name: str, params: QuantParams | None) -> str:
        return source

    def kernel(self, name: str, kernel: Tensor) -> str:
        return OnnxWriter.kernel(self, name, kernel)


def _half_model(plan: Plan) -> onnx.ModelProto | None:
    """None for a model whose values FP16 cannot hold."""
    reach = max(storage.params.high for storage in plan.storage.values() if storage.params)
    return to_half(UnroundedWriter(plan).model()) if reach * _HEADROOM < LARGEST_HALF else None


def write(plan: Plan, folder: Path) -> ModelFile:
    onnx.save(JetsonWriter(plan).model(), folder / "model.onnx")
    if half := _half_model(plan):
        onnx.save(half, folder / HALF_MODEL)
    return ModelFile("model.onnx", (HALF_MODEL,) if half else ())
