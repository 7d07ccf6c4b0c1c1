"""Importing a network that was trained in Darknet."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

import torch

from edge.data.class_names import read_names
from edge.model.importers import Imported, numbered_classes
from edge.model.importers.darknet_files import find_names, find_part, read_cfg, read_weights
from edge.model.importers.darknet_layers import Translation
from edge.model.network import NORM_EPSILON, Network

DARKNET_EPSILON = 1e-5  # what AlexeyAB's Darknet adds to a variance; OpenCV's reader adds 1e-6
_NORMED = ("norm.bias", "norm.weight", "norm.running_mean", "norm.running_var")

log = logging.getLogger(__name__)


def _stored_tensors(translation: Translation) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each tensor's name and shape, in the order of the weights file."""
    net = translation.net
    for name in translation.convolutions:
        layer = net.layers[name]
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(_NORMED if layer.norm else ["conv.bias"], (layer.channels,))
        shapes["conv.weight"] = (layer.channels, net.channels(layer.sources[0]) // layer.groups, *layer.kernel)
        yield from ((f"convs.{name}.{key}", shape) for key, shape in shapes.items())


def read_darknet(given: Path, with_names: bool) -> Imported:
    """From the .weights or the .cfg. `with_names` looks for a .names file that goes with them."""
    cfg, weights = find_part(given, ".cfg"), find_part(given, ".weights")
    settings, *sections = read_cfg(cfg)
    if (channels := settings.number("channels", int, 3)) != 3:
        raise settings.unsupported(f"with channels={channels} ")
    width, height = (settings.number(key, int, 416) for key in ("width", "height"))
    translation = Translation(sections)
    shapes = dict(_stored_tensors(translation))
    counts = list(map(math.prod, shapes.values()))
    values = torch.from_numpy(read_weights(weights, sum(counts), cfg))
    listing = find_names(cfg, weights, translation.classes) if with_names else None
    log.info("Importing %s with %s", weights, f"{cfg} and {listing}" if listing else cfg)
    names = read_names(listing) if listing else numbered_classes(translation.classes)

    network = Network(translation.net.finish("darknet", names))
    state = network.state_dict()
    for (name, shape), part in zip(shapes.items(), values.split(counts), strict=True):
        state[name].copy_(part.view(shape))
        if name.endswith("running_var"):
            state[name] += DARKNET_EPSILON - NORM_EPSILON
    for name in translation.identities:
        state[f"convs.{name}.conv.weight"].fill_(1)
        state[f"convs.{name}.conv.bias"].zero_()
    return Imported(network, str(width) if width == height else f"{width}x{height}", "that of the Darknet weights")
