"""Reading the original YOLOv5 `.pt` checkpoints, which pickle whole modules, without running any of that pickle."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from edge.model.architecture import IMAGE, LEAKY_SLOPE, Activation, Builder
from edge.model.network import NORM_EPSILON, Network
from edge.model.yolov5 import c3, sppf
from targets.errors import UserError

_ACTIVATIONS: dict[str, Activation] = {
    "SiLU": "silu",
    "ReLU": "relu",
    "Hardswish": "hardswish",
    "LeakyReLU": "leaky",
    "Identity": "linear",
}
_PARTS = {"Sequential", "ModuleList", "Bottleneck", "Conv", "Conv2d", "BatchNorm2d", "MaxPool2d", *_ACTIVATIONS}


class _Inert:
    """Stands in for every class and function that a pickle names: it keeps attributes, and does nothing."""

    def __init__(self, *_arguments: object) -> None:
        pass

    def __setstate__(self, state: object) -> None:
        if isinstance(state, dict):
            vars(self).update(state)
            for group in ("_modules", "_parameters", "_buffers"):
                vars(self).update(state.get(group, {}))


class _Unsupported(Exception):
    pass


def _kind(module: object) -> str:
    return type(module).__name__


def _unpickle(path: Path) -> Any:
    try:
        names = torch.serialization.get_unsafe_globals_in_checkpoint(path)
        stand_ins: list[Any] = [(type(name.rpartition(".")[2], (_Inert,), {}), name) for name in names]
        with torch.serialization.safe_globals(stand_ins):
            return torch.load(path, map_location="cpu", weights_only=True)
    except Exception as error:  # torch raises half a dozen types for a damaged archive
        raise UserError(f"{path} is truncated or is not a YOLOv5 checkpoint; download or copy it again") from error


def focus_as_conv(weight: Tensor) -> Tensor:
    """The stride-2 kernel that equals Focus's space-to-depth followed by `weight`."""
    outputs, inputs, rows, columns = weight.shape
    # Focus stacks the four pixels of a block with the row offset changing fastest.
    blocks = weight.reshape(outputs, 2, 2, inputs // 4, rows, columns)
    return blocks.permute(0, 3, 4, 2, 5, 1).reshape(outputs, inputs // 4, rows * 2, columns * 2)


class _Importer:
    def __init__(self) -> None:
        self.net = Builder()
        self.state: dict[str, Tensor] = {}

    def add(self, module: Any, name: str, sources: list[str]) -> str:
        source = sources[0]
        match _kind(module):
            case "Conv":
                window = module.conv.kernel_size[0], module.conv.stride[0]
                self.net.conv(name, source, module.conv.out_channels, *window)
                return self._copy(module, name)
            case "Focus":
                conv = module.conv.conv
                conv.weight, conv.padding = focus_as_conv(conv.weight), tuple(2 * pad for pad in conv.padding)
                conv.kernel_size, conv.stride = conv.weight.shape[2:], tuple(2 * step for step in conv.stride)
                return self.add(module.conv, name, sources)
            case "C3":
                blocks = list(module.m._modules.values())
                self._check_parts(module)
                output = c3(self.net, name, source, module.cv3.conv.out_channels, len(blocks), residual=blocks[0].add)
            case "SPPF":
                output = sppf(self.net, name, source, module.cv2.conv.out_channels, module.m.kernel_size)
            case "SPP":
                kernels = [pool.kernel_size for pool in module.m._modules.values()]
                if kernels != [kernels[0], 2 * kernels[0] - 1, 3 * kernels[0] - 2]:
                    raise _Unsupported(f"SPP with pools of {kernels}")
                output = sppf(self.net, name, source, module.cv2.conv.out_channels, kernels[0])
            case "Upsample" if module.mode == "nearest" and module.scale_factor == 2:
                return self.net.upsample(name, source)
            case "Concat":
                return self.net.concat(name, *sources)
            case "Detect" if isinstance(getattr(module, "anchors", None), Tensor) and hasattr(module, "m"):
                return self._detect(module, sources)
            case other:
                raise _Unsupported(other)
        self._copy(module, name)
        return output

    def _check_parts(self, module: Any) -> None:
        for part in module._modules.values():
            if _kind(part) not in _PARTS:
                raise _Unsupported(_kind(part))
            self._check_parts(part)

    def _copy(self, module: Any, name: str) -> str:
        """Take the weights and activation of each Conv in `module`."""
        if _kind(module) != "Conv":
            for part_name, part in module._modules.items():
                self._copy(part, f"{name}_{part_name}")
            return name
        conv, layer, activation = module.conv, self.net.layers[name], _kind(module.act)
        if activation not in _ACTIVATIONS or getattr(module.act, "negative_slope", LEAKY_SLOPE) != LEAKY_SLOPE:
            raise _Unsupported(f"a Conv with the activation {activation}")
        if conv.groups != 1 or tuple(conv.dilation) != (1, 1) or tuple(conv.padding) != layer.padding[:2]:
            raise _Unsupported("a grouped, dilated or unusually padded Conv")
        norm = getattr(module, "bn", None)  # a fused checkpoint has none
        self.net.append(replace(layer, activation=_ACTIVATIONS[activation], norm=norm is not None))
        self._take(f"{name}.conv", conv)
        if norm is not None:
            norm.running_var = norm.running_var.float() + (norm.eps - NORM_EPSILON)
            self._take(f"{name}.norm", norm)
        return name

    def _take(self, name: str, module: Any) -> None:
        tensors = {key: value for key, value in vars(module).items() if isinstance(value, Tensor)}
        self.state |= {f"convs.{name}.{key}": value for key, value in tensors.items()}

    def _detect(self, module: Any, sources: list[str]) -> str:
        for source, anchors, conv in zip(sources, module.anchors, module.m._modules.values(), strict=True):
            pixels = (anchors.float() * self.net.stride_of(source)).tolist()
            name = self.net.head(source, pixels, module.nc)
            self._take(f"{name}.conv", conv)
        return name


def read_original(path: Path) -> Network:
    saved = _unpickle(path)
    importer = _Importer()
    outputs: list[str] = []
    try:
        model = saved.get("ema") or saved["model"] if isinstance(saved, dict) else saved
        for number, module in enumerate(model.model._modules.values()):
            positions = [module.f] if isinstance(module.f, int) else module.f
            sources = [outputs[position] for position in positions] if outputs else [IMAGE]
            outputs.append(importer.add(module, f"layer{number}", sources))
        if not importer.net.heads:
            raise UserError(f"{path} has no Detect layer; give a YOLOv5 detection model")
        network = Network(importer.net.finish("yolov5", [str(model.names[index]) for index in range(module.nc)]))
        network.load_state_dict(importer.state)
    except _Unsupported as error:
        raise UserError(
            f"{path}: layer {len(outputs)} is {error}, which is not supported; give a YOLOv5 4.0 to 7.0 detection model"
        ) from error
    except (AttributeError, LookupError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{path} holds no whole YOLOv5 model; give the best.pt or last.pt of a YOLOv5 run") from error
    return network
