"""One entry point for every target: a network and calibration images in, a bundle's files out."""

import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import onnx

from calibration.calibrate import calibrate
from calibration.graph import Graph, gate_name
from calibration.plan import Plan, QuantParams, Storage
from calibration.rounding import kernel_rows
from converters.writers.float_check import check_against_torch
from converters.writers.model_file import ModelFile
from converters.writers.onnx_graph import OnnxWriter, features_name, gate_output_name
from converters.writers.rewrites import with_sparse_branches
from edge.detection.branch import Branch, PatchConv
from edge.detection.bundle import Bundle
from edge.detection.heads import Head
from edge.detection.shapes import Size
from edge.detection.thin_head import ThinHead
from edge.model.architecture import IMAGE
from edge.model.network import Network
from targets import FLOAT, TARGETS
from targets.runtime import Pixels

CALIBRATION_IMAGES = 96  # more add time and memory, and little fidelity


@dataclass(frozen=True)
class Written:
    bundle: Bundle  # its model file is written; `write_bundle` adds the manifest
    float_layers: Sequence[str] = ()
    undelegated_operators: Sequence[str] | None = None
    int8_share: float = 0.0  # of the model file's multiply-adds
    layer_losses: Mapping[str, float] = field(default_factory=dict)  # each layer's share of the error at the heads


def _thin_head(plan: Plan, head: Head, lowest_code: int | None) -> ThinHead:
    def output_params(layer: str) -> QuantParams:
        params = plan.storage[layer].params
        if params is None or lowest_code is None:
            return QuantParams(1.0, 0)
        return QuantParams(params.scale, params.zero + lowest_code)

    branches = []
    for name in head.outputs:
        layers, parts = plan.graph.branch(name), []
        for layer in layers:
            kernel, bias = plan.graph.weights[layer.name]
            scale, zero = output_params(layer.sources[0]) if layer is layers[0] else (1, 0)
            weight = kernel_rows(kernel, 1)[0].T.contiguous() * scale
            parts.append(PatchConv(weight.numpy(), (bias - zero * weight.sum(0)).numpy(), zero))
        *convs, last = parts
        branches.append(Branch(features_name(name), last.weight, last.bias, tuple(convs)))
    return ThinHead(head, tuple(branches), gate_output_name(head), *output_params(gate_name(head)))


def _describe(
    network: Network, sizes: Sequence[Size], plan: Plan, target: str, file: ModelFile, folder: Path
) -> Written:
    heads = tuple(_thin_head(plan, head, file.lowest_code) for head in plan.graph.heads)
    model = file.name, file.companions, file.pixels_per_column
    names, resizable = network.architecture.class_names, not network.architecture.takes_one_size
    attention = any(layer.kind == "attention" for layer in network.architecture.layers)
    bundle = Bundle(folder, target, names, tuple(sizes), heads, *model, resizable=resizable, attention=attention)
    work = plan.graph.multiply_adds(sizes[0])
    float_layers = [name for name in plan.graph.weights if name not in plan.kernel_steps or name in file.float_layers]
    int8_share = sum(count for name, count in work.items() if name not in float_layers) / sum(work.values())
    return Written(bundle, float_layers, file.undelegated_operators, int8_share, plan.losses)


def _write_float(network: Network, graph: Graph, sizes: Sequence[Size], folder: Path) -> Written:
    plan = Plan(graph, dict.fromkeys([IMAGE, *graph.by_name], Storage(None)), {}, {})
    onnx.save(OnnxWriter(graph).model(), folder / "model.onnx")
    written = _describe(network, sizes, plan, FLOAT.name, ModelFile("model.onnx"), folder)
    check_against_torch(written.bundle, network)
    return written


def write_model(
    target: str, network: Network, sizes: Sequence[Size], images: Sequence[Pixels], folder: Path
) -> Written:
    """`images` are BGR, of any size, and at most CALIBRATION_IMAGES are used. The onnx target needs none."""
    if network.architecture.takes_one_size and len(sizes) > 1:
        raise ValueError("this network serves one size; take the sizes from Architecture.input_sizes")
    graph = Graph.of(network, sizes[0] if network.architecture.takes_one_size else None)
    if not (scheme := TARGETS[target].scheme):
        return _write_float(network, graph, sizes, folder)
    graph = graph if TARGETS[target].gpu_workers else with_sparse_branches(graph)
    writer = importlib.import_module(f"converters.writers.{target}")
    plan = calibrate(graph, images[:CALIBRATION_IMAGES], sizes, scheme)
    return _describe(network, sizes, plan, target, writer.write(plan, folder), folder)
