"""Changes to a graph that leave its results as they are."""

from dataclasses import replace

import torch
from torch.nn import functional

from calibration.graph import Graph, Weights
from edge.model.architecture import IMAGE, Layer


def widen_stem(graph: Graph) -> Graph:
    """Read two pixels as one position of six channels, where the first convolution allows it.

    Three channels fill little of a vector register, and the wider view of the same bytes needs no copy.
    """
    stem = graph.layers[0]
    top, left, bottom, right = stem.padding
    if graph.readers(IMAGE) != [stem] or any(number % 2 for number in (stem.kernel[1], stem.stride[1], left, right)):
        return graph
    kernel, bias = graph.weights[stem.name]
    wide = replace(
        stem,
        kernel=(stem.kernel[0], stem.kernel[1] // 2),
        stride=(stem.stride[0], stem.stride[1] // 2),
        padding=(top, left // 2, bottom, right // 2),
    )
    paired = kernel.unflatten(3, (-1, 2)).permute(0, 4, 1, 2, 3).flatten(1, 2)
    return replace(graph, layers=(wide, *graph.layers[1:]), weights={**graph.weights, stem.name: Weights(paired, bias)})


def ungrouped(layer: Layer, weights: Weights) -> tuple[Layer, Weights]:
    """A grouped convolution as a dense one, whose kernel is zero between groups."""
    width, parts = weights.kernel.shape[1], enumerate(weights.kernel.chunk(layer.groups))
    padded = [functional.pad(part, (0, 0, 0, 0, n * width, (layer.groups - 1 - n) * width)) for n, part in parts]
    return replace(layer, groups=1), Weights(torch.cat(padded), weights.bias)
