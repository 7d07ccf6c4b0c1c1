"""Time `python -m converters` and `python -m edge.evaluate` on each target, and measure agreement on coco-val."""

import json
import runpy
import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.peers.inputs import DATA, SHARED, WORK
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


def agreement(folder: Path) -> float:
    reference = json.loads((DATA / "reference/yolov5n-coco-val.json").read_text())
    workers = workers_for(replace(read_bundle(folder), sizes=(Size(640, 640),)))
    found = workers.detect(
        [DATA / "coco-val/images" / name for name in reference], Selection(CONVERTED_CONF), "Scoring"
    )
    rows = [np.column_stack([each.xyxy, each.scores, each.class_ids]) for each in found]
    return float(runpy.run_path(str(SHARED / "tools/agreement.py"))["agreement"](list(reference.values()), rows))


def main() -> None:
    print("| Target | Agreement | mAP50-95 | Conversion, s | Evaluation, s |\n|---|---|---|---|---|")
    for target in sys.argv[1:] or TARGETS:
        out, weights, calib = WORK / f"yolov5n-640-{target}", DATA / "weights/yolov5n.pt", DATA / "coco-train"
        _, converting = timed("converters", "--target", target, "--weights", weights, "--calib", calib, "--out", out)
        runtime = ["--runtime", "onnx"] * (target == "jetson")
        scores, evaluating = timed("edge.evaluate", "--model", out, "--data", DATA / "coco-val", "--json", *runtime)
        accuracy = f"{agreement(out):.1f} | {100 * json.loads(scores)['map']:.1f}"
        print(f"| {target} | {accuracy} | {converting:.0f} | {evaluating:.1f} |", flush=True)


if __name__ == "__main__":
    main()
