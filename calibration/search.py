"""Finding the ranges and gains with the least predicted error, once it is settled which layers have gains."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor

from calibration.error_model import ErrorModel
from calibration.graph import Graph
from calibration.plan import LAST_CODE, MIDDLE_CODE, SIGMOID, QuantParams
from calibration.shared_scales import MOVING, is_padded, sharing_groups
from edge.model.architecture import IMAGE, Activation
from edge.model.network import HOMOGENEOUS
from targets import Scheme

# The inverse of each gain is exact in 8 bits.
GAINS = LAST_CODE / torch.logspace(8, 0, 73, base=2).round().clamp(max=LAST_CODE).unique().flip(0)
USUAL_CAP = 8.0  # leaves room for channels that the images hardly excite
_STARVED = 10  # times the median channel's rounding error, at which a channel may pass that cap
_STEPS = (1.0, 0.7, 0.85, 0.95, 1.05, 1.2)
_NUDGES = [1 + step / 250 for step in range(-12, 13)]
_ROUNDS = 3


def even_gains(members: Sequence[ErrorModel]) -> tuple[Tensor, Tensor]:
    """The gain that would give each channel the widest one's range, and the most that it may have."""
    reach = torch.stack([model.top - model.floor for model in members]).amax(0).clamp(min=1e-6)
    even = reach.max() / reach
    # Ahead of a depthwise convolution, a channel that matters can be a thousandth the size of the next.
    noise = torch.stack([model.sensitivity for model in members]).sum(0) / even.clamp(max=USUAL_CAP) ** 2
    return even, torch.where((even > USUAL_CAP) & (noise > _STARVED * noise.median()), GAINS[-1], USUAL_CAP)


class Search:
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
            even, cap = even_gains(members)
            self.caps.append(cap)
            self.gains |= dict.fromkeys(unit, even.minimum(cap))
            if not scheme.integer_only:
                self.shifted |= {name for name in self._modelled(unit) if not is_padded(graph, name)}
        self.params_of: dict[str, QuantParams] = {}
        for group in self.groups:
            self.params_of |= dict.fromkeys(group, self._first_params(group))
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
        starved = (sums.clamp(min=-6) * gain * (gain > USUAL_CAP)).min().item()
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
            for top in (True, False):
                now = self.params_of[group[0]]
                options = dict.fromkeys(self._params(group, *ends) for ends in _moved(now, top))
                self.params_of |= dict.fromkeys(group, min(options, key=lambda params: self.total(group, params)))
        for name in self.sum_params_of:
            for top in (True, False):
                candidates = [QuantParams.spanning(*ends) for ends in _moved(self.sum_params_of[name], top)]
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
            scales = [now.scale * nudge for nudge in _NUDGES]
            scales += [self.sum_params_of[name].scale * SIGMOID.high for name in members]
            options = [QuantParams(scale, min(round(-now.low / scale), LAST_CODE)) for scale in scales]
            best = min(options, key=lambda params: self.total(group, params))
            self.params_of |= dict.fromkeys(group, best)
            for name in members:
                own = self.sum_params_of[name]
                scales = [own.scale * nudge for nudge in _NUDGES] + [best.scale / SIGMOID.high]
                options = [QuantParams(scale, own.zero) for scale in scales]
                self.sum_params_of[name] = min(options, key=lambda params: self.total([name], sum_params=params))


def _moved(params: QuantParams, top: bool) -> list[tuple[float, float]]:
    """The range with its top, or else its bottom, moved by each step."""
    return [(params.low, params.high * step) if top else (params.low * step, params.high) for step in _STEPS]
