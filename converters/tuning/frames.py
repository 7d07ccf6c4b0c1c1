"""The frames to learn from and the frames to check on. Neighbours in time are nearly copies, so gaps part the two."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import cv2
from tqdm import tqdm

from calibration.images import Source
from edge.data import Sample
from edge.detection.boxes import Detections
from edge.detection.shapes import Size
from targets.errors import UserError

MOST_FRAMES = 1200
LEAST_FRAMES = 25
_STRETCHES = 4  # each has a held-out middle, so that the check sees all parts of the recording
_HELD_OUT_SHARE, _GAP_SHARE = 0.12, 0.03  # of a stretch


class Frames(NamedTuple):
    learn: list[Sample]
    held_out: list[Sample]


def split_in_time(count: int) -> tuple[list[int], list[int]]:
    """Positions to learn from and positions to hold out."""
    length = count / _STRETCHES
    held, gap = max(1, round(length * _HELD_OUT_SHARE)), max(1, round(length * _GAP_SHARE))
    starts = [round((stretch + 0.5) * length - held / 2) for stretch in range(_STRETCHES)]
    near = {index for start in starts for index in range(start - gap, start + held + gap)}
    held_out = [index for start in starts for index in range(start, start + held)]
    return [index for index in range(count) if index not in near], held_out


def read_frames(source: Source, sizes: Sequence[Size], scratch: Path) -> Frames:
    """Frames wait in `scratch` as files, as training reads them from there."""
    samples, unlabelled = [], Detections.empty()
    images = tqdm(source.read(MOST_FRAMES, tuple(sizes)), "Reading", leave=False, disable=None, unit="image")
    for number, image in enumerate(images):
        path = scratch / f"{number}.jpg"
        path.write_bytes(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 98])[1].tobytes())
        samples.append(Sample(path, Size(image.shape[1], image.shape[0]), unlabelled.xyxy, unlabelled.class_ids))
    if len(samples) < LEAST_FRAMES:
        raise UserError(f"{source.path} has only {len(samples)} frames; tuning needs {LEAST_FRAMES}, and likes 1,000")
    return Frames(*([samples[index] for index in part] for part in split_in_time(len(samples))))
