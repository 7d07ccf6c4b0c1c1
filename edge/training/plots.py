"""A run's pictures."""

import math
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator
from numpy.typing import NDArray

from edge.boxes import Floats, Indices
from edge.metrics import RECALLS, ClassScores
from edge.training.loop import Epoch
from edge.training.loss import PARTS
from targets.runtime import Pixels

MOST_CLASSES = 20  # in a legend or a matrix
MOST_PICTURES = 16
_TAB20 = matplotlib.colormaps["tab20"](np.arange(20))[:, :3]
_COLOURS = [tuple(colour) for colour in (*_TAB20[::2].tolist(), *_TAB20[1::2].tolist())]
_PICTURE_SIDE = 400
_LONGEST_NAME = 30


@contextmanager
def _figure(path: Path, width: float, height: float) -> Iterator[Figure]:
    with matplotlib.rc_context({"text.parse_math": False}), warnings.catch_warnings():  # a class may be called "$5"
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        figure = Figure((width, height), layout="constrained")
        yield figure
        figure.savefig(path)


def _colour(class_id: int) -> tuple[float, ...]:
    return _COLOURS[class_id % len(_COLOURS)]


def _legend(figure: Figure, labels: dict[int, str]) -> None:
    shown = list(labels.items())[:MOST_CLASSES]
    patches = [Patch(color=_colour(class_id)) for class_id, _ in shown]  # type: ignore[arg-type]
    # The space keeps a name that starts with an underscore from being hidden.
    figure.legend(patches, [f" {label[:_LONGEST_NAME]}" for _, label in shown], loc="outside right upper")


def plot_pictures(path: Path, pictures: Sequence[tuple[Pixels, Floats, Indices]], class_names: Sequence[str]) -> None:
    """A sheet of BGR images with their boxes, coloured by class."""
    pictures = pictures[:MOST_PICTURES]
    gains = [_PICTURE_SIDE / max(pixels.shape[:2]) for pixels, _, _ in pictures]
    tiles = [cv2.resize(pixels, None, fx=g, fy=g) for (pixels, _, _), g in zip(pictures, gains, strict=True)]
    height, width = np.max([tile.shape[:2] for tile in tiles], axis=0) + 6
    columns = math.ceil(math.sqrt(len(tiles)))
    sheet = np.full((math.ceil(len(tiles) / columns) * height, columns * width, 3), 255, np.uint8)
    for place, (tile, gain, (_, xyxy, class_ids)) in enumerate(zip(tiles, gains, pictures, strict=True)):
        for box, class_id in zip(np.rint(xyxy * gain).astype(int).tolist(), class_ids.tolist(), strict=True):
            cv2.rectangle(tile, box[:2], box[2:], [255 * share for share in reversed(_colour(class_id))], 2)
        top, left = place // columns * height, place % columns * width
        sheet[top : top + tile.shape[0], left : left + tile.shape[1]] = tile
    with _figure(path, sheet.shape[1] / 100 + 2.5, max(sheet.shape[0] / 100, 5)) as figure:
        axes = figure.subplots()
        axes.imshow(sheet[..., ::-1], interpolation="nearest")
        axes.set_axis_off()
        present = np.unique(np.concatenate([class_ids for _, _, class_ids in pictures])).tolist()
        _legend(figure, {class_id: class_names[class_id] for class_id in present})


def plot_history(path: Path, history: Sequence[Epoch]) -> None:
    with _figure(path, 14, 3.5) as figure:
        *losses, accuracy = figure.subplots(1, len(PARTS) + 1)
        for axes, part in zip(losses, PARTS, strict=True):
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
        for scores in classes:
            axes.plot(RECALLS, scores.precisions, color=_colour(scores.class_id))
        axes.set(title="Precision and recall at IoU 0.5, with each class's AP", xlabel="recall", ylabel="precision")
        axes.set(xlim=(0, 1), ylim=(0, 1.02))
        _legend(
            figure, {scores.class_id: f"{100 * scores.ap50:.1f} {class_names[scores.class_id]}" for scores in classes}
        )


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
