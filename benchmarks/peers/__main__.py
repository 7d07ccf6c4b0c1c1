"""Run every contestant on every case, in turns, and print the medians as Markdown."""

import argparse
import json
import os
import sys
from collections import defaultdict
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.peers.inputs import DATA, OFFLINE, SHARED, WORK, bundle, peer_model, peers_bin, video
from benchmarks.peers.plot import plot
from edge.detection.shapes import Size, best_size, input_sizes
from edge.stream.timing import WARM_UP_FRAMES, Run, measure

Command = list[str | Path]
SERIAL = Path(__file__).with_name("serial.py")
SECONDS = 2  # of results, at most, in each run


class Case(NamedTuple):
    model: str = "yolov5n"
    side: int = 640
    scene: str = "720p"
    sources: int = 1


CASES = {
    "720p": Case(),
    "VGA": Case(scene="vga"),
    "1080p": Case(scene="1080p"),
    "empty": Case(scene="empty"),
    "crowded": Case(scene="crowded"),
    "four sources": Case(sources=4),
    "n at 320": Case(side=320),
    "s at 640": Case(model="yolov5s"),
    "s at 320": Case(model="yolov5s", side=320),
}


def contestants(case: Case, extra_bundles: list[Path]) -> dict[str, Command]:
    videos = [video(case.scene)] * case.sources
    size = best_size(Size(640, 480) if case.scene == "vga" else Size(1280, 720), input_sizes(str(case.side)))

    def serial(kind: str, model: Path, shape: Size = size, python: str | Path = sys.executable) -> Command:
        return [python, SERIAL, kind, model, str(shape), SHARED / "tools/stock_runner.py", *videos]

    def runner(model: Path) -> Command:
        return [sys.executable, "-m", "edge.run", "--model", model, "--jsonl", "-", "--source", *videos]

    found = {str(folder): runner(folder) for folder in extra_bundles}
    for target, runtime, suffix in (("intel", "OpenVINO", ".xml"), ("rpi", "LiteRT", ".tflite")):
        found[f"edge.run, {target}"] = runner(bundle(case.model, case.side, target))
        found[f"Detector, {target}"] = serial("detector", bundle(case.model, case.side, target))
        found[f"stock runner, {runtime}"] = serial("stock", peer_model(case.model, size, suffix))
    python = peers_bin() / "python"
    if (case.model, case.side) == ("yolov5n", 640):  # the only models at hand in the form that it loads
        for shape in (Size(640, 384), Size(640, 640)):
            found[f"Ultralytics, {shape}"] = serial(
                "ultralytics", DATA / f"stock/{shape}_openvino_model", shape, python
            )
    found["onnxruntime, float"] = serial("onnxruntime", peer_model(case.model, size, ".onnx"))
    found["ncnn, float"] = serial("ncnn", peer_model(case.model, size, ".ncnn.param"), python=python)
    return found


def _figures(runs: list[Run]) -> dict[str, float]:
    figures = {name: median(getattr(run, name) for run in runs) for name in ("fps", "start_up", "peak_megabytes")}
    figures["spread"] = (max(run.fps for run in runs) - min(run.fps for run in runs)) / figures["fps"]
    if not runs[0].lines[0].startswith(b"{"):
        figures["call_ms"] = 1000 * median(float(line) for run in runs for line in run.lines[WARM_UP_FRAMES:])
    return figures


def _print_table(title: str, columns: list[str], rows: dict[str, list[str]]) -> None:
    for cells in ([title, *columns], ["---"] * (len(columns) + 1), *([name, *row] for name, row in rows.items())):
        print("|", " | ".join(cells), "|")
    print()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--repeats", type=int, default=3, help="0 only prepares the models and videos")
    parser.add_argument("--bundles", type=Path, nargs="+", default=[], help="further bundles, such as tuned ones")
    options = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    os.environ |= {"YOLO_CONFIG_DIR": str(WORK)}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # compiling torch's source would add seconds to a peer's start
    entries = {name: contestants(CASES[name], options.bundles) for name in options.cases}
    results: dict[str, dict[str, dict[str, float]]] = {}
    for case, commands in entries.items() if options.repeats else ():
        runs = defaultdict(list)
        for command in () if results else commands.values():
            measure([*OFFLINE, *command], 0)  # fills the caches of files, bytecode and compiled models
        for _ in range(options.repeats):
            for name, command in commands.items():
                runs[name].append(measure([*OFFLINE, *command], SECONDS))
        results[case] = {name: _figures(own) for name, own in runs.items()}
    if not results:
        return
    (WORK / "results.json").write_text(json.dumps(results, indent=1))
    first = results[options.cases[0]]
    rates = {name: [f"{case[name]['fps']:.0f}" if name in case else "" for case in results.values()] for name in first}
    _print_table("Frames a second", list(results), rates)
    details = {"Spread of the rate": ("spread", ".0%"), "One call, ms": ("call_ms", ".1f")}
    details |= {"First result, s": ("start_up", ".2f"), "Peak memory, MB": ("peak_megabytes", ".0f")}
    rows = {
        name: [format(own[key], form) if key in own else "" for key, form in details.values()]
        for name, own in first.items()
    }
    _print_table(options.cases[0], list(details), rows)
    plot({name: own["fps"] for name, own in first.items()}, WORK / "speed.svg")


if __name__ == "__main__":
    main()
