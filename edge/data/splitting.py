"""Which images validate a model."""

import hashlib
import logging
from dataclasses import replace
from pathlib import Path

from edge.data.dataset import Dataset, Sample
from targets.errors import UserError

VALIDATION_SHARE = 0.2
MOST_VALIDATION_IMAGES = 2000

log = logging.getLogger(__name__)


def _lot(sample: Sample) -> bytes:
    # Drawn from the name alone, so the split survives a move or a change of format.
    # Roboflow's augmented copies of a photo share what comes before ".rf.", and so stay together.
    return hashlib.sha256(sample.image.stem.partition(".rf.")[0].encode(errors="replace")).digest()


def with_validation_split(dataset: Dataset) -> Dataset:
    """The dataset with "train" and "val" splits that share no image. The result is the same on every machine."""
    splits = dict(dataset.splits)
    pool = splits.pop("train" if "train" in splits else next(iter(splits)))
    held_out = {sample.image for sample in splits.get("val", ())}
    if not held_out or all(sample.image in held_out for sample in pool):
        if len(pool) < 2:
            raise UserError(f"{dataset.path} has one image, so none can be held out for validation; add more")
        count = min(max(1, round(len(pool) * VALIDATION_SHARE)), MOST_VALIDATION_IMAGES)
        held_out = {sample.image for sample in sorted(pool, key=_lot)[:count]}
        splits["val"] = [sample for sample in pool if sample.image in held_out]
        log.info("%s has no separate validation split: holding out %d of %d images", dataset.path, count, len(pool))
    return replace(dataset, splits={"train": [sample for sample in pool if sample.image not in held_out], **splits})


def may_have_trained_on(dataset: Dataset, trained_on: str | None) -> bool:
    """Whether this could be the dataset that a checkpoint remembers, allowing for a move or a copy."""
    if trained_on is None:
        return False
    remembered = Path(trained_on)
    depth = 2 if dataset.path.is_file() else 1  # half of all datasets are called data.yaml
    namesake = remembered.parts[-depth:] == dataset.path.parts[-depth:]
    return namesake or not remembered.exists() or remembered.samefile(dataset.path)


def scoring_samples(dataset: Dataset, split: str = "val", *, fitted: bool = False) -> list[Sample]:
    """The images of a split, or of "all". An unsplit set is scored whole, unless the model was `fitted` to it."""
    if split == "all":
        return list({sample.image: sample for samples in dataset.splits.values() for sample in samples}.values())
    if split == "val" and not fitted and len(dataset.splits) == 1:
        return scoring_samples(dataset, "all")
    if split != "test" and (fitted or split not in dataset.splits):
        dataset = with_validation_split(dataset)
    if split not in dataset.splits:
        raise UserError(f"{dataset.path} has no {split} split; choose from: {', '.join(dataset.splits)}, all")
    return list(dataset.splits[split])
