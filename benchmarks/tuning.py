"""What tuning costs in accuracy: a tuned checkpoint or bundle against the original, on frames that it never saw.

python -m benchmarks.tuning cut CLIP FIRST_HALF.mp4      writes the half to tune on
python -m benchmarks.tuning check CLIP ORIGINAL TUNED    scores the other half
"""

import sys
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np

from edge import Detections, Detector
from edge.detection.decoding import Selection
from edge.detection.shapes import input_sizes
from edge.evaluation.metrics import score
from edge.model.checkpoint import load_checkpoint
from edge.model.predictor import Predictor
from edge.outputs.video_writer import VideoWriter
from edge.sources.video import VideoPicture, video_pictures


def half(clip: Path, second: bool) -> Iterator[VideoPicture]:
    middle = sum(1 for _ in video_pictures(clip)) // 2
    return islice(video_pictures(clip), *((middle, None) if second else (middle,)))


def cut(clip: Path, out: Path) -> None:
    with closing(VideoWriter(out, next(video_pictures(clip)).bgr(), 0, live=False)) as writer:
        for picture in half(clip, second=False):
            writer.write(picture.bgr(), picture.position)


def _model(path: Path) -> Detector | Predictor:
    return (
        Detector(path) if path.is_dir() else Predictor(load_checkpoint(path).network, input_sizes("640"), Selection())
    )


def check(clip: Path, original_path: Path, tuned_path: Path) -> None:
    original, tuned = _model(original_path), _model(tuned_path)
    ids = np.array([original.class_names.index(name) for name in tuned.class_names])
    truth: list[Detections] = []
    found: list[Detections] = []
    for picture in half(clip, second=True):
        image = picture.bgr()
        truth.append(original(image))
        found.append(replace(own := tuned(image), class_ids=ids[own.class_ids]))
    seen = np.intersect1d(Detections.join([*truth, *found]).class_ids, ids)
    for title, chosen in [("all", ids), *((original.class_names[index], np.array([index])) for index in seen)]:
        sides = [[each[np.isin(each.class_ids, chosen)] for each in side] for side in (truth, found)]
        scores, (boxes, reported) = score(*sides), (sum(map(len, side)) for side in sides)
        print(
            f"{title}: {boxes} boxes, {reported} reported, recall {scores.recall:.1%}, precision {scores.precision:.1%}"
        )


if __name__ == "__main__":
    paths = list(map(Path, sys.argv[2:]))
    cut(*paths) if sys.argv[1] == "cut" else check(*paths)
