"""A whole detector as ONNX: RGB in 0 to 1 as NCHW in, and every prediction decoded out."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import onnx
from onnx import TensorProto, helper
from torch import Tensor

from calibration.calibrate import calibrate
from calibration.graph import Graph
from calibration.plan import LAST_CODE
from converters.export.predictions import BOX, all_priors, predictions
from converters.export.tracing import TRACED, Traced, concat
from converters.writers.intel import IntelWriter
from converters.writers.onnx_graph import OnnxWriter
from edge.detection.heads import Head
from edge.detection.shapes import Size
from edge.model.architecture import IMAGE
from edge.model.network import Network
from targets import INTEL
from targets.runtime import Pixels

INPUT, OUTPUT = "images", "output0"  # the names that clients expect


class WholeWriter(OnnxWriter):
    """For a graph of one size, whose first convolutions read that input as it is."""

    def image(self) -> str:
        return INPUT

    def decoded(self, head: Head, tensors: dict[str, str], rows: int, columns: int) -> str:
        channels = [self.graph.by_name[name].channels for name in head.outputs]
        outputs = [
            Traced(self, tensors[name], 1, values, rows * columns).reshape(-1, values)
            for name, values in zip(head.outputs, channels, strict=True)
        ]
        logits = concat(outputs)
        if (groups := head.predictions * math.prod(head.grid)) > 1:
            logits = logits.reshape(-1, logits.values // groups)
        priors = logits.beside(all_priors(head, rows * head.grid[0], columns * head.grid[1]))
        found = predictions(head, logits, priors, TRACED)
        if groups > 1:
            found = found.apply("Transpose", perm=(0, 2, 1, 3))
        shape = self.constant([1, found.values, found.shape[0]], np.int64)
        return self.node("Reshape", [found.name, shape], f"{head.name}_predictions")

    def model(self) -> onnx.ModelProto:
        graph, size, tensors = self.graph, self.graph.any_size, {IMAGE: self.image()}
        for layer in graph.layers:
            sources = [tensors[source] for source in layer.sources]
            if any(layer.name in head.outputs for head in graph.heads):
                tensors[layer.name] = self.conv(layer, sources[0])
            elif layer.name not in graph.gates:
                tensors[layer.name] = self.layer(layer, sources)
        shapes = graph.shapes(size)
        grids = {head: shapes[head.outputs[0]][2:] for head in graph.heads}
        self.node("Concat", [self.decoded(head, tensors, *grid) for head, grid in grids.items()], OUTPUT, axis=2)
        cells = sum(head.predictions * math.prod([*head.grid, *grid]) for head, grid in grids.items())
        source = helper.make_tensor_value_info(INPUT, TensorProto.FLOAT, [1, 3, size.height, size.width])
        output = helper.make_tensor_value_info(OUTPUT, TensorProto.FLOAT, [1, BOX + graph.classes, cells])
        return self.finish(source, [output])


class WholeIntelWriter(WholeWriter, IntelWriter):
    """For a plan that reads RGB bytes."""

    def image(self) -> str:
        return self.quantised(self.node("Mul", [INPUT, self.constant(LAST_CODE)], "image_bytes"), IMAGE, None)


def _with_first_kernels(graph: Graph, change: Callable[[Tensor], Tensor]) -> Graph:
    first = {layer.name: graph.weights[layer.name] for layer in graph.readers(IMAGE)}
    changed = {name: weights._replace(kernel=change(weights.kernel)) for name, weights in first.items()}
    return replace(graph, weights={**graph.weights, **changed})


def float_model(network: Network, size: Size) -> onnx.ModelProto:
    graph = _with_first_kernels(Graph.of(network, size), lambda kernel: kernel.flip(1) * LAST_CODE)
    return WholeWriter(graph).model()


def int8_model(network: Network, size: Size, images: Sequence[Pixels]) -> onnx.ModelProto:
    """`images` are BGR. The channels swap before calibration, as its rounding depends on which are neighbours."""
    assert INTEL.scheme
    graph = _with_first_kernels(Graph.of(network, size), lambda kernel: kernel.flip(1))
    swapped = [np.ascontiguousarray(image[..., ::-1]) for image in images]
    return WholeIntelWriter(calibrate(replace(graph, whole=True), swapped, [size], INTEL.scheme)).model()
