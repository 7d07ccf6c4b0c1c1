"""Writing a plan as ONNX with quantise and dequantise nodes, which OpenVINO and TensorRT fuse into INT8 layers."""

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from calibration.plan import Plan, QuantParams
from calibration.refit import added_offset
from converters.writers.onnx_graph import OnnxWriter
from edge.model.architecture import IMAGE, Layer


class QdqWriter(OnnxWriter):
    code_type: type[np.integer] = np.uint8

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan.graph)
        self.plan = plan

    def quantised(self, source: str, name: str, params: QuantParams | None) -> str:
        if params is None:
            return source
        zero = params.zero + np.iinfo(self.code_type).min
        parameters = [self.constant(params.scale), self.constant(zero, self.code_type)]
        codes = self.node("QuantizeLinear", [source, *parameters], f"{name}_codes")
        return self.node("DequantizeLinear", [codes, *parameters], f"{name}_stored")

    def kernel_codes(self, name: str, kernel: Tensor, parameters: Sequence[str]) -> str:
        return self.constant((kernel / self.plan.kernel_steps[name][:, None, None, None]).round().numpy(), np.int8)

    def kernel(self, name: str, kernel: Tensor) -> str:
        if name not in self.plan.kernel_steps:
            return super().kernel(name, kernel)
        steps = self.plan.kernel_steps[name].numpy()
        parameters = [self.constant(steps), self.constant(0 * steps, np.int8)]
        codes = self.kernel_codes(name, kernel, parameters)
        return self.node("DequantizeLinear", [codes, *parameters], f"{name}_kernel", axis=0)

    def image(self) -> str:
        return self.quantised(super().image(), IMAGE, self.plan.storage[IMAGE].params)

    def layer(self, layer: Layer, sources: Sequence[str]) -> str:
        output, storage = super().layer(layer, sources), self.plan.storage[layer.name]
        if storage.gain is not None and layer.kind == "conv":
            output = self.node("Mul", [output, self.per_channel(storage.gain)], f"{layer.name}_gained")
        if (offset := added_offset(layer, self.plan.storage)) is not None:
            output = self.node("Add", [output, self.per_channel(offset)], f"{layer.name}_shifted")
        return self.quantised(output, layer.name, storage.params)
