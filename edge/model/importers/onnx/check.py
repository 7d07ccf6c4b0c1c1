"""Checking an import against onnxruntime: first the logits, and then the boxes and scores that are made of them."""

from collections.abc import Sequence

import numpy as np
import torch

from edge.detection.boxes import Floats
from edge.detection.heads import YoloxHead
from edge.detection.heads.ops import NUMPY
from edge.detection.letterbox import GREY
from edge.model.architecture import IMAGE
from edge.model.importers.onnx.graph import Node, Unsupported
from edge.model.importers.onnx.heads import Grid, Heads, as_rows, tables_of
from edge.model.importers.onnx.layers import Translation
from edge.model.importers.onnx.trace import Trace, Unusable
from edge.model.network import Network

TOLERANCE, HALF_TOLERANCE = 1e-3, 2e-2  # of a tensor's greatest value
# Given the pixels that they were trained on, real networks' first sums on plain grey have an RMS of 1 to 5. Bytes given
# to one that expects normalised pixels make it 20 or more.
MAX_RESPONSE_TO_GREY = 12.0
_DIFFERS = "computes something other than its counterpart in a YOLO network"


def _matches(ours: Floats, theirs: Floats, trace: Trace) -> bool:
    allowed = (HALF_TOLERANCE if trace.is_half else TOLERANCE) * np.abs(theirs).max()
    return ours.shape == theirs.shape and bool(np.abs(ours - theirs).max() <= allowed)


@torch.inference_mode()
def check_logits(network: Network, heads: Heads) -> None:
    trace = heads.trace
    ours = dict(zip(network.architecture.heads, network(torch.from_numpy(trace.picture).float()), strict=True))
    for head, convs, logits in heads.grids:
        if not _matches(as_rows(ours[head][0].numpy(), head.predictions), logits, trace):
            raise Unsupported(_first_to_differ(network, heads.translation) or convs[0], _DIFFERS)


def check_takes_bytes(network: Network) -> None:
    """YOLOX's first releases took normalised pixels, and nothing in their graphs says so."""
    weight, bias = network.conv(network.architecture.layers[0].name).folded()
    if (weight.sum((1, 2, 3)) * GREY + bias).square().mean().sqrt() > MAX_RESPONSE_TO_GREY:
        raise Unusable("its weights expect normalised pixels, as YOLOX's did before release 0.1.1, and not bytes")


def _first_to_differ(network: Network, translation: Translation) -> Node | None:
    """This holds every layer's output at once, so it is left until something is known to differ."""
    makers = translation.makers
    trace = translation.trace.with_values([node.output for name, node in makers.items() if name != IMAGE])
    tensors = {IMAGE: torch.from_numpy(trace.picture).float()}
    for layer in network.architecture.layers:
        tensors[layer.name] = ours = network.run_layer(layer, tensors)
        if (node := makers.get(layer.name)) and not _matches(ours.numpy(), trace[node.output][:1], trace):
            return node
    return None


def _decoded(grid: Grid, trace: Trace) -> Floats:
    head, _, logits = grid
    slots, cells = np.divmod(np.arange(len(logits)), len(logits) // head.predictions)
    corners: Floats = head.decode(logits, head.priors(cells, trace.size.width // head.stride, slots), NUMPY)[0]
    return corners


def _box_forms(grids: Sequence[Grid], trace: Trace) -> list[Floats]:
    """Graphs give corners, or centres and sizes. YOLOX's usually leave the decoding to their user."""
    corners = np.concatenate([_decoded(grid, trace) for grid in grids])
    low, high = corners[:, :2], corners[:, 2:]
    forms = [corners, np.hstack([(low + high) / 2, high - low])]
    if isinstance(grids[0].head, YoloxHead):
        forms.append(np.concatenate([grid.logits[:, :4] for grid in grids]))
    return forms


def check_decoding(heads: Heads) -> None:
    trace, grids = heads.trace, heads.grids
    # The objectness, where there is one, and the classes.
    scores = NUMPY.sigmoid(np.concatenate([grid.logits[:, grid.head.gate.start :] for grid in grids]))
    forms, width = _box_forms(grids, trace), 4 + scores.shape[1]
    pixels = max(trace.size) / 200 if trace.is_half else 0.02  # FP16 has three digits
    for table in tables_of(trace, heads.ends, len(scores), width):
        has_boxes = any(np.allclose(boxes, table[:, :4], rtol=0.005, atol=pixels) for boxes in forms)
        if has_boxes and np.allclose(scores, table[:, 4:width], rtol=HALF_TOLERANCE, atol=1e-6):
            return
    raise Unsupported(trace.graph.makers[trace.graph.outputs[0]], "ends a decoding of boxes that is not YOLO's")
