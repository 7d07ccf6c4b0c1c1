"""Which of a dataset's images a model was trained on, judged by their contents, and so which to score."""

import base64
import hashlib
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from edge.data.dataset import Dataset, Sample
from edge.data.loading import load_dataset
from edge.data.splitting import has_own_validation, unsplit_images, with_format_1_split, with_validation_split
from edge.threads import usable_cores
from targets.errors import UserError

MOST_HASHES = 2000  # of a larger set only the lowest are kept, which is a fair sample of it
_HASH_BYTES = 6
_HASH_LETTERS = 8  # in Base64

log = logging.getLogger(__name__)


def _hashes(samples: Sequence[Sample]) -> list[str]:
    def of_file(sample: Sample) -> str:
        return base64.b64encode(hashlib.sha256(sample.image.read_bytes()).digest()[:_HASH_BYTES]).decode()

    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(of_file, samples))


def fingerprint_of(samples: Sequence[Sample]) -> str:
    """Short hashes of the image files, end to end. It survives any move or renaming, and holds no name."""
    return "".join(sorted(set(_hashes(samples)))[:MOST_HASHES])


def _recognised(samples: Sequence[Sample], fingerprint: str) -> set[Path]:
    known = {fingerprint[at : at + _HASH_LETTERS] for at in range(0, len(fingerprint), _HASH_LETTERS)}
    return {sample.image for sample, own in zip(samples, _hashes(samples), strict=True) if own in known}


def _as_trained(dataset: Dataset, fingerprint: str) -> Dataset | None:
    """An unsplit dataset, split so that "val" holds no training image. None if it cannot or need not be."""
    pool = unsplit_images(dataset)
    if not (seen := _recognised(pool, fingerprint)):
        return None
    if len(seen) == len(pool):
        log.warning("The model was trained on every image of %s, so its scores there flatter it", dataset.path)
        return None
    if len(fingerprint) < MOST_HASHES * _HASH_LETTERS:
        return with_validation_split(dataset, lambda pool: [sample for sample in pool if sample.image not in seen])
    # Only a sample of the training images is known, so make the split again, and check it against them.
    for split in (with_validation_split, with_format_1_split):
        result = split(dataset)
        if not seen & {sample.image for sample in result.splits["val"]}:
            return result
    raise UserError(
        f"{dataset.path} holds training images of the model, and is no longer the set that it was trained on; "
        "give that set, or one with a val split"
    )


def _as_remembered(dataset: Dataset, trained_on: Path) -> Dataset | None:
    """For a model with no fingerprint, which remembers only its dataset's path."""
    with suppress(UserError):
        if trained_on != dataset.path:
            return _as_trained(dataset, fingerprint_of(with_format_1_split(load_dataset(trained_on)).splits["train"]))
    depth = 2 if dataset.path.is_file() else 1  # half of all datasets are called data.yaml
    if trained_on.parts[-depth:] == dataset.path.parts[-depth:]:
        return with_format_1_split(dataset)
    log.warning("%s is taken to be new to the model; if it is %s, give it that name again", dataset.path, trained_on)
    return None


def scoring_samples(
    dataset: Dataset, split: str = "val", fingerprint: str | None = None, trained_on: str | None = None
) -> list[Sample]:
    """The images of a split, or of "all". With no val split, that is all those that the model was not trained on."""
    if split == "all":
        return list({sample.image: sample for samples in dataset.splits.values() for sample in samples}.values())
    if split != "test" and not has_own_validation(dataset):
        divided = _as_trained(dataset, fingerprint) if fingerprint else None
        if trained_on and not fingerprint:
            divided = _as_remembered(dataset, Path(trained_on))
        whole = dict.fromkeys(("train", "val"), unsplit_images(dataset))
        dataset = divided or replace(dataset, splits={**whole, **dataset.splits})
    elif split != "train" and fingerprint and (seen := _recognised(dataset.splits.get(split, ()), fingerprint)):
        log.warning("The model was trained on %d or more %s images, so its scores there flatter it", len(seen), split)
    if split not in dataset.splits:
        raise UserError(f"{dataset.path} has no {split} split; choose from: {', '.join(dataset.splits)}, all")
    return list(dataset.splits[split])
