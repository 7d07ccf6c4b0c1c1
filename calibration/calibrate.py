"""The one calibration that serves every target."""

from collections.abc import Sequence
from dataclasses import replace

import torch

from calibration.graph import Graph
from calibration.plan import Plan, Scheme
from calibration.ranges import choose_storage
from calibration.refit import refit
from calibration.survey import survey
from targets.runtime import Pixels


def calibrate(graph: Graph, canvases: Sequence[Pixels], scheme: Scheme) -> Plan:
    """`canvases` are letterboxed images. The same inputs give the same plan."""
    random = torch.Generator().manual_seed(0)
    pixels = [torch.from_numpy(canvas)[None].permute(0, 3, 1, 2) for canvas in canvases]
    surveys = survey(graph, pixels, random)
    storage, losses = choose_storage(graph, surveys, scheme)
    weights, kernel_steps = refit(graph, pixels, surveys, storage, scheme, random)
    return Plan(replace(graph, weights=weights), storage, kernel_steps, losses)
