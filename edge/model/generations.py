"""YOLO v1 to v4 and the tiny forms of v3 and v4. At a width of 1 they are the published networks."""

from collections.abc import Sequence
from typing import Any

from edge.detection.heads import DenseHead
from edge.model.architecture import IMAGE, Activation, Architecture, Builder, Layer, scaled_channels
from edge.model.yolov5 import COCO_ANCHORS

Anchors = Sequence[Sequence[float]]

V1_SIDE, V1_BOXES = 448, 2
V2_ANCHORS = ((18, 22), (60, 66), (107, 175), (252, 113), (313, 293))
V4_ANCHORS = (((12, 16), (19, 36), (40, 28)), ((36, 75), (76, 55), (72, 146)), ((142, 110), (192, 243), (459, 401)))
TINY_ANCHORS = (((10, 14), (23, 27), (37, 58)), ((81, 82), (135, 169), (344, 319)))
_RESIDUAL_STAGES = ((64, 1), (128, 2), (256, 8), (512, 8), (1024, 4))  # channels, blocks


class _Parts:
    """The blocks that the generations share. It numbers the layers, and takes channels at full width."""

    def __init__(self, class_names: Sequence[str], width: float, activation: Activation, **decoding: Any) -> None:
        self.net, self.class_names, self.width, self.decoding = Builder(activation), class_names, width, decoding

    @property
    def name(self) -> str:
        """For the next layer."""
        return f"layer{len(self.net.layers)}"

    def conv(self, source: str, channels: int, kernel: int = 1, stride: int = 1) -> str:
        return self.net.conv(self.name, source, scaled_channels(channels, self.width), kernel, stride)

    def halve(self, source: str) -> str:
        return self.net.pool(self.name, source, 2, 2)

    def concat(self, *sources: str) -> str:
        return self.net.concat(self.name, *sources)

    def alternate(self, source: str, channels: int, kernels: Sequence[int]) -> str:
        """3x3 convolutions to `channels`, and 1x1 convolutions to half as many."""
        for kernel in kernels:
            source = self.conv(source, channels if kernel == 3 else channels // 2, kernel)
        return source

    def residuals(self, source: str, narrow: int, channels: int, blocks: int) -> str:
        for _ in range(blocks):
            change = self.conv(self.conv(source, narrow), channels, 3)
            source = self.net.add(self.name, source, change)
        return source

    def lift(self, source: str, channels: int) -> str:
        narrowed = self.conv(source, channels)
        return self.net.upsample(self.name, narrowed)

    def head(self, source: str, anchors: Anchors) -> None:
        self.net.anchor_head(source, anchors, len(self.class_names), **self.decoding)

    def neck_level(self, source: str, channels: int, anchors: Anchors | None = None) -> str:
        features = self.alternate(source, channels, (1, 3, 1, 3, 1))
        if anchors:
            self.head(self.conv(features, channels, 3), anchors)
        return features

    def tiny_neck(self, stride16: str, stride32: str) -> None:
        narrowed = self.conv(stride32, 256)
        self.head(self.conv(narrowed, 512, 3), TINY_ANCHORS[1])
        self.head(self.conv(self.concat(self.lift(narrowed, 128), stride16), 256, 3), TINY_ANCHORS[0])


def yolov1(class_names: Sequence[str], *, width: float = 1) -> Architecture:
    parts = _Parts(class_names, width, "leaky")
    stride8 = parts.halve(parts.conv(parts.halve(parts.conv(IMAGE, 64, 7, 2)), 192, 3))
    stride16 = parts.halve(parts.alternate(parts.alternate(stride8, 256, (1, 3)), 512, (1, 3)))
    stride32 = parts.halve(parts.alternate(parts.alternate(stride16, 512, (1, 3) * 4), 1024, (1, 3)))
    stride64 = parts.conv(parts.alternate(stride32, 1024, (1, 3, 1, 3, 3)), 1024, 3, 2)
    features = parts.alternate(stride64, 1024, (3, 3))
    whole, units = (V1_SIDE // 64,) * 2, scaled_channels(4096, width)
    dense = parts.net.append(Layer(parts.name, "conv", (features,), units, whole, activation="leaky", norm=True))
    anchors = ((float(V1_SIDE), float(V1_SIDE)),) * V1_BOXES
    parts.net.head(DenseHead, [dense], len(class_names), rule="yolov1", anchors=anchors, centre_span=1.0)
    return parts.net.finish("yolov1", class_names)


def yolov2(class_names: Sequence[str], *, width: float = 1) -> Architecture:
    parts = _Parts(class_names, width, "leaky", rule="yolov2", centre_span=1.0)
    stride16 = parts.conv(IMAGE, 32, 3)
    for channels, kernels in ((64, (3,)), (128, (3, 1, 3)), (256, (3, 1, 3)), (512, (3, 1, 3, 1, 3))):
        stride16 = parts.alternate(parts.halve(stride16), channels, kernels)
    stride32 = parts.alternate(parts.halve(stride16), 1024, (3, 1, 3, 1, 3, 3, 3))
    narrowed = parts.conv(stride16, 64)
    passthrough = parts.net.rearrange(parts.name, narrowed, "space_to_depth")
    parts.head(parts.conv(parts.concat(passthrough, stride32), 1024, 3), V2_ANCHORS)
    return parts.net.finish("yolov2", class_names)


def yolov3(class_names: Sequence[str], *, width: float = 1) -> Architecture:
    parts = _Parts(class_names, width, "leaky", rule="yolov3", centre_span=1.0)
    stages = [parts.conv(IMAGE, 32, 3)]
    for channels, blocks in _RESIDUAL_STAGES:
        stages.append(parts.residuals(parts.conv(stages[-1], channels, 3, 2), channels // 2, channels, blocks))
    *_, stride8, stride16, stride32 = stages
    large = parts.neck_level(stride32, 1024, COCO_ANCHORS[2])
    medium = parts.neck_level(parts.concat(parts.lift(large, 256), stride16), 512, COCO_ANCHORS[1])
    parts.neck_level(parts.concat(parts.lift(medium, 128), stride8), 256, COCO_ANCHORS[0])
    return parts.net.finish("yolov3", class_names)


def yolov3_tiny(class_names: Sequence[str], *, width: float = 1) -> Architecture:
    parts = _Parts(class_names, width, "leaky", rule="yolov3", centre_span=1.0)
    stages = [parts.conv(IMAGE, 16, 3)]
    for channels in (32, 64, 128, 256, 512):
        stages.append(parts.conv(parts.halve(stages[-1]), channels, 3))
    parts.tiny_neck(stages[-2], parts.conv(parts.net.pool(parts.name, stages[-1], 2), 1024, 3))
    return parts.net.finish("yolov3-tiny", class_names)


def yolov4(class_names: Sequence[str], *, width: float = 1) -> Architecture:
    parts = _Parts(class_names, width, "mish", rule="yolov4")
    stages = [parts.conv(IMAGE, 32, 3)]
    for channels, blocks in _RESIDUAL_STAGES:
        branch = max(channels // 2, 64)
        entry = parts.conv(stages[-1], channels, 3, 2)
        bypass = parts.conv(entry, branch)
        deep = parts.conv(parts.residuals(parts.conv(entry, branch), channels // 2, branch, blocks), branch)
        stages.append(parts.conv(parts.concat(deep, bypass), channels))
    *_, stride8, stride16, stride32 = stages

    parts.net.activation = "leaky"
    pooled = [parts.alternate(stride32, 1024, (1, 3, 1))]
    for _ in range(3):  # in series these equal SPP's pools of 5, 9 and 13
        pooled.insert(0, parts.net.pool(parts.name, pooled[0], 5))
    top = parts.alternate(parts.concat(*pooled), 1024, (1, 3, 1))
    middle = parts.neck_level(parts.concat(parts.conv(stride16, 256), parts.lift(top, 256)), 512)
    small = parts.neck_level(parts.concat(parts.conv(stride8, 128), parts.lift(middle, 128)), 256, V4_ANCHORS[0])
    medium = parts.neck_level(parts.concat(parts.conv(small, 256, 3, 2), middle), 512, V4_ANCHORS[1])
    parts.neck_level(parts.concat(parts.conv(medium, 512, 3, 2), top), 1024, V4_ANCHORS[2])
    return parts.net.finish("yolov4", class_names)


def yolov4_tiny(class_names: Sequence[str], *, width: float = 1) -> Architecture:
    parts = _Parts(class_names, width, "leaky", rule="yolov4")
    source = parts.conv(parts.conv(IMAGE, 32, 3, 2), 64, 3, 2)
    for channels in (64, 128, 256):
        # Darknet slices one convolution's output in two. Two convolutions give the halves with no copy.
        bypass, half = (parts.conv(source, channels // 2, 3) for _ in range(2))
        inner = parts.conv(half, channels // 2, 3)
        merged = parts.conv(parts.concat(parts.conv(inner, channels // 2, 3), inner), channels)
        source = parts.halve(parts.concat(bypass, half, merged))
    parts.tiny_neck(merged, parts.conv(source, 512, 3))
    return parts.net.finish("yolov4-tiny", class_names)
