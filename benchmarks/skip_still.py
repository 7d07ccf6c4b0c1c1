"""What `--skip-still` saves and loses on the clips in ../shared: `python -m benchmarks.skip_still BUNDLE`."""

import argparse
import time
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import av
import numpy as np

from edge.detection.boxes import Detections, box_iou
from edge.sources.video import video_pictures
from edge.stream.runner import Runner

CLIPS = Path(__file__).resolve().parents[2] / "shared" / "data" / "video"
# Frames with nobody in them, model-labelled from contact sheets. The camera shakes a little in the first clip.
EMPTY = {
    "car-detection.mp4": [(5, 50), (115, 175), (245, 310), (355, 377)],
    "one-by-one-person-detection.mp4": [(5, 50), (462, 495), (704, 735), (880, 912), (1212, 1236), (1372, 1394)],
}
_NEW_AFTER = 10  # frames without it, after which a box is a new object


class Run(NamedTuple):
    found: list[Detections]
    seconds: list[float]  # of CPU time, from decoding to the result
    reused: int


def run_both(clip: Path, bundle: str) -> tuple[Run, Run]:
    """A full run and a skipping one take turns, so that both meet the same load."""
    runs = [Run([], [], 0), Run([], [], 0)]
    runners = [Runner(clip, model=bundle, workers=1, threads=1, skip_still=skip) for skip in (False, True)]
    while any(stats.state != "ended" for runner in runners for stats in runner.stats):
        for runner, run in zip(runners, runs, strict=True):
            before = time.process_time()
            for result in islice(runner, 20):
                run.found.append(result.detections)
                run.seconds.append(-before + (before := time.process_time()))
    return runs[0], runs[1]._replace(reused=runners[1].stats[0].reused)


def matched(wanted: Detections, among: Detections, iou: float = 0.5) -> list[bool]:
    same = (box_iou(wanted.xyxy, among.xyxy) >= iou) & (wanted.class_ids[:, None] == among.class_ids)
    return list(same.any(axis=1))


def new_objects(full: Run, gated: Run) -> list[tuple[float, bool]]:
    """For each, its score and whether the skipping run has it in that frame or the next two."""
    outcomes = []
    for number, found in enumerate(full.found):
        known = matched(found, Detections.join(full.found[max(0, number - _NEW_AFTER) : number]), 0.3)
        caught = matched(found, Detections.join(gated.found[number : number + 3]), 0.3)
        outcomes += [(float(s), bool(hit)) for s, old, hit in zip(found.scores, known, caught, strict=True) if not old]
    return outcomes


def write_pan(clip: Path, path: Path) -> Path:
    """The clip as a camera that swings from side to side would see it."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 10, options={"preset": "veryfast"})
        stream.width, stream.height = 640, 360
        for number, picture in enumerate(islice(video_pictures(clip), 400)):
            left = abs(number * 8 % 256 - 128)
            crop = np.ascontiguousarray(picture.bgr()[:360, left : left + 640])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(crop, format="bgr24")))
        container.mux(stream.encode(None))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    bundle = parser.parse_args().bundle
    for name, stretches in EMPTY.items():
        full, gated = run_both(CLIPS / name, bundle)
        kept = [hit for pair in zip(full.found, gated.found, strict=True) for hit in matched(*pair)]
        still = [sum(sum(run.seconds[start:end]) for start, end in stretches) for run in (full, gated)]
        new = new_objects(full, gated)
        print(f"{name}: {gated.reused} of {len(full.found)} results reused, {np.mean(kept):.1%} of detections kept")
        print(f"  {len(new)} new objects; scores of those missed: {[round(s, 2) for s, hit in new if not hit]}")
        whole = sum(gated.seconds[1:]) / sum(full.seconds[1:])
        print(f"  CPU time: {still[1] / still[0]:.1%} where nothing moves, {whole:.1%} over the whole clip")
    with TemporaryDirectory() as folder:
        full, gated = run_both(write_pan(CLIPS / name, Path(folder, "pan.mp4")), bundle)
    cost = sum(gated.seconds[1:]) / sum(full.seconds[1:]) - 1
    print(f"moving camera: {gated.reused} of {len(full.found)} results reused, CPU time {cost:+.1%}")


if __name__ == "__main__":
    main()
