"""The weights to convert or export, and the inputs to give them, with defaults for whatever was not given."""

import logging
from pathlib import Path
from typing import NamedTuple

from edge.detection.shapes import DEFAULT_SIZE, Size
from edge.model.checkpoint import Checkpoint, load_checkpoint
from edge.model.downloads import official_weights
from edge.model.importers.darknet_files import find_part
from edge.model.locations import BEST, RUNS, locate_weights

log = logging.getLogger(__name__)


class OpenedWeights(NamedTuple):
    path: Path
    official: bool
    checkpoint: Checkpoint
    sizes: tuple[Size, ...]


def _find_weights(weights: Path | None) -> tuple[Path, bool]:
    """The file, and whether it is an official one."""
    if weights is None:
        for path in sorted(RUNS.glob(f"*/{BEST}"), key=lambda path: path.stat().st_mtime, reverse=True):
            if not load_checkpoint(path).recording:
                log.info("No weights given: taking the newest training run")
                return path, False
            log.info("Passing over %s, which is blind to whatever the recording that it was tuned to lacked", path)
        log.info("No weights given, and no training run in %s/: taking the official YOLO26n", RUNS)
        return official_weights(), True
    return locate_weights(weights)


def open_weights(weights: Path | None, size: str | None, names: Path | None) -> OpenedWeights:
    path, official = _find_weights(weights)
    checkpoint = load_checkpoint(path, names)
    if path.suffix.lower() == ".cfg":  # a bundle records the hash of the weights themselves
        path = find_part(path, ".weights")
    log.info("Weights: %s (licence: %s)", path, checkpoint.licence or "your own, as trained from scratch")
    sizes = checkpoint.network.architecture.input_sizes(size or checkpoint.size or DEFAULT_SIZE)
    return OpenedWeights(path, official, checkpoint, tuple(sizes))


def notes_on(checkpoint: Checkpoint) -> list[str]:
    """What the user should know of these weights."""
    notes = list(checkpoint.notes)
    if checkpoint.recording:
        notes.append(f"They were tuned to the recording {checkpoint.recording}, and are blind to whatever that lacks.")
    return [f"About the weights: {note}" for note in notes]
