"""Finding a graph's heads, which are its last plain 1x1 convolutions, and making ours of them."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from edge.detection.boxes import Floats
from edge.detection.heads import AnchorHead, DistanceHead, Head, YoloxHead
from edge.detection.heads.anchored import FIRST_CLASS, OBJECTNESS
from edge.detection.heads.distance import SIDES
from edge.detection.heads.ops import NUMPY
from edge.model.importers.onnx.activations import ending_of
from edge.model.importers.onnx.graph import Graph, Node, Unsupported
from edge.model.importers.onnx.layers import Translation
from edge.model.importers.onnx.trace import Trace

_SELECTING = ("NonMaxSuppression", "TopK", "ArgMax", "EfficientNMS_TRT", "BatchedNMSDynamic_TRT")


class Ends:
    """How a graph ends, as far as that shows without running it."""

    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        walk = graph.upstream(graph.outputs, lambda node: [] if self._is_layer(node) else graph.sources(node))
        last = [node for node in walk if self._is_layer(node)]
        # Depth first from the output, each grid's box comes before its classes, and keypoints or masks after those.
        self.convs = [node for node in last if ending_of(graph, node).activation == "linear"]
        self.prototypes = [node for node in last if node not in self.convs]  # of masks, which end in an activation
        selected: set[str] = set()
        for node in walk:
            if node.operator in _SELECTING or selected.intersection(node.inputs):
                selected.update(filter(None, node.outputs))
        # Where to look for every prediction, decoded: in the output, unless that holds only the best of them.
        joined = [node.output for node in walk if node.operator == "Concat" and node.output not in selected]
        self.tables = joined if selected else graph.outputs[:1]

    def _is_layer(self, node: Node) -> bool:
        """A convolution, but for the one that takes the mean of a distance's bins."""
        if node.operator != "Conv":
            return False
        maker = self.graph.makers.get(node.inputs[0])
        for _ in range(4):
            if maker and maker.operator in ("Transpose", "Cast"):
                maker = self.graph.makers.get(maker.inputs[0])
        return not (maker and maker.operator == "Softmax")

    def _read_by(self, conv: Node) -> list[str]:
        return [node.operator for node in self.graph.readers[conv.output]]

    @property
    def is_yolox(self) -> bool:
        """It alone joins each grid's box with the sigmoids of two further convolutions."""
        return [self._read_by(conv) for conv in self.convs[:3]] == [["Concat"], ["Sigmoid"], ["Sigmoid"]]


class Grid(NamedTuple):
    head: Head
    convs: Sequence[Node]
    logits: Floats  # onnxruntime's, as (predictions, values), with each anchor's cells together


def as_rows(grid: Floats, predictions: int) -> Floats:
    """(channels, rows, columns) in the order in which graphs list their predictions."""
    return grid.reshape(predictions, -1, grid[0].size).transpose(0, 2, 1).reshape(predictions * grid[0].size, -1)


def tables_of(trace: Trace, ends: Ends, predictions: int, least_values: int) -> list[Floats]:
    """Those of the graph's tensors that have a row for each prediction, once turned."""
    tensors = [tensor[0] for name in ends.tables if (tensor := trace[name]).ndim == 3]
    turned = [table for tensor in tensors for table in (tensor, tensor.T)]
    return [table for table in turned if len(table) == predictions and table.shape[1] >= least_values]


class Heads:
    """Translates what the heads read, and adds them."""

    def __init__(self, translation: Translation, ends: Ends) -> None:
        self.translation, self.trace, self.ends = translation, translation.trace, ends
        by_size: dict[tuple[int, ...], list[Node]] = {}
        for conv in ends.convs:
            is_plain = self.trace.constant(conv, 1).shape[1:] == (self.trace.shapes[conv.inputs[0]][1], 1, 1)
            if not is_plain or self.trace.shapes[conv.inputs[0]][2:] != self.trace.shapes[conv.output][2:]:
                raise Unsupported(conv, "ends the network, and is not the plain 1x1 of a YOLO head")
            by_size.setdefault(self.trace.shapes[conv.output][2:], []).append(conv)
        levels, branches = list(by_size.values()), min(map(len, by_size.values()))
        used = [convs[: 3 if ends.is_yolox else min(branches, 2)] for convs in levels]
        self.extras = "Segment" if ends.prototypes else "Pose" if branches > len(used[0]) else None
        translation.translate(self.trace.graph.feeding(conv.inputs[0] for convs in used for conv in convs))
        self.classes = self._width(used[0][-1])
        if ends.is_yolox:
            self.grids = [self._add(YoloxHead, [convs[:2], convs[2:]]) for convs in used]
        elif branches > 1:
            bins = max(self._width(used[0][0]) // SIDES, 1)
            self.grids = [self._add(DistanceHead, [[box], [scores]], bins=bins) for box, scores in used]
        else:
            self.grids = self._anchored([conv for (conv,) in used])

    def _width(self, conv: Node) -> int:
        return int(self.trace.shapes[conv.output][1])

    def _add(
        self, kind: type[Head], outputs: list[list[Node]], rows: list[int] | None = None, **fields: object
    ) -> Grid:
        """Each output merges convolutions that read the same features. `rows` are the channels to keep of them."""
        convs, kept, sources = list(itertools.chain(*outputs)), rows or slice(None), []
        for merged in outputs:
            source, *others = {self.translation.values[conv.inputs[0]] for conv in merged}
            if others or not isinstance(source, str):
                raise Unsupported(merged[0], "does not read the features that a YOLO head would")
            sources.append(source)
        head = self.translation.net.head(kind, sources, self.classes, **fields)
        for name, merged, width in zip(head.outputs, outputs, head.widths(self.classes), strict=True):
            weight, bias = (
                torch.cat(parts)[kept] for parts in zip(*map(self.translation.parameters, merged), strict=True)
            )
            if len(weight) != width:
                raise Unsupported(merged[0], f"has {len(weight)} channels, where a YOLO head would have {width}")
            self.translation.weights[name] = weight, bias
        logits = np.concatenate([self.trace[conv.output][0] for conv in convs])[kept]
        return Grid(head, convs, as_rows(logits, head.predictions))

    def _anchored(self, convs: list[Node]) -> list[Grid]:
        """YOLOv5's anchors are constants somewhere in its decoding, so they are taken from the sizes that it gives."""
        cells = [self.trace[conv.output][0, 0].size for conv in convs]
        width = self._width(convs[0])
        shapes = [(count, width // count) for count in range(1, width // FIRST_CLASS + 1) if width % count == 0]
        found = [
            (*shape, table)
            for shape in shapes
            for table in tables_of(self.trace, self.ends, shape[0] * sum(cells), shape[1])
        ]
        if not found or any(self._width(conv) != width for conv in convs):
            raise Unsupported(convs[0], "is followed by no YOLO decoding, from which anchors could be taken")
        count, values, table = found[-1]
        self.classes = values - FIRST_CLASS - self._mask_channels()
        if self.classes < 1:
            raise Unsupported(convs[0], "has too few channels for a YOLO head")
        rows = [at + row for at in range(0, width, values) for row in range(FIRST_CLASS + self.classes)]
        grids = []
        for conv, decoded in zip(convs, np.split(table, np.cumsum(cells[:-1]) * count), strict=True):
            logits = as_rows(self.trace[conv.output][0], count)
            factors = (2 * NUMPY.sigmoid(logits[:, 2:OBJECTNESS].astype(float))) ** 2
            ratios = decoded[:, 2:OBJECTNESS] / factors.clip(1e-9)
            sizes = np.median(ratios.reshape(count, -1, 2), axis=1).clip(1e-3)
            anchors = tuple((float(f"{across:.5g}"), float(f"{down:.5g}")) for across, down in sizes)
            grids.append(self._add(AnchorHead, [[conv]], rows, rule="yolov5", anchors=anchors))
        return grids

    def _mask_channels(self) -> int:
        """A YOLOv5 segmentation head has a coefficient for each prototype after each anchor's classes."""
        return len(self.trace[self.ends.prototypes[0].inputs[1]]) if self.ends.prototypes else 0
