"""Hyper-parameter evolution. All its state is in an Optuna storage, so it can be resumed and shared."""

import hashlib
import logging
from pathlib import Path

import optuna
from optuna.distributions import FloatDistribution
from optuna.storages import BaseStorage, JournalStorage, RDBStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import TrialState
from sqlalchemy.exc import SQLAlchemyError

from edge.model.architecture import Architecture
from edge.model.checkpoint import Checkpoint, weights_bytes
from edge.model.locations import RUNS
from edge.scratch import write_atomically
from edge.training.compute import Compute
from edge.training.heads import training_of
from edge.training.hyperparameters import Hyperparameters
from edge.training.job import Job, first_checkpoint, origin_of, schedule_of, with_settled_size
from edge.training.loop import Trainer, best_of
from edge.training.optimiser import Diverged
from edge.training.training_data import TrainingData, open_training_data
from targets.errors import UserError

STUDY_VERSION = 1
RESULT, JOURNAL = "best.yaml", "trials.log"
_SCALED = ("learning_rate", "weight_decay", "box_gain", "objectness_gain", "class_gain")  # within a factor of 5
_RANGES = {
    "final_rate": (0.01, 0.5),
    "momentum": (0.8, 0.98),
    "warmup": (0.0, 0.3),
    "anchor_ratio": (2.5, 4.0),
    "mosaic": (0.0, 1.0),
    "copy_paste": (0.0, 0.5),
    "mixup": (0.0, 0.3),
    "plain_finish": (0.0, 0.5),
    "rotation": (0.0, 15.0),
    "scale": (0.0, 0.9),
    "translation": (0.0, 0.3),
    "shear": (0.0, 5.0),
    "hue": (0.0, 0.1),
    "saturation": (0.0, 0.9),
    "value": (0.0, 0.9),
}
_FINISHED = (TrialState.COMPLETE, TrialState.PRUNED)

log = logging.getLogger(__name__)


def _open_storage(storage: str) -> BaseStorage:
    try:
        return RDBStorage(storage) if "://" in storage else JournalStorage(JournalFileBackend(storage))
    except (SQLAlchemyError, ImportError, ValueError, KeyError, TypeError) as error:
        raise UserError(
            f"cannot open the --storage ({type(error.__cause__ or error).__name__}); "
            "give a journal file, or a database URL with the right password and its SQLAlchemy driver installed"
        ) from None


def _study_name(job: Job, data: TrainingData) -> str:
    """The same wherever the data and weights lie, and different for any other task."""
    task = job.model_dump_json(exclude={"data", "weights", "names"}) + str(sorted(job.hyper.model_fields_set))
    weights = weights_bytes(job.weights) if job.weights else b""
    return hashlib.sha256(f"{STUDY_VERSION} {task} {data.digest()}".encode() + weights).hexdigest()[:12]


def _search_space(
    job: Job, architecture: Architecture, data: TrainingData
) -> tuple[dict[str, FloatDistribution], dict[str, float]]:
    """What may vary, which is what the head uses and the user's file does not name, and the defaults for it."""
    usual = job.hyper.model_dump() | vars(schedule_of(job, architecture, data)[1])
    fixed = set(job.hyper.model_dump(exclude_unset=True, exclude_none=True)) | training_of(architecture.heads).unused
    if not any(sample.outlines for sample in data.train.samples):
        fixed.add("copy_paste")
    space = {name: FloatDistribution(*bounds) for name, bounds in _RANGES.items() if name not in fixed}
    space |= {
        name: FloatDistribution(usual[name] / 5, usual[name] * 5, log=True) for name in _SCALED if name not in fixed
    }
    if not space:
        raise UserError("the --hyp file fixes every value that could evolve; remove those that may change")
    return space, {name: usual[name] for name in space}


def _fitness(
    trial: optuna.Trial, job: Job, origin: tuple[Architecture, Checkpoint | None], data: TrainingData, compute: Compute
) -> float:
    job = job.model_copy(update={"hyper": job.hyper.model_copy(update=trial.params)})
    trainer = Trainer(job, first_checkpoint(job, *origin, data).network, data, compute)
    try:
        for epoch in trainer.run():
            if epoch.map is not None:
                trial.report(epoch.map, epoch.number)
                if 2 * epoch.number >= trainer.epochs > epoch.number and trial.should_prune():
                    raise optuna.TrialPruned
    except Diverged:
        return 0.0
    best = best_of(trainer.history)
    assert best and best.map is not None  # the last epoch is always validated
    return best.map


def evolve(job: Job, compute: Compute, trials: int, out: Path | None = None, storage: str | None = None) -> Path:
    """Train until the study holds `trials` finished trials, from any machine. Gives the file of the best values."""
    if compute.processes > 1:
        raise UserError("--evolve does not run under torchrun; start it once for each GPU, with the same --storage")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    origin = origin_of(job)
    job = with_settled_size(job, *origin)
    with open_training_data(job.data, job.size, origin[0].size_multiple) as data:
        name, (space, defaults) = _study_name(job, data), _search_space(job, origin[0], data)
        result = (out or RUNS / f"evolve-{name}") / RESULT
        if result.exists() and name not in result.read_text(encoding="utf-8-sig"):
            raise UserError(f"{result} is from a search with other data or settings; give another --out")
        result.parent.mkdir(parents=True, exist_ok=True)
        study = optuna.create_study(
            storage=_open_storage(storage or str(result.with_name(JOURNAL))),
            # Unseeded, or machines and resumed searches would repeat each other's trials.
            sampler=optuna.samplers.TPESampler(),
            study_name=name,
            direction="maximize",
            load_if_exists=True,
        )
        if not study.get_trials(states=(*_FINISHED, TrialState.WAITING)):
            study.enqueue_trial(defaults)  # so the best is never worse than they are
        while len(study.get_trials(states=_FINISHED)) < trials:
            trial = study.ask(dict(space))
            try:
                fitness = _fitness(trial, job, origin, data, compute)
            except optuna.TrialPruned:
                study.tell(trial, state=TrialState.PRUNED)
                log.info("Trial %d: cut short, as it fell behind", trial.number)
                continue
            study.tell(trial, fitness)
            log.info(
                "Trial %d: mAP50-95 %.1f, and the best is %.1f", trial.number, 100 * fitness, 100 * study.best_value
            )
            _write_best(study, job.hyper, result)
        _write_best(study, job.hyper, result)
        return result


def _write_best(study: optuna.Study, hyper: Hyperparameters, path: Path) -> None:
    heading = f"# Study {study.study_name}, trial {study.best_trial.number}: mAP50-95 {100 * study.best_value:.1f}\n"
    text = heading + hyper.model_copy(update=study.best_params).to_yaml()
    write_atomically(path, text.encode())  # a search on another GPU may be writing too
