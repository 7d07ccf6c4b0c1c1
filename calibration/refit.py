"""Layer by layer: run the float and the quantised network side by side, and fit each convolution to close the gap."""

from collections.abc import Iterable, Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import functional
from tqdm import tqdm

from calibration.graph import Graph, Weights
from calibration.plan import MISH_GAIN, MISH_PARAMS, MISH_SHIFT, MISH_SLOPE, SIGMOID, Storage, sigmoid_input_params
from calibration.rounding import LARGEST_PAIR, LARGEST_WEIGHT, Regression, kernel_rows, round_kernel, with_floor
from calibration.sensitivity import LayerStatistics, draw_positions
from calibration.shared_scales import MOVING
from edge.model.architecture import IMAGE, REARRANGING, Layer
from edge.model.network import ACTIVATIONS, apply_weightless, convolve, last_uses
from targets import Scheme

POSITIONS = 60_000  # drawn for each convolution, over all images


def _patches(layer: Layer, values: Tensor, positions: Tensor) -> Tensor:
    """What the kernel sees at flat output `positions`, for each group, with channels running fastest."""
    top, left, bottom, right = layer.padding
    padded = functional.pad(values, (left, right, top, bottom)) if any(layer.padding) else values
    windows = padded[0].permute(1, 2, 0).unfold(0, layer.kernel[0], layer.stride[0])
    windows = windows.unfold(1, layer.kernel[1], layer.stride[1]).permute(0, 1, 3, 4, 2)
    chosen = windows[positions // windows.shape[1], positions % windows.shape[1]]
    return chosen.view(*chosen.shape[:3], layer.groups, -1).movedim(3, 0).flatten(2).float()


def fit_convolution(
    layer: Layer,
    trained: Weights,
    start: Weights,
    exact: Sequence[Tensor],
    inputs: Iterable[Tensor],
    attention: Sequence[Tensor],
    random: torch.Generator,
) -> Regression:
    """Set up the fit, beginning at `start`, from each image's `inputs` to what `trained` makes of its `exact` ones."""
    regression, kernel = Regression(start, layer.groups), kernel_rows(trained.kernel, layer.groups).mT
    for exact_input, given, focus in zip(exact, inputs, attention, strict=True):
        positions, counts = draw_positions(focus, POSITIONS // len(exact), random).unique(return_counts=True)
        targets = torch.baddbmm(trained.bias.view(layer.groups, 1, -1), _patches(layer, exact_input, positions), kernel)
        regression.add(_patches(layer, given, positions), targets, counts)
    return regression


def _planes(vector: Tensor) -> Tensor:
    return vector[:, None, None]


def _for_kernel(layer: Layer, vector: Tensor) -> Tensor:
    """A value for each input channel, arranged as a grouped kernel reads them."""
    return vector.view(layer.groups, -1, 1, 1).repeat_interleave(layer.channels // layer.groups, dim=0)


def _activate(layer: Layer, sums: Tensor, storage: Storage) -> Tensor:
    """The activation times the gain, rounded inside as an integer-only runtime does."""
    activate, gain = ACTIVATIONS[layer.activation], 1 if storage.gain is None else _planes(storage.gain)
    if storage.sum_params is None:
        return activate(sums) * gain
    gained = storage.sum_params.snap(sums * gain)
    if layer.activation == "mish":
        raised = MISH_PARAMS.snap(MISH_PARAMS.snap(gained / gain * MISH_GAIN) + MISH_SHIFT)
        return gained * SIGMOID.snap(MISH_PARAMS.snap(functional.leaky_relu(raised, MISH_SLOPE)).sigmoid())
    if layer.activation != "silu":
        return activate(gained / gain) * gain
    plain = gained if storage.gain is None else sigmoid_input_params(storage.sum_params).snap(gained / gain)
    return gained * SIGMOID.snap(plain.sigmoid())


class _Refit:
    def __init__(self, graph: Graph, storage: Mapping[str, Storage], scheme: Scheme, random: torch.Generator) -> None:
        self.graph, self.scheme, self.random = graph, scheme, random
        self.storage = {**storage, **dict.fromkeys(graph.sparse, Storage(None))}
        self.weights: dict[str, Weights] = {}
        self.steps: dict[str, Tensor] = {}

    def _gain_and_shift(self, name: str) -> tuple[Tensor, Tensor]:
        layer, storage = self.graph.by_name.get(name), self.storage[name]
        if layer and layer.kind in MOVING and layer.kind not in REARRANGING:
            gains, shifts = zip(*map(self._gain_and_shift, layer.sources), strict=True)
            return torch.cat(gains), torch.cat(shifts)
        ones = torch.ones(layer.channels if layer else 3)
        return ones if storage.gain is None else storage.gain, 0 * ones if storage.shift is None else storage.shift

    def fit(self, layer: Layer, exact: Sequence[Tensor], stored: Sequence[Tensor], measured: LayerStatistics) -> None:
        source, trained = layer.sources[0], self.graph.weights[layer.name]
        gain, shift = (_for_kernel(layer, vector) for vector in self._gain_and_shift(source))
        start = Weights(trained.kernel / gain, trained.bias - (trained.kernel / gain * shift).sum((1, 2, 3)))
        inputs = (self._load(source, kept) for kept in stored)
        is_rounded = (self.graph.whole or layer in self.graph.body) and self.storage[source].params is not None
        if measured.is_dense:
            self.weights[layer.name] = self._round_dense(layer, start, exact, inputs) if is_rounded else start
            return
        regression = fit_convolution(layer, trained, start, exact, inputs, measured.attention, self.random)
        fitted, covariance = regression.solve()
        if is_rounded:
            integers, steps = round_kernel(fitted, covariance, gain.shape[1], self.scheme.saturates)
            fitted, self.steps[layer.name] = integers * steps[..., None], steps.flatten()
        self.weights[layer.name] = regression.weights(fitted)

    def _round_dense(self, layer: Layer, start: Weights, exact: Sequence[Tensor], inputs: Iterable[Tensor]) -> Weights:
        """Round to nearest and correct the mean. The covariance of YOLOv1's 50,176 inputs would take 20 GB."""
        steps = start.kernel.abs().amax((1, 2, 3)) / (LARGEST_PAIR // 2 if self.scheme.saturates else LARGEST_WEIGHT)
        self.steps[layer.name] = steps = with_floor(steps)
        kernel = (start.kernel / steps[:, None, None, None]).round_().mul_(steps[:, None, None, None])
        exact_mean, mean = (torch.cat(list(images)).float().mean(0, keepdim=True) for images in (exact, inputs))
        gap = convolve(layer, exact_mean, *self.graph.weights[layer.name]) - convolve(layer, mean, kernel, None)
        return Weights(kernel, gap.flatten())

    def _load(self, name: str, kept: Tensor) -> Tensor:
        params = self.storage[name].params
        return kept.float().sub_(params.zero).mul_(params.scale) if params else kept.float()

    def run(self, layer: Layer, kept: Sequence[Tensor]) -> Tensor:
        """The quantised layer on one image. Outputs are held as bytes, which keeps memory low."""
        storage = self.storage[layer.name]
        inputs = [self._load(source, tensor) for source, tensor in zip(layer.sources, kept, strict=True)]
        if layer.kind == "conv":
            values = _activate(layer, convolve(layer, inputs[0], *self.weights[layer.name]), storage)
        else:
            values = apply_weightless(layer, inputs)
        if (offset := added_offset(layer, self.storage)) is not None:
            values += _planes(offset)
        params = storage.params
        return values.div_(params.scale).round_().add_(params.zero).clamp_(0, 255).byte() if params else values.half()


def added_offset(layer: Layer, storage: Mapping[str, Storage]) -> Tensor | None:
    """What a layer must add to reach its shift: an add already carries the shifts of its inputs."""
    carried = [storage[source].shift for source in layer.sources] if layer.kind == "add" else []
    terms = [-shift for shift in carried if shift is not None]
    if (own := storage[layer.name].shift) is not None:
        terms.append(own)
    return torch.stack(terms).sum(0) if terms else None


@torch.inference_mode()
def refit(
    graph: Graph,
    canvases: Sequence[Tensor],
    statistics: Mapping[str, LayerStatistics],
    storage: Mapping[str, Storage],
    scheme: Scheme,
    random: torch.Generator,
) -> tuple[dict[str, Weights], dict[str, Tensor]]:
    """Every convolution's new weights, and the steps of those that are rounded. Heads are refitted in float."""
    state = _Refit(graph, storage, scheme, random)
    exact, stored = {IMAGE: list(canvases)}, {IMAGE: list(canvases)}
    finished = last_uses(graph.layers)
    for layer in tqdm(graph.layers, "calibrating", unit="layer", leave=False, disable=None):
        if layer.kind == "conv":
            source = layer.sources[0]
            # The ends of the heads are not measured, and go by the features that they read.
            measured = statistics.get(layer.name) or statistics[graph.branch(layer.name)[0].sources[0]]
            state.fit(layer, exact[source], stored[source], measured)
        if graph.readers(layer.name):
            exact[layer.name] = graph.apply_to_all(layer, exact)
            stored_inputs = zip(*(stored[source] for source in layer.sources), strict=True)
            stored[layer.name] = [state.run(layer, parts) for parts in stored_inputs]
        for name in finished[layer.name]:
            del exact[name], stored[name]
    return state.weights, state.steps
