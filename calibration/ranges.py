"""Choosing how each output is stored: its range and its channels' gains, by least predicted error."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor

from calibration.error_model import ErrorModel
from calibration.graph import Graph
from calibration.plan import BYTES, GATE, LAST_CODE, MIDDLE_CODE, SIGMOID, QuantParams, Storage
from calibration.sensitivity import LayerStatistics
from calibration.shared_scales import MOVING, is_mixed, is_padded, only_added, only_attended, sharing_groups
from edge.model.architecture import IMAGE, Activation
from edge.model.network import HOMOGENEOUS
from targets import Scheme

# The inverse of each gain is exact in 8 bits.
GAINS = LAST_CODE / torch.logspace(8, 0, 73, base=2).round().clamp(max=LAST_CODE).unique().flip(0)
_USUAL_CAP = 8.0  # leaves room for channels that the images hardly excite
_STARVED = 10  # times the median channel's rounding error, at which a channel may pass that cap
_STEPS = (1.0, 0.7, 0.85, 0.95, 1.05, 1.2)
_NUDGES = [1 + step / 250 for step in range(-12, 13)]
_ROUNDS = 3


def _even_gains(members: Sequence[ErrorModel]) -> tuple[Tensor, Tensor]:
    """The gain that would give each channel the widest one's range, and the most that it may have."""
    reach = torch.stack([model.top - model.floor for model in members]).amax(0).clamp(min=1e-6)
    even = reach.max() / reach
    # Ahead of a depthwise convolution, a channel that matters can be a thousandth the size of the next.
    noise = torch.stack([model.sensitivity for model in members]).sum(0) / even.clamp(max=_USUAL_CAP) ** 2
    return even, torch.where((even > _USUAL_CAP) & (noise > _STARVED * noise.median()), GAINS[-1], _USUAL_CAP)


class _Search:
    """Coordinate descent over ranges, which concats share, and gains, which adds share."""

    def __init__(self, graph: Graph, models: Mapping[str, ErrorModel], scheme: Scheme, equalised: Sequence[list[str]]):
        gained = {name for unit in equalised for name in unit}
        models = {name: model.per_channel if name in gained else model for name, model in models.items()}
        self.models, self.scheme, self.equalised = models, scheme, equalised
        self.groups = [group for group in sharing_groups(graph, MOVING) if self._modelled(group)]
        self.gains = {name: torch.ones_like(model.top) for name, model in models.items()}
        self.shifted: set[str] = set()
        self.caps: list[Tensor] = []  # for each unit's gains
        for unit in equalised:
            members = [models[name] for name in self._modelled(unit)]
            even, cap = _even_gains(members)
            self.caps.append(cap)
            self.gains |= dict.fromkeys(unit, even.minimum(cap))
            if not scheme.integer_only:
                self.shifted |= {name for name in self._modelled(unit) if not is_padded(graph, name)}
        self.params_of = {
            name: params for group in self.groups for params in [self._first_params(group)] for name in group
        }
        self.sum_params_of = {
            name: self._first_sum_params(name, graph.by_name[name].activation)
            for name in models
            if scheme.integer_only and graph.by_name[name].activation not in ("linear", "relu")
            if graph.by_name[name].sources[0] in (IMAGE, *self.params_of)  # or it runs in float
        }
        for _ in range(_ROUNDS):
            self._improve()
        if self.sum_params_of:
            self._line_up()

    def _modelled(self, names: Iterable[str]) -> list[str]:
        return [name for name in names if name in self.models]

    def _params(self, group: list[str], low: float, high: float) -> QuantParams:
        all_shifted = self.shifted.issuperset(self._modelled(group))
        if self.scheme.symmetric:
            return QuantParams(max(high if all_shifted else max(high, -low), 1e-3) / (MIDDLE_CODE - 1), MIDDLE_CODE)
        return QuantParams.spanning(0 if all_shifted else low, high)

    def _first_params(self, group: list[str]) -> QuantParams:
        low, high = 0.0, 0.0
        for name in self._modelled(group):
            floor, top = (ends * self.gains[name] for ends in (self.models[name].floor, self.models[name].top))
            if name in self.shifted:
                top = (top - floor) / (2 if self.scheme.symmetric else 1)
            low, high = min(low, floor.min().item()), max(high, top.max().item())
        return self._params(group, low, high)

    def _first_sum_params(self, name: str, activation: Activation) -> QuantParams:
        sums, gain = self.models[name].sums, self.gains[name]
        # The other activations are flat below -6.
        low = (sums * gain).min().item() if activation in HOMOGENEOUS else max(sums.min().item(), -6)
        starved = (sums.clamp(min=-6) * gain * (gain > _USUAL_CAP)).min().item()
        return QuantParams.spanning(min(low, starved), (sums * gain).max().item())

    def error(
        self,
        name: str,
        params: QuantParams | None = None,
        sum_params: QuantParams | None = None,
        gain: Tensor | None = None,
    ) -> Tensor:
        """Per channel, with the given parts in place of the current ones."""
        gain = self.gains[name] if gain is None else gain
        sum_params = sum_params or self.sum_params_of.get(name)
        return self.models[name].error(params or self.params_of[name], gain, name in self.shifted, sum_params)

    def total(
        self, names: Iterable[str], params: QuantParams | None = None, sum_params: QuantParams | None = None
    ) -> float:
        return sum(self.error(name, params, sum_params).sum().item() for name in self._modelled(names))

    def _improve(self) -> None:
        for group in self.groups:
            for end in (1, 0):
                now = self.params_of[group[0]]
                options = dict.fromkeys(self._params(group, *ends) for ends in _moved(now, end))
                self.params_of |= dict.fromkeys(group, min(options, key=lambda params: self.total(group, params)))
        for name in self.sum_params_of:
            for end in (1, 0):
                candidates = [QuantParams.spanning(*ends) for ends in _moved(self.sum_params_of[name], end)]
                self.sum_params_of[name] = min(candidates, key=lambda params: self.total([name], sum_params=params))
        for unit, cap in zip(self.equalised, self.caps, strict=True):
            gains = GAINS[cap.max() >= GAINS]
            errors = torch.stack([self.error(name, gain=gains[:, None, None]) for name in self._modelled(unit)]).sum(0)
            self.gains |= dict.fromkeys(unit, gains[errors.masked_fill(gains[:, None] > cap, torch.inf).argmin(0)])

    def _line_up(self) -> None:
        """Small changes of scale that spare the activation's output most of its rounding.

        Far above zero SiLU only multiplies by the sigmoid's last code, so scales in that ratio round nothing there.
        """
        for group in self.groups:
            members, now = [name for name in group if name in self.sum_params_of], self.params_of[group[0]]
            scales = [now.scale * nudge for nudge in _NUDGES] + [
                self.sum_params_of[name].scale * SIGMOID.high for name in members
            ]
            options = [QuantParams(scale, min(round(-now.low / scale), LAST_CODE)) for scale in scales]
            self.params_of |= dict.fromkeys(group, best := min(options, key=lambda params: self.total(group, params)))
            for name in members:
                own = self.sum_params_of[name]
                scales = [own.scale * nudge for nudge in _NUDGES] + [best.scale / SIGMOID.high]
                options = [QuantParams(scale, own.zero) for scale in scales]
                self.sum_params_of[name] = min(options, key=lambda params: self.total([name], sum_params=params))


def _moved(params: QuantParams, end: int) -> list[tuple[float, float]]:
    return [(params.low, params.high * step) if end else (params.low * step, params.high) for step in _STEPS]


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
    plain, full = _Search(graph, models, scheme, []), _Search(graph, models, scheme, units)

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
    return is_depthwise and stem.activation == "silu" and bool(_even_gains([models[stem.name]])[1].max() > _USUAL_CAP)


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
    search = _Search(graph, models, scheme, equalised)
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
