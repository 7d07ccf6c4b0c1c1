"""A model's boxes, in the classes of the dataset."""

import logging

import numpy as np

from edge.config import Config
from edge.detection.boxes import Detections
from edge.detection.classes import class_ids_of, renumbering
from edge.detection.detector import Detector
from edge.detection.images import Picture
from targets.errors import UserError

FAINT_CONF = 0.1  # boxes from here up to the labels' threshold show doubt, but are not labelled

log = logging.getLogger(__name__)


class Labeller:
    """`class_names` are the dataset's. One that has none yet takes the model's, or those of `config.classes`."""

    def __init__(self, config: Config, class_names: tuple[str, ...]) -> None:
        assert config.model
        self.detector = Detector(
            config.model,
            conf=min(FAINT_CONF, config.conf),
            iou=config.iou,
            runtime=config.runtime,
            input_size=config.input_size,
        )
        self.name = str(self.detector.bundle.origin.get("weights") or config.model.resolve().name)
        own = self.detector.class_names
        wanted = list(dict.fromkeys(class_ids_of(config.classes, own))) if config.classes else list(range(len(own)))
        self.class_names = class_names or tuple(own[index] for index in wanted)
        self._ids = np.full(len(own), -1)
        self._ids[wanted] = renumbering([own[index] for index in wanted], self.class_names)
        lacking = [own[index] for index in wanted if self._ids[index] < 0]
        if len(lacking) == len(wanted) or (config.classes and lacking):
            raise UserError(
                f"the dataset's classes ({', '.join(self.class_names[:8])}) lack {', '.join(lacking[:8])}; "
                "add to the names in its data.yaml, or give another --out"
            )
        if unlabelled := [name for index, name in enumerate(self.class_names) if index not in self._ids]:
            log.warning("The model will not label these of the dataset's classes: %s", ", ".join(unlabelled))

    def __call__(self, picture: Picture) -> Detections:
        """Down to faint boxes, as fractions of the picture."""
        found = self.detector.detect(picture)
        xyxy, ids = found.xyxy / np.array([*picture.size, *picture.size], np.float32), self._ids[found.class_ids]
        kept = (ids >= 0) & (xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)
        return Detections(xyxy.astype(np.float32), found.scores, ids)[kept]
