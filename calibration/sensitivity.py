"""One float pass over the calibration images: what values each layer takes, and where an error would matter."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from tqdm import tqdm

from calibration.graph import Graph
from edge.model.architecture import IMAGE
from edge.model.network import ACTIVATIONS, TORCH, convolve

SAMPLES = 24_000  # positions kept for each layer, over all images
BACKGROUND_SHARE = 0.3  # of the attention that is spread evenly, for objects that the images do not show


@dataclass
class LayerStatistics:
    sensitivity: Tensor  # per channel: the error at the detections for a unit of squared error in this output
    attention: list[Tensor]  # per image, (rows, columns): how much each position matters
    samples: Tensor  # (positions, channels), ahead of the activation

    @property
    def is_dense(self) -> bool:
        """One position an image gives too few samples to treat each channel, or each weight, on its own."""
        return self.attention[0].numel() == 1


def _probe(graph: Graph, tensors: dict[str, Tensor], random: torch.Generator) -> Tensor:
    """A random projection of the detections' boxes and scores: its squared gradient measures sensitivity."""
    total = torch.zeros(())
    for head in graph.heads:
        logits = torch.cat([tensors[name][0] for name in head.outputs]).permute(1, 2, 0)
        logits = logits.reshape(-1, logits.shape[2] // (head.predictions * math.prod(head.grid)))
        best_class = logits[:, -graph.classes :].amax(1, keepdim=True)
        terms = torch.cat([head.calibration_terms(logits, TORCH), best_class], dim=1)
        signs = torch.randint(2, terms.shape, generator=random) * 2 - 1
        presence = head.presence(logits.detach()[:, head.gate].amax(1, keepdim=True), TORCH)
        total = total + (terms * signs * presence).sum()
    return total


def draw_positions(attention: Tensor, count: int, random: torch.Generator) -> Tensor:
    """Flat positions, drawn in proportion to `attention` at evenly spaced points of its running sum."""
    running = attention.flatten().cumsum(0)
    points = (torch.arange(count) + torch.rand((), generator=random)) * (running[-1] / count)
    return torch.searchsorted(running, points).clamp_(max=len(running) - 1)


def measure_layers(graph: Graph, canvases: Sequence[Tensor], random: torch.Generator) -> dict[str, LayerStatistics]:
    layers = [
        layer for layer in graph.body if layer.kind in ("conv", "add", "attention") and layer.name not in graph.gates
    ]
    count = -(-SAMPLES // len(canvases))
    found = {
        layer.name: LayerStatistics(torch.zeros(layer.channels), [], torch.empty(count * len(canvases), layer.channels))
        for layer in layers
    }
    for index, canvas in enumerate(tqdm(canvases, "measuring", unit="image", leave=False, disable=None)):
        tensors, sums = {IMAGE: canvas.float().requires_grad_()}, {}
        for layer in graph.layers:
            inputs = [tensors[source] for source in layer.sources]
            if layer.kind == "conv":
                sums[layer.name] = convolve(layer, inputs[0], *graph.weights[layer.name])
                tensors[layer.name] = ACTIVATIONS[layer.activation](sums[layer.name])
            else:
                sums[layer.name] = tensors[layer.name] = graph.apply(layer, inputs)
        gradients = torch.autograd.grad(_probe(graph, tensors, random), [tensors[name] for name in found])
        for (name, record), gradient in zip(found.items(), gradients, strict=True):
            squared = gradient[0].permute(1, 2, 0).square()
            record.sensitivity += squared.sum((0, 1)) / len(canvases)
            focus = squared.sum(2).sqrt()
            attention = BACKGROUND_SHARE + (1 - BACKGROUND_SHARE) * focus / focus.mean().clamp(min=1e-30)
            record.attention.append(attention)
            positions = draw_positions(attention, count, random)
            values = sums[name].detach()[0].permute(1, 2, 0).flatten(0, 1)
            record.samples[index * count : (index + 1) * count] = values[positions]
    return found
