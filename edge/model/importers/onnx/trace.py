"""One run of the file's own graph in onnxruntime, which gives its shapes, its constants and the values to match."""

import math
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray

from edge.detection.shapes import LARGEST_SIDE, Size
from edge.model.importers.onnx.graph import Graph, Node, Unsupported
from targets.errors import first_line

FREE_SIZE = Size(256, 192)  # for a graph that takes any. It is not square, so that swapped axes show
MAX_ELEMENTS = 1 << 29  # in one tensor; the largest YOLO has half of that with a batch of 32 at 640
_FLOATS: dict[int, type[np.floating[Any]]] = {onnx.TensorProto.FLOAT: np.float32, onnx.TensorProto.FLOAT16: np.float16}


class Unusable(Exception):
    """Its message says what is wrong with the file as a whole."""


class Trace:
    """Has the values of `kept`, and the shapes and constant inputs of `body`, for a picture of noise."""

    def __init__(self, graph: Graph, body: Collection[Node], kept: Iterable[str], white: float) -> None:
        self.graph, self._white = graph, white
        batch, self.fixed_size, dtype = _image_input(graph)
        self.size = self.fixed_size or FREE_SIZE
        noise = np.random.default_rng(0).random((1, 3, self.size.height, self.size.width), np.float32)
        self.picture = (noise * white).astype(dtype)
        self.is_half = dtype is np.float16 or onnx.TensorProto.FLOAT16 in {
            tensor.data_type for tensor in graph.initializers.values()
        }
        inputs = {name for node in body for name in node.inputs if name in graph.makers}
        measured = [name for node in body for name in node.outputs if name]
        self._values = _run(graph, self.picture, batch, sorted({*kept, *(inputs - graph.varying)}), measured)
        self.shapes = {name: tuple(self._values[_shape_of(name)].tolist()) for name in measured}
        self.shapes[graph.inputs[0].name] = (batch, *self.picture.shape[1:])

    def with_values(self, kept: Iterable[str]) -> "Trace":
        return Trace(self.graph, [], kept, self._white)

    def __getitem__(self, name: str) -> NDArray[Any]:
        stored = self.graph.initializers.get(name)
        values: NDArray[Any] = self._values[name] if stored is None else onnx.numpy_helper.to_array(stored)
        return values.astype(np.float32) if values.dtype.kind == "f" else values

    def constant(self, node: Node, position: int, default: Any = None) -> NDArray[Any]:
        name = node.inputs[position] if position < len(node.inputs) else ""
        if name in self.graph.varying:
            raise Unsupported(node, "has a computed input where a constant is needed")
        return self[name] if name else np.asarray(default)


def _image_input(graph: Graph) -> tuple[int, Size | None, type[np.floating[Any]]]:
    tensor = graph.inputs[0].type.tensor_type
    sides = [max(side.dim_value, 0) for side in tensor.shape.dim]  # 0 is free
    if len(sides) != 4 or sides[1] not in (0, 3) or tensor.elem_type not in _FLOATS:
        found = onnx.helper.printable_type(graph.inputs[0].type)
        raise Unusable(f"its input is {found}, where a colour picture as floats of batch x 3 x rows x columns is read")
    batch, _, height, width = sides
    if max(height, width) > LARGEST_SIDE:
        raise Unusable(f"its input is {width}x{height}, and a side may be {LARGEST_SIDE} at most")
    size = Size(width or height, height or width) if height or width else None
    return batch or 1, size, _FLOATS[tensor.elem_type]


def _shape_of(name: str) -> str:
    return f"{name}:measured"


def _run(graph: Graph, picture: NDArray[Any], batch: int, kept: list[str], measured: list[str]) -> dict[str, Any]:
    """Only what these tensors need is run, which leaves out NMS and any operator that a runtime added for it."""
    helper, image, shape = onnx.helper, graph.inputs[0], (batch, *picture.shape[1:])
    nodes = [node.proto for node in graph.upstream([*kept, *measured], lambda node: node.inputs)]
    nodes += [helper.make_node("Shape", [name], [_shape_of(name)]) for name in measured]
    wanted, read = [*kept, *map(_shape_of, measured)], {name for node in nodes for name in node.input}
    part = helper.make_graph(
        nodes,
        "traced",
        [helper.make_tensor_value_info(image.name, image.type.tensor_type.elem_type, shape)],
        [onnx.ValueInfoProto(name=name) for name in wanted],
        [tensor for name, tensor in graph.initializers.items() if name in read],
    )
    model = helper.make_model(part, opset_imports=graph.model.opset_import, ir_version=max(graph.model.ir_version, 4))
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level, options.enable_cpu_mem_arena = 1, 4, False
    try:
        _check_memory(model)
        session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
        return dict(zip(wanted, session.run(wanted, {image.name: picture.repeat(batch, 0)}), strict=True))
    except Unusable:
        raise
    except Exception as error:  # onnxruntime's errors share no other base
        raise Unusable(f"onnxruntime cannot run it ({first_line(error)[:300]})") from error


def _check_memory(model: onnx.ModelProto) -> None:
    inferred = onnx.shape_inference.infer_shapes(model, data_prop=True).graph
    for value in (*inferred.input, *inferred.value_info, *inferred.output):
        if math.prod(max(side.dim_value, 1) for side in value.type.tensor_type.shape.dim) > MAX_ELEMENTS:
            raise Unusable(f"its tensor {value.name[:100]!r} has over {MAX_ELEMENTS:,} elements")
