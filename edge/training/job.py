"""What the user asked for, and the weights that it starts from."""

import logging
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import BaseModel, ConfigDict

from edge.detection.shapes import DEFAULT_SIZE
from edge.model.architecture import Activation, Architecture
from edge.model.catalogue import DEFAULT_MODEL, MODELS
from edge.model.checkpoint import Checkpoint, load_checkpoint
from edge.model.network import Network
from edge.training.batch_norm import with_batch_norm
from edge.training.batches import plain_batches
from edge.training.heads import training_of
from edge.training.hyperparameters import Hyperparameters
from edge.training.lookalikes import lookalikes
from edge.training.recipe import Recipe, default_epochs, recipe_for
from edge.training.start import inherit, known_classes, new_network, with_activation, with_classes
from edge.training.training_data import SPLIT_VERSION, TrainingData
from targets.errors import UserError

_PAIRS_SHOWN = 8

log = logging.getLogger(__name__)


class Job(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    data: Path
    model: str | None = None  # by default that of the weights, or else DEFAULT_MODEL
    width: float | None = None  # multiplies the model's channels
    weights: Path | None = None
    names: Path | None = None  # of the weights' classes
    size: str = DEFAULT_SIZE
    epochs: int | None = None  # by default it follows the dataset's size
    batch: int = 16  # for each process
    activation: Activation | None = None
    freeze: int = 0
    seed: int = 0
    hyper: Hyperparameters = Hyperparameters()
    split_version: int = SPLIT_VERSION


def schedule_of(job: Job, architecture: Architecture, data: TrainingData) -> tuple[int, Recipe]:
    """How many epochs to train, and how."""
    images, pretrained = len(data.train.samples), job.weights is not None
    epochs = job.epochs or default_epochs(images, pretrained=pretrained)
    rates = training_of(architecture.heads).adamw_rates(images)
    return epochs, recipe_for(
        job.hyper, images, len(data.val.samples), epochs, pretrained=pretrained, adamw_rates=rates
    )


def _shapes(architecture: Architecture) -> list[int]:
    """The convolutions' widths. One that is sliced counts as one for each part, which is the same network."""
    parts = {layer.sources[0]: layer.channels for layer in architecture.layers if layer.kind == "slice"}
    convs = [(layer, parts.get(layer.name, layer.channels)) for layer in architecture.layers if layer.kind == "conv"]
    return sorted(part for layer, part in convs for _ in range(layer.channels // part))


def origin_of(job: Job) -> tuple[Architecture, Checkpoint | None]:
    """The job's architecture, with its classes still to be set, and the weights that it names."""
    build = partial(MODELS[job.model or DEFAULT_MODEL], width=job.width or 1)
    if job.weights is None:
        if job.freeze:
            raise UserError("--freeze would leave layers at random values; give --weights too")
        if job.names:
            raise UserError("--names is for the classes of --weights; put the dataset's in data.yaml or classes.txt")
        return build(()).sized_for(job.size) if "size" in job.model_fields_set else build(()), None
    trained = load_checkpoint(job.weights, job.names)
    architecture = trained.network.architecture
    if job.width and not job.model:
        raise UserError("--width is for a new network; leave it out, as the weights decide it")
    if job.model and _shapes(build(architecture.class_names)) != _shapes(architecture):
        raise UserError(f"{job.weights} is not a {job.model} of that width; leave --model out, as weights decide it")
    return architecture, trained


def with_settled_size(job: Job, architecture: Architecture, trained: Checkpoint | None) -> Job:
    """By default, what the weights were trained at. A network that takes one size trains at just that."""
    usual = architecture.fixed_size or (trained and trained.size) or job.size
    text = job.size if "size" in job.model_fields_set else str(usual)
    size = str(architecture.input_sizes(text)[0]) if architecture.takes_one_size else text
    return job.model_copy(update={"size": size})


def _take_weights(job: Job, network: Network, trained: Network, data: TrainingData) -> None:
    names, old_names = network.architecture.class_names, trained.architecture.class_names
    origins = known_classes(trained.architecture, names)
    log.info("Fine-tuning %s, which knows %d of the %d classes", job.weights, len(origins), len(names))
    if training_of(network.architecture.heads).borrows_classes:
        alike = lookalikes(trained, data.train, [index for index in range(len(names)) if index not in origins])
        if pairs := [f"{names[new]} from {old_names[old]}" for new, old in alike.items()]:
            shown = ", ".join(pairs[:_PAIRS_SHOWN]) + (", ..." if pairs[_PAIRS_SHOWN:] else "")
            log.info("New classes start from those that they look like: %s", shown)
        origins |= alike
    inherit(network, trained, origins)


def first_checkpoint(
    job: Job, architecture: Architecture, trained: Checkpoint | None, data: TrainingData
) -> Checkpoint:
    """Fit the job's origin to the classes and boxes of its dataset."""
    architecture = with_classes(architecture, data.dataset.class_names)
    if job.activation:
        architecture = with_activation(architecture, job.activation)
    heads = training_of(architecture.heads).fitted(architecture.heads, data.box_sizes(), job.hyper, job.seed)
    network = new_network(replace(architecture, heads=heads), job.seed)
    if trained:
        for note in trained.notes:
            log.info("%s", note)
        _take_weights(job, network, trained.network, data)
        network = with_batch_norm(network, plain_batches(data.train))
    else:
        log.info("Training from scratch. Fine-tuning, as with --weights yolo26n, needs far fewer images and epochs")
    return Checkpoint(network, job.size, str(data.dataset.path), trained.licence if trained else None)
