"""Measuring the written file beside float, through the Detector that the device runs."""

import statistics
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.detection.boxes import Detections
from edge.detection.bundle import Bundle
from edge.detection.decoding import Selection
from edge.detection.detector import Detector
from edge.detection.letterbox import GREY
from edge.detection.shapes import Size
from edge.evaluation.metrics import CONVERTED_CONF, REFERENCE_CONF, agreement, score
from edge.evaluation.scoring import Workers
from targets import TARGETS
from targets.errors import UserError
from targets.runtime import Pixels

TIMED_RUNS = 15
ENOUGH_BOXES = 10  # with fewer, one miss moves agreement by tens of points
LEAST_AGREEMENT, LEAST_AGREEMENT_OF_FEW = 50, 10
LEAST_RECALL = 0.3


def workers_for(bundle: Bundle) -> Workers:
    runtime = TARGETS[bundle.target].stand_in
    return Workers(lambda threads: Detector(bundle, runtime=runtime, threads=threads))


def latencies_ms(models: Sequence[Workers], images: Sequence[Pixels], size: Size) -> list[float]:
    """Each model's median from an image of `size` to its boxes. They take turns, so other load falls on all alike."""
    canvas = np.full((size.height, size.width, 3), GREY, np.uint8)
    if images:
        part = images[0][: size.height, : size.width]
        canvas[: part.shape[0], : part.shape[1]] = part
    seconds: list[list[float]] = [[] for _ in models]
    for _ in range(1 + TIMED_RUNS):
        for workers, own in zip(models, seconds, strict=True):
            workers.models[0].selection = Selection()
            start = time.perf_counter()
            workers.models[0](canvas)
            own.append(time.perf_counter() - start)
    return [1000 * statistics.median(own[1:]) for own in seconds]


@dataclass(frozen=True)
class Fidelity:
    """INT8 against float's detections. The scores are None if float finds nothing to compare with."""

    images: int
    float_boxes: int
    int8_boxes: int  # both at the deployed threshold
    agreement: float | None  # in percent
    recall: float | None  # the share of float's boxes that INT8 also reports
    precision: float | None  # the share of INT8's boxes that float also reports

    def fault(self) -> str | None:
        if self.int8_boxes > 5 * (self.float_boxes + ENOUGH_BOXES):
            return f"it reports {self.int8_boxes} boxes where float reports {self.float_boxes}"
        if self.agreement is None or self.recall is None:
            return None
        enough = self.float_boxes >= ENOUGH_BOXES
        if self.agreement < (LEAST_AGREEMENT if enough else LEAST_AGREEMENT_OF_FEW):
            return f"its agreement with float is {self.agreement:.0f} of 100"
        if enough and self.recall < LEAST_RECALL:
            return f"it reports {self.recall:.0%} of float's boxes"
        return None


def detect_held_out(models: Sequence[Workers], images: Sequence[Pixels]) -> list[list[Detections]]:
    """Float's detections, then INT8's if there is such a model, each from the score that agreement asks of it."""
    confs = (REFERENCE_CONF, CONVERTED_CONF)
    return [workers.detect(images, Selection(conf), "Comparing") for workers, conf in zip(models, confs, strict=False)]


def checked_fidelity(reference: Sequence[Detections], converted: Sequence[Detections]) -> Fidelity:
    """Raises if the conversion is broken."""
    float_boxes = sum(map(len, reference))
    int8_boxes = sum(int((found.scores > REFERENCE_CONF).sum()) for found in converted)
    scores = score(reference, converted)
    measures = (agreement(reference, converted), scores.recall, scores.precision) if float_boxes else (None,) * 3
    fidelity = Fidelity(len(reference), float_boxes, int8_boxes, *measures)
    if fault := fidelity.fault():
        raise UserError(
            f"the INT8 model is broken, so nothing was published: on {len(reference)} held-out images {fault}; "
            "calibrate on more images like the camera's, or convert for onnx, which is float"
        )
    return fidelity
