"""OpenVINO's own format, from Q/DQ ONNX."""

from pathlib import Path

import onnx
import openvino

from calibration.plan import Plan, Scheme
from converters.model_file import ModelFile
from converters.qdq_writer import QdqWriter

SCHEME = Scheme(saturates=True)  # gains and shifts fuse into the convolutions, so every layer gets them


class IntelWriter(QdqWriter):
    def features(self, layer: str, tensor: str, name: str) -> onnx.ValueInfoProto:
        # As bytes they leave in the layout that they are computed in; as floats they cost a third more time.
        return self.output(f"{layer}_codes", name, onnx.TensorProto.UINT8)


def write(plan: Plan, folder: Path) -> ModelFile:
    model = openvino.Core().read_model(IntelWriter(plan).model().SerializeToString())
    openvino.save_model(model, folder / "model.xml", compress_to_fp16=False)
    return ModelFile("model.xml", companions=("model.bin",), lowest_code=0)
