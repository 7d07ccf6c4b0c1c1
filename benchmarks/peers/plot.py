"""The plot of accuracy against frame rate."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure

_COLOURS = ("#1f6feb", "#2da44e", "#8c959f")


class Point(NamedTuple):
    model: str
    side: int
    fps: float
    map: float


def plot(curves: Mapping[str, Sequence[Point]], path: Path) -> None:
    """A colour for each runner, and a line through each model's sizes."""
    figure = Figure((8, 4.8), layout="constrained")
    axes = figure.subplots()
    for colour, (runner, points) in zip(_COLOURS, curves.items(), strict=False):
        for number, (_, sizes) in enumerate(groupby(points, lambda point: point.model)):
            _, _, rates, scores = zip(*sizes, strict=True)
            axes.plot(rates, scores, "o-", color=colour, label=None if number else runner)
        for point in points:
            title = f"{point.model.removeprefix('yolo')} {point.side}"
            axes.annotate(title, point[2:], (4, 4), textcoords="offset points", color=colour, fontsize=7)
    axes.set(xlabel="frames a second, from file to boxes (x86, two cores)", ylabel="mAP50-95")
    axes.set_xlim(left=0)
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
