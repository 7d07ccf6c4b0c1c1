"""What a conversion works from, with defaults for whatever was not given."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from calibration.images import HELD_OUT_IMAGES, Chosen, Files, Source, open_source, training_images
from converters.weights import open_weights
from converters.writers.write import CALIBRATION_IMAGES
from edge.data import load_dataset, with_validation_split
from edge.data.provenance import scoring_samples
from edge.detection.shapes import Size
from edge.evaluation.scoring import EvaluationSet, log_problems
from edge.model.checkpoint import Checkpoint, load_checkpoint
from edge.model.downloads import coco128
from targets import Target
from targets.errors import UserError

FEW_IMAGES = 16

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Inputs:
    weights: Path
    checkpoint: Checkpoint
    sizes: tuple[Size, ...]
    calibrated_on: Path | None
    images: Chosen
    evaluation: EvaluationSet | None


def _default_calibration(weights: Path, checkpoint: Checkpoint, official: bool) -> Path:
    if official:
        return coco128()
    cure = "give --calib a folder of images, a video or a dataset like what the camera will see"
    remembered = checkpoint.recording or checkpoint.dataset
    if remembered is None:
        raise UserError(f"INT8 needs calibration images, and {weights} remembers no dataset; {cure}")
    if not Path(remembered).exists():
        raise UserError(f"{weights} was trained on {remembered}, which is not there now; {cure}")
    return Path(remembered)


def _keep_apart(
    calib: Path | None, val: Path | None, checkpoint: Checkpoint, class_names: Sequence[str]
) -> tuple[Source | None, EvaluationSet | None]:
    """The calibration images and the labelled images to score, with none in both."""
    if val is None:
        return (open_source(calib) if calib else None), None
    dataset = load_dataset(val)
    log_problems(dataset)
    samples = scoring_samples(dataset, "val", checkpoint.fingerprint, checkpoint.dataset)
    source = None
    if calib:
        whole = training_images(dataset) if calib == val else open_source(calib)
        if not (source := whole.without([sample.image for sample in samples])):
            samples = list(with_validation_split(dataset).splits["val"])
            source = whole.without([sample.image for sample in samples])
        if not source:
            raise UserError(f"every image in {calib} is also scored in {val}; calibrate on the training images")
    return source, EvaluationSet(dataset, samples, class_names)


def _choose_images(source: Source | None, evaluation: EvaluationSet | None, sizes: tuple[Size, ...]) -> Chosen:
    """With labelled images to score, agreement is measured on those too, and all the others can calibrate."""
    if evaluation is None:
        return source.sample(CALIBRATION_IMAGES, sizes) if source else Chosen([], [])
    calibration = source.sample(CALIBRATION_IMAGES, sizes, held_out=0).calibration if source else []
    return Chosen(calibration, list(Files(evaluation.path, evaluation.images).read(HELD_OUT_IMAGES, sizes)))


def gather(
    target: Target,
    weights: Path | None,
    calib: Path | None,
    val: Path | None,
    size: str | None,
    names: Path | None = None,
) -> Inputs:
    weights, official, checkpoint, sizes = open_weights(weights, size, names)
    class_names = checkpoint.network.architecture.class_names
    if calib is None and target.scheme:
        calib = _default_calibration(weights, checkpoint, official)
    if val is None and checkpoint.dataset and Path(checkpoint.dataset).exists():
        val = Path(checkpoint.dataset)
        if names:  # that dataset still calls the classes what they were called in training
            class_names = load_checkpoint(weights).network.architecture.class_names
    source, evaluation = _keep_apart(calib, val, checkpoint, class_names)
    images = _choose_images(source, evaluation, sizes)
    if source is None or not target.scheme:
        return Inputs(weights, checkpoint, sizes, None, Chosen([], images.held_out), evaluation)
    log.info("Calibration: %d images of %s", len(images.calibration), source.path)
    if len(images.calibration) < FEW_IMAGES:
        log.warning("So few images may not cover what the camera will see; give 100 or more")
    return Inputs(weights, checkpoint, sizes, source.path, images, evaluation)
