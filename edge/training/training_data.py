"""A dataset made ready for training, and its summary."""

import hashlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.data import Dataset, load_dataset, with_validation_split
from edge.data.splitting import with_format_1_split
from edge.detection.boxes import Floats, Indices
from edge.detection.shapes import input_sizes
from edge.training.augment import LEAST_SIDE
from edge.training.image_store import ImageStore
from targets.errors import UserError

SPLIT_VERSION = 2  # of the rule that holds images out; a run keeps the one that it began with


@dataclass(frozen=True)
class TrainingData:
    dataset: Dataset
    train: ImageStore
    val: ImageStore

    def box_sizes(self) -> Floats:
        """The width and height of every training box, in input pixels."""
        xyxy = np.concatenate([self.train.letterbox(sample).to_canvas(sample.xyxy) for sample in self.train.samples])
        return xyxy[:, 2:] - xyxy[:, :2]

    def digest(self) -> str:
        """Differs when images are added, removed or labelled anew, but not when the dataset moves."""
        digest = hashlib.sha256(ascii(self.dataset.class_names).encode())
        for sample in (*self.train.samples, *self.val.samples):
            digest.update(ascii(sample.image.name).encode() + sample.xyxy.tobytes() + sample.class_ids.tobytes())
        return digest.hexdigest()

    def _counts(self, store: ImageStore) -> Indices:
        class_ids = np.concatenate([sample.class_ids for sample in store.samples])
        return np.bincount(class_ids, minlength=len(self.dataset.class_names))

    def table(self) -> list[str]:
        """A heading, the totals and a line for each class."""
        stores = self.train, self.val
        rows = [
            (f"{self.dataset.path} ({self.dataset.format})", "train", "val"),
            ("images", *(len(store.samples) for store in stores)),
            ("backgrounds", *(sum(not len(sample.xyxy) for sample in store.samples) for store in stores)),
            ("boxes", *(self._counts(store).sum() for store in stores)),
            *zip((f"  {name}" for name in self.dataset.class_names), *map(self._counts, stores), strict=True),
        ]
        return [f"{train:>8} {val:>8}  {name}" for name, train, val in rows]

    def problems(self) -> list[str]:
        """Those that affect the whole run come first."""
        found = []
        for purpose, store in (("training", self.train), ("validation", self.val)):
            counts = zip(self.dataset.class_names, self._counts(store), strict=True)
            if absent := [name for name, count in counts if not count]:
                found.append(f"no {purpose} box is a {', '.join(absent)}")
        if tiny := int((self.box_sizes().min(axis=1) < LEAST_SIDE).sum()):
            found.append(f"{tiny} training boxes are under {LEAST_SIDE} pixels wide or high at this size; raise --size")
        return [*found, *self.train.problems, *self.val.problems, *self.dataset.problems]


@contextmanager
def open_training_data(
    data: Path, size: str, multiple: int, split_version: int = SPLIT_VERSION
) -> Iterator[TrainingData]:
    sizes = input_sizes(size, multiple)
    dataset = (with_format_1_split if split_version == 1 else with_validation_split)(load_dataset(data))
    with (
        closing(ImageStore(dataset.splits["train"], sizes)) as train,
        closing(ImageStore(dataset.splits["val"], sizes)) as val,
    ):
        for purpose, store in (("training", train), ("validation", val)):
            if not any(len(sample.xyxy) for sample in store.samples):
                cure = next(
                    iter(store.problems), "label more images, or check that each label file has its image's name"
                )
                raise UserError(f"no {purpose} image of {dataset.path} has a usable box; {cure}")
        yield TrainingData(dataset, train, val)
