"""Importing an ONNX file: the graph is cut before its decoding, read by its structure, and checked in onnxruntime."""

from dataclasses import replace
from pathlib import Path

from edge.model.architecture import Preprocessing
from edge.model.importers import Imported, boxes_only, long_side, numbered_classes
from edge.model.importers.onnx.check import check_decoding, check_logits, check_takes_bytes
from edge.model.importers.onnx.files import Metadata, open_model
from edge.model.importers.onnx.graph import Graph, Unsupported
from edge.model.importers.onnx.heads import Ends, Heads
from edge.model.importers.onnx.layers import OPERATORS, Translation
from edge.model.importers.onnx.trace import Trace, Unusable
from edge.model.network import network_with
from targets.errors import UserError, first_line

_CURE = "give a float export of a YOLOv5, v5u, v8, 11, 26 or YOLOX detector, or its .pt"
_OUR_NAME = "edge-yolo"
_YOLOX_PIXELS = Preprocessing("BGR", 255.0)


def read_onnx(path: Path) -> Imported:
    model = open_model(path)
    try:
        return _imported(Graph(model))
    except (Unsupported, Unusable) as error:
        if model.producer_name == _OUR_NAME:
            kind = "one that edge-yolo wrote and cannot read back"
            raise UserError(f"{path} is {kind}; give the weights that it was made from") from error
        raise UserError(f"{path}: {error}; {_CURE}") from error
    except (LookupError, TypeError, ValueError, RuntimeError, ZeroDivisionError) as error:
        raise UserError(f"{path} holds no whole YOLO detector ({first_line(error)[:200]}); {_CURE}") from error


def _traced(graph: Graph, ends: Ends, white: float) -> Trace:
    body = graph.feeding(conv.output for conv in ends.convs or ends.prototypes)
    for node in body:
        if node.operator not in OPERATORS:
            raise Unsupported(node)
    if not ends.convs:
        raise Unsupported(graph.makers[graph.outputs[0]], "does not follow a YOLO head")
    return Trace(graph, body, [*(conv.output for conv in ends.convs), *ends.tables], white)


def _imported(graph: Graph) -> Imported:
    ends, metadata = Ends(graph), Metadata(graph.model)
    if (task := metadata.entries.get("task")) in ("classify", "obb"):
        raise Unusable(f"it is for the task {task}, which gives no upright boxes")
    pixels = _YOLOX_PIXELS if ends.is_yolox else Preprocessing()
    trace = _traced(graph, ends, pixels.white)
    heads = Heads(translation := Translation(trace), ends)
    state = {
        f"convs.{name}.conv.{key}": tensor
        for name, tensors in translation.weights.items()
        for key, tensor in zip(("weight", "bias"), tensors, strict=True)
    }
    if not all(tensor.isfinite().all() for tensor in state.values()):
        raise Unusable("it has weights that are NaN or infinite")
    names = metadata.class_names(heads.classes) or numbered_classes(heads.classes)
    architecture = replace(translation.net.finish("imported", names), preprocessing=pixels)
    network = network_with(architecture, state).eval()
    check_logits(network, heads)
    check_decoding(heads)
    if ends.is_yolox:
        check_takes_bytes(network)
    # The layers take any size, so only the long side is kept, and the input still follows the camera's shape.
    size = long_side(trace.fixed_size or metadata.size, architecture.size_multiple)
    return Imported(network, size, metadata.licence or _usual_licence(graph, ends), boxes_only(heads.extras))


def _usual_licence(graph: Graph, ends: Ends) -> str | None:
    if graph.model.producer_name == _OUR_NAME:  # it records a licence unless the model was trained from scratch
        return None
    return "Apache-2.0" if ends.is_yolox else "AGPL-3.0"
