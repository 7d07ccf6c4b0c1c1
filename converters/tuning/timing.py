"""How long each layer takes in INT8 on this machine, from OpenVINO's counters."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from statistics import median
from typing import Any

import numpy as np
import openvino

from calibration.graph import Graph
from calibration.plan import BYTES, Plan, QuantParams, Storage
from calibration.shared_scales import only_added, only_attended
from converters.tuning.slimming import Costs
from converters.writers.intel import IntelWriter
from edge.detection.shapes import Size
from edge.model.architecture import IMAGE
from edge.model.network import HOMOGENEOUS
from targets.openvino import cpu_settings

_RUNS = 30
_ANY_PARAMS = QuantParams.spanning(-0.3, 10)  # speed does not depend on the values


def _request(graph: Graph, size: Size) -> Any:
    storage = {
        layer.name: Storage(None if only_added(graph, layer.name) or only_attended(graph, layer.name) else _ANY_PARAMS)
        for layer in graph.body
    }
    steps = {name: weights.kernel.abs().amax((1, 2, 3)) / 63 + 1e-9 for name, weights in graph.weights.items()}
    core = openvino.Core()
    plan = Plan(graph, storage | {IMAGE: Storage(BYTES)}, steps, {})
    model = core.read_model(IntelWriter(plan).model().SerializeToString())
    model.reshape([1, size.height, size.width, 3])
    request = core.compile_model(model, "CPU", cpu_settings(1) | {"PERF_COUNT": True}).create_infer_request()
    pixels = request.get_input_tensor().data
    pixels[...] = np.random.default_rng(0).integers(0, 256, pixels.shape)
    return request


def inference_seconds(graphs: Sequence[Graph], size: Size) -> list[float]:
    """One thread's CPU time for each graph. They take turns, so that other load falls on all alike."""
    requests = [_request(graph, size) for graph in graphs]

    def timed(request: Any) -> float:
        request.infer(share_outputs=True)  # fills the caches, as in a stream
        started = time.process_time()
        request.infer(share_outputs=True)
        return time.process_time() - started

    rounds = [[timed(request) for request in requests] for _ in range(_RUNS)]
    return [median(times) for times in zip(*rounds, strict=True)]


def _with_relu(graph: Graph) -> Graph:
    layers = (layer if layer.activation == "linear" else replace(layer, activation="relu") for layer in graph.layers)
    return replace(graph, layers=tuple(layers))


def _layer_shares(graph: Graph, size: Size) -> dict[str, float]:
    """Each convolution's share of the inference time."""
    request, names = _request(graph, size), sorted(graph.multiply_adds(size), key=len, reverse=True)
    # The counters give running means, so single runs are recovered from them: their median ignores interruptions.
    totals = defaultdict[str, list[float]](lambda: [0.0])
    for run in range(1, _RUNS + 1):
        request.infer(share_outputs=True)
        for node in request.profiling_info:
            totals[node.node_name].append(node.real_time.total_seconds() * run)
    seconds = {node: max(float(np.median(np.diff(sums))), 0) for node, sums in totals.items()}
    shares = dict.fromkeys(names, 0.0)
    for node, spent in seconds.items():
        if name := next((name for name in names if node.startswith(name)), None):
            shares[name] += spent / sum(seconds.values())
    return shares


def measure_costs(graph: Graph, size: Size) -> Costs:
    cheap = _with_relu(graph)
    whole, without = inference_seconds([graph, cheap], size)
    convolutions = min(without / whole, 1)
    work = graph.multiply_adds(size)
    values = {
        layer.name: work[layer.name] / graph.weights[layer.name].kernel[0].numel()
        for layer in graph.body
        if layer.activation not in HOMOGENEOUS
    }
    return Costs(
        {name: share * convolutions for name, share in _layer_shares(cheap, size).items()},
        {name: (1 - convolutions) * count / sum(values.values()) for name, count in values.items()},
    )
