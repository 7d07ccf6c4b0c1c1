"""COCO metrics over Detections, and agreement between two models."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster
from numpy.typing import NDArray

from edge.boxes import Detections, Floats, Indices, box_iou
from edge.data.dataset import Box, Ignored, Sample
from edge.decoding import Selection
from edge.nms import suppress

SCORING = Selection(conf=0.001, iou=0.6, every_class=True)  # what mAP is measured with
DEPLOYED = Selection()
REFERENCE_CONF = 0.25
CONVERTED_CONF = 0.05
MATCH_IOU = 0.5
RECALLS = np.linspace(0, 1, 101)  # where precision is sampled


class Truth(NamedTuple):
    xyxy: Floats
    class_ids: Indices
    ignored: Sequence[Ignored] = ()


@dataclass(frozen=True, eq=False)
class ClassScores:
    class_id: int
    boxes: int
    ap: float
    ap50: float
    precisions: NDArray[np.float64]  # at RECALLS, for IoU 0.5


@dataclass(frozen=True, eq=False)
class Scores:
    """Fractions of 1. Precision and recall are over all boxes, at IoU 0.5 and the deployed threshold."""

    map: float
    map50: float
    precision: float
    recall: float
    classes: Sequence[ClassScores]  # those that have a labelled box


def _record(image: int, class_id: int, xyxy: Box, **fields: float) -> dict[str, Any]:
    left, top, right, bottom = xyxy
    box = [left, top, right - left, bottom - top]
    return {"image_id": image, "category_id": class_id, "bbox": box, "area": box[2] * box[3], "iscrowd": 0, **fields}


def _truth_records(truths: Sequence[Truth]) -> Iterator[dict[str, Any]]:
    for image, truth in enumerate(truths):
        for class_id, xyxy in zip(truth.class_ids.tolist(), truth.xyxy.tolist(), strict=True):
            yield _record(image, class_id, xyxy)
        # COCO ignores a box whose area is out of range, which is what VOC asks for a difficult one.
        yield from (_record(image, box.class_id, box.xyxy, iscrowd=int(box.crowd), area=-1) for box in truth.ignored)


def _found_records(images: Sequence[Detections], class_ids: Sequence[int]) -> Iterator[dict[str, Any]]:
    for image, everything in enumerate(images):
        found = everything[np.isin(everything.class_ids, class_ids)]
        for class_id, xyxy, score in zip(
            found.class_ids.tolist(), found.xyxy.tolist(), found.scores.tolist(), strict=True
        ):
            yield _record(image, class_id, xyxy, score=score)


def _coco(images: int, class_ids: Sequence[int], records: Iterable[dict[str, Any]]) -> COCO:
    annotations = list(records)
    for number, annotation in enumerate(annotations, 1):
        annotation["id"] = number
    categories = [{"id": class_id} for class_id in class_ids]
    return COCO({"images": [{"id": n} for n in range(images)], "categories": categories, "annotations": annotations})


def _class_scores(truths: Sequence[Truth], found: Sequence[Detections]) -> list[ClassScores]:
    counts = np.bincount(np.concatenate([np.zeros(0, np.int64), *(truth.class_ids for truth in truths)]))
    class_ids = np.flatnonzero(counts).tolist()
    if not class_ids:
        return []
    labels = _coco(len(truths), class_ids, _truth_records(truths))
    scorer = COCOeval_faster(labels, _coco(len(truths), class_ids, _found_records(found, class_ids)), "bbox")
    scorer.params.areaRng, scorer.params.areaRngLbl, scorer.params.maxDets = [[0, 1e10]], ["all"], [100]
    scorer.evaluate()
    scorer.accumulate()
    curves = np.moveaxis(scorer.eval["precision"][..., 0, 0], 2, 0)  # class, IoU, recall
    return [
        ClassScores(class_id, int(counts[class_id]), float(curve.mean()), float(curve[0].mean()), curve[0])
        for class_id, curve in zip(class_ids, curves, strict=True)
    ]


def as_deployed(found: Detections) -> Detections:
    """Narrow detections, best first, to what a Detector reports by default: a box's best class, and stricter NMS."""
    found = found[found.scores > DEPLOYED.conf]
    return suppress(found[np.sort(np.unique(found.xyxy, axis=0, return_index=True)[1])], DEPLOYED.iou)


def _excuses(ignored: Ignored, class_id: int, xyxy: Floats) -> bool:
    region = np.array(ignored.xyxy, np.float32)
    if ignored.crowd:  # what counts is the share of the detection that lies inside
        region = region.reshape(2, 2).clip(xyxy[:2], xyxy[2:]).ravel()
    return class_id == ignored.class_id and bool(box_iou(xyxy[None], region[None])[0, 0] >= MATCH_IOU)


def _hits_and_false_alarms(truth: Truth, found: Detections) -> tuple[int, int]:
    overlaps = box_iou(found.xyxy, truth.xyxy) * (found.class_ids[:, None] == truth.class_ids)
    hits = false_alarms = 0
    for row, class_id, xyxy in zip(overlaps, found.class_ids, found.xyxy, strict=True):
        if row.max(initial=0) >= MATCH_IOU:
            overlaps[:, row.argmax()] = 0
            hits += 1
        elif not any(_excuses(ignored, class_id, xyxy) for ignored in truth.ignored):
            false_alarms += 1
    return hits, false_alarms


def score(labelled: Sequence[Sample | Detections], found: Sequence[Detections]) -> Scores:
    """Score each image's detections, made with SCORING, against its labels. Both must number classes alike."""
    truths = [Truth(item.xyxy, item.class_ids, item.ignored if isinstance(item, Sample) else ()) for item in labelled]
    counts = [_hits_and_false_alarms(truth, as_deployed(own)) for truth, own in zip(truths, found, strict=True)]
    if not (classes := _class_scores(truths, found)):
        return Scores(0.0, 0.0, 0.0, 0.0, ())
    hits, false_alarms = map(sum, zip(*counts, strict=True))
    return Scores(
        map=sum(item.ap for item in classes) / len(classes),
        map50=sum(item.ap50 for item in classes) / len(classes),
        precision=hits / max(1, hits + false_alarms),
        recall=hits / sum(item.boxes for item in classes),
        classes=classes,
    )


def agreement(reference: Sequence[Detections], converted: Sequence[Detections]) -> float:
    """mAP50-95 in percent, with `reference` (from REFERENCE_CONF) as the truth; `converted` is from CONVERTED_CONF.

    If the reference finds nothing, it is 100 when `converted` finds nothing at that threshold either, and otherwise 0.
    """
    if not any(map(len, reference)):
        return 0.0 if any((found.scores > REFERENCE_CONF).any() for found in converted) else 100.0
    return 100 * score(reference, converted).map
