"""An ONNX graph, indexed for walking: what makes each tensor, what reads it, and which depend on the picture."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import onnx

_MEASURING = ("Shape", "Size")  # their results are constants once the input's size is fixed


@dataclass(frozen=True, eq=False)
class Node:
    operator: str
    inputs: tuple[str, ...]  # an optional one that is left out is ""
    outputs: tuple[str, ...]
    proto: onnx.NodeProto

    @property
    def output(self) -> str:
        return self.outputs[0]

    def attribute(self, name: str, default: Any = None) -> Any:
        values = (onnx.helper.get_attribute_value(each) for each in self.proto.attribute if each.name == name)
        return next(values, default)


class Unsupported(Exception):
    """Its message names the operator."""

    def __init__(self, node: Node, problem: str = "is not supported") -> None:
        super().__init__(f"the {node.operator[:60]} operator that gives {node.output[:100]!r} {problem}")


class Graph:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        self.initializers = {tensor.name: tensor for tensor in model.graph.initializer}
        self.inputs = [value for value in model.graph.input if value.name not in self.initializers]
        self.outputs = [value.name for value in model.graph.output]
        nodes = [Node(each.op_type, tuple(each.input), tuple(each.output), each) for each in model.graph.node]
        self.makers = {name: node for node in nodes for name in node.outputs if name}
        # Tools that convert to FP16 leave their nodes out of order.
        self.nodes = self.upstream(self.makers, lambda node: node.inputs)
        self.varying = {value.name for value in self.inputs}  # with the picture
        self.readers: dict[str, list[Node]] = defaultdict(list)
        for node in self.nodes:
            for name in dict.fromkeys(self.sources(node)):
                self.readers[name].append(node)
                self.varying.update(filter(None, node.outputs))

    def sources(self, node: Node) -> list[str]:
        """The inputs through which the picture reaches a node."""
        return [] if node.operator in _MEASURING else [name for name in node.inputs if name in self.varying]

    def upstream(self, tensors: Iterable[str], follow: Callable[[Node], Iterable[str]]) -> list[Node]:
        """The nodes that make these tensors, depth first: each after those that make the inputs to `follow`."""
        found: list[Node] = []
        seen: set[Node] = set()
        stack: list[str | Node] = [*reversed([*tensors])]
        while stack:
            top = stack.pop()
            if isinstance(top, Node):
                found.append(top)
            elif (node := self.makers.get(top)) and node not in seen:
                seen.add(node)
                stack += [node, *reversed([*follow(node)])]
        return found

    def feeding(self, tensors: Iterable[str]) -> list[Node]:
        """The nodes through which the picture reaches these tensors, in the graph's order."""
        wanted = set(self.upstream(tensors, self.sources))
        return [node for node in self.nodes if node in wanted]
