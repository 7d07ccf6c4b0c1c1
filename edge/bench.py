"""Measure a bundle on this machine. Every flag of edge.run applies; with no source, a generated 720p video is used."""

import json
import sys
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import median, quantiles

from edge.cli import Parser, run_command
from edge.config import Config
from edge.config.flags import configure
from edge.scratch import scratch_folder
from edge.stream.timing import WARM_UP_FRAMES, measure
from targets.cameras import CameraError
from targets.errors import UserError

_STAGED_FRAMES = 40


def _write_video(path: Path) -> None:
    import cv2
    import numpy as np

    from edge.outputs.video_writer import VideoWriter

    blobs = cv2.resize(np.random.default_rng(0).integers(0, 256, (18, 48, 3), np.uint8), (1920, 720))
    frames = [np.asarray(blobs[:, shift : shift + 1280], np.uint8) for shift in range(300)]
    with closing(VideoWriter(path, frames[0], 0, live=False)) as writer:
        for number, frame in enumerate(frames):
            writer.write(frame, number / 30)


def _stage_times(config: Config) -> Iterator[dict[str, float]]:
    """Seconds that one thread spends on each stage of a frame, without any other thread at work."""
    import cv2

    from edge.detection.detector import Detector, letterbox_for
    from edge.detection.letterbox import true_size
    from edge.sources.kinds import Recording
    from edge.stream.runner import Runner

    quiet = Config(config.sources[:1], config.model, config.runtime, config.conf, config.iou, config.classes)
    with Runner(config=replace(quiet, input_size=config.input_size, workers=1, threads=1)) as runner:
        detector = Detector(
            runner.bundle, conf=config.conf, iou=config.iou, classes=config.classes, runtime=config.runtime, threads=1
        )
        (source,) = runner.sources
        if isinstance(source, Recording):
            pictures = (frame.picture for frame in islice(source.frames(), _STAGED_FRAMES))
        else:
            pictures = (picture for _, picture in islice(source.connect(), _STAGED_FRAMES))
        cv2.setNumThreads(0)
        began = time.thread_time()  # waiting for a camera is not work
        for picture in pictures:
            letterbox = letterbox_for(picture.size, runner.bundle.sizes, true_size(picture))
            reading, start = time.thread_time() - began, time.perf_counter()
            canvas, scaled = letterbox.apply(picture), time.perf_counter()
            outputs, inferred = detector.infer(canvas), time.perf_counter()
            detector.decode(outputs, letterbox)
            boxes = time.perf_counter() - inferred
            yield {"read": reading, "letterbox": scaled - start, "inference": inferred - scaled, "boxes": boxes}
            began = time.thread_time()


def benchmark(arguments: list[str], seconds: float) -> dict[str, float]:
    config = configure(arguments)
    if config.jsonl and any(argument.startswith("--jsonl") for argument in arguments):
        raise UserError("the benchmark reads the JSON lines itself; leave out --jsonl")
    try:
        stages = list(_stage_times(config))  # this also fills the caches of compiled models, as any earlier run has
    except CameraError as error:
        raise UserError(f"the source gives no frames ({error}); check it with edge-yolo doctor") from error
    command = [sys.executable, "-m", "edge.run", *arguments, "--jsonl", "-"]
    run = measure(command, seconds)
    ages = [1000 * (arrival - json.loads(line)["time"]) for arrival, line in zip(run.arrivals, run.lines, strict=True)]
    percentiles = quantiles(ages[WARM_UP_FRAMES:], n=100, method="inclusive")
    return {
        "frames": len(ages),
        "fps": run.fps,
        "latency_median_ms": percentiles[49],
        "latency_p99_ms": percentiles[98],
        **{f"{stage}_ms": 1000 * median(times[stage] for times in stages) for stage in stages[0]},
        "start_up_s": run.start_up,
        "peak_memory_mb": run.peak_megabytes,
    }


_TABLE = """\
Frame rate          {fps:.1f} a second, over {frames} frames
Capture to result   {latency_median_ms:.1f} ms at the median, {latency_p99_ms:.1f} ms at the 99th percentile
On one thread       read {read_ms:.2f}, letterbox {letterbox_ms:.2f}, inference {inference_ms:.2f}, \
boxes {boxes_ms:.2f} ms
First result after  {start_up_s:.2f} s
Peak memory         {peak_memory_mb:.0f} MB"""


def main() -> None:
    parser = Parser(prog="edge-yolo bench", description=__doc__, allow_abbrev=False)
    parser.add_argument("--seconds", type=float, default=10, help="the longest time to measure for (default: 10)")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    options, arguments = parser.parse_known_args()
    if not 0 < options.seconds <= 3600:
        raise UserError(f"--seconds is {options.seconds:g}; give up to 3600")
    with scratch_folder() as scratch:
        if not configure(arguments).sources:
            _write_video(video := Path(scratch, "generated.mp4"))
            arguments += ["--source", str(video)]
        figures = benchmark(arguments, options.seconds)
    print(json.dumps(figures) if options.json else _TABLE.format_map(figures))


if __name__ == "__main__":
    run_command(main)
