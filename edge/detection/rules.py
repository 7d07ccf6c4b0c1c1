"""What each generation's logits mean. A head names its rule, and decoding is otherwise the same for all."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge.detection.boxes import Floats

OBJECTNESS = 4  # after x, y, w and h; the classes follow
LARGEST_EXPONENT = 10.0  # of a box's size over its anchor's: far beyond any image, and far from overflow


def sigmoid(logits: Floats) -> Floats:
    values: Floats = np.tanh(logits * 0.5) * 0.5 + 0.5  # exp would overflow on large negative logits
    return values


def _clipped_scores(logits: Floats) -> Floats:
    return np.concatenate([logits[:, :OBJECTNESS], logits[:, OBJECTNESS:].clip(0, 1)], axis=1)


def _sigmoid_but_sizes(logits: Floats) -> Floats:
    values = sigmoid(logits)
    values[:, 2:OBJECTNESS] = logits[:, 2:OBJECTNESS]
    return values


def _softmax_classes(logits: Floats) -> Floats:
    values, classes = _sigmoid_but_sizes(logits), logits[:, OBJECTNESS + 1 :]
    odds = np.exp(classes - classes.max(axis=1, keepdims=True))
    values[:, OBJECTNESS + 1 :] = odds / odds.sum(axis=1, keepdims=True)
    return values


def _exponential(values: Floats) -> Floats:
    return np.exp(np.minimum(values, LARGEST_EXPONENT))


def _logit(probability: float) -> float:
    probability = min(max(probability, 1e-9), 1 - 1e-9)
    return math.log(probability / (1 - probability))


@dataclass(frozen=True)
class Rule:
    activate: Callable[[Floats], Floats]  # rows of logits to the centre's offset, the size's code and probabilities
    size: Callable[[Floats], Floats]  # from that code to a multiple of the anchor
    logit_of: Callable[[float], float] = _logit  # the output that stands for an objectness


RULES = {
    "yolov1": Rule(_clipped_scores, np.square, float),
    "yolov2": Rule(_softmax_classes, _exponential),
    "yolov3": Rule(_sigmoid_but_sizes, _exponential),
    "yolov4": Rule(_sigmoid_but_sizes, _exponential),
    "yolov5": Rule(sigmoid, lambda values: np.square(values * 2)),
}
