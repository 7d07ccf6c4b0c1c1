"""The bar chart of frame rates."""

from collections.abc import Mapping
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

_PEERS = ("stock", "Ultralytics", "onnxruntime", "ncnn")


def plot(rates: Mapping[str, float], path: Path) -> None:
    names = sorted(rates, key=lambda name: rates[name])
    figure = Figure((7, 0.3 * len(names) + 0.9), layout="constrained")
    axes = figure.subplots()
    colours = ["#9aa5b1" if name.startswith(_PEERS) else "#1f6feb" for name in names]
    axes.bar_label(axes.barh(names, [rates[name] for name in names], color=colours), fmt="%.0f", padding=3)
    axes.set_xlabel("frames a second, from file to boxes (x86, two cores)")
    axes.spines[["top", "right"]].set_visible(False)
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})
