"""Changes to a graph that leave its results as they are."""

from dataclasses import replace

import torch
from torch.nn import functional

from calibration.graph import Graph, Weights
from edge.model.architecture import IMAGE, Layer

_LEAST_SPARSE_WORK = 50_000  # multiply-adds for each cell; a lighter branch costs less than gathering its patches
_PATCH_CONV = "conv", (3, 3), (1, 1), (1, 1, 1, 1), "silu", 1


def with_sparse_branches(graph: Graph) -> Graph:
    """Leave out of the model file the costly 3x3 convolutions that no gate needs, as in YOLOv8's box branches."""
    sparse = set()
    for output in (name for head in graph.heads for name in head.outputs):
        chain, layer = [], graph.by_name[graph.by_name[output].sources[0]]
        while (
            (layer.kind, layer.kernel, layer.stride, layer.padding, layer.activation, layer.groups) == _PATCH_CONV
            and len(graph.readers(layer.name)) == 1
            and (source := graph.by_name.get(layer.sources[0]))
            and source.kind in ("conv", "add")
        ):
            chain.append(layer.name)
            layer = source
        if sum(graph.weights[name].kernel.numel() for name in chain) >= _LEAST_SPARSE_WORK:
            sparse.update(chain)
    return replace(graph, sparse=frozenset(sparse))


def widen_stem(graph: Graph) -> Graph:
    """Read two pixels as one position of six channels, where the first convolution allows it.

    Three channels fill little of a vector register, and the wider view of the same bytes needs no copy.
    """
    stem = graph.layers[0]
    (top, left, bottom, _), (kernel, bias) = stem.padding, graph.weights[stem.name]
    if graph.readers(IMAGE) != [stem] or stem.stride[1] % 2 or stem.groups > 1:
        return graph
    # Columns of zeros make the kernel start and end on a whole pair.
    kernel = functional.pad(kernel, (left % 2, (left + stem.kernel[1]) % 2))
    columns, step, before = kernel.shape[3] // 2, stem.stride[1] // 2, (left + 1) // 2
    padding = top, before, bottom, max(columns - step - before, 0)
    wide = replace(stem, kernel=(stem.kernel[0], columns), stride=(stem.stride[0], step), padding=padding)
    paired = kernel.unflatten(3, (-1, 2)).permute(0, 4, 1, 2, 3).flatten(1, 2)
    return replace(graph, layers=(wide, *graph.layers[1:]), weights={**graph.weights, stem.name: Weights(paired, bias)})


def ungrouped(layer: Layer, weights: Weights) -> tuple[Layer, Weights]:
    """A grouped convolution as a dense one, whose kernel is zero between groups."""
    width, parts = weights.kernel.shape[1], enumerate(weights.kernel.chunk(layer.groups))
    padded = [functional.pad(part, (0, 0, 0, 0, n * width, (layer.groups - 1 - n) * width)) for n, part in parts]
    return replace(layer, groups=1), Weights(torch.cat(padded), weights.bias)
