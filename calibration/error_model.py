"""The error that storing one layer's output causes at the detections, predicted from its survey."""

from functools import cached_property

import torch
from torch import Tensor

from calibration.plan import SIGMOID, Grid
from calibration.survey import LayerSurvey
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
    def __init__(self, survey: LayerSurvey, activation: Activation, *, headroom: bool = False) -> None:
        self._survey, self._activation = survey, activation
        self.activate = ACTIVATIONS[activation]
        self.sensitivity = survey.sensitivity
        self.sums, self.shares = _summarise(survey.samples)
        if headroom:
            self.sums = _with_headroom(self.sums, survey.samples.unflatten(0, (len(survey.attention), -1)))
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
        return ErrorModel(self._survey, self._activation, headroom=True)

    def _second_rounding(self, grid: Grid, gain: Tensor, sum_grid: Grid) -> Tensor:
        """Rounded sums take few values, so the error of rounding again depends on how the two grids line up."""
        gained = sum_grid.snap(self.sums * gain)
        codes = SIGMOID.snap((gained / gain).sigmoid_()).mul_(gained).div_(grid.scale)
        mean_square = self.shares @ codes.sub_(codes.round()).square_()
        return (mean_square.unsqueeze(-2) if gain.ndim > 1 else mean_square) * (grid.scale / gain) ** 2

    def error(self, grid: Grid, gain: Tensor, shifted: bool, sum_grid: Grid | None) -> Tensor:
        """Per channel. `gain` is (channels,), or (candidates, 1, 1) for a row of errors each."""
        low = self.floor if shifted else grid.low / gain
        high = low + (grid.high - grid.low) / gain
        kept, noise = self.values, self.rounded_share * (grid.scale / gain) ** 2
        if sum_grid:
            if self._activation == "silu":
                noise = 12 * self._second_rounding(grid, gain, sum_grid)
            kept = self.activate(self.sums.clamp(sum_grid.low / gain, sum_grid.high / gain))
            noise = noise + self.slope_squared * (sum_grid.scale / gain) ** 2 + self.sigmoid_noise
        clipping = self.shares @ (kept.clamp(low, high) - self.values).square_()
        return self.sensitivity * (CLIPPING_PENALTY * clipping + noise.view_as(clipping) / 12)
