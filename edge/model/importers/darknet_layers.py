"""From the sections of a Darknet cfg to layers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from edge.model.architecture import IMAGE, Activation, Builder, Layer
from edge.model.importers.darknet_files import Section

MAX_CHANNELS = 1 << 16
_ACTIVATIONS: dict[str, Activation] = {
    "leaky": "leaky",
    "linear": "linear",
    "mish": "mish",
    "relu": "relu",
    "swish": "silu",
}
# Darknet has many options that change what a layer computes. Any but these is refused, unless it has the value here.
_READ = {
    "convolutional": {"filters", "size", "stride", "pad", "padding", "activation", "batch_normalize", "groups"},
    "maxpool": {"size", "stride"},
    "route": {"layers", "groups", "group_id"},
    "shortcut": {"from", "activation"},
    "upsample": {"stride"},
    "reorg": set(),
    "dropout": {"probability", "dropblock", "dropblock_size_rel", "dropblock_size_abs"},
}
_NEUTRAL = {"groups": "1", "dilation": "1", "scale": "1", "activation": "linear", "stride": "2"}
_TRAINING_ONLY = {"stopbackward", "onlyforward", "dont_update", "burnin_update", "train_only_bn", "learning_rate"}
_HEADS = ("yolo", "region")


class Translation:
    def __init__(self, sections: Sequence[Section]) -> None:
        self.sections, self.net = sections, Builder()
        self.outputs: list[str | None] = []  # of each section; a head and its convolution give nothing to read
        self.convolutions: list[str] = []  # in the order of the weights
        self.identities: list[str] = []  # convolutions that are there for their activation alone
        self.classes = 0
        for section in sections:
            if section.kind not in (*_READ, *_HEADS):
                raise section.unsupported("")
        for index, section in enumerate(sections):
            self.outputs.append(self._translate(index, section))
        self._check_whole()

    def _earlier(self, index: int, key: str) -> list[int]:
        sources = [number + index if number < 0 else number for number in self.sections[index].numbers(key, int)]
        if not all(0 <= source < index for source in sources):
            raise self.sections[index].fault("refers to a layer that does not come before it")
        return sources

    def _read(self, index: int, reader: Section) -> str:
        output = self.outputs[index] if index >= 0 else IMAGE
        if not output or (index < 0 and reader.kind != "convolutional"):
            raise reader.unsupported("on the image or on a detection layer ")
        return output

    def _translate(self, index: int, section: Section) -> str | None:
        if section.kind in _HEADS:
            return None
        for key, value in section.options.items():
            if key not in _READ[section.kind] | _TRAINING_ONLY and value != _NEUTRAL.get(key, "0"):
                raise section.unsupported(f"with {key[:40]}={value[:40]} ")
        if section.kind == "route":
            return self._route(index, section)
        name, source = f"layer{index}", self._read(index - 1, section)
        match section.kind:
            case "convolutional":
                self.convolutions.append(self._convolution(index, section, source))
                return None if self._next_head(index) else self.convolutions[-1]
            case "maxpool":
                stride = section.number("stride", int, 1)
                return self.net.pool(name, source, section.number("size", int, stride), stride)
            case "upsample" if self.net.stride_of(source) % (factor := section.number("stride", int, 2)) == 0:
                return self.net.upsample(name, source, factor)
            case "reorg" if "stride" in section.options and self.net.channels(source) % 4 == 0:
                return self.net.rearrange(name, source, "reorg")
            case "shortcut":
                others = [self._read(earlier, section) for earlier in self._earlier(index, "from")]
                if len(set(map(self.net.stride_of, (source, *others)))) == 1 and len(others) <= len(self.sections):
                    return self._shortcut(name, source, others, _activation(section, "linear"))
            case "dropout":
                return source
        raise section.unsupported("on an input of this shape ")

    def _shortcut(self, name: str, source: str, others: list[str], activation: Activation) -> str:
        """The sum is as wide as `source`. Where widths differ, only the channels that both have are added."""
        net, width = self.net, self.net.channels(source)
        for number, other in enumerate(others):
            step, shared = f"{name}_{number}" if number else name, min(net.channels(other), width)
            if net.channels(other) > width:
                other = net.slice(f"{step}_other", other, 0, width)
            if shared == width:
                source = net.add(step, other, source)
            else:
                summed = net.add(f"{step}_sum", other, net.slice(f"{step}_first", source, 0, shared))
                source = net.concat(step, summed, net.slice(f"{step}_rest", source, shared, width - shared))
        if activation == "linear":
            return source
        self.identities.append(f"{name}_activated")
        return net.append(Layer(self.identities[-1], "conv", (source,), width, activation=activation, groups=width))

    def _route(self, index: int, section: Section) -> str:
        groups, group = section.number("groups", int, 1), section.number("group_id", int, 0, least=0)
        parts = [self._read(source, section) for source in self._earlier(index, "layers")]
        if len(set(map(self.net.stride_of, parts))) > 1 or sum(map(self.net.channels, parts)) > MAX_CHANNELS:
            raise section.fault(f"joins layers of different sizes, or over {MAX_CHANNELS:,} channels")
        if group >= groups or any(self.net.channels(part) % groups for part in parts):
            raise section.fault("needs groups that divide its layers' channels, and a group_id among them")
        if groups > 1:
            for number, part in enumerate(parts):
                width = self.net.channels(part) // groups
                parts[number] = self.net.slice(f"layer{index}_{number}", part, group * width, width)
        return self.net.concat(f"layer{index}", *parts) if parts[1:] else parts[0]

    def _next_head(self, index: int) -> Section | None:
        return next((section for section in self.sections[index + 1 : index + 2] if section.kind in _HEADS), None)

    def _convolution(self, index: int, section: Section, source: str) -> str:
        filters, size, stride, groups = (section.number(key, int, 1) for key in ("filters", "size", "stride", "groups"))
        pad, padding, norm = (section.number(key, int, 0, least=0) for key in ("pad", "padding", "batch_normalize"))
        activation = section.options.get("activation", "logistic")
        if size % 2 == 0 or not (pad or padding == size // 2):
            raise section.unsupported("with an even size, or without pad=1, ")
        if head := self._next_head(index):
            expected = "logistic" if head.number("new_coords", int, 0, least=0) else "linear"
            reads_features = source != IMAGE and self.net.layers[source].kind in ("conv", "add")
            if (size, stride, groups, norm, activation) != (1, 1, 1, 0, expected) or not reads_features:
                raise head.unsupported(f"after anything but features and a plain 1x1 {expected} convolution ")
            return self._head(head, source, filters)
        if filters % groups or self.net.channels(source) % groups:
            raise section.fault(f"has groups={groups}, which must divide both its filters and its input's channels")
        plain = self.net.layers[self.net.conv(f"layer{index}", source, filters, size, stride)]
        return self.net.append(
            replace(plain, activation=_activation(section, activation), norm=bool(norm), groups=groups)
        )

    def _head(self, section: Section, source: str, filters: int) -> str:
        classes, count = section.number("classes", int, 20), section.number("num", int, 1)
        sides, mask = section.numbers("anchors", float), section.numbers("mask", int, range(count))
        if len(sides) < 2 * count or min(sides) <= 0 or not all(0 <= index < count for index in mask):
            raise section.fault(f"needs num={count} anchors, each a width and a height, and a mask among them")
        if filters != len(mask) * (5 + classes) or self.classes not in (0, classes):
            raise section.fault(f"needs filters={len(mask) * (5 + classes)} before it, and every head's classes alike")
        self.classes, unit = classes, self.net.stride_of(source) if section.kind == "region" else 1
        anchors = [(sides[2 * index] * unit, sides[2 * index + 1] * unit) for index in mask]
        return self.net.anchor_head(source, anchors, classes, **_decoding(section))

    def _check_whole(self) -> None:
        if sum(section.kind in _HEADS for section in self.sections) != len(self.net.heads) or not self.net.heads:
            raise self.sections[-1].fault("ends a cfg that lacks a convolution followed by [yolo] or [region]")
        read = {source for layer in self.net.layers.values() for source in layer.sources}
        coarsest = max(head.stride for head in self.net.heads)
        for section, name in zip(self.sections, self.outputs, strict=True):
            if name and (name not in read or coarsest % self.net.stride_of(name)):
                raise section.unsupported("that feeds no detection layer, or is coarser than all of them, ")


def _activation(section: Section, default: str) -> Activation:
    if (name := section.options.get("activation", default)) not in _ACTIVATIONS:
        raise section.unsupported(f"with activation={name[:40]} ")
    return _ACTIVATIONS[name]


def _decoding(section: Section) -> dict[str, Any]:
    if section.kind == "region":
        if "tree" in section.options or not section.number("softmax", int, 0, least=0):
            raise section.unsupported("with a tree of classes, or without softmax=1, ")
        return {"rule": "yolov2", "centre_span": 1.0}
    span = section.number("scale_x_y", float, 1.0)
    if section.number("new_coords", int, 0, least=0):  # Scaled-YOLOv4 decodes as YOLOv5 does
        return {"rule": "yolov5", "centre_span": span}
    is_squared = section.options.get("iou_loss", "mse") == "mse" and span == 1
    return {"rule": "yolov3" if is_squared else "yolov4", "centre_span": span}
