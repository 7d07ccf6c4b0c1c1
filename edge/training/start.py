"""The network that a run starts from: a new one, or trained weights fitted to the dataset's classes."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import torch

from edge.detection.classes import renumbering
from edge.detection.heads import Head
from edge.model.architecture import Activation, Architecture
from edge.model.network import Network
from edge.training.heads import training_of
from targets.errors import UserError


def with_classes(architecture: Architecture, class_names: Sequence[str]) -> Architecture:
    widths = {
        name: width
        for head in architecture.heads
        for name, width in zip(head.outputs, head.widths(len(class_names)), strict=True)
    }
    layers = tuple(replace(layer, channels=widths.get(layer.name, layer.channels)) for layer in architecture.layers)
    return replace(architecture, layers=layers, class_names=tuple(class_names))


def with_activation(architecture: Architecture, activation: Activation) -> Architecture:
    layers = (
        layer if layer.activation == "linear" else replace(layer, activation=activation)
        for layer in architecture.layers
    )
    return replace(architecture, layers=tuple(layers))


@torch.no_grad()
def new_network(architecture: Architecture, seed: int) -> Network:
    """Random weights, under heads that start by predicting how rare objects and classes are."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        network = Network(architecture)
        for head in architecture.heads:
            training_of([head]).start(network, head)
    return network


def _in_groups(network: Network, head: Head) -> list[torch.Tensor]:
    """Views of the last output's weight and bias as (groups, outputs, ...), where each group ends with the classes."""
    return [tensor.unflatten(0, (head.class_groups, -1)) for tensor in network.conv(head.outputs[-1]).parameters()]


def known_classes(trained: Architecture, names: Sequence[str]) -> dict[int, int]:
    """For each of `names` that the weights have learnt, its place among their classes."""
    if len(trained.class_names) == 1 and not training_of(trained.heads).trains_lone_class:
        return {}
    return {new: old for new, old in enumerate(renumbering(names, trained.class_names)) if old >= 0}


@torch.no_grad()
def inherit(network: Network, trained: Network, kept: Mapping[int, int]) -> None:
    """Copy all but the classes' weights, and for each class in `kept` those of the old class that it gives."""
    names = network.architecture.class_names
    heads = {head.outputs[-1]: head for head in network.architecture.heads}
    for name, conv in network.convs.items():
        if name not in heads:
            conv.load_state_dict(trained.conv(name).state_dict())
            continue
        head = heads[name]
        start = network.conv(name).layer.channels // head.class_groups - len(names)
        rows, old_rows = ([*range(start), *(start + index for index in ids)] for ids in (kept, kept.values()))
        for tensor, old_tensor in zip(_in_groups(network, head), _in_groups(trained, head), strict=True):
            if tensor.ndim > 2:
                tensor.zero_()  # random weights on trained features would send large, wrong gradients into the body
            tensor[:, rows] = old_tensor[:, old_rows]


def freeze(network: Network, count: int) -> None:
    """Stop training the first `count` numbered layers. The parts of a block share its name up to the underscore."""
    heads = {head.name for head in network.architecture.heads}
    body = [layer.name for layer in network.architecture.layers if layer.name.partition("_")[0] not in heads]
    blocks = list(dict.fromkeys(name.partition("_")[0] for name in body))
    if count > len(blocks):
        raise UserError(f"cannot freeze {count} layers, as {len(blocks)} lie before the head; lower --freeze")
    for name, conv in network.convs.items():
        conv.requires_grad_(name.partition("_")[0] not in blocks[:count])
