"""The INT8 arithmetic that one core can do, and what YOLOv5n needs of it."""

from calibration.graph import Graph
from converters.tuning.timing import inference_seconds
from edge.detection.shapes import Size
from edge.model.architecture import IMAGE, Builder
from edge.model.network import Network
from edge.model.yolov5 import yolov5


def wide_convolutions() -> Network:
    """Nearly nothing but multiply-adds, on data that stays in the cache."""
    net = Builder("relu")
    source = net.conv("second", net.conv("first", IMAGE, 16, 4, 4), 256, 4, 4)
    for number in range(12):
        source = net.conv(f"wide{number}", source, 256, 3)
    net.anchor_head(source, [(1, 1)], 1)
    return Network(net.finish("wide", ["any"]))


if __name__ == "__main__":
    size = Size(640, 384)
    networks = {"wide convolutions": wide_convolutions(), "YOLOv5n": Network(yolov5("yolov5n", ["any"] * 80))}
    graphs = [Graph.of(network) for network in networks.values()]
    for name, graph, seconds in zip(networks, graphs, inference_seconds(graphs, size), strict=True):
        work = sum(graph.multiply_adds(size).values()) / 1e9
        print(f"{name}: {work:.2f} G multiply-adds in {1000 * seconds:.2f} ms, {work / seconds:.0f} G a second")
