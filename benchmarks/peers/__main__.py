"""Run every contestant on every case, in turns, and print the medians as Markdown."""

import argparse
import json
import os
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.peers.inputs import DATA, OFFLINE, SHARED, WEIGHTS, WORK, bundle, peers_bin, ultralytics_model, video
from benchmarks.peers.plot import Point, plot
from edge.detection.shapes import Size, best_size, input_sizes
from edge.evaluate import evaluate
from edge.stream.timing import WARM_UP_FRAMES, Run, measure

Command = list[str | Path]
SERIAL = Path(__file__).with_name("serial.py")
SECONDS = 2  # of results, at most, in each run


class Case(NamedTuple):
    model: str = "yolo26n"
    side: int = 640
    scene: str = "720p"
    sources: int = 1


CASES = {
    "26n at 640": Case(),
    "26n at 320": Case(side=320),
    "v8n at 640": Case("yolov8n"),
    "v8n at 320": Case("yolov8n", 320),
    "v5n at 640": Case("yolov5n"),
    "v5n at 320": Case("yolov5n", 320),
    "X-nano at 416": Case("yolox-nano", 416),
    "1080p": Case(scene="1080p"),
    "empty": Case(scene="empty"),
    "crowded": Case(scene="crowded"),
    "v8n, crowded": Case("yolov8n", scene="crowded"),
    "four sources": Case(sources=4),
}
OURS = {"intel": "edge-yolo run, intel", "rpi": "edge-yolo run, rpi"}
PEER = "Ultralytics, OpenVINO"


def contestants(case: Case) -> dict[str, Command]:
    videos, size = [video(case.scene)] * case.sources, best_size(Size(1280, 720), input_sizes(str(case.side)))

    def serial(kind: str, model: Path, python: str | Path = sys.executable) -> Command:
        return [python, SERIAL, kind, model, str(size), SHARED / "tools/stock_runner.py", *videos]

    found: dict[str, Command] = {}
    for target, name in OURS.items():
        options: Command = ["--model", bundle(case.model, target), "--input-size", str(case.side), "--jsonl", "-"]
        found[name] = [sys.executable, "-m", "edge.run", *options, "--source", *videos]
        found[f"Detector, {target}"] = serial("detector", bundle(case.model, target))
    runtimes = ["OpenVINO"] if case.model in ("yolo26n", "yolov8n") else []
    if case == Case():
        runtimes += ["LiteRT", "ncnn"]
    if case == Case("yolov5n"):  # the stock runner reads no other family
        runtimes = ["OpenVINO"]
        for runtime, suffix in (("OpenVINO", "xml"), ("LiteRT", "tflite")):
            found[f"stock runner, {runtime}"] = serial("stock", DATA / f"stock/{size}.{suffix}")
    for runtime in runtimes:
        model = ultralytics_model(case.model, size, runtime.lower())
        found[f"Ultralytics, {runtime}"] = serial("ultralytics", model, peers_bin() / "python")
    return found


@cache
def accuracy(model: str, side: int, target: str | None) -> float:
    """mAP50-95 on coco-val; with no target, of the float weights. It is kept, as it takes longer than the timing."""
    if not (path := WORK / f"{model}-{side}-{target}.json").exists():
        given = bundle(model, target) if target else DATA / "weights" / WEIGHTS[model]
        path.write_text(json.dumps(evaluate(given, DATA / "coco-val", size=str(side))))
    return 100 * float(json.loads(path.read_text())["map"])


def _curves(results: dict[str, dict[str, dict[str, float]]]) -> dict[str, list[Point]]:
    """The peer is given its float model's accuracy, which its INT8 export can at best equal."""
    curves = defaultdict(list)
    for title, figures in results.items():
        if (case := CASES[title]) == Case(case.model, case.side):
            for target, name in [*OURS.items(), (None, PEER)]:
                if name in figures:
                    curves[name].append(Point(case.model, case.side, figures[name]["fps"], accuracy(*case[:2], target)))
    return curves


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
    options = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # compiling torch's source would add seconds to a peer's start
    entries = {name: contestants(CASES[name]) for name in options.cases}
    results: dict[str, dict[str, dict[str, float]]] = {}
    for case, commands in entries.items() if options.repeats else ():
        runs = defaultdict(list)
        for name, command in commands.items():
            if not results or name == OURS["intel"]:
                measure([*OFFLINE, *command], 0)  # fills the caches of files, bytecode and compiled models
        for _ in range(options.repeats):
            for name, command in commands.items():
                runs[name].append(measure([*OFFLINE, *command], SECONDS))
        results[case] = {name: _figures(own) for name, own in runs.items()}
    curves = _curves(results or {case: {name: {"fps": 0} for name in own} for case, own in entries.items()})
    if not results:
        return
    (WORK / "results.json").write_text(json.dumps(results, indent=1))
    first, names = results[options.cases[0]], dict.fromkeys(name for case in results.values() for name in case)
    rates = {name: [f"{case[name]['fps']:.0f}" if name in case else "" for case in results.values()] for name in names}
    for ours, peer in ((OURS["intel"], PEER), (OURS["rpi"], "Ultralytics, LiteRT")):
        ratios = [case[ours]["fps"] / case[peer]["fps"] if peer in case else 0 for case in results.values()]
        rates[f"**{ours} over {peer}**"] = [f"{ratio:.2f}" if ratio else "" for ratio in ratios]
    _print_table("Frames a second", list(results), rates)
    details = {"Spread of the rate": ("spread", ".0%"), "One call, ms": ("call_ms", ".1f")}
    details |= {"First result, s": ("start_up", ".2f"), "Peak memory, MB": ("peak_megabytes", ".0f")}
    rows = {
        name: [format(own[key], form) if key in own else "" for key, form in details.values()]
        for name, own in first.items()
    }
    _print_table(options.cases[0], list(details), rows)
    scores = {f"{name}: {each.model} at {each.side}": [f"{each.map:.1f}"] for name in curves for each in curves[name]}
    _print_table("On coco-val", ["mAP50-95"], scores)
    plot(curves, WORK / "speed.svg")


if __name__ == "__main__":
    main()
