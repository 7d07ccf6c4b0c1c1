"""The pruned network, with each convolution refitted so that it starts close to the original."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch
from torch import Tensor, nn

from calibration.graph import Graph, Weights
from calibration.refit import fit_convolution
from calibration.sensitivity import LayerStatistics
from converters.tuning.slimming import Slimming
from edge.model.architecture import IMAGE
from edge.model.network import Conv, Network, last_uses

_LEAST_GAIN = 1e-3  # of a batch norm; a channel that training has turned off would divide by zero


def _kept_outputs(graph: Graph, slimming: Slimming, name: str) -> Weights:
    return Weights(*(tensor[slimming.channels(graph, name)] for tensor in graph.weights[name]))


def cut(graph: Graph, slimming: Slimming) -> Graph:
    """The graph without what it gives up, and with nothing done to make up for that."""
    layers, weights = [], {}
    for layer in graph.layers:
        channels = len(slimming.channels(graph, layer.name))
        groups = channels if graph.is_depthwise(layer) else layer.groups
        activation = "relu" if layer.name in slimming.relu else layer.activation
        layers.append(replace(layer, channels=channels, groups=groups, activation=activation))
        if layer.kind == "conv":
            kernel, bias = _kept_outputs(graph, slimming, layer.name)
            inputs = slimming.channels(graph, layer.sources[0]) if layer.groups == 1 else slice(None)
            weights[layer.name] = Weights(kernel[:, inputs], bias)
    return replace(graph, layers=tuple(layers), weights=weights)


@torch.no_grad()
def refitted(
    graph: Graph, slimming: Slimming, canvases: Sequence[Tensor], statistics: Mapping[str, LayerStatistics]
) -> Graph:
    pruned, random = cut(graph, slimming), torch.Generator().manual_seed(0)
    weights = dict(pruned.weights)
    pruned = replace(pruned, weights=weights)  # so that each layer runs as it was refitted
    exact, slim, finished = {IMAGE: list(canvases)}, {IMAGE: list(canvases)}, last_uses(graph.layers)
    for original, layer in zip(graph.layers, pruned.layers, strict=True):
        source = layer.sources[0]
        measured = statistics.get(layer.name, statistics.get(source))
        if layer.kind == "conv" and measured and not measured.is_dense:
            wanted, read = _kept_outputs(graph, slimming, layer.name), exact[source]
            if graph.is_depthwise(original):
                read = [values[:, slimming.channels(graph, source)] for values in read]
            fit = fit_convolution(layer, wanted, weights[layer.name], read, slim[source], measured.attention, random)
            weights[layer.name] = fit.weights(fit.solve()[0])
        if graph.readers(layer.name):
            exact[layer.name], slim[layer.name] = graph.apply_to_all(original, exact), pruned.apply_to_all(layer, slim)
        for name in finished[layer.name]:
            del exact[name], slim[name]
    return pruned


def _unfold(conv: Conv, weights: Weights, norm: nn.BatchNorm2d, rows: Tensor) -> None:
    """Make `conv` compute `weights`, with the scales of those `rows` of the original's batch norm."""
    scale, shift, variance = (norm.state_dict()[key][rows] for key in ("weight", "bias", "running_var"))
    scale = torch.where(scale.abs() < _LEAST_GAIN, _LEAST_GAIN, scale)
    gain = scale / (variance + norm.eps).sqrt()
    state = {"weight": scale, "bias": shift, "running_var": variance, "running_mean": (shift - weights.bias) / gain}
    assert conv.norm
    conv.norm.load_state_dict(state, strict=False)
    conv.conv.load_state_dict({"weight": weights.kernel / gain[:, None, None, None]})


def as_network(graph: Graph, slimming: Slimming, original: Network) -> Network:
    """The inverse of `Graph.of`, for a graph that `slimming` made of `original`. Slices stay folded."""
    before, whole = original.architecture, Graph.of(original)
    was, outputs = {layer.name: layer for layer in before.layers}, before.head_outputs
    layers = [was[layer.name] if layer.name in outputs else layer for layer in graph.layers]
    layers = [layer for layer in layers if layer.name not in graph.gates]
    network = Network(replace(before, name=f"{before.name}-tuned", layers=tuple(layers))).eval()
    for layer in (layer for layer in layers if layer.kind == "conv"):
        conv, (kernel, bias) = network.conv(layer.name), graph.weights[layer.name]
        if layer.sources == (IMAGE,):
            order, white = before.preprocessing
            kernel = (kernel.flip(1) if order == "RGB" else kernel) * (255 / white)
        if layer.name in outputs and (logits := outputs[layer.name].logit_order(graph.classes)):
            kernel, bias = (tensor[[*map(logits.index, range(layer.channels))]] for tensor in (kernel, bias))
        if layer.norm:
            old = was[layer.name]
            norm = original.conv(old.sources[0] if old.kind == "slice" else old.name).norm
            assert norm
            rows = old.start + slimming.channels(whole, layer.name)
            _unfold(conv, Weights(kernel, bias), norm, rows)
        else:
            conv.conv.load_state_dict({"weight": kernel, "bias": bias})
    return network
