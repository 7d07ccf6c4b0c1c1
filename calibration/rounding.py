"""Refitting one convolution to its quantised input, and rounding its kernel."""

import torch
from torch import Tensor

from calibration.graph import Weights

RIDGE = 0.05  # of the inputs' mean variance: how firmly the refit keeps to the trained weights
LARGEST_WEIGHT = 127
LARGEST_PAIR = 128  # 255 * 128 still fits 16 bits
_BLOCK = 64


def kernel_rows(kernel: Tensor) -> Tensor:
    """One row for each output channel, with input channels running fastest."""
    return kernel.permute(0, 2, 3, 1).flatten(1)


class Regression:
    """Collects input patches and the float network's outputs for them."""

    def __init__(self, start: Weights) -> None:
        self.kernel, self.bias, self._shape = kernel_rows(start.kernel), start.bias, start.kernel.shape
        outputs, inputs = self.kernel.shape
        self._pending: list[Tensor] = []
        self._centre: Tensor | None = None
        self._moments = torch.zeros(inputs + 1, inputs + 1 + outputs, dtype=torch.float64)

    def add(self, patches: Tensor, targets: Tensor, counts: Tensor) -> None:
        if self._centre is None:
            self._centre = patches.mean(0)  # float32 sums of squares lose the variance unless nearly centred
        residuals = targets - torch.addmm(self.bias, patches, self.kernel.T)
        rows = torch.cat([patches - self._centre, torch.ones(len(patches), 1), residuals], dim=1)
        self._pending.append(rows * counts.sqrt()[:, None])
        if sum(map(len, self._pending)) > 4096:
            self._flush()

    def _flush(self) -> None:
        if self._pending:
            rows, self._pending = torch.cat(self._pending), []
            self._moments += rows[:, : len(self._moments)].T @ rows

    def solve(self) -> tuple[Tensor, Tensor]:
        """The refitted kernel's rows, and the damped covariance of the inputs."""
        self._flush()
        inputs = len(self._moments) - 1
        moments = self._moments / self._moments[inputs, inputs]
        means = moments[inputs]
        centred = moments[:inputs] - torch.outer(means[:inputs], means)
        covariance = centred[:, :inputs]
        covariance.diagonal().add_(RIDGE * covariance.diagonal().mean() + 1e-8)
        change = torch.cholesky_solve(centred[:, inputs + 1 :], torch.linalg.cholesky(covariance))
        return self.kernel + change.T.float(), covariance

    def weights(self, rows: Tensor) -> Weights:
        """The kernel of these rows, and the bias that leaves it with no error on average."""
        assert self._centre is not None
        inputs = len(self._moments) - 1
        means = (self._moments[inputs] / self._moments[inputs, inputs]).float()
        bias = self.bias + means[inputs + 1 :] - (rows - self.kernel) @ (means[:inputs] + self._centre)
        return Weights(rows.unflatten(1, (*self._shape[2:], -1)).permute(0, 3, 1, 2), bias)


def with_floor(steps: Tensor) -> Tensor:
    """A dead channel's bias must still fit 32 bits."""
    return steps.clamp(min=steps.max().item() * 1e-3 + 1e-12)


def round_kernel(kernel: Tensor, covariance: Tensor, channels: int, saturates: bool) -> tuple[Tensor, Tensor]:
    """Round column by column, passing each error on to the columns not yet rounded (Frantar et al., GPTQ).

    Columns run through `channels` input channels fastest. Gives the integers and each row's step.

    CPUs without VNNI add the products of channels 2i and 2i + 1 in 16 bits. Bounding each such pair's sum rules out
    saturation, and costs much less than bounding each weight to 7 bits.
    """
    paired = saturates and channels % 2 == 0
    largest = LARGEST_PAIR // 2 if saturates and not paired else LARGEST_WEIGHT
    steps = kernel.abs().amax(1) / largest
    if paired:
        steps = steps.maximum(kernel.unflatten(1, (-1, 2)).sum(2).abs().amax(1) / LARGEST_PAIR)
    steps = with_floor(steps)

    order = covariance.diagonal().argsort(descending=True)
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(covariance[order][:, order]))
    feedback = torch.linalg.cholesky(inverse, upper=True).float()
    feedback /= feedback.diagonal()[:, None].clone()
    wanted = (kernel / steps[:, None]).T[order].contiguous()
    rounded = torch.zeros_like(wanted)
    for start in range(0, len(order), _BLOCK):
        end = start + _BLOCK
        for index, column in enumerate(order[start:end].tolist(), start):
            values = wanted[index].round().clamp_(-largest, largest)
            if paired:
                partner = rounded[column ^ 1]
                values.clamp_(-LARGEST_PAIR - partner, LARGEST_PAIR - partner)
            rounded[column] = values
            wanted[index] -= values
            wanted[index + 1 : end].addr_(feedback[index, index + 1 : end], wanted[index], alpha=-1)
        wanted[end:].addmm_(feedback[start:end, end:].T, wanted[start:end], alpha=-1)
    return rounded.T, steps
