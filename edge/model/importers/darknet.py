"""Importing a network that was trained in Darknet."""

import logging
import math
from collections.abc import Iterator
from pathlib import Path

import torch

from edge.model.importers import Imported
from edge.model.importers.darknet_files import find_names, find_part, read_cfg, read_names, read_weights
from edge.model.importers.darknet_layers import Translation
from edge.model.network import NORM_EPSILON, Network

# Darknet's versions add 1e-6 to the deviation or 1e-5 to the variance. This is OpenCV's value, which lies between.
DARKNET_EPSILON = 1e-6
_NORMED = ("norm.bias", "norm.weight", "norm.running_mean", "norm.running_var")

log = logging.getLogger(__name__)


def _stored_tensors(translation: Translation) -> Iterator[tuple[str, tuple[int, ...]]]:
    """Each tensor's name and shape, in the order of the weights file."""
    net = translation.net
    for names in translation.convolutions:
        layer = net.layers[names[0]]
        shapes: dict[str, tuple[int, ...]] = dict.fromkeys(_NORMED if layer.norm else ["conv.bias"], (layer.channels,))
        shapes["conv.weight"] = (layer.channels, net.channels(layer.sources[0]), *layer.kernel)
        yield from ((f"convs.{name}.{key}", shape) for key, shape in shapes.items() for name in names)


def read_darknet(given: Path) -> Imported:
    """From the .weights or the .cfg."""
    cfg, weights = find_part(given, ".cfg"), find_part(given, ".weights")
    settings, *sections = read_cfg(cfg)
    if (channels := settings.number("channels", int, 3)) != 3:
        raise settings.unsupported(f"with channels={channels} ")
    width, height = (settings.number(key, int, 416) for key in ("width", "height"))
    translation = Translation(sections)
    shapes = dict(_stored_tensors(translation))
    counts = list(map(math.prod, shapes.values()))
    values = torch.from_numpy(read_weights(weights, sum(counts), cfg))
    names = find_names(cfg, weights, translation.classes)
    log.info("Importing %s with %s and %s", weights, cfg, names)

    network = Network(translation.net.finish("darknet", read_names(names)))
    state = network.state_dict()
    for (name, shape), part in zip(shapes.items(), values.split(counts), strict=True):
        state[name].copy_(part.view(shape))
        if name.endswith("running_var"):
            state[name] += DARKNET_EPSILON - NORM_EPSILON
    return Imported(network, str(width) if width == height else f"{width}x{height}", "that of the Darknet weights")
