"""Which layers' outputs must be stored alike."""

from collections.abc import Collection

from calibration.graph import Graph
from edge.model.architecture import REARRANGING, Kind

MOVING: tuple[Kind, ...] = ("concat", "pool", "upsample", *REARRANGING)  # they copy codes without arithmetic


def sharing_groups(graph: Graph, kinds: Collection[Kind]) -> list[list[str]]:
    """The body's layers in groups, where a layer of one of `kinds` joins its sources and itself."""
    groups: dict[str, list[str]] = {}
    for layer in graph.body:
        joined = [name for source in layer.sources for name in groups[source]] if layer.kind in kinds else []
        group = [*dict.fromkeys(joined), layer.name]
        groups |= dict.fromkeys(group, group)
    return list({group[-1]: group for group in groups.values()}.values())


def is_padded(graph: Graph, name: str) -> bool:
    """Whether a convolution pads this output with zeros, which rules out a shift."""
    return any(
        is_padded(graph, reader.name) if reader.kind in MOVING else reader.kind == "conv" and any(reader.padding)
        for reader in graph.readers(name)
    )


def is_mixed(graph: Graph, name: str, *, moved: bool = False) -> bool:
    """Whether this output reaches a layer that could neither take a gain back nor share it."""
    return any(
        reader.kind in (*REARRANGING, "attention")
        or (reader.kind == "add" and moved)
        or (reader.kind in MOVING and is_mixed(graph, reader.name, moved=True))
        for reader in graph.readers(name)
    )


def only_attended(graph: Graph, name: str) -> bool:
    """Whether attention, which runs in float, is its only reader."""
    return {reader.kind for reader in graph.readers(name)} == {"attention"}


def only_added(graph: Graph, name: str) -> bool:
    """Whether an add that is fused into this convolution is its only reader."""
    readers = graph.readers(name)
    is_last_input = len(readers) == 1 and readers[0].kind == "add" and readers[0].sources[-1] == name
    return is_last_input and graph.by_name[name].kind == "conv"
