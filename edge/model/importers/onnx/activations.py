"""What follows a convolution and belongs to its layer. Exporters spell an activation in several ways."""

from typing import NamedTuple

from edge.model.architecture import Activation
from edge.model.importers.onnx.graph import Graph, Node

# Their constants, such as a leaky slope, are left to the check against onnxruntime.
_SPELLINGS: dict[tuple[str, ...], Activation] = {
    ("Sigmoid", "Mul"): "silu",
    ("Swish",): "silu",
    ("Relu",): "relu",
    ("LeakyRelu",): "leaky",
    ("HardSwish",): "hardswish",
    ("HardSigmoid", "Mul"): "hardswish",
    ("Add", "Clip", "Div", "Mul"): "hardswish",
    ("Mish",): "mish",
    ("Softplus", "Tanh", "Mul"): "mish",
}
OPERATORS = {"BatchNormalization", *(operator for spelling in _SPELLINGS for operator in spelling)}


class Ending(NamedTuple):
    norm: Node | None
    activation: Activation
    nodes: list[Node]  # all of them, from the convolution on


def ending_of(graph: Graph, conv: Node) -> Ending:
    readers = graph.readers[conv.output]
    norm = readers[0] if [node.operator for node in readers] == ["BatchNormalization"] else None
    linear = [conv, norm] if norm else [conv]
    for spelling, activation in _SPELLINGS.items():
        nodes = list(linear)
        for operator in spelling:
            inside = {linear[-1].output, nodes[-1].output}
            following = (node for node in graph.readers[nodes[-1].output] if node.operator == operator)
            if not (step := next((node for node in following if inside.issuperset(graph.sources(node))), None)):
                break
            nodes.append(step)
        else:
            if spelling[-1] != "Mul" or linear[-1].output in nodes[-1].inputs:
                return Ending(norm, activation, nodes)
    return Ending(norm, "linear", linear)
