"""YOLOv5, in its 6.0 to 7.0 form. Layers are numbered as in original checkpoints."""

from collections.abc import Sequence

from edge.model.architecture import IMAGE, Activation, Architecture, Builder, scaled_channels

SCALES = {  # depth, width
    "yolov5n": (0.33, 0.25),
    "yolov5s": (0.33, 0.5),
    "yolov5m": (0.67, 0.75),
    "yolov5l": (1.0, 1.0),
    "yolov5x": (1.33, 1.25),
}
COCO_ANCHORS = (
    ((10, 13), (16, 30), (33, 23)),
    ((30, 61), (62, 45), (59, 119)),
    ((116, 90), (156, 198), (373, 326)),
)


def c3(net: Builder, name: str, source: str, channels: int, repeats: int, *, residual: bool) -> str:
    half = channels // 2
    deep = net.conv(f"{name}_cv1", source, half)
    shallow = net.conv(f"{name}_cv2", source, half)
    for index in range(repeats):
        block = f"{name}_m_{index}"
        change = net.conv(f"{block}_cv2", net.conv(f"{block}_cv1", deep, half), half, 3)
        deep = net.add(f"{block}_add", deep, change) if residual else change
    return net.conv(f"{name}_cv3", net.concat(f"{name}_concat", deep, shallow), channels)


def sppf(net: Builder, name: str, source: str, channels: int, kernel: int = 5) -> str:
    pooled = [net.conv(f"{name}_cv1", source, net.channels(source) // 2)]
    for index in range(3):
        pooled.append(net.pool(f"{name}_pool{index}", pooled[-1], kernel))
    return net.conv(f"{name}_cv2", net.concat(f"{name}_concat", *pooled), channels)


def yolov5(name: str, class_names: Sequence[str], activation: Activation = "silu", *, width: float = 1) -> Architecture:
    depth, own_width = SCALES[name]
    net = Builder(activation)

    def wide(channels: int) -> int:
        return scaled_channels(channels, own_width * width)

    def conv(number: int, source: str, channels: int, kernel: int, stride: int) -> str:
        return net.conv(f"layer{number}", source, wide(channels), kernel, stride)

    def stage(number: int, source: str, channels: int, repeats: int = 3, *, residual: bool = False) -> str:
        return c3(net, f"layer{number}", source, wide(channels), max(round(repeats * depth), 1), residual=residual)

    stride4 = stage(2, conv(1, conv(0, IMAGE, 64, 6, 2), 128, 3, 2), 128, residual=True)
    stride8 = stage(4, conv(3, stride4, 256, 3, 2), 256, 6, residual=True)
    stride16 = stage(6, conv(5, stride8, 512, 3, 2), 512, 9, residual=True)
    stride32 = sppf(net, "layer9", stage(8, conv(7, stride16, 1024, 3, 2), 1024, residual=True), wide(1024))

    lateral32 = conv(10, stride32, 512, 1, 1)
    merged16 = stage(13, net.concat("layer12", net.upsample("layer11", lateral32), stride16), 512)
    lateral16 = conv(14, merged16, 256, 1, 1)
    small = stage(17, net.concat("layer16", net.upsample("layer15", lateral16), stride8), 256)
    medium = stage(20, net.concat("layer19", conv(18, small, 256, 3, 2), lateral16), 512)
    large = stage(23, net.concat("layer22", conv(21, medium, 512, 3, 2), lateral32), 1024)

    for features, anchors in zip((small, medium, large), COCO_ANCHORS, strict=True):
        net.anchor_head(features, anchors, len(class_names))
    return net.finish(name, class_names)
