"""The slimmed network, with each convolution refitted so that it starts close to the original."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from calibration.graph import Graph, Weights
from calibration.refit import fit_convolution
from calibration.sensitivity import LayerStatistics
from converters.tuning.slimming import Slimming
from edge.model.architecture import IMAGE, Architecture
from edge.model.network import Network, last_uses


def _kept_outputs(graph: Graph, slimming: Slimming, name: str) -> Weights:
    return Weights(*(tensor[slimming.channels(graph, name)] for tensor in graph.weights[name]))


def cut(graph: Graph, slimming: Slimming) -> Graph:
    """The graph without what it gives up, and with nothing done to make up for that."""
    layers = tuple(
        replace(
            layer,
            channels=len(slimming.channels(graph, layer.name)),
            activation="relu" if layer.name in slimming.relu else layer.activation,
            norm=False,  # small batches of one scene would give batch norm poor statistics
        )
        for layer in graph.layers
    )
    weights = {}
    for name in graph.weights:
        kernel, bias = _kept_outputs(graph, slimming, name)
        weights[name] = Weights(kernel[:, slimming.channels(graph, graph.by_name[name].sources[0])], bias)
    return Graph(layers, weights, graph.heads, graph.classes)


@torch.no_grad()
def slimmed_graph(
    graph: Graph, slimming: Slimming, canvases: Sequence[Tensor], statistics: Mapping[str, LayerStatistics]
) -> Graph:
    student, random = cut(graph, slimming), torch.Generator().manual_seed(0)
    student = replace(student, weights=(weights := dict(student.weights)))
    exact, slim, finished = {IMAGE: list(canvases)}, {IMAGE: list(canvases)}, last_uses(graph.layers)
    for original, layer in zip(graph.layers, student.layers, strict=True):
        if layer.kind == "conv":
            source, wanted = layer.sources[0], _kept_outputs(graph, slimming, layer.name)
            attention = statistics[layer.name if layer.name in statistics else source].attention
            fit = fit_convolution(layer, wanted, weights[layer.name], exact[source], slim[source], attention, random)
            weights[layer.name] = fit.weights(fit.solve()[0])
        if graph.readers(layer.name):
            exact[layer.name], slim[layer.name] = graph.apply_to_all(original, exact), student.apply_to_all(layer, slim)
        for name in finished[layer.name]:
            del exact[name], slim[name]
    return student


def as_network(graph: Graph, name: str, class_names: Sequence[str]) -> Network:
    """The inverse of `Graph.of`, for a graph whose layers have no batch norm."""
    layers = tuple(layer for layer in graph.layers if layer.name not in graph.gates)
    network = Network(Architecture(name, layers, graph.heads, tuple(class_names)))
    for layer in layers:
        if layer.kind == "conv":
            kernel, bias = graph.weights[layer.name]
            kernel = kernel.flip(1) * 255 if layer.sources == (IMAGE,) else kernel
            network.conv(layer.name).conv.load_state_dict({"weight": kernel, "bias": bias})
    return network
