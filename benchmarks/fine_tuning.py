"""Fine-tuning YOLO26n beside Ultralytics, in turns and in float32: `python -m benchmarks.fine_tuning [bccd] [photos]`.

Each of the peer's runs is made once and kept under build/.bench. One scorer, ours, judges the weights of both.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import yaml

from benchmarks.peers.inputs import DATA, OFFLINE, WORK, peers_bin
from converters.convert import convert
from edge.cli import run_command
from edge.data import Sample, load_dataset
from edge.evaluate import evaluate
from edge.threads import usable_cores
from targets import TARGETS

WEIGHTS, SIZE = DATA / "weights/yolo26n.pt", "320"
FOLDER = WORK / "fine-tuning"
PHOTO_CLASSES = {
    "photos": ("person", "car", "bus", "chair"),
    "other-photos": ("cat", "dog", "bottle", "bowl", "clock", "potted plant"),  # the defaults were chosen on these
}


class Task(NamedTuple):
    epochs: int
    seeds: int
    split: str  # which is scored. Where it is also the validation split, the last weights count and not the best


TASKS = {"bccd": Task(30, 1, "test"), **dict.fromkeys(PHOTO_CLASSES, Task(12, 3, "val"))}


def _write_split(folder: Path, samples: Sequence[Sample], class_ids: Mapping[int, int]) -> None:
    """The images that show any of these classes, with YOLO labels for those alone."""
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    for sample in samples:
        low, high = np.split(sample.xyxy / np.tile(sample.size, 2), 2, axis=1)
        boxes = zip(sample.class_ids.tolist(), np.hstack([(low + high) / 2, high - low]).tolist(), strict=True)
        if lines := [" ".join(map(str, (class_ids[old], *box))) for old, box in boxes if old in class_ids]:
            shutil.copyfile(sample.image, folder / "images" / sample.image.name)
            (folder / "labels" / f"{sample.image.stem}.txt").write_text("\n".join(lines))


def dataset(task: str) -> Path:
    """In the one format that both read. The photos' classes get names that say nothing of COCO's."""
    if (path := FOLDER / task / "data.yaml").exists():
        return path
    if task == "bccd":
        cells = load_dataset(DATA / "bccd")
        names, splits = list(cells.class_names), list(cells.splits)
        for split, samples in cells.splits.items():
            _write_split(path.parent / split, samples, {index: index for index in range(len(names))})
    else:
        names, splits = [f"thing{index}" for index in range(len(PHOTO_CLASSES[task]))], ["train", "val"]
        for split in splits:
            photos = load_dataset(DATA / f"coco-{split}")
            chosen = {photos.class_names.index(name): new for new, name in enumerate(PHOTO_CLASSES[task])}
            _write_split(path.parent / split, next(iter(photos.splits.values())), chosen)
    path.write_text(yaml.safe_dump({split: f"{split}/images" for split in splits} | {"names": names}))
    return path


def _timed(command: Sequence[object], threads: int, out: Path) -> dict[str, float]:
    environment = os.environ | {"OMP_NUM_THREADS": str(threads), "YOLO_CONFIG_DIR": str(WORK)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    started, log = time.perf_counter(), out.with_name(f"{out.name}.log")
    with log.open("w") as file:
        process = subprocess.Popen(list(map(str, command)), cwd=FOLDER, env=environment, stdout=file, stderr=file)
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"training failed; see {log}")
    return {"seconds": time.perf_counter() - started, "CPU seconds": usage.ru_utime + usage.ru_stime}


def _scores(model: Path, task: str, runtime: str | None = None) -> dict[str, float]:
    scores = evaluate(model, dataset(task), TASKS[task].split, SIZE, runtime)
    return {"mAP50": 100 * scores["map50"], "mAP50-95": 100 * scores["map"]}


def _chosen(task: str) -> str:
    return "last" if TASKS[task].split == "val" else "best"


def ours(task: str, epochs: int, seed: int, threads: int) -> dict[str, float]:
    data, out, hyper = dataset(task), FOLDER / f"{task}-ours-{epochs}-{seed}", FOLDER / "float32.yaml"
    shutil.rmtree(out, ignore_errors=True)
    hyper.write_text("precision: float32")
    options = {"data": data, "weights": WEIGHTS, "size": SIZE, "epochs": epochs, "seed": seed, "hyp": hyper, "out": out}
    command = [sys.executable, "-m", "edge.train", "--device=cpu", *(f"--{k}={v}" for k, v in options.items())]
    return _timed(command, threads, out) | _scores(out / f"{_chosen(task)}.safetensors", task)


def int8(task: str, epochs: int) -> None:
    """Convert the first seed's weights with the defaults, which calibrate on their training images."""
    run = FOLDER / f"{task}-ours-{epochs}-0"
    for name, target in TARGETS.items():
        if target.scheme:
            bundle = convert(name, run / f"{_chosen(task)}.safetensors", out=run / name).folder
            print(_line(f"{task}, seed 0, INT8 for {name}", [_scores(bundle, task, target.stand_in)]), flush=True)


def peer(task: str, epochs: int, seed: int, threads: int) -> dict[str, float]:
    data, out = dataset(task), FOLDER / f"{task}-peer-{epochs}-{seed}-{threads}"
    if not (kept := out / "seconds.json").exists():
        script = Path(__file__).parent / "peers/fine_tune.py"
        command = [*OFFLINE, peers_bin() / "python", script, WEIGHTS, data, SIZE, epochs, seed, out]
        kept.write_text(json.dumps(_timed(command, threads, out)))
    times: dict[str, float] = json.loads(kept.read_text())
    return times | _scores(out / f"weights/{_chosen(task)}.pt", task)


def _line(title: str, runs: Sequence[Mapping[str, float]]) -> str:
    return f"{title}: " + ", ".join(f"{name} {statistics.mean(run[name] for run in runs):.1f}" for name in runs[0])


def main() -> None:
    trainers = {"ultralytics": peer, "edge-yolo": ours}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", help=f"of {', '.join(TASKS)} (default: bccd photos)")
    parser.add_argument("--only", choices=trainers)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--seeds", type=int)
    parser.add_argument("--threads", type=int, default=usable_cores())
    parser.add_argument("--int8", action="store_true", help="also score our weights on each target")
    options = parser.parse_args()
    for task in options.tasks or ("bccd", "photos"):
        runs: dict[str, list[dict[str, float]]] = {name: [] for name in trainers if options.only in (None, name)}
        for seed in range(options.seeds or TASKS[task].seeds):
            for name, results in runs.items():
                results.append(trainers[name](task, options.epochs or TASKS[task].epochs, seed, options.threads))
                print(_line(f"{task}, {name}, seed {seed}", results[-1:]), flush=True)
        for name, results in runs.items():
            print(_line(f"{task}, {name}, mean", results))
        if options.int8:
            int8(task, options.epochs or TASKS[task].epochs)


if __name__ == "__main__":
    run_command(main, "train")
