"""The error that storing one layer's output causes at the detections, predicted from its statistics."""

from functools import cached_property

import torch
from torch import Tensor

from calibration.plan import SIGMOID, QuantParams
from calibration.sensitivity import LayerStatistics
from edge.model.architecture import Activation
from edge.model.network import ACTIVATIONS

# Clipping errs the same way at neighbouring positions, so it adds up where rounding averages out.
CLIPPING_PENALTY = 3.0
TAIL_STRETCH, STRETCH = 1.5, 1.1
_RARE_SHARE = 0.125  # of the images
_TAIL_POINTS = 48
_MIDDLE_POINTS = 96


def _summarise(samples: Tensor) -> tuple[Tensor, Tensor]:
    """A few of each channel's sorted samples, dense in both tails, and the share of samples that each stands for."""
    count = len(samples)
    tail = torch.logspace(0, torch.tensor(count / 20).log10().item(), _TAIL_POINTS).long()
    edges = torch.cat([torch.linspace(0, count, _MIDDLE_POINTS).long(), tail, count - tail]).unique()
    ordered = torch.from_numpy(samples.T.contiguous().numpy())
    ordered.numpy().sort(axis=1)  # several times faster than torch's sort
    return ordered[:, (edges[:-1] + edges[1:]) // 2].T.contiguous(), edges.diff() / count


def _with_headroom(points: Tensor, images: Tensor) -> Tensor:
    """Widen each channel, and most where only a few images reach: it will go further still on new ones."""
    low, high = images.amin(1).quantile(_RARE_SHARE, dim=0), images.amax(1).quantile(1 - _RARE_SHARE, dim=0)
    return torch.lerp(images.mean((0, 1)), torch.lerp(points.clamp(low, high), points, TAIL_STRETCH), STRETCH)


class ErrorModel:
    def __init__(self, measured: LayerStatistics, activation: Activation, *, headroom: bool = False) -> None:
        self._statistics, self._activation = measured, activation
        self.activate = ACTIVATIONS[activation]
        self.sensitivity = measured.sensitivity
        self.sums, self.shares = _summarise(measured.samples)
        if headroom:
            self.sums = _with_headroom(self.sums, measured.samples.unflatten(0, (len(measured.attention), -1)))
        sums = self.sums.clone().requires_grad_()
        values = self.activate(sums)
        self.slope_squared = self.shares @ torch.autograd.grad(values.sum(), sums)[0].square()
        self.values = values.detach()
        self.rounded_share = self.shares @ (self.values != 0).float()
        self.sigmoid_noise = self.shares @ self.sums.square() * SIGMOID.scale**2
        self.floor, self.top = self.values.amin(0), self.values.amax(0)
        if activation != "linear" and self.activate(torch.tensor(-100.0)).abs() < 1e-6:
            # The activation has a minimum, which any channel may reach on other images.
            self.floor = self.activate(torch.linspace(-4, 0, 401)).min().expand_as(self.top)

    @cached_property
    def per_channel(self) -> "ErrorModel":
        """The model for a layer with gains: a range fitted to one channel needs headroom that a shared one does not."""
        return ErrorModel(self._statistics, self._activation, headroom=True)

    def _second_rounding(self, params: QuantParams, gain: Tensor, sum_params: QuantParams) -> Tensor:
        """Rounded sums take few values, so the error of rounding again depends on how the two scales line up."""
        gained = sum_params.snap(self.sums * gain)
        codes = SIGMOID.snap((gained / gain).sigmoid_()).mul_(gained).div_(params.scale)
        mean_square = self.shares @ codes.sub_(codes.round()).square_()
        return (mean_square.unsqueeze(-2) if gain.ndim > 1 else mean_square) * (params.scale / gain) ** 2

    def error(self, params: QuantParams, gain: Tensor, shifted: bool, sum_params: QuantParams | None) -> Tensor:
        """Per channel. `gain` is (channels,), or (candidates, 1, 1) for a row of errors each."""
        low = self.floor if shifted else params.low / gain
        high = low + (params.high - params.low) / gain
        kept, noise = self.values, self.rounded_share * (params.scale / gain) ** 2
        if sum_params:
            if self._activation == "silu":
                noise = 12 * self._second_rounding(params, gain, sum_params)
            kept = self.activate(self.sums.clamp(sum_params.low / gain, sum_params.high / gain))
            noise = noise + self.slope_squared * (sum_params.scale / gain) ** 2 + self.sigmoid_noise
        clipping = self.shares @ (kept.clamp(low, high) - self.values).square_()
        return self.sensitivity * (CLIPPING_PENALTY * clipping + noise.view_as(clipping) / 12)
