"""A hand-set network that finds coloured squares, so that tests can convert and run a real bundle in a moment."""

import numpy as np
import torch

from converters.writers.write import write_model
from edge.detection.bundle import write_bundle
from edge.detection.shapes import input_sizes
from edge.model.architecture import IMAGE, Builder, Layer
from edge.model.network import Network

COLOURS = {"red": (0, 0, 255), "green": (0, 255, 0), "blue": (255, 0, 0)}  # BGR
SIDE = 32


def toy_network(class_names=tuple(COLOURS), anchor=(SIDE, SIDE)):
    """Reports each cell of a 32-pixel grid that one pure colour fills, as a box of the anchor's size on that cell."""
    net = Builder()
    source = net.append(Layer("colour", "conv", (IMAGE,), 4, (2, 2), (2, 2), activation="silu"))
    for name in ("mean8", "mean32"):
        source = net.append(Layer(name, "conv", (source,), 4, (4, 4), (4, 4), activation="silu"))
    net.anchor_head(source, [anchor], len(class_names))
    network = Network(net.finish("toy", class_names)).eval().requires_grad_(False)
    for parameter in network.parameters():
        parameter.zero_()
    network.conv("colour").conv.weight[:3] = (4 * torch.eye(3) - 2)[..., None, None]
    for name in ("mean8", "mean32"):
        network.conv(name).conv.weight[:] = torch.eye(4)[..., None, None] / 16
    head = network.conv("head0").conv
    head.weight[4, :3], head.bias[4] = 3, -18
    for index in range(min(3, len(class_names))):
        head.weight[5 + index, index] = 1.5
    head.bias[5:] = -6
    return network


def scene(width, height, squares):
    """A grey BGR image with (colour, column, row) squares on the 32-pixel grid."""
    image = np.full((height, width, 3), 114, np.uint8)
    for colour, column, row in squares:
        image[row * SIDE : (row + 1) * SIDE, column * SIDE : (column + 1) * SIDE] = COLOURS[colour]
    return image


def random_scenes(count, width=256, height=256, seed=0):
    random = np.random.default_rng(seed)
    return [
        scene(width, height, [(c, random.integers(width // SIDE), random.integers(height // SIDE)) for c in COLOURS])
        for _ in range(count)
    ]


def toy_bundle(folder, target="onnx", size="256", network=None):
    folder.mkdir(parents=True, exist_ok=True)
    write_bundle(write_model(target, network or toy_network(), input_sizes(size), random_scenes(8), folder).bundle)
    return folder
