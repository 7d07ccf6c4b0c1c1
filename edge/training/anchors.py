"""AutoAnchor: new anchors, by k-means and mutation, for labels that the present ones cannot match."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edge.boxes import Floats
from edge.decoding import Head
from edge.training.assignment import side_ratios

GOOD_RECALL = 0.98
_MOST_BOXES = 5000
_MEANS_ROUNDS, _GENERATIONS = 30, 500

log = logging.getLogger(__name__)


def best_possible_recall(sizes: Floats, anchors: Floats, ratio: float) -> float:
    return float((side_ratios(sizes, anchors).min(axis=1) < ratio).mean())


def _fitness(sizes: Floats, anchors: Floats, ratio: float) -> float:
    """Recall, plus how closely the matched boxes fit."""
    best = side_ratios(sizes, anchors).min(axis=1)
    return float(((best < ratio) * (1 + 1 / best)).mean())


def _k_means(sizes: Floats, count: int, random: np.random.Generator) -> Floats:
    """Cluster logarithms, since matching goes by ratio. The first centres are spread out as in k-means++."""
    points = np.log(sizes)
    centres = points[[random.integers(len(points))]]
    while len(centres) < count:
        distances = np.square(points[:, None] - centres).sum(axis=2).min(axis=1).astype(float) + 1e-9
        centres = np.vstack([centres, random.choice(points, p=distances / distances.sum())])
    for _ in range(_MEANS_ROUNDS):
        nearest = np.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)
        for index in np.unique(nearest):
            centres[index] = points[nearest == index].mean(axis=0)
    return np.asarray(np.exp(centres), np.float32)


def fit_anchors(sizes: Floats, count: int, ratio: float, random: np.random.Generator) -> Floats:
    """`count` anchors for boxes of these widths and heights, smallest first."""
    sizes = random.permutation(sizes)[:_MOST_BOXES]
    anchors = _k_means(sizes, count, random)
    fitness = _fitness(sizes, anchors, ratio)
    for _ in range(_GENERATIONS):
        change = random.normal(0, 0.1, anchors.shape) * (random.random(anchors.shape) < 0.3)
        mutant = anchors * np.exp(change, dtype=np.float32)
        if (mutant_fitness := _fitness(sizes, mutant, ratio)) > fitness:
            anchors, fitness = mutant, mutant_fitness
    return anchors[np.argsort(anchors.prod(axis=1))]


def heads_for(heads: Sequence[Head], sizes: Floats, ratio: float, seed: int) -> tuple[Head, ...]:
    """The heads, with new anchors if theirs match too few boxes. `sizes` are widths and heights in input pixels."""
    sizes = sizes.clip(min=1)
    present = np.concatenate([head.anchor_sizes for head in heads])
    recall = best_possible_recall(sizes, present, ratio)
    if recall < GOOD_RECALL:
        fitted = fit_anchors(sizes, len(present), ratio, np.random.default_rng(seed))
        if (new_recall := best_possible_recall(sizes, fitted, ratio)) > recall:
            log.info(
                "New anchors match %.1f%% of the boxes, where the old matched %.1f%%", 100 * new_recall, 100 * recall
            )
            anchors = ((round(width, 2), round(height, 2)) for width, height in fitted.tolist())
            return tuple(replace(head, anchors=tuple(next(anchors) for _ in head.anchors)) for head in heads)
    return tuple(heads)
