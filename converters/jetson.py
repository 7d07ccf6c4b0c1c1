"""Q/DQ ONNX by TensorRT's rules. The engine is built on the board."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
from torch import Tensor

from calibration.plan import Plan, Scheme
from converters.model_file import ModelFile
from converters.qdq_writer import QdqWriter

SCHEME = Scheme(symmetric=True, equalised_share=0.92)


class JetsonWriter(QdqWriter):
    code_type = np.int8

    def kernel_codes(self, name: str, kernel: Tensor, parameters: Sequence[str]) -> str:
        # TensorRT 8 takes only float weights that the graph itself quantises.
        return self.node("QuantizeLinear", [self.constant(kernel.numpy()), *parameters], f"{name}_kernel_codes", axis=0)


def write(plan: Plan, folder: Path) -> ModelFile:
    onnx.save(JetsonWriter(plan).model(), folder / "model.onnx")
    return ModelFile("model.onnx")
