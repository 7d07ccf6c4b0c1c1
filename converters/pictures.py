"""The report's pictures: which images to show, and where their labels go."""

import base64
import unicodedata
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np

from edge.detection.boxes import Detections, Floats, box_iou
from edge.detection.shapes import Size
from edge.evaluation.metrics import DEPLOYED
from targets.runtime import Pixels

PICTURES = 6
_LINES = 36  # of text that fit along a picture's longer side
_LONGEST_NAME = 24

Rectangle = list[float]  # x1, y1, x2, y2


def place_labels(boxes: Sequence[Rectangle], texts: Sequence[str], size: Size) -> list[Rectangle | None]:
    """Each label touches its box, lies in the picture and covers no earlier one. None is a label with no such place."""
    height = max(size) / _LINES
    placed: Floats = np.zeros((0, 4), np.float32)
    places: list[Rectangle | None] = []
    for (left, top, right, bottom), text in zip(boxes, texts, strict=True):
        columns = sum(1 + (unicodedata.east_asian_width(letter) in "WF") for letter in text)
        width = min((columns + 1) * height / 2, size.width)
        corners = np.array(
            [(x, y) for y in (top - height, top, bottom, bottom - height) for x in (left, right - width)]
        )
        corners = corners.clip(0, (size.width - width, max(size.height - height, 0)))
        candidates = np.hstack([corners, corners + np.array((width, height))]).astype(np.float32)
        free = candidates[~(box_iou(candidates, placed) > 0).any(axis=1)][:1]
        placed = np.concatenate([placed, free])
        places.append(free[0].tolist() if len(free) else None)
    return places


def _boxes(found: Detections, size: Size, class_names: Sequence[str]) -> list[dict[str, Any]]:
    """Detections come best first, so the best get their labels."""
    xyxy, class_ids = found.xyxy.tolist(), found.class_ids.tolist()
    texts = [
        f"{class_names[id_][:_LONGEST_NAME]} {score:.2f}" for id_, score in zip(class_ids, found.scores, strict=True)
    ]
    return [
        {"xyxy": box, "text": text, "label": label, "hue": (class_id * 137 + 50) % 360}
        for box, text, label, class_id in zip(xyxy, texts, place_labels(xyxy, texts, size), class_ids, strict=True)
    ]


def _picture(image: Pixels, sides: Sequence[Detections], class_names: Sequence[str]) -> dict[str, Any]:
    jpeg, size = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], Size(image.shape[1], image.shape[0])
    return {
        "jpeg": base64.b64encode(jpeg.tobytes()).decode(),
        "size": size,
        "sides": [_boxes(found, size, class_names) for found in sides],
    }


def telling_pictures(
    images: Sequence[Pixels], found: Sequence[Sequence[Detections]], class_names: Sequence[str]
) -> list[dict[str, Any]]:
    """Half are the first images that have any boxes, and the others are where the models' counts differ most."""
    shown = [[side[side.scores > DEPLOYED.conf] for side in sides] for sides in zip(*found, strict=True)]
    counts = [list(map(len, sides)) for sides in shown]
    typical = sorted(range(len(counts)), key=lambda index: not any(counts[index]))
    differing = sorted(typical, key=lambda index: min(counts[index]) - max(counts[index]))
    chosen = list(dict.fromkeys([*typical[: PICTURES // 2], *differing]))[:PICTURES]
    return [_picture(images[index], shown[index], class_names) for index in chosen]
