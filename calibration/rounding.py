"""Refitting one convolution to its quantised input, and rounding its kernel."""

import torch
from torch import Tensor

from calibration.graph import Weights

RIDGE = 0.05  # of the inputs' mean variance: how firmly the refit keeps to the trained weights
LARGEST_WEIGHT = 127
LARGEST_PAIR = 128  # 255 * 128 still fits 16 bits
_BLOCK = 64


def kernel_rows(kernel: Tensor, groups: int) -> Tensor:
    """For each group, a row for each of its output channels, with input channels running fastest."""
    return kernel.permute(0, 2, 3, 1).reshape(groups, len(kernel) // groups, -1)


class Regression:
    """Collects input patches and the float network's outputs for them, both as (groups, positions, values)."""

    def __init__(self, start: Weights, groups: int) -> None:
        self.kernel, self.bias = kernel_rows(start.kernel, groups), start.bias.view(groups, 1, -1)
        self._shape, (_, outputs, self._inputs) = start.kernel.shape, self.kernel.shape
        self._pending: list[Tensor] = []
        self._centre: Tensor | None = None
        self._moments = torch.zeros(groups, self._inputs + 1, self._inputs + 1 + outputs, dtype=torch.float64)

    def add(self, patches: Tensor, targets: Tensor, counts: Tensor) -> None:
        if self._centre is None:
            self._centre = patches.mean(1, keepdim=True)  # float32 sums of squares lose the variance unless centred
        residuals = targets - torch.baddbmm(self.bias, patches, self.kernel.mT)
        rows = torch.cat([patches - self._centre, torch.ones_like(patches[..., :1]), residuals], dim=2)
        self._pending.append(rows.mul_(counts.sqrt()[:, None]))
        if sum(rows.shape[1] for rows in self._pending) > 4096:
            self._flush()

    def _flush(self) -> None:
        if self._pending:
            rows, self._pending = torch.cat(self._pending, dim=1), []
            self._moments += rows[..., : self._inputs + 1].mT @ rows

    def _averages(self) -> Tensor:
        """Their last row holds the means."""
        return self._moments / self._moments[0, self._inputs, self._inputs]

    def solve(self) -> tuple[Tensor, Tensor]:
        """The refitted kernel's rows, and the damped covariance of the inputs."""
        self._flush()
        inputs, moments = self._inputs, self._averages()
        means = moments[:, inputs:]
        centred = moments[:, :inputs] - means[..., :inputs].mT @ means
        covariance = centred[..., :inputs]
        variances = covariance.diagonal(dim1=1, dim2=2)
        variances.add_(RIDGE * variances.mean(1, keepdim=True) + 1e-8)
        change = torch.cholesky_solve(centred[..., inputs + 1 :], torch.linalg.cholesky(covariance))
        return self.kernel + change.mT.float(), covariance

    def weights(self, rows: Tensor) -> Weights:
        """The kernel of these rows, and the bias that leaves it with no error on average."""
        assert self._centre is not None
        inputs, means = self._inputs, self._averages()[:, self._inputs :].float()
        bias = self.bias + means[..., inputs + 1 :] - (means[..., :inputs] + self._centre) @ (rows - self.kernel).mT
        return Weights(rows.flatten(0, 1).unflatten(1, (*self._shape[2:], -1)).permute(0, 3, 1, 2), bias.flatten())


def with_floor(steps: Tensor) -> Tensor:
    """A dead channel's bias must still fit 32 bits."""
    return steps.clamp(min=steps.max().item() * 1e-3 + 1e-12)


def round_kernel(kernel: Tensor, covariance: Tensor, channels: int, saturates: bool) -> tuple[Tensor, Tensor]:
    """Round column by column, passing each error on to the columns not yet rounded (Frantar et al., GPTQ).

    The kernel is from `kernel_rows`, with `channels` inputs a group. Gives the integers and each row's step.

    CPUs without VNNI add the products of channels 2i and 2i + 1 in 16 bits. Bounding each such pair's sum rules out
    saturation, and costs much less than bounding each weight to 7 bits.
    """
    saturates = saturates and channels > 1  # depthwise kernels widen their products first
    paired = saturates and channels % 2 == 0
    largest = LARGEST_PAIR // 2 if saturates and not paired else LARGEST_WEIGHT
    steps = kernel.abs().amax(2) / largest
    if paired:
        steps = steps.maximum(kernel.unflatten(2, (-1, 2)).sum(3).abs().amax(2) / LARGEST_PAIR)
    steps = with_floor(steps)

    order = covariance.diagonal(dim1=1, dim2=2).mean(0).argsort(descending=True)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(covariance[:, order][..., order]))
    feedback = torch.linalg.cholesky(inverse, upper=True).float()
    feedback /= feedback.diagonal(dim1=1, dim2=2)[..., None].clone()
    wanted = (kernel / steps[..., None]).mT[:, order].contiguous()
    rounded = torch.zeros_like(wanted)
    for start in range(0, len(order), _BLOCK):
        end = start + _BLOCK
        for index, column in enumerate(order[start:end].tolist(), start):
            values = wanted[:, index].round().clamp_(-largest, largest)
            if paired:
                partner = rounded[:, column ^ 1]
                values.clamp_(-LARGEST_PAIR - partner, LARGEST_PAIR - partner)
            rounded[:, column] = values
            errors = wanted[:, index].sub_(values)
            wanted[:, index + 1 : end].addcmul_(feedback[:, index, index + 1 : end, None], errors[:, None], value=-1)
        wanted[:, end:] -= feedback[:, start:end, end:].mT @ wanted[:, start:end]
    return rounded.mT, steps
