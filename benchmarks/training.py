"""Training figures, on BCCD: `python -m benchmarks.training accuracy|speed|memory`."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from edge.cli import run_command

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
BCCD, WEIGHTS, SIZE = DATA / "bccd", DATA / "weights" / "yolov5n.pt", "320"


def _train(data: Path, epochs: int, out: Path, seed: int = 0) -> tuple[float, float]:
    """Run the command with its defaults. Gives its seconds and its peak memory in MB."""
    options = {"data": data, "weights": WEIGHTS, "size": SIZE, "epochs": epochs, "out": out, "seed": seed}
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "edge.train", *(f"--{k}={v}" for k, v in options.items())])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit("training failed")
    return time.perf_counter() - started, usage.ru_maxrss / 1024


def accuracy(folder: Path, epochs: int, seed: int) -> None:
    from edge.evaluate import evaluate

    seconds, _ = _train(BCCD, epochs, folder, seed)
    scores = evaluate(folder / "best.safetensors", BCCD, "test")
    print(f"{epochs} epochs in {seconds:.0f} s: test mAP50 {scores['map50']:.1%}, mAP50-95 {scores['map']:.1%}")


def speed(folder: Path, epochs: int, seed: int) -> None:
    """Each epoch is followed by its passes alone, forward ones for validation included, so both meet the same load."""
    import copy

    import torch

    from edge.training.batches import Request
    from edge.training.compute import open_compute
    from edge.training.job import Job, first_checkpoint, origin_of
    from edge.training.loop import Trainer
    from edge.training.run_folder import RunFolder
    from edge.training.training_data import open_training_data

    job = Job(data=BCCD, weights=WEIGHTS, size=SIZE, epochs=epochs, seed=seed)
    with open_compute("cpu") as compute, open_training_data(BCCD, SIZE, 32) as data:
        checkpoint = first_checkpoint(job, *origin_of(job), data)
        trainer = Trainer(job, checkpoint.network, data, compute)
        network = copy.deepcopy(trainer.optimiser.network)
        images = trainer.optimiser.network.prepare(torch.from_numpy(trainer.batches.make(Request(0)).pixels))

        def bare_seconds(validated: bool) -> float:
            started = time.perf_counter()
            for _ in range(trainer.steps_per_epoch):
                with trainer.optimiser.autocast():
                    grids = network(images)
                torch.autograd.backward(grids, [torch.full_like(grid, 1e-3) for grid in grids])
                network.zero_grad()
            with torch.inference_mode(), trainer.optimiser.autocast():
                for start in range(0, len(data.val.samples) if validated else 0, job.batch):
                    trainer.optimiser.average(images[: len(data.val.samples) - start])
            return time.perf_counter() - started

        rows = []
        with closing(RunFolder(folder, trainer, checkpoint)) as run:
            bare_seconds(validated=True)
            started = time.perf_counter()
            for epoch in trainer.run():
                run.record(epoch)
                validated = epoch.map is not None
                rows.append((time.perf_counter() - started, bare_seconds(validated), validated))
                started = time.perf_counter()
    for title, chosen in (("Without validation", [row for row in rows if not row[2]]), ("All epochs", rows)):
        whole, bare = (statistics.mean(row[column] for row in chosen) for column in (0, 1))
        print(f"{title}: {whole:.2f} s an epoch, against {bare:.2f} s of bare passes: {whole / bare:.2f} times")


def _repeated(folder: Path, copies: int) -> Path:
    """BCCD with each image under several names."""
    for part in ("JPEGImages", "Annotations", "ImageSets/Main"):
        (folder / part).mkdir(parents=True)
    for split in ("train", "val"):
        stems = (BCCD / f"ImageSets/Main/{split}.txt").read_text().split()
        names = {f"{stem}_{copy}": stem for stem in stems for copy in range(copies)}
        for name, stem in names.items():
            shutil.copyfile(BCCD / f"JPEGImages/{stem}.jpg", folder / f"JPEGImages/{name}.jpg")
            labels = (BCCD / f"Annotations/{stem}.xml").read_text()
            (folder / f"Annotations/{name}.xml").write_text(labels.replace(stem, name))
        (folder / f"ImageSets/Main/{split}.txt").write_text("\n".join(names))
    return folder


def memory(folder: Path, epochs: int, seed: int) -> None:
    for copies in (1, 10):
        _, peak = _train(_repeated(folder / f"data{copies}", copies), epochs, folder / f"run{copies}", seed)
        print(f"BCCD x{copies}: {peak:.0f} MB at the peak")


def main() -> None:
    figures = {"accuracy": (accuracy, 30), "speed": (speed, 10), "memory": (memory, 1)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figure", choices=figures)
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    measure, epochs = figures[options.figure]
    with tempfile.TemporaryDirectory() as folder:
        measure(Path(folder), options.epochs or epochs, options.seed)


if __name__ == "__main__":
    run_command(main, "train")
