"""A run's folder: its checkpoints, logs and pictures."""

import csv
import logging
import time
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
from torch.utils.tensorboard import SummaryWriter

from edge.detection.boxes import Detections
from edge.evaluation.confusion import confusion_matrix
from edge.evaluation.metrics import Scores, as_deployed, score
from edge.model.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from edge.model.locations import BEST
from edge.training import plots
from edge.training.batches import Request
from edge.training.loop import Epoch, Trainer, best_of
from edge.training.saved_run import RESUME, save_run
from edge.training.validation import detect_all
from targets.errors import UserError

LAST = "last.safetensors"
HYPERPARAMETERS, SUMMARY, HISTORY = "hyperparameters.yaml", "dataset.txt", "history.csv"
_SECONDS_BETWEEN_SAVES = 10  # or short epochs would spend much of their time on the disk
_SECONDS_BETWEEN_PLOTS = 60
_TABLE_LINES, _PROBLEM_LINES = 24, 5

log = logging.getLogger(__name__)


def refuse_used(folder: Path) -> None:
    if (folder / RESUME).exists():
        raise UserError(f"{folder} holds an earlier run; give another --out, or carry on with --resume {folder}")
    for name in (BEST, LAST, HYPERPARAMETERS, SUMMARY, HISTORY):
        if (folder / name).exists():
            raise UserError(f"a run would overwrite {folder / name}; give another --out")


def new_folder(stem: Path) -> Path:
    """Create the first of stem, stem2, stem3... that does not exist. Runs that start together get one each."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        folder = stem.with_name(f"{stem.name}{number}") if number > 1 else stem
        try:
            folder.mkdir()
            break
        except FileExistsError:
            continue
    return folder


class RunFolder:
    def __init__(self, path: Path, trainer: Trainer, checkpoint: Checkpoint) -> None:
        self.path, self._trainer = path, trainer
        self._checkpoint = replace(checkpoint, network=trainer.optimiser.average)
        self._class_names = checkpoint.network.architecture.class_names
        self._data_digest = trainer.data.digest()
        self._saved_at, self._plotted_at = -np.inf, time.monotonic()
        path.mkdir(parents=True, exist_ok=True)
        with (path / HYPERPARAMETERS).open("w" if trainer.history else "x", encoding="utf-8") as file:
            file.write(trainer.hyper.to_yaml())
        self._board = SummaryWriter(path / "tensorboard", purge_step=len(trainer.history) + 1)

    def close(self) -> None:
        self._board.close()

    def introduce(self) -> None:
        trainer, optimiser = self._trainer, self._trainer.optimiser
        table, problems = trainer.data.table(), [f"problem: {problem}" for problem in trainer.data.problems()]
        (self.path / SUMMARY).write_text("\n".join([*table, *problems, ""]), encoding="utf-8", errors="replace")
        for lines, shown in ((table, _TABLE_LINES), (problems, _PROBLEM_LINES)):
            for line in lines[:shown]:
                log.info("%s", line)
            if len(lines) > shown:
                log.info("...and %d more in %s", len(lines) - shown, self.path / SUMMARY)
        log.info(
            "%d epochs of %d %s steps at %s, in %s on %s, into %s",
            *(trainer.epochs, trainer.steps_per_epoch, trainer.recipe.optimiser, trainer.batches.canvas),
            *(str(optimiser.dtype).removeprefix("torch."), trainer.compute.device, self.path),
        )
        pixels, (images, xyxy, class_ids) = trainer.batches.make(Request(0))
        labels = Detections(xyxy, np.ones(len(xyxy), np.float32), class_ids)
        pictures = [(image, labels[images == place]) for place, image in enumerate(pixels)]
        plots.plot_pictures(self.path / "batch.jpg", pictures, self._class_names, scores=False)

    def record(self, epoch: Epoch) -> None:
        history = self._trainer.history
        if epoch is best_of(history):
            save_checkpoint(self._checkpoint, self.path / BEST)
        if epoch.map is not None or time.monotonic() > self._saved_at + _SECONDS_BETWEEN_SAVES:
            save_checkpoint(self._checkpoint, self.path / LAST)
            save_run(self._trainer, self._checkpoint.licence, self._data_digest, self.path)
            self._saved_at = time.monotonic()
        if time.monotonic() > self._plotted_at + _SECONDS_BETWEEN_PLOTS:
            plots.plot_history(self.path / "curves.png", history)
            self._plotted_at = time.monotonic()
        self._write_history()
        line = "  ".join(f"{part} {loss:.4f}" for part, loss in epoch.losses.items())
        scalars = {f"loss/{part}": loss for part, loss in epoch.losses.items()} | {"learning_rate": epoch.learning_rate}
        if epoch.map is not None and epoch.map50 is not None:
            line += f"  mAP50 {100 * epoch.map50:.1f}  mAP50-95 {100 * epoch.map:.1f}"
            scalars |= {"validation/map50": epoch.map50, "validation/map": epoch.map}
        for name, value in scalars.items():
            self._board.add_scalar(name, value, epoch.number)
        log.info("Epoch %d/%d  %.1f s  %s", epoch.number, self._trainer.epochs, epoch.seconds, line)

    def _write_history(self) -> None:
        parts = self._trainer.history[0].losses
        rows = (
            (epoch.number, *epoch.losses.values(), epoch.learning_rate, epoch.map50, epoch.map, round(epoch.seconds, 3))
            for epoch in self._trainer.history
        )
        with (self.path / HISTORY).open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("epoch", *parts, "learning_rate", "map50", "map", "seconds"), *rows])

    def conclude(self) -> Scores:
        """Score the best checkpoint in float32, as edge.evaluate would, and draw what it gets right and wrong."""
        trainer, store, names = self._trainer, self._trainer.data.val, self._class_names
        network = load_checkpoint(self.path / BEST).network.to(trainer.compute.device)
        found = detect_all(network, store, trainer.job.batch)
        scores = score(store.samples, found)
        commonest = sorted(scores.classes, key=lambda item: -item.boxes)[: plots.MOST_CLASSES]
        every = len(names) <= plots.MOST_CLASSES
        shown = range(len(names)) if every else [item.class_id for item in commonest]
        labels = [*(names[class_id] for class_id in shown), "background" if every else "background or other"]
        plots.plot_history(self.path / "curves.png", trainer.history)
        plots.plot_precision_recall(self.path / "precision_recall.png", commonest, names)
        plots.plot_confusion(self.path / "confusion.png", confusion_matrix(store.samples, found, shown), labels)
        pictures = []
        for place in np.unique(np.linspace(0, len(found) - 1, plots.MOST_PICTURES, dtype=int)).tolist():
            sample, detections = store.samples[place], as_deployed(found[place])
            gain = max(store.letterbox(sample).scaled) / max(sample.size)
            pictures.append((store.pixels(sample), replace(detections, xyxy=detections.xyxy * gain)))
        plots.plot_pictures(self.path / "predictions.jpg", pictures, names, scores=True)
        return scores
