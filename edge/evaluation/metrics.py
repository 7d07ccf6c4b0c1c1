"""COCO metrics over Detections, and agreement between two models."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from faster_coco_eval import COCO, COCOeval_faster
from numpy.typing import NDArray

from edge.data.dataset import Ignored, Sample
from edge.detection.boxes import Detections, Floats, Indices, box_iou
from edge.detection.decoding import Selection
from edge.detection.nms import MAX_DETECTIONS, suppress

COCO_BOXES = 100  # COCO scores this many of a class in an image
_DETECTIONS_PER_LABEL = 3
LEAST_CONF = 0.001
DEPLOYED = Selection()
REFERENCE_CONF = 0.25
CONVERTED_CONF = 0.05
MATCH_IOU = 0.5
FALSE_ALARM, EXCUSED = -1, -2  # the latter lies on an ignored label
RECALLS = np.linspace(0, 1, 101)  # where precision is sampled

Rows = NDArray[np.float64]
Record = dict[str, Any]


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


def scoring_selection(samples: Sequence[Sample]) -> Selection:
    """What mAP is measured with. Faint boxes are endless, so the most crowded image sets how many are worth keeping."""
    most = max([COCO_BOXES, *(len(sample.xyxy) + len(sample.ignored) for sample in samples)])
    return Selection(
        conf=LEAST_CONF, iou=0.6, every_class=True, limit=min(_DETECTIONS_PER_LABEL * most, MAX_DETECTIONS)
    )


def _by_class(images: Sequence[Truth] | Sequence[Detections], values: Sequence[NDArray[Any]]) -> dict[int, Rows]:
    """For each class, rows of image number, box, and that box's entry in `values`."""
    numbers = np.repeat(np.arange(len(images)), [len(image.xyxy) for image in images])
    rows = np.column_stack([numbers, np.concatenate([image.xyxy for image in images]), np.concatenate(values)])
    class_ids = np.concatenate([image.class_ids for image in images])
    return {class_id: rows[class_ids == class_id] for class_id in np.unique(class_ids).tolist()}


def _record(image: float, left: float, top: float, right: float, bottom: float, score: float) -> Record:
    box = [left, top, right - left, bottom - top]
    return {
        "image_id": int(image),
        "category_id": 0,
        "bbox": box,
        "area": box[2] * box[3],
        "iscrowd": 0,
        "score": score,
    }


def _precisions(labels: Sequence[Record], detections: Sequence[Record]) -> NDArray[np.float64]:
    """One class's precision, by IoU threshold and recall. COCO's cap is lifted where it would cut the labels."""
    crowded = max(Counter(label["image_id"] for label in labels).values()) > COCO_BOXES
    images = [{"id": image} for image in {record["image_id"] for record in (*labels, *detections)}]
    for number, record in enumerate((*labels, *detections), 1):
        record["id"] = number
    sides = [COCO({"images": images, "categories": [{"id": 0}], "annotations": side}) for side in (labels, detections)]
    scorer = COCOeval_faster(*sides, "bbox")
    scorer.params.areaRng, scorer.params.areaRngLbl = [[0, 1e10]], ["all"]
    scorer.params.maxDets = [MAX_DETECTIONS if crowded else COCO_BOXES]
    scorer.evaluate()
    scorer.accumulate()
    return np.array(scorer.eval["precision"][..., 0, 0, 0])


def _class_scores(truths: Sequence[Truth], found: Sequence[Detections]) -> Iterator[ClassScores]:
    """The library takes a dict for each box, so it is given one class at a time to keep memory small."""
    ignored = defaultdict(list)
    for image, truth in enumerate(truths):
        for box in truth.ignored:
            # COCO ignores a box whose area is out of range, which is what VOC asks for a difficult one.
            ignored[box.class_id].append(_record(image, *box.xyxy, 1) | {"iscrowd": int(box.crowd), "area": -1})
    detected = _by_class(found, [image.scores for image in found])
    for class_id, rows in _by_class(truths, [np.ones(len(truth.xyxy)) for truth in truths]).items():
        labels, detections = (
            [_record(*row) for row in side.tolist()] for side in (rows, detected.get(class_id, rows[:0]))
        )
        curves = _precisions(labels + ignored[class_id], detections)
        yield ClassScores(class_id, len(rows), float(curves.mean()), float(curves[0].mean()), curves[0])


def as_deployed(found: Detections) -> Detections:
    """Narrow detections, best first, to what a Detector reports: a box's best class, and stricter NMS."""
    found = found[found.scores > DEPLOYED.conf]
    return suppress(found[np.sort(np.unique(found.xyxy, axis=0, return_index=True)[1])], DEPLOYED.iou)


def _excuses(ignored: Ignored, class_id: int, xyxy: Floats) -> bool:
    region = np.array(ignored.xyxy, np.float32)
    if ignored.crowd:  # what counts is the share of the detection that lies inside
        region = region.reshape(2, 2).clip(xyxy[:2], xyxy[2:]).ravel()
    return class_id == ignored.class_id and bool(box_iou(xyxy[None], region[None])[0, 0] >= MATCH_IOU)


def match(truth: Truth | Sample, found: Detections) -> Indices:
    """For each detection, best first: the number of the label that it hits, FALSE_ALARM or EXCUSED."""
    overlaps = box_iou(found.xyxy, truth.xyxy) * (found.class_ids[:, None] == truth.class_ids)
    labels = np.full(len(found), FALSE_ALARM)
    for index, (row, class_id, xyxy) in enumerate(zip(overlaps, found.class_ids, found.xyxy, strict=True)):
        if row.max(initial=0) >= MATCH_IOU:
            labels[index] = row.argmax()
            overlaps[:, labels[index]] = 0
        elif any(_excuses(ignored, class_id, xyxy) for ignored in truth.ignored):
            labels[index] = EXCUSED
    return labels


def score(
    labelled: Sequence[Sample | Detections], found: Sequence[Detections], deployed: Sequence[Detections] = ()
) -> Scores:
    """Score each image's detections, made with `scoring_selection`, against labels that number classes alike.

    Precision and recall are of `deployed`. By default that is narrowed from `found`, which must then have all classes.
    """
    truths = [Truth(item.xyxy, item.class_ids, item.ignored if isinstance(item, Sample) else ()) for item in labelled]
    matches = [match(truth, own) for truth, own in zip(truths, deployed or map(as_deployed, found), strict=True)]
    if not any(len(truth.xyxy) for truth in truths):
        return Scores(0.0, 0.0, 0.0, 0.0, ())
    classes = list(_class_scores(truths, found))
    labels = np.concatenate(matches)
    hits, false_alarms = int((labels >= 0).sum()), int((labels == FALSE_ALARM).sum())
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
