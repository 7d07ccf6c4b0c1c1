"""Time `python -m converters` and `python -m edge.evaluate` on each target, and measure agreement on coco-val."""

import argparse
import json
import runpy
import subprocess
import sys
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.peers.inputs import DATA, SHARED, WEIGHTS, WORK
from converters.comparison import workers_for
from edge.detection.bundle import read_bundle
from edge.detection.decoding import Selection
from edge.detection.shapes import Size
from edge.evaluation.metrics import CONVERTED_CONF
from targets import TARGETS


def timed(*arguments: str | Path) -> tuple[bytes, float]:
    started = time.monotonic()
    finished = subprocess.run([sys.executable, "-m", *arguments], capture_output=True, check=True)
    return finished.stdout, time.monotonic() - started


def agreement(model: str, folder: Path) -> float:
    reference = json.loads((DATA / f"reference/{model}-coco-val.json").read_text())
    side = max(map(max, (bundle := read_bundle(folder)).sizes))
    workers = workers_for(replace(bundle, sizes=(Size(side, side),)))
    found = workers.detect(
        [DATA / "coco-val/images" / name for name in reference], Selection(CONVERTED_CONF), "Scoring"
    )
    rows = [np.column_stack([each.xyxy, each.scores, each.class_ids]) for each in found]
    return float(runpy.run_path(str(SHARED / "tools/agreement.py"))["agreement"](list(reference.values()), rows))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.conversion", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=WEIGHTS, default=list(WEIGHTS))
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=list(TARGETS))
    options = parser.parse_args()
    print("| Model | Target | Agreement | mAP50-95 | Conversion, s | Evaluation, s |\n|---|---|---|---|---|---|")
    for model, target in product(options.models, options.targets):
        out, weights, calib = WORK / f"{model}-{target}", DATA / "weights" / WEIGHTS[model], DATA / "coco-train"
        _, converting = timed("converters", "--target", target, "--weights", weights, "--calib", calib, "--out", out)
        scoring = ["--data", str(DATA / "coco-val"), "--runtime", TARGETS[target].checked_on.name]
        scores, evaluating = timed("edge.evaluate", "--model", out, "--json", *scoring)
        accuracy = f"{agreement(model, out):.1f} | {100 * json.loads(scores)['map']:.1f}"
        print(f"| {model} | {target} | {accuracy} | {converting:.0f} | {evaluating:.1f} |", flush=True)


if __name__ == "__main__":
    main()
