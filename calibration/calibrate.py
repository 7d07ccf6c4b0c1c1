"""The one calibration that serves every target."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from calibration.graph import Graph
from calibration.plan import Plan
from calibration.ranges import choose_storage
from calibration.refit import refit
from calibration.sensitivity import measure_layers
from edge.detection.detector import letterbox_for
from edge.detection.images import ArrayPicture
from edge.detection.shapes import Size
from targets import Scheme
from targets.runtime import Pixels


def as_tensors(images: Sequence[Pixels], sizes: Sequence[Size]) -> list[Tensor]:
    """BGR images, letterboxed as the runner does it, in the form that a graph takes."""
    pictures = map(ArrayPicture, images)
    canvases = (letterbox_for(picture.size, tuple(sizes)).apply(picture) for picture in pictures)
    return [torch.from_numpy(canvas)[None].permute(0, 3, 1, 2) for canvas in canvases]


def calibrate(graph: Graph, images: Sequence[Pixels], sizes: Sequence[Size], scheme: Scheme) -> Plan:
    """The same inputs give the same plan."""
    random = torch.Generator().manual_seed(0)
    pixels = as_tensors(images, sizes)
    statistics = measure_layers(graph, pixels, random)
    storage, losses = choose_storage(graph, statistics, scheme)
    weights, kernel_steps = refit(graph, pixels, statistics, storage, scheme, random)
    return Plan(replace(graph, weights=weights), storage, kernel_steps, losses)
