"""Starting and resuming a run."""

import logging
import shlex
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from edge.data.provenance import fingerprint_of
from edge.evaluation.metrics import Scores
from edge.model.checkpoint import Checkpoint
from edge.model.locations import BEST, RUNS
from edge.training.compute import Compute
from edge.training.job import Job, first_checkpoint, origin_of, with_settled_size
from edge.training.loop import Trainer
from edge.training.run_folder import RunFolder, new_folder, refuse_used
from edge.training.saved_run import RESUME, load_run
from edge.training.training_data import open_training_data
from targets.errors import UserError

log = logging.getLogger(__name__)


class Outcome(NamedTuple):
    best: Path
    scores: Scores  # on the validation split


def train(job: Job, compute: Compute, out: Path | None = None) -> Outcome | None:
    """Train into `out`, by default a new folder under runs/. Only the leading process has an outcome."""
    if out and compute.leads:
        refuse_used(out)
    architecture, trained = origin_of(job)
    job = with_settled_size(job, architecture, trained)
    with open_training_data(job.data, job.size, architecture.size_multiple) as data:
        checkpoint = first_checkpoint(job, architecture, trained, data)
        return _finish(Trainer(job, checkpoint.network, data, compute), checkpoint, out)


def newest_run() -> Path:
    if not (saved := list(RUNS.glob(f"*/{RESUME}"))):
        raise UserError(f"there is no run to resume under {RUNS}/; give its folder after --resume")
    return max(saved, key=lambda path: path.stat().st_mtime).parent


def resume(folder: Path, compute: Compute, **changes: object) -> Outcome | None:
    """Carry on from the last saved epoch. `changes` replace fields of the job."""
    saved = load_run(folder)
    job = saved.job.model_copy(update=changes)
    if job.epochs and job.epochs <= len(saved.history) and job.epochs != saved.job.epochs:
        raise UserError(f"{folder} has done {len(saved.history)} epochs; give more than that with --epochs")
    with open_training_data(job.data, job.size, saved.network.architecture.size_multiple, job.split_version) as data:
        if data.dataset.class_names != saved.network.architecture.class_names:
            raise UserError(f"the classes of {job.data} have changed; start a new run with --weights {folder / BEST}")
        if data.digest() != saved.data_digest:
            log.warning("The dataset has changed since the run began, so it will not end as it would have")
        checkpoint = Checkpoint(saved.network, job.size, str(data.dataset.path), saved.licence)
        trainer = Trainer(job, checkpoint.network, data, compute)
        trainer.optimiser.restore(saved.state)
        trainer.history = saved.history
        log.info("Resuming after epoch %d", len(saved.history))
        return _finish(trainer, checkpoint, folder)


def _finish(trainer: Trainer, checkpoint: Checkpoint, out: Path | None) -> Outcome | None:
    if not trainer.compute.leads:
        for _ in trainer.run():
            pass
        return None
    checkpoint = replace(checkpoint, fingerprint=fingerprint_of(trainer.data.dataset.splits["train"]))
    with closing(RunFolder(out or new_folder(RUNS / "train"), trainer, checkpoint)) as folder:
        folder.introduce()
        try:
            for epoch in trainer.run():
                folder.record(epoch)
        except KeyboardInterrupt:
            if trainer.history:
                log.info("Interrupted. To carry on: edge-yolo train --resume %s", shlex.quote(str(folder.path)))
            raise
        return Outcome(folder.path / BEST, folder.conclude())
