"""Choosing how each output is stored: which stay in float, which get a gain for each channel, and their ranges."""

from collections.abc import Mapping

from calibration.error_model import ErrorModel
from calibration.graph import Graph
from calibration.plan import BYTES, GATE, Storage
from calibration.search import USUAL_CAP, Search, even_gains
from calibration.sensitivity import LayerStatistics
from calibration.shared_scales import is_mixed, only_added, only_attended, sharing_groups
from edge.model.architecture import IMAGE
from edge.model.network import HOMOGENEOUS
from targets import Scheme


def _equalisable(graph: Graph, models: Mapping[str, ErrorModel]) -> list[list[str]]:
    """Groups of layers that can share one gain per channel."""
    return [
        unit
        for unit in sharing_groups(graph, ["add"])
        if unit[-1] in models
        and not any(graph.by_name[name].kind not in ("conv", "add") or is_mixed(graph, name) for name in unit)
    ]


def _worth_equalising(
    graph: Graph, statistics: Mapping[str, LayerStatistics], models: Mapping[str, ErrorModel], scheme: Scheme
) -> list[list[str]]:
    """The groups that give the scheme's share of the benefit for the fewest values multiplied."""
    units = [unit for unit in _equalisable(graph, models) if not statistics[unit[0]].is_dense]
    if scheme.equalised_share == 1:
        return units
    plain, full = Search(graph, models, scheme, []), Search(graph, models, scheme, units)

    def benefit(unit: list[str]) -> float:
        return max(plain.total(unit) - full.total(unit), 0)

    def cost(unit: list[str]) -> int:
        layers = [graph.by_name[name] for name in unit]
        return sum(
            layer.channels * statistics[layer.name].attention[0].numel()
            for layer in layers
            if layer.activation not in HOMOGENEOUS or not scheme.integer_only
        )

    least_error = full.total(models)
    # One layer that is useless without gains must not make all the others look cheap to go without.
    chosen = [unit for unit in units if benefit(unit) > least_error]
    units = [unit for unit in units if unit not in chosen]
    wanted = scheme.equalised_share * sum(map(benefit, units))
    for unit in sorted(units, key=lambda unit: cost(unit) / max(benefit(unit), 1e-30)):
        if wanted > 0:
            chosen.append(unit)
            wanted -= benefit(unit)
    return chosen


def _has_fragile_stem(graph: Graph, models: Mapping[str, ErrorModel]) -> bool:
    """Whether the stem feeds a depthwise convolution such uneven channels that 8 bits there would cost the most."""
    stem, readers = graph.layers[0], graph.readers(graph.layers[0].name)
    is_depthwise = all(reader.groups == stem.channels and reader.activation == "silu" for reader in readers)
    return is_depthwise and stem.activation == "silu" and bool(even_gains([models[stem.name]])[1].max() > USUAL_CAP)


def choose_storage(
    graph: Graph, statistics: Mapping[str, LayerStatistics], scheme: Scheme
) -> tuple[dict[str, Storage], dict[str, float]]:
    """Every output's storage, and each layer's share of the predicted error."""
    models = {
        name: ErrorModel(measured, graph.by_name[name].activation)
        for name, measured in statistics.items()
        if scheme.integer_only or not (only_added(graph, name) or only_attended(graph, name))
    }
    if float_stem := _has_fragile_stem(graph, models):
        del models[graph.layers[0].name]
    equalised = _worth_equalising(graph, statistics, models, scheme)
    search = Search(graph, models, scheme, equalised)
    gains = {name: search.gains[name] for unit in equalised for name in unit}
    # Bytes do not fit a symmetric range, and an integer-only convolution cannot give floats.
    storage = {IMAGE: Storage(None if scheme.symmetric or (float_stem and scheme.integer_only) else BYTES)}
    for layer in graph.body:
        name, params = layer.name, search.params_of.get(layer.name)
        if name in graph.gates and not scheme.symmetric:
            params = GATE
        shift = params.low - models[name].floor * gains[name] if params and name in search.shifted else None
        storage[name] = Storage(params, gains.get(name), shift, search.sum_params_of.get(name))
    losses = {name: search.total([name]) for name in models}
    return storage, {name: loss / max(sum(losses.values()), 1e-30) for name, loss in losses.items()}
