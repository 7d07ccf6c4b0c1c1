"""OpenVINO's own format, from Q/DQ ONNX."""

import re
from pathlib import Path
from typing import Any

import onnx
import openvino

from calibration.graph import Graph
from calibration.plan import LAST_CODE, Plan, QuantParams
from calibration.shared_scales import MOVING
from converters.writers.model_file import ModelFile
from converters.writers.qdq_graph import QdqWriter
from edge.detection.bundle import input_shape
from edge.model.architecture import IMAGE
from targets.openvino import cpu_settings


class IntelWriter(QdqWriter):
    def quantised(self, source: str, name: str, params: QuantParams | None) -> str:
        if name == IMAGE:
            # OpenVINO drops Q/DQ nodes of scale 1 as doing nothing, and would run the first convolution in float.
            ends = [self.constant(0), self.constant(LAST_CODE)] * 2
            return self.node("FakeQuantize", [source, *ends], "image_stored", domain="org.openvinotoolkit", levels=256)
        # Moved codes keep their scale, and OpenVINO would spend a pass on rounding them again.
        return source if self.graph.by_name[name].kind in MOVING else super().quantised(source, name, params)

    def features(self, layer: str, tensor: str, name: str) -> onnx.ValueInfoProto:
        # As bytes they leave in the layout that they are computed in; as floats they cost a third more time.
        return self.output(f"{layer}_codes", name, onnx.TensorProto.UINT8)


def write(plan: Plan, folder: Path) -> ModelFile:
    model = openvino.Core().read_model(IntelWriter(plan).model().SerializeToString())
    openvino.save_model(model, folder / "model.xml", compress_to_fp16=False)
    return ModelFile("model.xml", ("model.bin",), lowest_code=0, float_layers=_float_layers(model, plan.graph))


def _float_layers(model: Any, graph: Graph) -> tuple[str, ...]:
    """The convolutions that OpenVINO chooses to run in float, whatever the file asks for."""
    model.reshape(list(input_shape(graph.any_size, 1)))
    compiled = openvino.Core().compile_model(model, "CPU", cpu_settings(1))
    nodes = [node.get_rt_info() for node in compiled.get_runtime_model().get_ordered_ops()]
    in_float = {
        name
        for node in nodes
        if node["layerType"].astype(str) == "Convolution" and node["runtimePrecision"].astype(str) not in ("u8", "i8")
        for name in re.split("[,/]", node["originalLayersNames"].astype(str))
    }
    return tuple(name for name in graph.weights if in_float & {name, f"{name}_sum"})
