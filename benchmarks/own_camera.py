"""From footage to a detector, with no label drawn by hand: `python -m benchmarks.own_camera`.

A large input labels the street's first half for a small one. The second half is scored against people's labels.
"""

import argparse
import subprocess
import sys
from contextlib import closing
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from benchmarks.tracking import CLIPS, FPS, SIZE, read_labels
from converters.writers.write import write_model
from edge.cli import run_command
from edge.detection.bundle import write_bundle
from edge.detection.shapes import input_sizes
from edge.evaluate import evaluate
from edge.model.checkpoint import load_checkpoint
from edge.outputs.video_writer import VideoWriter
from edge.scratch import scratch_folder
from edge.sources.video import video_pictures
from targets import FLOAT

WEIGHTS, LARGE, SMALL = CLIPS.parent / "weights/yolo26n.pt", "960", "320"
HALF, SCORED_EVERY = 200, 4  # frames


def _split_street(video: Path, folder: Path) -> Path:
    """Write the first half as a video, and the second as a labelled dataset."""
    frames, labels = (picture.bgr() for picture in video_pictures(CLIPS / "street.avi")), read_labels()
    first = list(islice(frames, HALF))
    with closing(VideoWriter(video, first[0], FPS, live=False)) as writer:
        for number, frame in enumerate(first):
            writer.write(frame, number / FPS)
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    for number, frame in islice(enumerate(frames, HALF + 1), 0, None, SCORED_EVERY):
        corner, sides = np.split(labels[labels[:, 0] == number, 2:] / np.tile(SIZE, 2), 2, axis=1)
        low, high = corner.clip(0, 1), (corner + sides).clip(0, 1)
        rows = np.hstack([np.zeros((len(low), 1)), (low + high) / 2, high - low])
        np.savetxt(folder / f"labels/{number}.txt", rows, "%g")
        cv2.imwrite(str(folder / f"images/{number}.png"), frame)
    (path := folder / "data.yaml").write_text("val: images\nnames: [person]")
    return path


def _run(command: str, **options: object) -> None:
    flags = (f"--{name}={value}" for name, value in options.items())
    subprocess.run([sys.executable, "-m", f"edge.{command}", *flags], check=True, stdout=sys.stderr)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--epochs", type=int, default=12)
    options = parser.parse_args()
    with scratch_folder() as folder:
        video, labeller, collected, run = (folder / name for name in ("first.mp4", "labeller", "collected", "run"))
        truth = _split_street(video, folder / "second")
        labeller.mkdir()
        network = load_checkpoint(WEIGHTS).network
        write_bundle(write_model(FLOAT.name, network, input_sizes(LARGE), [], labeller).bundle)
        _run("collect", source=video, model=labeller, classes="person", count=options.count, out=collected)
        _run("train", data=collected, weights=WEIGHTS, size=SMALL, epochs=options.epochs, out=run)
        print("| YOLO26n | mAP50 | mAP50-95 |\n|---|---|---|")
        for title, weights, size in (
            ("As published", WEIGHTS, SMALL),
            ("Fine-tuned", run / "best.safetensors", SMALL),
            ("The labeller", WEIGHTS, LARGE),
        ):
            scores = evaluate(weights, truth, size=size)
            print(f"| {title}, at {size} | {100 * scores['map50']:.1f} | {100 * scores['map']:.1f} |", flush=True)


if __name__ == "__main__":
    run_command(main, "convert")
