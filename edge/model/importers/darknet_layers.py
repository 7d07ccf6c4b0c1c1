"""From the sections of a Darknet cfg to layers."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from edge.model.architecture import IMAGE, Activation, Builder
from edge.model.importers.darknet_files import Section

_ACTIVATIONS: dict[str, Activation] = {
    "leaky": "leaky",
    "linear": "linear",
    "mish": "mish",
    "relu": "relu",
    "swish": "silu",
}
# Darknet has many options that change what a layer computes. Any but these is refused, unless it has the value here.
_READ = {
    "convolutional": {"filters", "size", "stride", "pad", "padding", "activation", "batch_normalize"},
    "maxpool": {"size", "stride"},
    "route": {"layers", "groups", "group_id"},
    "shortcut": {"from"},
    "upsample": {"stride"},
    "reorg": set(),
    "dropout": {"probability", "dropblock", "dropblock_size_rel", "dropblock_size_abs"},
}
_NEUTRAL = {"groups": "1", "dilation": "1", "scale": "1", "activation": "linear", "stride": "2"}
_TRAINING_ONLY = {"stopbackward", "onlyforward", "dont_update", "burnin_update", "train_only_bn", "learning_rate"}
_HEADS = ("yolo", "region")


class Translation:
    """A section's output is a list of layers side by side, which are joined only when something reads them.

    A convolution that a route slices becomes one convolution for each slice, so no slicing is left to run.
    """

    def __init__(self, sections: Sequence[Section]) -> None:
        self.sections, self.net = sections, Builder()
        self.outputs: list[list[str]] = []
        self.convolutions: list[list[str]] = []  # the layers of each, in the order of the weights
        self.classes = 0
        for section in sections:
            if section.kind not in (*_READ, *_HEADS):
                raise section.unsupported("")
        self._slices = {
            source: section.number("groups", int, 1)
            for index, section in enumerate(sections)
            if section.kind == "route" and section.number("groups", int, 1) > 1
            for source in self._earlier(index, "layers")
        }
        for index, section in enumerate(sections):
            self.outputs.append(self._translate(index, section))
        self._check_whole()

    def _earlier(self, index: int, key: str) -> list[int]:
        sources = [number + index if number < 0 else number for number in self.sections[index].numbers(key, int)]
        if not all(0 <= source < index for source in sources):
            raise self.sections[index].fault("refers to a layer that does not come before it")
        return sources

    def _read(self, index: int, reader: Section) -> str:
        parts = self.outputs[index] if index >= 0 else [IMAGE]
        if not parts or (index < 0 and reader.kind != "convolutional"):
            raise reader.unsupported("on the image or on a detection layer ")
        return parts[0] if len(parts) == 1 else self.net.concat(f"layer{index}_joined", *parts)

    def _translate(self, index: int, section: Section) -> list[str]:
        if section.kind in _HEADS:
            return []
        for key, value in section.options.items():
            if key not in _READ[section.kind] | _TRAINING_ONLY and value != _NEUTRAL.get(key, "0"):
                raise section.unsupported(f"with {key[:40]}={value[:40]} ")
        if section.kind == "route":
            return self._route(index, section)
        name, source = f"layer{index}", self._read(index - 1, section)
        match section.kind:
            case "convolutional":
                self.convolutions.append(self._convolution(index, section, source))
                return [] if self._next_head(index) else self.convolutions[-1]
            case "maxpool":
                stride = section.number("stride", int, 1)
                return [self.net.pool(name, source, section.number("size", int, stride), stride)]
            case "upsample" if self.net.stride_of(source) % (factor := section.number("stride", int, 2)) == 0:
                return [self.net.upsample(name, source, factor)]
            case "reorg" if "stride" in section.options and self.net.channels(source) % 4 == 0:
                return [self.net.rearrange(name, source, "reorg")]
            case "shortcut":
                other, *more = (self._read(earlier, section) for earlier in self._earlier(index, "from"))
                if not more and len({(self.net.channels(x), self.net.stride_of(x)) for x in (other, source)}) == 1:
                    return [self.net.add(name, other, source)]
            case "dropout":
                return [source]
        raise section.unsupported("on an input of this shape ")

    def _route(self, index: int, section: Section) -> list[str]:
        groups, group = section.number("groups", int, 1), section.number("group_id", int, 0, least=0)
        parts = []
        for source in self._earlier(index, "layers"):
            output = self.outputs[source]
            is_sliced = self.sections[source].kind == "convolutional" and len(output) == groups
            if not output or group >= groups or (groups > 1 and not is_sliced):
                raise section.unsupported("from a detection layer, or to a slice of anything but a convolution, ")
            parts += [output[group]] if groups > 1 else output
        if len(set(map(self.net.stride_of, parts))) > 1 or len(parts) > len(self.sections):
            raise section.fault("joins layers of different sizes, or too many")
        return parts

    def _next_head(self, index: int) -> Section | None:
        return next((section for section in self.sections[index + 1 : index + 2] if section.kind in _HEADS), None)

    def _convolution(self, index: int, section: Section, source: str) -> list[str]:
        filters, size, stride = (section.number(key, int, 1) for key in ("filters", "size", "stride"))
        pad, padding, norm = (section.number(key, int, 0, least=0) for key in ("pad", "padding", "batch_normalize"))
        activation = section.options.get("activation", "logistic")
        if size % 2 == 0 or not (pad or padding == size // 2):
            raise section.unsupported("with an even size, or without pad=1, ")
        if head := self._next_head(index):
            expected = "logistic" if head.number("new_coords", int, 0, least=0) else "linear"
            reads_features = source != IMAGE and self.net.layers[source].kind in ("conv", "add")
            if (size, stride, norm, activation) != (1, 1, 0, expected) or not reads_features:
                raise head.unsupported(f"after anything but features and a plain 1x1 {expected} convolution ")
            return [self._head(head, source, filters)]
        slices = self._slices.get(index, 1)
        if activation not in _ACTIVATIONS or filters % slices or slices > len(self.sections):
            raise section.unsupported(f"with activation={activation[:40]} " if slices == 1 else "sliced like this ")
        names = [f"layer{index}_{part}" for part in range(slices)] if slices > 1 else [f"layer{index}"]
        for name in names:
            self.net.conv(name, source, filters // slices, size, stride)
            self.net.append(replace(self.net.layers[name], activation=_ACTIVATIONS[activation], norm=bool(norm)))
        return names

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
        for section, parts in zip(self.sections, self.outputs, strict=True):
            if any(name not in read or coarsest % self.net.stride_of(name) for name in parts):
                raise section.unsupported("that feeds no detection layer, or is coarser than all of them, ")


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
