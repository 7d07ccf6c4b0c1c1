"""A whole tuning: prune the model, fine-tune it on its dataset, and judge it by its mAP there."""

import copy
import json
import logging
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch

from calibration.calibrate import as_tensors
from calibration.graph import Graph
from calibration.images import Files
from calibration.sensitivity import measure_layers
from converters.tuning.pruned import as_network, cut, refitted
from converters.tuning.settings import FASTER_WITHOUT_LABELS, Settings
from converters.tuning.slimming import choose_slimming
from converters.tuning.timing import inference_seconds, measure_costs
from converters.writers.rewrites import with_sparse_branches
from edge.data.provenance import fingerprint_of
from edge.detection.shapes import Size
from edge.evaluation.metrics import score
from edge.model.checkpoint import Checkpoint, load_checkpoint, save_checkpoint
from edge.model.locations import BEST, RUNS, locate_weights
from edge.model.network import Network
from edge.training.batch_norm import with_batch_norm
from edge.training.batches import plain_batches
from edge.training.compute import open_compute
from edge.training.hyperparameters import Hyperparameters, read_hyperparameters
from edge.training.job import Job, with_settled_size
from edge.training.loop import Trainer, best_of
from edge.training.run_folder import HYPERPARAMETERS, new_folder, refuse_used
from edge.training.training_data import SPLIT_VERSION, TrainingData, open_training_data
from edge.training.validation import detect_all
from targets.errors import UserError
from targets.runtime import Pixels

FORMAT_VERSION = 2
REPORT = "tuning.json"
UNDER_FLOOR = "under-floor.safetensors"  # commands take only BEST by default
SAMPLED_IMAGES = 48
_ATTEMPTS = 4

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuned:
    checkpoint: str
    passed: bool
    floor: float  # in percent of the original's mAP
    validation_images: int
    original_map: float  # mAP50-95 in percent
    tuned_map: float
    size: str
    original_ms: float  # INT8 inference on one thread of this machine
    tuned_ms: float
    epochs: int

    def accuracy(self) -> str:
        return (
            f"mAP50-95 is {self.tuned_map:.1f} on {self.validation_images} validation images, "
            f"{self.tuned_map / self.original_map:.1%} of the original's {self.original_map:.1f} "
            f"(pass mark: at least {self.floor:g}%)"
        )

    def summary(self) -> str:
        return (
            f"Passed: {self.accuracy()}.\n"
            f"Speed: {self.original_ms / self.tuned_ms:.2f} times the original's "
            f"({self.tuned_ms:.1f} against {self.original_ms:.1f} ms; OpenVINO INT8, one thread, {self.size})\n"
            f"Checkpoint: {self.checkpoint}"
        )


def _as_bundled(network: Network, size: Size) -> Graph:
    """Sparse branches take next to no time, so cutting them would gain nothing."""
    return with_sparse_branches(Graph.of(network, size))


def prune(network: Network, images: Sequence[Pixels], sizes: Sequence[Size], size: Size, speedup: float) -> Network:
    """A network that is `speedup` times as fast at `size`, and as close to the original as it gets without training."""
    graph, canvases = _as_bundled(network, size), as_tensors(images, sizes)
    statistics = measure_layers(graph, canvases, torch.Generator().manual_seed(0))
    costs, planned = measure_costs(graph, size), speedup
    for _ in range(_ATTEMPTS):  # narrow layers run less efficiently than the plan assumes
        slimming = choose_slimming(graph, statistics, costs, planned)
        before, after = inference_seconds([graph, cut(graph, slimming)], size)
        if before / after > 0.98 * speedup:
            break
        planned *= (speedup * after / before) ** 1.2
    slim = refitted(graph, slimming, canvases, statistics)
    work = [sum(each.multiply_adds(size).values()) for each in (slim, graph)]
    log.info("Keeping %.0f%% of the arithmetic, with ReLU in %d layers", 100 * work[0] / work[1], len(slimming.relu))
    return as_network(slim, slimming, network)


def _job_for(settings: Settings, weights: Path, original: Checkpoint) -> Job:
    if original.recording:
        raise UserError(f"{weights} was tuned to a recording, and has lost what that lacked; tune the original weights")
    if not settings.data and not (original.dataset and Path(original.dataset).exists()):
        cause = f"was trained on {original.dataset}, which is gone" if original.dataset else "remembers no dataset"
        raise UserError(f"{weights} {cause}; give the one that it was trained on with --data; {FASTER_WITHOUT_LABELS}")
    # A run's own augmentation carries on: its classes may not survive a flip, for one.
    recorded = weights.with_name(HYPERPARAMETERS)
    hyper = read_hyperparameters(recorded) if recorded.is_file() else Hyperparameters()
    job = Job(
        data=settings.data or Path(original.dataset or ""),
        weights=weights,
        epochs=settings.epochs,
        split_version=1 if original.dataset and not original.fingerprint else SPLIT_VERSION,  # as it was trained
        hyper=hyper.model_copy(update={"validate_every": None, "warmup": None}),
    )
    job = job.model_copy(update={"size": settings.size}) if settings.size else job
    return with_settled_size(job, original.network.architecture, original)


def _open_data(job: Job, network: Network, stack: ExitStack) -> TrainingData:
    architecture = network.architecture
    try:
        data = stack.enter_context(
            open_training_data(job.data, job.size, architecture.size_multiple, job.split_version)
        )
    except UserError as error:
        raise UserError(f"tuning needs the model's labelled dataset: {error}; {FASTER_WITHOUT_LABELS}") from error
    if data.dataset.class_names != architecture.class_names:
        raise UserError(
            f"the classes of {job.data} are not those of {job.weights}; give the dataset that it was trained on, "
            "name the classes with --names, or train on this one first"
        )
    return data


def _map_of(network: Network, data: TrainingData, job: Job) -> float:
    return 100 * score(data.val.samples, detect_all(network, data.val, job.batch)).map


def fine_tune(trainer: Trainer, deadline: float) -> list[Network]:
    """The last epoch's network and the best's. The schedule shrinks to end by `deadline`, but has at least one."""
    best, most = [], trainer.epochs
    for epoch in trainer.run():
        if epoch is best_of(trainer.history):
            best = [copy.deepcopy(trainer.optimiser.average)]
        scored = "" if epoch.map is None else f"  mAP50-95 {100 * epoch.map:.1f}"
        log.info("Epoch %d/%d  %.1f s%s", epoch.number, trainer.epochs, epoch.seconds, scored)
        if epoch.number < trainer.epochs:
            seconds = sum(each.seconds for each in trainer.history) / epoch.number
            trainer.epochs = min(most, epoch.number + max(int((deadline - time.monotonic()) / seconds), 0))
    return [trainer.optimiser.average, *best]


def tune(settings: Settings) -> Tuned:
    """Raises if the result misses the floor, after saving it under a name that no command takes by default."""
    deadline = time.monotonic() + 60 * settings.minutes
    if settings.out:
        refuse_used(settings.out)
        if (settings.out / UNDER_FLOOR).exists():
            raise UserError(f"{settings.out} holds an earlier result; give another --out")
        settings.out.mkdir(parents=True, exist_ok=True)  # a wrong path should fail now, not after the training
    weights, _ = locate_weights(settings.weights)
    original = load_checkpoint(weights, settings.names)
    job, network = _job_for(settings, weights, original), original.network
    sizes = tuple(network.architecture.input_sizes(job.size))

    with ExitStack() as stack:
        compute, data = stack.enter_context(open_compute(settings.device)), _open_data(job, network, stack)
        if not (original_map := _map_of(copy.deepcopy(network).to(compute.device), data, job)):
            raise UserError(f"{weights} finds nothing in the validation images of {job.data}; train it first")
        size = Counter(data.train.letterbox(sample).canvas for sample in data.train.samples).most_common(1)[0][0]
        images = Files(job.data, [sample.image for sample in data.train.samples]).read(SAMPLED_IMAGES, sizes)
        pruned = prune(network, list(images), sizes, size, settings.speedup)
        before, after = inference_seconds([_as_bundled(network, size), _as_bundled(pruned, size)], size)
        trainer = Trainer(job, with_batch_norm(copy.deepcopy(pruned), plain_batches(data.train)), data, compute)
        # A short training can leave a lightly pruned network worse than it found it.
        candidates = *fine_tune(trainer, deadline), pruned.to(compute.device)
        tuned_map, best = max(((_map_of(each, data, job), each) for each in candidates), key=lambda pair: pair[0])

    out, passed = settings.out or new_folder(RUNS / "tune"), 100 * tuned_map >= settings.floor * original_map
    path = out / (BEST if passed else UNDER_FLOOR)
    tuned = Tuned(
        checkpoint=str(path),
        passed=passed,
        floor=settings.floor,
        validation_images=len(data.val.samples),
        original_map=original_map,
        tuned_map=tuned_map,
        size=str(size),
        original_ms=1000 * before,
        tuned_ms=1000 * after,
        epochs=len(trainer.history),
    )
    result = replace(original, network=best, size=job.size, dataset=str(data.dataset.path))
    save_checkpoint(replace(result, fingerprint=fingerprint_of(data.dataset.splits["train"])), path)
    record = {"format_version": FORMAT_VERSION, **asdict(tuned)}
    (out / REPORT).write_text(json.dumps(record, indent=1), encoding="utf-8")
    if not passed:
        raise UserError(
            f"the pruned model's {tuned.accuracy()}, so it is kept as {path}, which is used only if you name it; "
            "give more --minutes or less --speedup"
        )
    return tuned
