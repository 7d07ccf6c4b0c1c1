"""Pictures of the images with the most mistakes."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from edge.detection.boxes import Detections
from edge.detection.drawing import draw_detections
from edge.detection.images import read_image
from edge.evaluation.metrics import FALSE_ALARM
from edge.evaluation.thresholds import Matched
from targets.errors import UserError
from targets.runtime import Pixels

FORMAT_VERSION = 1
INDEX = "worst.json"
LEGEND = "misses are yellow, false alarms pink and hits green"
MISS_COLOUR, FALSE_ALARM_COLOUR, HIT_COLOUR = (0, 230, 255), (220, 110, 255), (80, 220, 80)
_LEAST_SIDE = 1280  # small images are enlarged, so that labels do not hide their objects


def earlier_pictures(folder: Path) -> list[Path]:
    """Those that an evaluation wrote there. A folder that has other files, and none of those, is refused."""
    if not folder.exists() or (folder.is_dir() and not any(folder.glob("[!.]*"))):
        return []
    with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
        names = {entry["picture"] for entry in json.loads((folder / INDEX).read_bytes())["worst"]}
        return [path for path in folder.glob("*.jpg") if path.name in names]
    raise UserError(f"{folder} holds other things than an evaluation's pictures; give --pictures a new folder")


def _misses(image: Matched) -> Detections:
    sample = image.sample
    labelled = Detections(sample.xyxy, np.ones(len(sample.xyxy), np.float32), sample.class_ids)
    return labelled[~np.isin(np.arange(len(labelled)), image.labels)]


def _false_alarms(image: Matched) -> Detections:
    return image.found[image.labels == FALSE_ALARM]


def _mistakes(image: Matched) -> int:
    return len(_misses(image)) + len(_false_alarms(image))


def _marked(image: Matched, class_names: Sequence[str]) -> Pixels:
    scale = max(1.0, _LEAST_SIDE / max(image.sample.size))
    canvas = np.asarray(cv2.resize(read_image(image.sample.image), None, fx=scale, fy=scale), np.uint8)
    for left, top, right, bottom in (image.found.xyxy[image.labels >= 0] * scale).round().astype(int).tolist():
        cv2.rectangle(canvas, (left, top), (right, bottom), HIT_COLOUR, round(2 * max(canvas.shape) / _LEAST_SIDE))
    misses, alarms = (replace(boxes, xyxy=boxes.xyxy * scale) for boxes in (_misses(image), _false_alarms(image)))
    canvas = draw_detections(canvas, misses, [f"missed {n}" for n in class_names], scores=False, colour=MISS_COLOUR)
    return draw_detections(canvas, alarms, [f"false {n}" for n in class_names], colour=FALSE_ALARM_COLOUR)


def write_worst(
    images: Sequence[Matched], class_names: Sequence[str], folder: Path, count: int
) -> list[dict[str, Any]]:
    """Up to `count` pictures, worst first, in place of the earlier ones. Gives what the index lists."""
    worst = [image for image in sorted(images, key=_mistakes, reverse=True)[:count] if _mistakes(image)]
    entries: list[dict[str, Any]] = [
        {
            "picture": f"{rank:03}-{image.sample.image.stem[:50]}.jpg",
            "image": str(image.sample.image),
            "misses": len(_misses(image)),
            "false_alarms": len(_false_alarms(image)),
        }
        for rank, image in enumerate(worst, 1)
    ]
    for path in earlier_pictures(folder):
        path.unlink()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / INDEX).write_text(json.dumps({"format_version": FORMAT_VERSION, "worst": entries}, indent=1))
    for image, entry in zip(worst, entries, strict=True):
        (folder / entry["picture"]).write_bytes(cv2.imencode(".jpg", _marked(image, class_names))[1].tobytes())
    return entries
