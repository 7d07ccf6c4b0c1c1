"""Putting batch norm back into a network whose export folded it away. Without it, training is slow or diverges."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import torch
from torch import Tensor

from edge.model.network import NORM_EPSILON, Conv, Network, convolve, network_with
from edge.training.batches import Batch

# Under batch norm a kernel's length changes only how far a step turns it. This is the usual one in trained networks.
_KERNEL_LENGTH = 0.7
_SHORTEST = 1e-6  # a channel that training has turned off would divide by zero


def _moments(network: Network, names: Iterable[str], batches: Iterable[Batch]) -> dict[str, tuple[Tensor, Tensor]]:
    """The mean and variance of each channel of these convolutions, before the bias."""
    measured: dict[str, list[Tensor]] = defaultdict(list)

    def measure(name: str, conv: Conv, inputs: tuple[Tensor]) -> None:
        values = convolve(conv.layer, inputs[0], conv.conv.weight, None)
        measured[name].append(torch.stack([values.mean((0, 2, 3)), values.square().mean((0, 2, 3))]) * len(values))

    hooks, images = [network.conv(name).register_forward_pre_hook(partial(measure, name)) for name in names], 0
    for batch in batches:
        network(network.prepare(torch.from_numpy(batch.pixels)))
        images += len(batch.pixels)
    for hook in hooks:
        hook.remove()
    means = {name: torch.stack(sums).sum(0) / images for name, sums in measured.items()}
    return {name: (mean, (square - mean.square()).clamp(min=0)) for name, (mean, square) in means.items()}


@torch.no_grad()
def with_batch_norm(network: Network, batches: Iterable[Batch]) -> Network:
    """If it has none, the same function with batch norms that hold the statistics of `batches`."""
    architecture = network.architecture
    if any(layer.norm for layer in architecture.layers):
        return network
    moments = _moments(network, [name for name in network.convs if name not in architecture.head_outputs], batches)
    state = network.state_dict()
    for name, (mean, variance) in moments.items():
        kernel, bias = state[f"convs.{name}.conv.weight"], state.pop(f"convs.{name}.conv.bias")
        gain = _KERNEL_LENGTH / kernel.flatten(1).norm(dim=1).clamp(min=_SHORTEST)
        state[f"convs.{name}.conv.weight"] = kernel * gain[:, None, None, None]
        norm = {
            "running_mean": mean * gain,
            "running_var": variance * gain.square(),
            "weight": (variance + NORM_EPSILON / gain.square()).sqrt(),
            "bias": bias + mean,
            "num_batches_tracked": torch.tensor(0),
        }
        state |= {f"convs.{name}.norm.{key}": tensor for key, tensor in norm.items()}
    layers = tuple(replace(layer, norm=layer.name in moments) for layer in architecture.layers)
    return network_with(replace(architecture, layers=layers), state)
