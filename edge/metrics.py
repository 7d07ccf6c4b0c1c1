"""COCO metrics over Detections, and agreement between two models."""

from collections.abc import Sequence
from typing import Any

from faster_coco_eval import COCO, COCOeval_faster

from edge.boxes import Detections

REFERENCE_CONF = 0.25
CONVERTED_CONF = 0.05


def _records(images: Sequence[Detections]) -> list[dict[str, Any]]:
    return [
        {
            "image_id": image,
            "category_id": label,
            "bbox": [x1, y1, x2 - x1, y2 - y1],
            "area": (x2 - x1) * (y2 - y1),
            "score": score,
            "iscrowd": 0,
        }
        for image, found in enumerate(images)
        for (x1, y1, x2, y2), score, label in zip(
            found.xyxy.tolist(), found.scores.tolist(), found.class_ids.tolist(), strict=True
        )
    ]


def agreement(reference: Sequence[Detections], converted: Sequence[Detections]) -> float:
    """mAP50-95 in percent, with `reference` (from REFERENCE_CONF) as the truth; `converted` is from CONVERTED_CONF."""
    boxes = [dict(box, id=number) for number, box in enumerate(_records(reference), 1)]
    truth = COCO(
        {
            "images": [{"id": image} for image in range(len(reference))],
            "categories": [{"id": label} for label in {box["category_id"] for box in boxes}],
            "annotations": boxes,
        }
    )
    scorer = COCOeval_faster(truth, truth.loadRes(_records(converted)), "bbox")
    scorer.run()
    return 100 * float(scorer.stats[0])
