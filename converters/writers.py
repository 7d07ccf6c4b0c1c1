"""One entry point for every target: a network and calibration images in, a bundle's files out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import onnx

from calibration.graph import Graph
from converters.onnx_writer import OnnxWriter, features_name, gate_name
from edge.bundle import Bundle
from edge.model.network import Network
from edge.shapes import Size
from edge.thin_head import ThinHead
from targets.runtime import Pixels

CALIBRATION_IMAGES = 96  # more add time and memory, and no fidelity


@dataclass(frozen=True)
class Written:
    bundle: Bundle  # its model file is written; `write_bundle` adds the manifest
    float_layers: Sequence[str] = ()
    undelegated_operators: Sequence[str] = ()  # rpi: those that run outside XNNPACK
    int8_share: float = 0.0  # of the model file's multiply-adds
    layer_losses: Mapping[str, float] = field(default_factory=dict)  # each layer's share of the error at the heads


def write_model(
    target: str, network: Network, sizes: Sequence[Size], images: Sequence[Pixels], folder: Path
) -> Written:
    """`images` are BGR, of any size, and at most CALIBRATION_IMAGES are used. The onnx target needs none."""
    graph = Graph.of(network)
    onnx.save(OnnxWriter(graph).model(), folder / "model.onnx")
    heads = tuple(
        ThinHead(head, features_name(head), gate_name(head), kernel.flatten(1).T.contiguous().numpy(), bias.numpy())
        for head in graph.heads
        for kernel, bias in [graph.weights[head.name]]
    )
    return Written(Bundle(folder, target, network.architecture.class_names, tuple(sizes), heads, "model.onnx"))
