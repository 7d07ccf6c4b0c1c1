"""Running a model over a dataset on every core, and scoring what it finds."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Protocol

import numpy as np
from tqdm import tqdm

from edge.data import Dataset, Sample
from edge.detection.boxes import Detections
from edge.detection.classes import renumbering
from edge.detection.decoding import Selection
from edge.detection.images import ArrayPicture, Picture, read_image
from edge.evaluation.metrics import DEPLOYED, Scores, score, scoring_selection
from edge.threads import usable_cores
from targets.errors import UserError
from targets.runtime import Pixels

MOST_WORKERS = 8  # each holds its own copy of the model for every input size
PROBLEMS_SHOWN = 5

log = logging.getLogger(__name__)


class Model(Protocol):
    """A Detector or a Predictor."""

    class_names: tuple[str, ...]

    def detect_each(self, picture: Picture, selections: Sequence[Selection]) -> list[Detections]: ...


class Workers:
    """Copies of a model that share the cores. `make` takes the number of threads that a copy may use."""

    def __init__(self, make: Callable[[int], Model]) -> None:
        count = min(usable_cores(), MOST_WORKERS)
        self.threads = -(-usable_cores() // count)
        self.models = [make(self.threads) for _ in range(count)]
        self.class_names = self.models[0].class_names

    def detect(self, images: Sequence[Path | Pixels], selection: Selection, title: str) -> list[Detections]:
        return self.detect_each(images, [selection], title)[0]

    def detect_each(
        self, images: Sequence[Path | Pixels], selections: Sequence[Selection], title: str
    ) -> list[list[Detections]]:
        """For each selection, every image's detections. The model runs once on an image."""
        idle: SimpleQueue[Model] = SimpleQueue()
        for model in self.models:
            idle.put(model)

        def detect(image: Path | Pixels) -> list[Detections]:
            model = idle.get()
            try:
                pixels = read_image(image) if isinstance(image, Path) else image
                return model.detect_each(ArrayPicture(pixels), selections)
            finally:
                idle.put(model)

        with ThreadPoolExecutor(len(self.models)) as pool:
            found = list(tqdm(pool.map(detect, images), title, len(images), leave=False, disable=None, unit="image"))
        return [[own[index] for own in found] for index in range(len(selections))]


def log_problems(dataset: Dataset) -> None:
    for problem in dataset.problems[:PROBLEMS_SHOWN]:
        log.warning("%s", problem)
    if (more := len(dataset.problems) - PROBLEMS_SHOWN) > 0:
        log.warning("and %d more problems, which `edge-yolo data DATASET` lists", more)


def _model_ids(names: Sequence[str], model_names: Sequence[str]) -> list[int]:
    """Each class's number in the model, or -1."""
    ids = renumbering(names, model_names)
    numbered = any(own and list(own) == list(map(str, range(len(own)))) for own in (names, model_names))
    if numbered and -1 in ids and len(names) <= len(model_names):
        return list(range(len(names)))  # one side has numbers for names, so they are all there is to go by
    return ids


class EvaluationSet:
    """Labelled images, with their classes matched by name to a model's. Only classes that both know are scored."""

    def __init__(self, dataset: Dataset, samples: Sequence[Sample], model_names: Sequence[str]) -> None:
        ids = np.array(_model_ids(dataset.class_names, model_names), np.int64)
        labelled = np.unique(np.concatenate([sample.class_ids for sample in samples]))
        if not len(labelled):
            raise UserError(f"the images to score in {dataset.path} have no boxes; label them, or choose another split")
        self.unknown = [dataset.class_names[index] for index in labelled if ids[index] < 0]
        if len(self.unknown) == len(labelled):
            raise UserError(
                f"the model ({', '.join(model_names[:5])}) has none of the classes of {dataset.path} "
                f"({', '.join(self.unknown[:5])}); give a dataset that names its classes as the model does"
            )
        if self.unknown:
            log.warning("not scored, as the model has no such class: %s", ", ".join(self.unknown))
        self.path, self.format = dataset.path, dataset.format
        self.selection = replace(scoring_selection(samples), class_ids=tuple(ids[ids >= 0].tolist()))
        self.samples = [
            Sample(
                sample.image,
                sample.size,
                sample.xyxy[known],
                ids[sample.class_ids][known],
                ignored=[box._replace(class_id=int(ids[box.class_id])) for box in sample.ignored],
            )
            for sample in samples
            for known in [ids[sample.class_ids] >= 0]
        ]
        self.images = [sample.image for sample in samples]

    def as_json(self) -> dict[str, Any]:
        return {
            "dataset": str(self.path),
            "format": self.format,
            "images": len(self.images),
            "unscored_classes": self.unknown,
        }

    def detect(self, workers: Workers, title: str = "Scoring", conf: float = DEPLOYED.conf) -> list[list[Detections]]:
        """The detections for mAP, and those that a runner would report from `conf` with the dataset's classes."""
        deployed = replace(DEPLOYED, conf=conf, class_ids=self.selection.class_ids)
        return workers.detect_each(self.images, [self.selection, deployed], title)

    def score(self, workers: Workers, title: str = "Scoring") -> Scores:
        return score(self.samples, *self.detect(workers, title))


def scores_as_json(scores: Scores, class_names: Sequence[str]) -> dict[str, Any]:
    classes = [
        {"name": class_names[item.class_id], "boxes": item.boxes, "ap": item.ap, "ap50": item.ap50}
        for item in scores.classes
    ]
    totals = {"map": scores.map, "map50": scores.map50, "precision": scores.precision, "recall": scores.recall}
    return {**totals, "classes": classes}
