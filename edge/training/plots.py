"""A run's pictures."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from edge.detection.boxes import Detections
from edge.detection.drawing import draw_detections
from edge.detection.images import ArrayPicture
from edge.detection.shapes import Size
from edge.evaluation.metrics import RECALLS, ClassScores
from edge.training.loop import Epoch
from targets.runtime import Pixels

MOST_CLASSES = 20  # in a legend or a matrix
MOST_PICTURES = 16
_COLOURS = 10  # in matplotlib's cycle
_PICTURE_SIDE, _GAP = 640, 8
_LONGEST_NAME = 30


@contextmanager
def _figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():  # a class may be called "$5"
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, height), layout="constrained")
        yield figure
        figure.savefig(path)


def plot_pictures(
    path: Path, pictures: Sequence[tuple[Pixels, Detections]], class_names: Sequence[str], *, scores: bool
) -> None:
    """A sheet of BGR images with their boxes."""
    tiles = []
    for pixels, boxes in pictures[:MOST_PICTURES]:
        gain = _PICTURE_SIDE / max(pixels.shape[:2])
        size = [math.ceil(side * gain) for side in pixels.shape[1::-1]]
        scaled = ArrayPicture(pixels).bgr(Size(*size))
        tiles.append(draw_detections(scaled, replace(boxes, xyxy=boxes.xyxy * gain), class_names, scores=scores))
    height, width = np.max([tile.shape[:2] for tile in tiles], axis=0) + _GAP
    columns = math.ceil(math.sqrt(len(tiles)))
    sheet = np.full((math.ceil(len(tiles) / columns) * height, columns * width, 3), 255, np.uint8)
    for place, tile in enumerate(tiles):
        top, left = place // columns * height, place % columns * width
        sheet[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    path.write_bytes(cv2.imencode(path.suffix, sheet)[1].tobytes())


def plot_history(path: Path, history: Sequence[Epoch]) -> None:
    with _figure(path, 14, 3.5) as figure:
        parts = history[0].losses
        *losses, accuracy = figure.subplots(1, len(parts) + 1)
        for axes, part in zip(losses, parts, strict=True):
            axes.plot([epoch.number for epoch in history], [epoch.losses[part] for epoch in history], ".-")
            axes.set_title(f"{part} loss")
        validated = [epoch for epoch in history if epoch.map is not None]
        for label, values in (("mAP50", [e.map50 for e in validated]), ("mAP50-95", [e.map for e in validated])):
            accuracy.plot([epoch.number for epoch in validated], values, ".-", label=label)
        accuracy.set(title="validation", ylim=(0, 1.02))
        accuracy.legend()
        for axes in figure.axes:
            axes.set_xlabel("epoch")
            axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))


def plot_precision_recall(path: Path, classes: Sequence[ClassScores], class_names: Sequence[str]) -> None:
    with _figure(path, 9, 5.5) as figure:
        axes = figure.subplots()
        for place, scores in enumerate(classes):
            label = f"{100 * scores.ap50:.1f} {class_names[scores.class_id][:_LONGEST_NAME]}"
            axes.plot(RECALLS, scores.precisions, "-" if place < _COLOURS else "--", label=label)
        axes.set(title="At IoU 0.5", xlabel="recall", ylabel="precision", xlim=(0, 1), ylim=(0, 1.02))
        figure.legend(title="AP50", loc="outside right upper")


def plot_confusion(path: Path, counts: NDArray[np.int64], names: Sequence[str]) -> None:
    side, labels = 4 + 0.4 * len(names), [name[:_LONGEST_NAME] for name in names]
    shares = counts / counts.sum(axis=1, keepdims=True).clip(min=1)
    with _figure(path, side, side) as figure:
        axes = figure.subplots()
        axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
        axes.set_xticks(range(len(names)), labels, rotation=45, ha="right")
        axes.set_yticks(range(len(names)), labels)
        axes.set(xlabel="detected as", ylabel="labelled as")
        for row, column in np.argwhere(counts).tolist():
            ink = "white" if shares[row, column] > 0.5 else "black"
            axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=ink)
