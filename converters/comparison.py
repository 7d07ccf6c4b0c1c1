"""Measuring the written file beside float, through the Detector that the device runs."""

import statistics
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.images import spread
from converters.verdict import CONFIDENT, ENOUGH_BOXES, Fidelity
from edge.detection.boxes import Detections, Floats, box_iou
from edge.detection.bundle import Bundle
from edge.detection.decoding import Selection
from edge.detection.detector import Detector, letterbox_for
from edge.detection.images import ArrayPicture
from edge.detection.letterbox import GREY
from edge.detection.shapes import Size
from edge.evaluation.metrics import CONVERTED_CONF, DEPLOYED, REFERENCE_CONF, agreement, score
from edge.evaluation.scoring import Workers
from targets import TARGETS
from targets.errors import UserError
from targets.runtime import Pixels

TIMED_RUNS = 15
RAW_IMAGES = 16  # each has thousands of cells
SAME_BOX_IOU = 0.8
TRACE_CONF = 0.1
Logits = Callable[[Any, Pixels], list[Floats]]  # from a model and an image to its raw outputs, as (cells, channels)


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
            start = time.perf_counter()
            workers.models[0].detect_each(ArrayPicture(canvas), [DEPLOYED])
            own.append(time.perf_counter() - start)
    return [1000 * statistics.median(own[1:]) for own in seconds]


def detect_held_out(models: Sequence[Workers], images: Sequence[Pixels]) -> list[list[Detections]]:
    """Float's detections, then INT8's if there is such a model, each from the score that agreement asks of it."""
    confs = (REFERENCE_CONF, CONVERTED_CONF)
    return [workers.detect(images, Selection(conf), "Comparing") for workers, conf in zip(models, confs, strict=False)]


def _same_place(first: Detections, second: Detections) -> NDArray[np.bool_]:
    return box_iou(first.xyxy, second.xyxy) > DEPLOYED.iou


def _same_class(first: Detections, second: Detections) -> NDArray[np.bool_]:
    return np.equal.outer(first.class_ids, second.class_ids)


def lost_boxes(reference: Detections, readings: Detections, converted: Detections) -> NDArray[np.bool_]:
    """For each of float's boxes, whether INT8 has none there that it would report, or that has half the score.

    A box is there if NMS would take it for the same object. `readings` are float's boxes with every class that it
    considers: where it would report a car or a truck, either will do.
    """
    readings = readings[readings.scores > DEPLOYED.conf]
    same_box = box_iou(reference.xyxy, readings.xyxy) > SAME_BOX_IOU
    second_reading = same_box.astype(np.float32) @ _same_class(readings, converted) > 0
    there = _same_place(reference, converted) & (second_reading | _same_class(reference, converted))
    least_score = DEPLOYED.conf * np.minimum(reference.scores / CONFIDENT, 1)
    return np.asarray(~(there & (converted.scores > least_score[:, None])).any(axis=1))


def _invented_boxes(converted: Detections, readings: Detections) -> int:
    confident = converted[converted.scores >= CONFIDENT]
    return int((~(_same_place(confident, readings) & _same_class(confident, readings)).any(axis=1)).sum())


def _logits(detector: Detector, image: Pixels) -> list[Floats]:
    picture = ArrayPicture(image)
    outputs = detector.infer(letterbox_for(picture.size, detector.bundle.sizes).apply(picture))
    return [head.logits(outputs) for head in detector.bundle.heads]


def output_error(models: Sequence[Workers], images: Sequence[Pixels], logits: Logits = _logits) -> float:
    """The RMS error over all cells of the worst channel of any head, as a share of that channel's scale in float."""
    moments = []
    for index in spread(len(images), RAW_IMAGES):
        heads = zip(*(logits(workers.models[0], images[index]) for workers in models), strict=True)
        parts = [[exact.mean(0), exact.var(0), np.square(rounded - exact).mean(0)] for exact, rounded in heads]
        moments.append(np.concatenate(parts, axis=1))
    means, variances, errors = np.stack(moments, axis=1)
    spreads = np.sqrt(variances.mean(0) + means.var(0))
    # On empty scenes logits hardly vary. A whole one is then the measure, or more for those far from any decision.
    scales = np.maximum(spreads, np.abs(means.mean(0)) / 4).clip(min=1)
    return float((np.sqrt(errors.mean(0)) / scales).max())


def fidelity_of(
    reference: Sequence[Detections],
    readings: Sequence[Detections],
    converted: Sequence[Detections],
    measure_outputs: Callable[[], float],
) -> Fidelity:
    confident = Detections.join(reference).scores >= CONFIDENT
    lost = np.concatenate(list(map(lost_boxes, reference, readings, converted)))
    scores = score(reference, converted)
    any_boxes = len(lost) > 0
    return Fidelity(
        images=len(reference),
        float_boxes=len(lost),
        int8_boxes=sum(int((found.scores > REFERENCE_CONF).sum()) for found in converted),
        agreement=agreement(reference, converted) if any_boxes else None,
        recall=scores.recall if any_boxes else None,
        precision=scores.precision if any_boxes else None,
        confident_boxes=int(confident.sum()),
        lost_confident_boxes=int(lost[confident].sum()),
        lost_boxes=int(lost.sum()),
        invented_boxes=sum(map(_invented_boxes, converted, readings)),
        output_error=measure_outputs() if confident.sum() < ENOUGH_BOXES else None,
    )


def checked_fidelity(
    models: Sequence[Workers], images: Sequence[Pixels], found: Sequence[Sequence[Detections]], logits: Logits = _logits
) -> Fidelity:
    """Raises unless INT8 passes. `found` is from `detect_held_out`."""
    readings = models[0].detect(images, Selection(TRACE_CONF, every_class=True), "Comparing")
    fidelity = fidelity_of(found[0], readings, found[1], lambda: output_error(models, images, logits))
    if not fidelity.verdict().passed:
        raise UserError(
            f"the INT8 model is broken, so nothing was published: {fidelity.summary()}; "
            "calibrate on more images like the camera's, or convert for onnx, which is float"
        )
    return fidelity
