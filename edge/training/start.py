"""The network that a run starts from: a new one, or trained weights fitted to the dataset's classes."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch

from edge.detection.classes import renumbering
from edge.detection.decoding import OBJECTNESS, Head
from edge.model.architecture import Activation, Architecture
from edge.model.network import Network
from edge.training.dense_start import start_as_convolutions
from targets.errors import UserError

_OBJECTS_PER_PIXEL = 8 / 640**2


def with_classes(architecture: Architecture, class_names: Sequence[str]) -> Architecture:
    widths = {head.name: head.channels(len(class_names)) for head in architecture.heads}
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
            if head.dense:
                start_as_convolutions(network, head)
                continue
            bias = _in_groups(network, head)[1].zero_()
            bias[:, OBJECTNESS] = math.log(_OBJECTS_PER_PIXEL * head.stride**2)
            bias[:, head.classes_start :] = -math.log(max(len(architecture.class_names) - 1, 1))
    return network


def _in_groups(network: Network, head: Head) -> list[torch.Tensor]:
    """Views of a head's weight and bias as (groups, outputs, ...), where each group ends with the classes."""
    outputs = head.classes_start + len(network.architecture.class_names)
    return [tensor.unflatten(0, (-1, outputs)) for tensor in network.conv(head.name).parameters()]


@torch.no_grad()
def inherit(network: Network, trained: Network) -> list[str]:
    """Copy the body, and each head's box, objectness and classes of the same name. Gives the names of those classes."""
    names, old_names = network.architecture.class_names, trained.architecture.class_names
    # A lone class is never trained, so its weights are not worth keeping.
    kept = {new: old for new, old in enumerate(renumbering(names, old_names)) if old >= 0 and len(old_names) > 1}

    heads = {head.name: head for head in network.architecture.heads}
    for name, conv in network.convs.items():
        if name not in heads:
            conv.load_state_dict(trained.conv(name).state_dict())
            continue
        head, start = heads[name], heads[name].classes_start
        rows, old_rows = ([*range(start), *(start + index for index in ids)] for ids in (kept, kept.values()))
        for tensor, old_tensor in zip(_in_groups(network, head), _in_groups(trained, head), strict=True):
            if tensor.ndim > 2:
                tensor.zero_()  # random weights on trained features would send large, wrong gradients into the body
            tensor[:, rows] = old_tensor[:, old_rows]
    return [names[index] for index in kept]


def freeze(network: Network, count: int) -> None:
    """Stop training the first `count` numbered layers. The parts of a block share its name up to the underscore."""
    heads = {head.name for head in network.architecture.heads}
    body = [layer.name for layer in network.architecture.layers if layer.name not in heads]
    blocks = list(dict.fromkeys(name.partition("_")[0] for name in body))
    if count > len(blocks):
        raise UserError(f"cannot freeze {count} layers, as {len(blocks)} lie before the head; lower --freeze")
    for name, conv in network.convs.items():
        conv.requires_grad_(name.partition("_")[0] not in blocks[:count])
