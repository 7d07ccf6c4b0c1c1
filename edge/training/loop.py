"""The training loop."""

import logging
import math
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice

import torch
from torch import Tensor
from tqdm import tqdm

from edge.evaluation.metrics import score
from edge.model.network import Network
from edge.threads import usable_cores
from edge.training.batches import Batches, Request, Targets
from edge.training.compute import Compute
from edge.training.heads import detection_loss, training_of
from edge.training.job import Job, schedule_of
from edge.training.optimiser import Optimiser
from edge.training.start import freeze
from edge.training.training_data import TrainingData
from edge.training.validation import detect_all
from targets.errors import UserError

_MOST_LOADING_THREADS = 8

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Epoch:
    number: int  # from 1
    losses: dict[str, float]
    learning_rate: float
    seconds: float
    map: float | None = None  # if it was validated
    map50: float | None = None


def best_of(history: Sequence[Epoch]) -> Epoch | None:
    """The latest of the epochs with the highest mAP50-95."""
    validated = (epoch for epoch in reversed(history) if epoch.map is not None)
    return max(validated, key=lambda epoch: epoch.map or 0, default=None)


class Trainer:
    """Trains `network` in place. It writes nothing: callers record what `run` yields."""

    def __init__(self, job: Job, network: Network, data: TrainingData, compute: Compute) -> None:
        self.job, self.data, self.compute = job, data, compute
        self.epochs, self.recipe = schedule_of(job, network.architecture, data)
        self.hyper = job.hyper.model_copy(update=vars(self.recipe))  # with every value settled
        freeze(network, job.freeze)
        self.optimiser = Optimiser(network, self.recipe, compute, job.hyper.precision)
        self.batches = Batches(data.train, job.hyper, job.batch, network.architecture.size_multiple, job.seed)
        together = job.batch * compute.processes
        self.accumulated = max(round(self.recipe.images_per_step / together), 1)
        self.steps_per_epoch = math.ceil(len(data.train.samples) / (together * self.accumulated))
        self.history: list[Epoch] = []
        self._check()
        torch.backends.cudnn.benchmark = not job.hyper.multi_scale  # it searches anew for each shape

    def _check(self) -> None:
        architecture = self.optimiser.network.architecture
        training_of(architecture.heads).check(self.hyper, self.job.batch)
        coarsest = architecture.size_multiple
        longest = max(self.batches.canvas) * (0.5 if self.hyper.multi_scale else 1)
        if self.job.batch == 1 and round(longest / coarsest) < 2:
            raise UserError("batch norm cannot learn from one image this small; raise --batch or --size")
        if self.hyper.copy_paste and not any(sample.outlines for sample in self.data.train.samples):
            raise UserError("copy_paste needs outlines, and the dataset has only boxes; set copy_paste: 0")

    def run(self) -> Iterator[Epoch]:
        """Train the epochs that `history` lacks, or until `patience` of them bring no better mAP50-95."""
        while len(self.history) < self.epochs and not self.compute.any(self._stalled()):
            number, started = len(self.history) + 1, time.perf_counter()
            try:
                losses = self._train_epoch(number)
                due = self.compute.leads and (self.epochs - number) % self.recipe.validate_every == 0
                scores = self._validate() if due else ()
            except torch.OutOfMemoryError as error:
                raise UserError(f"the GPU has too little memory for --batch {self.job.batch}; lower it") from error
            rate = self.recipe.rate_at(number / self.epochs)
            self.history.append(Epoch(number, losses, rate, time.perf_counter() - started, *scores))
            yield self.history[-1]

    def _stalled(self) -> bool:
        best = best_of(self.history)
        if best is None or self.history[-1].map is None or len(self.history) - best.number < self.hyper.patience:
            return False
        log.info("Stopping early, as no epoch since %d was better", best.number)
        return True

    def objective(self, _images: Tensor, grids: Sequence[Tensor], targets: Targets) -> Tensor:
        seen = self.optimiser.steps * self.accumulated * self.job.batch * self.compute.processes
        return detection_loss(self.optimiser.network.architecture.heads, grids, targets, self.hyper, seen)

    def _train_epoch(self, number: int) -> dict[str, float]:
        compute, steps = self.compute, range((number - 1) * self.steps_per_epoch, number * self.steps_per_epoch)
        plain = self.epochs - number < round(self.epochs * self.hyper.plain_finish)
        turns = range(steps.start * self.accumulated, steps.stop * self.accumulated)
        requests = (Request(turn * compute.processes + compute.rank, plain) for turn in turns)
        # On a CPU, loading beside the network would only take cores from it.
        threads, ahead = min(usable_cores(), _MOST_LOADING_THREADS), compute.device.type != "cpu"
        parts = training_of(self.optimiser.network.architecture.heads).parts
        total, taken = torch.zeros(len(parts), device=compute.device), 0
        bar = tqdm(steps, f"Epoch {number}/{self.epochs}", leave=False, disable=None if compute.leads else True)
        with bar, closing(self.batches.stream(requests, threads, ahead=ahead)) as batches:
            for step in bar:
                progress = (step + 0.5) / (self.epochs * self.steps_per_epoch)
                loss = self.optimiser.step(self.objective, list(islice(batches, self.accumulated)), progress)
                if loss is not None:
                    total, taken = total + loss, taken + 1
                    bar.set_postfix(loss=f"{total.sum() / taken:.4f}", refresh=False)
        return dict(zip(parts, compute.mean(total / taken).tolist(), strict=True))

    def _validate(self) -> tuple[float, float]:
        with self.optimiser.autocast():
            found = detect_all(self.optimiser.average, self.data.val, self.job.batch)
        scores = score(self.data.val.samples, found)
        return scores.map, scores.map50
