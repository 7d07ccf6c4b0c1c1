"""Which layers can lose channels, and which must lose the same ones."""

from collections.abc import Collection

from calibration.graph import Graph
from edge.model.architecture import IMAGE, Layer

_CHANNELWISE = ("add", "pool", "upsample")


def passes_channels(graph: Graph, layer: Layer) -> bool:
    """Whether its channels are those of its sources, side by side."""
    return layer.kind in ("concat", "pool", "upsample") or graph.is_depthwise(layer)


def prunable_groups(graph: Graph, whole: Collection[str]) -> list[list[str]]:
    """Layers that share their channels, in groups. Those in `whole` lose neither inputs nor outputs.

    Nor does any layer that ties a channel to its place, such as attention or a grouped convolution, or is unknown here.
    """
    outside = graph.by_name.keys() - {layer.name for layer in graph.body}  # of the model file
    groups, fixed = {IMAGE: [IMAGE]}, {IMAGE, *graph.gates, *outside}
    for layer in graph.layers:
        channelwise = layer.kind in _CHANNELWISE or graph.is_depthwise(layer)
        joined = [name for source in layer.sources for name in groups[source]] if channelwise else []
        group = [*dict.fromkeys(joined), layer.name]
        groups |= dict.fromkeys(group, group)
        free = layer.kind == "concat" or (layer.kind == "conv" and layer.groups == 1)
        if layer.name in whole or not (free or channelwise):
            fixed |= {layer.name, *layer.sources}

    # A concat's channels are its sources'. What reads it alone can follow those, but nothing can be added to it.
    concats = {layer.name: layer for layer in graph.layers if layer.kind == "concat"}
    added = {name for layer in graph.layers if layer.kind == "add" for name in groups[layer.name]}
    pending = [*fixed, *(concats.keys() & added)]
    fixed.clear()
    while pending:
        if (name := pending.pop()) not in fixed:
            fixed.add(name)
            pending += [*groups[name], *(concats[name].sources if name in concats else ())]
    free_groups = (group for group in groups.values() if group[0] not in fixed and group[0] not in concats)
    return list({group[-1]: group for group in free_groups}.values())
