"""Q/DQ ONNX by TensorRT's rules. The engine is built on the board."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from torch import Tensor

from calibration.plan import Plan
from converters.writers.model_file import ModelFile
from converters.writers.qdq_graph import QdqWriter


class JetsonWriter(QdqWriter):
    code_type = np.int8

    def kernel_codes(self, name: str, kernel: Tensor, parameters: Sequence[str]) -> str:
        # TensorRT 8 takes only float weights that the graph itself quantises.
        return self.node("QuantizeLinear", [self.constant(kernel.numpy()), *parameters], f"{name}_kernel_codes", axis=0)


def write(plan: Plan, folder: Path) -> ModelFile:
    onnx.save(JetsonWriter(plan).model(), folder / "model.onnx")
    return ModelFile("model.onnx")
