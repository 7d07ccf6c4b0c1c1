"""An architecture as a torch module."""

from collections.abc import Callable, Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from edge.detection.heads import Head
from edge.detection.heads.ops import Ops
from edge.model.architecture import IMAGE, LEAKY_SLOPE, Activation, Architecture, Layer

NORM_EPSILON = 1e-3
NORM_MOMENTUM = 0.03

ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "linear": lambda values: values,
    "silu": functional.silu,
    "relu": functional.relu,
    "hardswish": functional.hardswish,
    "leaky": lambda values: functional.leaky_relu(values, LEAKY_SLOPE),
    "mish": functional.mish,
}
HOMOGENEOUS = ("linear", "relu", "leaky")  # scaling the input scales the output alike
TORCH = Ops(
    sigmoid=torch.sigmoid,
    exp=torch.exp,
    softmax=lambda values: values.softmax(-1),
    concat=lambda parts: torch.cat(list(parts), dim=-1),
    constant=lambda values: torch.as_tensor(values).detach(),
)


def _padded(layer: Layer, values: Tensor, fill: float) -> tuple[Tensor, tuple[int, int]]:
    """Even padding is left to the operator, which needs no copy for it."""
    top, left, bottom, right = layer.padding
    if (top, left) == (bottom, right):
        return values, (top, left)
    return functional.pad(values, (left, right, top, bottom), value=fill), (0, 0)


def convolve(layer: Layer, values: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    values, padding = _padded(layer, values, 0.0)
    return functional.conv2d(values, weight, bias, layer.stride, padding, groups=layer.groups)


def apply_weightless(layer: Layer, inputs: Sequence[Tensor]) -> Tensor:
    match layer.kind:
        case "add":
            return inputs[0] + inputs[1]
        case "concat":
            return torch.cat(list(inputs), dim=1)
        case "pool":
            values, padding = _padded(layer, inputs[0], -torch.inf)
            return functional.max_pool2d(values, layer.kernel, layer.stride, padding)
        case "upsample":
            upsampled: Tensor = functional.interpolate(inputs[0], scale_factor=layer.stride)
            return upsampled
        case "space_to_depth":
            blocks: Tensor = inputs[0].unflatten(3, (-1, 2)).unflatten(2, (-1, 2))
            return blocks.permute(0, 2, 4, 3, 5, 1).flatten(3).permute(0, 3, 1, 2)
        case "reorg":
            batch, channels, rows, columns = inputs[0].shape
            scattered = inputs[0].reshape(batch, -1, 2, columns, 2).permute(0, 2, 4, 1, 3)
            return scattered.reshape(batch, 4 * channels, rows // 2, columns // 2)
        case "slice":
            # Cut as channels-last, or its gradient would not be, which slows every layer that the gradient reaches.
            return inputs[0].permute(0, 2, 3, 1)[..., layer.start : layer.start + layer.channels].permute(0, 3, 1, 2)
        case "attention":
            queries, keys, values = (part.flatten(2).mT[:, None] for part in inputs)
            mixed = functional.scaled_dot_product_attention(queries, keys, values)
            return mixed[:, 0].mT.reshape(inputs[2].shape)
    raise ValueError(f"unknown kind of layer {layer.kind!r}")


def _logits(head: Head, tensors: Mapping[str, Tensor], classes: int) -> Tensor:
    logits = torch.cat([tensors[name] for name in head.outputs], dim=1) if head.outputs[1:] else tensors[head.name]
    if order := head.logit_order(classes):
        return logits[:, order].reshape(len(logits), *head.grid, -1).permute(0, 3, 1, 2)
    return logits


def last_uses(layers: Sequence[Layer]) -> dict[str, list[str]]:
    """For each layer, the tensors that nothing reads after it."""
    last_reader = {source: layer.name for layer in layers for source in layer.sources}
    return {layer.name: [name for name in set(layer.sources) if last_reader[name] == layer.name] for layer in layers}


class Conv(nn.Module):
    """Convolution, batch norm and activation."""

    def __init__(self, layer: Layer, inputs: int) -> None:
        super().__init__()
        self.layer = layer
        self.conv = nn.Conv2d(inputs, layer.channels, layer.kernel, groups=layer.groups, bias=not layer.norm)
        self.norm = nn.BatchNorm2d(layer.channels, NORM_EPSILON, NORM_MOMENTUM) if layer.norm else None

    def forward(self, values: Tensor) -> Tensor:
        values = convolve(self.layer, values, self.conv.weight, self.conv.bias)
        return ACTIVATIONS[self.layer.activation](self.norm(values) if self.norm else values)

    @torch.no_grad()
    def folded(self) -> tuple[Tensor, Tensor]:
        """The weight and bias of one convolution that does the batch norm's work too."""
        weight, bias, norm = self.conv.weight, self.conv.bias, self.norm
        if norm:
            assert norm.running_mean is not None and norm.running_var is not None
            gain = norm.weight / (norm.running_var + norm.eps).sqrt()
            return weight * gain[:, None, None, None], norm.bias - norm.running_mean * gain
        assert bias is not None
        return weight.clone(), bias.clone()


class Network(nn.Module):
    """Takes what `prepare` makes and gives each head's logits, both as (batch, channels, rows, columns)."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        channels = {IMAGE: 3} | {layer.name: layer.channels for layer in architecture.layers}
        self.convs = nn.ModuleDict(
            {
                layer.name: Conv(layer, channels[layer.sources[0]])
                for layer in architecture.layers
                if layer.kind == "conv"
            }
        )
        self._finished = last_uses(architecture.layers)

    def conv(self, name: str) -> Conv:
        module = self.convs[name]
        assert isinstance(module, Conv)
        return module

    def prepare(self, canvases: Tensor) -> Tensor:
        """BGR bytes as (batch, rows, columns, 3) to what these weights expect, laid out channels-last."""
        order, white = self.architecture.preprocessing
        return (canvases.flip(3) if order == "RGB" else canvases).permute(0, 3, 1, 2).float().div_(255 / white)

    def run_layer(self, layer: Layer, tensors: Mapping[str, Tensor]) -> Tensor:
        inputs = [tensors[source] for source in layer.sources]
        output: Tensor = self.convs[layer.name](*inputs) if layer.kind == "conv" else apply_weightless(layer, inputs)
        return output

    def forward(self, images: Tensor) -> list[Tensor]:
        tensors = {IMAGE: images}
        for layer in self.architecture.layers:
            tensors[layer.name] = self.run_layer(layer, tensors)
            for name in self._finished[layer.name]:
                del tensors[name]
        return [_logits(head, tensors, len(self.architecture.class_names)) for head in self.architecture.heads]


def network_with(architecture: Architecture, state: Mapping[str, Tensor]) -> Network:
    """Raises RuntimeError unless `state` is the architecture's. A file's claims alone take no memory."""
    with torch.device("meta"):
        network = Network(architecture)
    own = network.state_dict()
    copies = {name: tensor.to(own.get(name, tensor).dtype, copy=True).contiguous() for name, tensor in state.items()}
    try:
        network.load_state_dict(copies, assign=True)
    except RuntimeError as error:  # whose first line says nothing
        raise RuntimeError("its weights do not fit its layers") from error
    return network
