"""What calibration is asked for, and what it gives back."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from torch import Tensor

from calibration.graph import Graph

LAST_CODE = 255
MIDDLE_CODE = 128


class QuantParams(NamedTuple):
    """256 evenly spaced values: code c stands for (c - zero) * scale."""

    scale: float
    zero: int

    @staticmethod
    def spanning(low: float, high: float) -> "QuantParams":
        low, high = min(low, 0.0), max(high, 1e-3)
        scale = (high - low) / LAST_CODE
        return QuantParams(scale, round(-low / scale))

    @property
    def low(self) -> float:
        return -self.zero * self.scale

    @property
    def high(self) -> float:
        return (LAST_CODE - self.zero) * self.scale

    def snap(self, values: Tensor) -> Tensor:
        return (values / self.scale).round_().clamp_(-self.zero, LAST_CODE - self.zero).mul_(self.scale)


BYTES = QuantParams(1.0, 0)
SIGMOID = QuantParams(1 / 256, 0)  # the only ones that TFLite allows there
GATE = QuantParams.spanning(-12, 12)

# Integer-only runtimes lack Mish. x * sigmoid(leaky_relu(GAIN * x + SHIFT, SLOPE)) is within 0.009 of it.
MISH_GAIN, MISH_SHIFT, MISH_SLOPE = 1.559, 0.344, 0.692
MISH_PARAMS = QuantParams.spanning(-9.4, 6.3)  # for each step ahead of that sigmoid, which is flat beyond


@dataclass(frozen=True)
class Storage:
    """How a layer's output x is kept: as x * gain + shift, per channel, quantised by `params`.

    The gain evens out the channels' ranges and the shift moves them onto all the codes. The weights of the layers
    that read the output take both back.
    """

    params: QuantParams | None  # None stays in float
    gain: Tensor | None = None
    shift: Tensor | None = None
    sum_params: QuantParams | None = None  # integer-only: the convolution's own output, times the gain


@dataclass(frozen=True, eq=False)
class Plan:
    graph: Graph  # its kernels read their inputs as stored, and are whole multiples of `kernel_steps`
    storage: Mapping[str, Storage]
    kernel_steps: Mapping[str, Tensor]  # per output channel; a convolution that is not here stays in float
    losses: Mapping[str, float]  # each layer's estimated share of the error at the detections


def sigmoid_input_params(sum_params: QuantParams) -> QuantParams:
    """Beyond 6.3, the sigmoid rounds to its first or last code anyway."""
    return QuantParams.spanning(max(sum_params.low, -6.3), min(sum_params.high, 6.3))
