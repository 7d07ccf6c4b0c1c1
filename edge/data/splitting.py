"""Which images validate a model."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from pathlib import Path

from edge.data.dataset import Dataset, Sample
from edge.detection.folders import DIGITS
from edge.stretches import VALIDATION_SHARE, stretches
from targets.errors import UserError

MOST_VALIDATION_IMAGES = 2000

log = logging.getLogger(__name__)


def _original(sample: Sample) -> str:
    # Roboflow's augmented copies of a photo share what comes before ".rf.", and so stay together.
    return sample.image.stem.partition(".rf.")[0]


def _lot(name: str) -> bytes:
    # Drawn from the name alone, so the split survives a move or a change of format.
    return hashlib.sha256(name.encode(errors="replace")).digest()


def _count(total: int) -> int:
    return min(max(1, round(total * VALIDATION_SHARE)), MOST_VALIDATION_IMAGES)


def _by_stretches(pool: Sequence[Sample]) -> list[Sample]:
    """Images in one folder whose names differ only in their numbers are taken for the frames of a video."""
    series: dict[tuple[Path, str], dict[str, list[Sample]]] = defaultdict(lambda: defaultdict(list))
    for sample in pool:
        series[sample.image.parent, DIGITS.sub("0", _original(sample))][_original(sample)].append(sample)
    videos = [list(frames.values()) for frames in series.values() if len(frames) > 1]
    photos = [copies for frames in series.values() if len(frames) == 1 for copies in frames.values()]
    photos.sort(key=lambda copies: _lot(_original(copies[0])))
    if (total := len(photos) + sum(map(len, videos))) == 1:
        return [pool[-1]]
    # Rounding the running total gives short videos their share between them.
    ends = [round(end * _count(total) / total) for end in accumulate(map(len, [photos, *videos]))]
    chosen = photos[: ends[0]]
    for frames, (start, end) in zip(videos, pairwise(ends), strict=True):
        chosen += (frames[index] for index in stretches(len(frames), end - start))
    return [sample for copies in chosen for sample in copies]


def _by_lot(pool: Sequence[Sample]) -> list[Sample]:
    return sorted(pool, key=lambda sample: _lot(_original(sample)))[: _count(len(pool))]


def _pool_split(dataset: Dataset) -> str:
    return "train" if "train" in dataset.splits else next(iter(dataset.splits))


def has_own_validation(dataset: Dataset) -> bool:
    held_out = {sample.image for sample in dataset.splits.get("val", ())}
    return bool(held_out) and any(sample.image not in held_out for sample in dataset.splits[_pool_split(dataset)])


def unsplit_images(dataset: Dataset) -> Sequence[Sample]:
    """Those that training divides, in a dataset with no validation split of its own."""
    return dataset.splits[_pool_split(dataset)]


def with_validation_split(
    dataset: Dataset, choose: Callable[[Sequence[Sample]], Sequence[Sample]] = _by_stretches
) -> Dataset:
    """The dataset with "train" and "val" splits that share no image. The result is the same on every machine."""
    splits = dict(dataset.splits)
    pool = splits.pop(_pool_split(dataset))
    if not has_own_validation(dataset):
        if len(pool) < 2:
            raise UserError(f"{dataset.path} has one image, so none can be held out for validation; add more")
        chosen = set(choose(pool))
        splits["val"] = [sample for sample in pool if sample in chosen]
        log.info(
            "%s has no separate validation split: holding out %d of %d images", dataset.path, len(chosen), len(pool)
        )
    held_out = {sample.image for sample in splits["val"]}
    return replace(dataset, splits={"train": [sample for sample in pool if sample.image not in held_out], **splits})


def with_format_1_split(dataset: Dataset) -> Dataset:
    """The split and the order that runs and checkpoints of format 1 were trained with."""
    splits = {split: sorted(own, key=lambda sample: str(sample.image)) for split, own in dataset.splits.items()}
    return with_validation_split(replace(dataset, splits=splits), _by_lot)
