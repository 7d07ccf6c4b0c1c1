"""From the modules of a `.pt` checkpoint to layers. Every width, group, shortcut and activation is the module's own."""

import math
from collections.abc import Callable
from typing import Any

from torch import Tensor

from edge.detection.heads import DistanceHead
from edge.detection.heads.anchored import FIRST_CLASS
from edge.detection.heads.distance import SIDES
from edge.model.architecture import LEAKY_SLOPE, Activation, Builder, Layer
from edge.model.importers.focus import focus_as_conv
from edge.model.network import NORM_EPSILON

_ACTIVATIONS: dict[str, Activation] = {
    "SiLU": "silu",
    "ReLU": "relu",
    "Hardswish": "hardswish",
    "LeakyReLU": "leaky",
    "Mish": "mish",
    "Identity": "linear",
}
_HEADS = ("Detect", "Pose", "Segment", "Pose26", "Segment26")


class Unsupported(Exception):
    """Its message names the module."""


def kind_of(module: object) -> str:
    return type(module).__name__


def children(module: Any) -> list[Any]:
    return list(module._modules.values())


class Blocks:
    def __init__(self) -> None:
        self.net = Builder()
        self.state: dict[str, Tensor] = {}
        # Each block, with the parts that it may have. A further part means that someone changed what it computes.
        self._blocks: dict[str, tuple[Callable[[Any, str, str], str], str]] = {
            **dict.fromkeys(("Conv", "DWConv"), (self._conv, "conv bn act")),
            "Focus": (self._focus, "conv"),
            "Bottleneck": (self._bottleneck, "cv1 cv2"),
            **dict.fromkeys(("C3", "C3k"), (self._c3, "cv1 cv2 cv3 m")),
            **dict.fromkeys(("C2f", "C3k2"), (self._c2f, "cv1 cv2 m")),
            **dict.fromkeys(("SPP", "SPPF"), (self._pools, "cv1 cv2 m")),
            "C2": (self._c2, "cv1 cv2 m"),
            "C2PSA": (self._c2psa, "cv1 cv2 m"),
            "PSABlock": (self._psa, "attn ffn"),
            "Attention": (self._attention, "qkv proj pe"),
        }

    def layer(self, module: Any, name: str, sources: list[str]) -> str:
        """Add one of the model's numbered layers, and give the name of its output."""
        if kind_of(module) == "Concat":
            return self.net.concat(name, *sources)
        if kind_of(module) in _HEADS:
            (self._anchor_heads if hasattr(module, "m") else self._distance_heads)(module, sources)
            return name
        return self._block(module, name, sources[0])

    def _block(self, module: Any, name: str, source: str) -> str:
        kind = kind_of(module)
        if kind == "Sequential":
            for index, part in enumerate(children(module)):
                source = self._block(part, f"{name}_{index}", source)
            return source
        if kind == "Upsample" and module.mode == "nearest" and module.scale_factor == 2:
            return self.net.upsample(name, source)
        if kind not in self._blocks:
            raise Unsupported(kind)
        build, parts = self._blocks[kind]
        if added := [child for part, child in module._modules.items() if part not in parts.split()]:
            raise Unsupported(f"a {kind} with an added {kind_of(added[0])}")
        return build(module, name, source)

    def _part(self, module: Any, name: str, part: str, source: str) -> str:
        return self._block(getattr(module, part), f"{name}_{part}", source)

    def _take(self, name: str, module: Any, rows: list[int] | slice = slice(None)) -> None:
        tensors = {key: value for key, value in vars(module).items() if isinstance(value, Tensor)}
        self.state |= {f"convs.{name}.{key}": value[rows] if value.ndim else value for key, value in tensors.items()}

    def _conv(self, module: Any, name: str, source: str) -> str:
        conv, norm, activation = module.conv, getattr(module, "bn", None), kind_of(module.act)  # fused, it has no bn
        if activation not in _ACTIVATIONS or getattr(module.act, "negative_slope", LEAKY_SLOPE) != LEAKY_SLOPE:
            raise Unsupported(f"a Conv with the activation {activation}")
        channels, _, rows, columns = conv.weight.shape
        top, left = (rows - 1) // 2, (columns - 1) // 2
        if kind_of(conv) != "Conv2d" or tuple(conv.dilation) != (1, 1) or tuple(conv.padding) != (top, left):
            raise Unsupported("a dilated or unusually padded Conv")
        self._take(f"{name}.conv", conv)
        if norm is not None:
            norm.running_var = norm.running_var.float() + (norm.eps - NORM_EPSILON)
            self._take(f"{name}.norm", norm)
        window = (rows, columns), tuple(conv.stride), (top, left, top, left)
        details = _ACTIVATIONS[activation], norm is not None, conv.groups
        return self.net.append(Layer(name, "conv", (source,), channels, *window, *details))

    def _focus(self, module: Any, name: str, source: str) -> str:
        conv = module.conv.conv
        conv.weight, conv.padding = focus_as_conv(conv.weight), tuple(2 * pad for pad in conv.padding)
        conv.stride = tuple(2 * step for step in conv.stride)
        return self._block(module.conv, name, source)

    def _bottleneck(self, module: Any, name: str, source: str) -> str:
        change = self._part(module, name, "cv2", self._part(module, name, "cv1", source))
        return self.net.add(f"{name}_add", source, change) if module.add else change

    def _c3(self, module: Any, name: str, source: str) -> str:
        deep, shallow = (self._part(module, name, part, source) for part in ("cv1", "cv2"))
        joined = self.net.concat(f"{name}_concat", self._part(module, name, "m", deep), shallow)
        return self._part(module, name, "cv3", joined)

    def _halves(self, module: Any, name: str, source: str) -> list[str]:
        whole = self._part(module, name, "cv1", source)
        half = self.net.channels(whole) // 2
        return [self.net.slice(f"{whole}_{index}", whole, index * half, half) for index in range(2)]

    def _c2f(self, module: Any, name: str, source: str) -> str:
        pieces = self._halves(module, name, source)
        for index, inner in enumerate(children(module.m)):
            pieces.append(self._block(inner, f"{name}_m_{index}", pieces[-1]))
        return self._part(module, name, "cv2", self.net.concat(f"{name}_concat", *pieces))

    def _c2(self, module: Any, name: str, source: str) -> str:
        deep, shallow = self._halves(module, name, source)
        joined = self.net.concat(f"{name}_concat", self._part(module, name, "m", deep), shallow)
        return self._part(module, name, "cv2", joined)

    def _c2psa(self, module: Any, name: str, source: str) -> str:
        shallow, deep = self._halves(module, name, source)
        joined = self.net.concat(f"{name}_concat", shallow, self._part(module, name, "m", deep))
        return self._part(module, name, "cv2", joined)

    def _pools(self, module: Any, name: str, source: str) -> str:
        """SPP's pools of k, 2k - 1 and 3k - 2 equal SPPF's three of k in series."""
        kernels = [pool.kernel_size for pool in children(module.m)]
        kernel, count = (kernels[0], len(kernels)) if kernels else (module.m.kernel_size, getattr(module, "n", 3))
        if kernels and kernels != [kernel + index * (kernel - 1) for index in range(count)]:
            raise Unsupported(f"SPP with pools of {kernels}")
        pooled = [self._part(module, name, "cv1", source)]
        for index in range(count):
            pooled.append(self.net.pool(f"{name}_pool{index}", pooled[-1], kernel))
        output = self._part(module, name, "cv2", self.net.concat(f"{name}_concat", *pooled))
        return self.net.add(f"{name}_add", source, output) if getattr(module, "add", False) else output

    def _psa(self, module: Any, name: str, source: str) -> str:
        for part in ("attn", "ffn"):
            change = self._part(module, name, part, source)
            source = self.net.add(f"{name}_{part}_add", source, change) if module.add else change
        return source

    def _attention(self, module: Any, name: str, source: str) -> str:
        if not math.isclose(module.scale, module.key_dim**-0.5):
            raise Unsupported("an Attention with an unusual scale")
        projected, start, values, mixed = self._part(module, name, "qkv", source), 0, [], []
        for index in range(module.num_heads):
            parts = []
            for role, channels in (("q", module.key_dim), ("k", module.key_dim), ("v", module.head_dim)):
                parts.append(self.net.slice(f"{name}_{role}{index}", projected, start, channels))
                start += channels
            values.append(parts[-1])
            mixed.append(self.net.attention(f"{name}_mixed{index}", *parts))
        attended = self.net.concat(f"{name}_mixed", *mixed)
        position = self._part(module, name, "pe", self.net.concat(f"{name}_values", *values))
        return self._part(module, name, "proj", self.net.add(f"{name}_placed", attended, position))

    def _anchor_heads(self, module: Any, sources: list[str]) -> None:
        for source, anchors, conv in zip(sources, module.anchors, children(module.m), strict=True):
            name = self.net.anchor_head(source, (anchors.float() * self.net.stride_of(source)).tolist(), module.nc)
            # A segmentation head has mask coefficients after each anchor's classes.
            starts = range(0, len(conv.weight), len(conv.weight) // len(anchors))
            self._take(f"{name}.conv", conv, [at + row for at in starts for row in range(FIRST_CLASS + module.nc)])

    def _distance_heads(self, module: Any, sources: list[str]) -> None:
        prefix = "" if module.cv2 else "one2one_"  # a fused YOLO26 has only the branches that need no NMS
        boxes, classes = (children(getattr(module, f"{prefix}{part}")) for part in ("cv2", "cv3"))
        for level, (source, *branches) in enumerate(zip(sources, boxes, classes, strict=True)):
            features, last = [source, source], [children(branch)[-1] for branch in branches]
            for side, (role, branch) in enumerate(zip(("box", "class"), branches, strict=True)):
                for index, part in enumerate(children(branch)[:-1]):
                    features[side] = self._block(part, f"head{level}_{role}_{index}", features[side])
            head = self.net.head(DistanceHead, features, module.nc, bins=len(last[0].weight) // SIDES)
            for name, conv in zip(head.outputs, last, strict=True):
                self._take(f"{name}.conv", conv)
