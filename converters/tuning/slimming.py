"""Choosing what to give up: channels and costly activations, in order of least damage for the time saved."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor

from calibration.graph import Graph
from calibration.sensitivity import LayerStatistics
from converters.tuning.coupling import passes_channels, prunable_groups
from edge.model.architecture import IMAGE, Layer
from edge.model.network import ACTIVATIONS, HOMOGENEOUS

VECTOR_WIDTH = 16  # channels; runtimes round a layer's width up to this


@dataclass(frozen=True)
class Costs:
    """Shares of the original's inference time."""

    convolutions: Mapping[str, float]
    activations: Mapping[str, float]  # what ReLU would save


@dataclass
class Slimming:
    kept: dict[str, Tensor] = field(default_factory=dict)  # the channels of each layer that loses some
    relu: set[str] = field(default_factory=set)

    def channels(self, graph: Graph, name: str) -> Tensor:
        """Which of a layer's original output channels remain."""
        if name == IMAGE:
            return torch.arange(graph.input_channels)
        layer = graph.by_name[name]
        if not passes_channels(graph, layer):
            return self.kept.get(name, torch.arange(layer.channels))
        parts, offset = [], 0
        for source in layer.sources:
            parts.append(self.channels(graph, source) + offset)
            offset += graph.by_name[source].channels if source != IMAGE else graph.input_channels
        return torch.cat(parts)


def _outputs(layer: Layer, measured: LayerStatistics) -> Tensor:
    """Sampled outputs, centred, and scaled so that their squares are errors at the detections."""
    values = ACTIVATIONS[layer.activation](measured.samples)
    return (values - values.mean(0)) * (measured.sensitivity / len(values)).sqrt()


def rank_channels(covariance: Tensor) -> tuple[Tensor, list[float]]:
    """Channels by how much of the rest each explains, and the variance left unexplained by the first 0, 1, 2, ..."""
    left, order, damage = covariance.double().clone(), list[int](), []
    floor = left.trace() * 1e-9 + 1e-30
    for _ in range(len(left)):
        damage.append(left.trace().item())
        explained = left.square().sum(0) / (left.diagonal().abs() + floor)
        explained[order] = -1
        order.append(best := int(explained.argmax()))
        left -= torch.outer(left[best], left[best]) / (left[best, best].abs() + floor)
    return torch.tensor(order), [*damage, 0.0]


def _relu_damage(layer: Layer, measured: LayerStatistics) -> float:
    exact, cheap = _outputs(layer, measured), measured.samples.relu()
    cheap -= cheap.mean(0)
    explained = (exact * cheap).sum(0).square() / (cheap.square().sum(0) + 1e-12)
    return float(exact.square().sum() - explained.sum())


class _Budget:
    """The time that a network takes with fewer channels, as a share of the original's."""

    def __init__(self, graph: Graph, costs: Costs) -> None:
        self.graph, self.costs = graph, costs
        self.convs = [layer for layer in graph.body if layer.kind == "conv"]
        self.passing = {layer.name for layer in graph.layers if passes_channels(graph, layer)}
        self.inputs = {layer.name: self._width(layer.sources[0], {}) for layer in self.convs}

    def _width(self, name: str, widths: Mapping[str, int]) -> int:
        layer = self.graph.by_name.get(name)
        if layer and name in self.passing:
            return sum(self._width(source, widths) for source in layer.sources)
        return widths.get(name, layer.channels if layer else 3)

    def time(self, widths: Mapping[str, int], relu: set[str]) -> float:
        total = 1 - sum(self.costs.convolutions.values()) - sum(self.costs.activations.values())
        for layer in self.convs:
            inputs = self._width(layer.sources[0], widths) / self.inputs[layer.name] if layer.groups == 1 else 1
            activation = 0 if layer.name in relu else self.costs.activations.get(layer.name, 0)
            outputs = self._width(layer.name, widths) / layer.channels
            total += (self.costs.convolutions[layer.name] * inputs + activation) * outputs
        return total


def choose_slimming(graph: Graph, statistics: Mapping[str, LayerStatistics], costs: Costs, speedup: float) -> Slimming:
    """Stops short of `speedup` if every layer is down to one vector of channels."""
    rankings = {}
    dense = {name for name, measured in statistics.items() if measured.is_dense}  # they have too few samples to refit
    for unit in prunable_groups(graph, dense):
        outputs = [_outputs(graph.by_name[name], statistics[name]) for name in unit if name in statistics]
        rankings[tuple(unit)] = rank_channels(torch.stack([part.T @ part for part in outputs]).sum(0))
    relu_damage = {
        layer.name: _relu_damage(layer, statistics[layer.name])
        for layer in graph.body
        if layer.activation not in HOMOGENEOUS
        and not dense & {each.name for each in (layer, *graph.readers(layer.name))}
    }
    budget, relu = _Budget(graph, costs), set[str]()
    widths = {name: graph.by_name[name].channels for unit in rankings for name in unit}
    while (now := budget.time(widths, relu)) > 1 / speedup:
        options = [(damage, widths, relu | {name}) for name, damage in relu_damage.items() if name not in relu]
        for names, (_, unexplained) in rankings.items():
            width = widths[names[0]]
            if narrower := (width - 1) // VECTOR_WIDTH * VECTOR_WIDTH:
                options.append(
                    (unexplained[narrower] - unexplained[width], widths | dict.fromkeys(names, narrower), relu)
                )
        if not options:
            break
        _, widths, relu = min(options, key=lambda option: option[0] / max(now - budget.time(*option[1:]), 1e-9))
    kept = {name: order[: widths[name]].sort()[0] for names, (order, _) in rankings.items() for name in names}
    return Slimming(kept, relu)
