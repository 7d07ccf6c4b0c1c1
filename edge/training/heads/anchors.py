"""AutoAnchor: new anchors, by k-means and mutation, for labels that the present ones cannot match."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from edge.detection.boxes import Floats
from edge.detection.heads.anchored import AnchorHead
from edge.training.heads.assignment import shape_ious, side_ratios

GOOD_RECALL = 0.98
GOOD_IOU = 0.6  # between a box and its best anchor, on average
_MOST_BOXES = 5000
_MEANS_ROUNDS, _GENERATIONS = 30, 500

# From the boxes' sizes, the present anchors and `anchor_ratio` to better anchors, or None if those will do.
Fitter = Callable[[Floats, Floats, float, np.random.Generator], Floats | None]

log = logging.getLogger(__name__)


def best_possible_recall(sizes: Floats, anchors: Floats, ratio: float) -> float:
    return float((side_ratios(sizes, anchors).min(axis=1) < ratio).mean())


def _fitness(sizes: Floats, anchors: Floats, ratio: float) -> float:
    """Recall, plus how closely the matched boxes fit."""
    best = side_ratios(sizes, anchors).min(axis=1)
    return float(((best < ratio) * (1 + 1 / best)).mean())


def _k_means(
    points: Floats, count: int, distances: Callable[[Floats, Floats], Floats], random: np.random.Generator
) -> Floats:
    """The first centres are spread out as in k-means++."""
    centres = points[[random.integers(len(points))]]
    while len(centres) < count:
        gaps = distances(points, centres).min(axis=1).astype(float).clip(min=0) + 1e-9
        centres = np.vstack([centres, random.choice(points, p=gaps / gaps.sum())])
    for _ in range(_MEANS_ROUNDS):
        nearest = distances(points, centres).argmin(axis=1)
        for index in np.unique(nearest):
            centres[index] = points[nearest == index].mean(axis=0)
    return centres


def fit_anchors(sizes: Floats, count: int, ratio: float, random: np.random.Generator) -> Floats:
    """`count` anchors for boxes of these widths and heights."""
    sizes = random.permutation(sizes)[:_MOST_BOXES]
    # Matching goes by ratio, so logarithms are clustered.
    anchors = np.exp(_k_means(np.log(sizes), count, lambda a, b: np.square(a[:, None] - b).sum(axis=2), random))
    fitness = _fitness(sizes, anchors, ratio)
    for _ in range(_GENERATIONS):
        change = random.normal(0, 0.1, anchors.shape) * (random.random(anchors.shape) < 0.3)
        mutant = anchors * np.exp(change, dtype=np.float32)
        if (mutant_fitness := _fitness(sizes, mutant, ratio)) > fitness:
            anchors, fitness = mutant, mutant_fitness
    return anchors


def by_ratio(sizes: Floats, present: Floats, ratio: float, random: np.random.Generator) -> Floats | None:
    if (recall := best_possible_recall(sizes, present, ratio)) >= GOOD_RECALL:
        return None
    fitted = fit_anchors(sizes, len(present), ratio, random)
    if (new_recall := best_possible_recall(sizes, fitted, ratio)) <= recall:
        return None
    log.info("New anchors match %.1f%% of the boxes, where the old matched %.1f%%", 100 * new_recall, 100 * recall)
    return fitted


def by_iou(sizes: Floats, present: Floats, _ratio: float, random: np.random.Generator) -> Floats | None:
    if (iou := shape_ious(sizes, present).max(axis=1).mean()) >= GOOD_IOU:
        return None
    fitted = _k_means(random.permutation(sizes)[:_MOST_BOXES], len(present), lambda a, b: 1 - shape_ious(a, b), random)
    if (new_iou := shape_ious(sizes, fitted).max(axis=1).mean()) <= iou:
        return None
    log.info("New anchors fit the boxes with a mean IoU of %.2f, where the old had %.2f", new_iou, iou)
    return fitted


def refitted(
    heads: Sequence[AnchorHead], fit: Fitter, sizes: Floats, ratio: float, seed: int
) -> tuple[AnchorHead, ...]:
    """The heads, with new anchors if theirs fit the boxes badly. `sizes` are widths and heights in input pixels."""
    present = np.concatenate([head.anchor_sizes for head in heads])
    fitted = fit(sizes.clip(min=1), present, ratio, np.random.default_rng(seed))
    if fitted is None:
        return tuple(heads)
    smallest_first = fitted[np.argsort(fitted.prod(axis=1))]
    anchors = ((round(width, 2), round(height, 2)) for width, height in smallest_first.tolist())
    return tuple(replace(head, anchors=tuple(next(anchors) for _ in head.anchors)) for head in heads)
