"""Measure a bundle on this machine. Every flag of edge.run applies; with no source, a generated 720p video is used."""

import json
import math
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import islice
from pathlib import Path
from statistics import median, quantiles
from typing import Any

from edge.cli import Parser, comma_separated, run_command
from edge.config import Config
from edge.config.flags import configure
from edge.scratch import scratch_folder
from edge.stream.timing import WARM_UP_FRAMES, measure
from targets.cameras import CameraError
from targets.errors import UserError, require_range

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
    from edge.sources.parts import CroppedPicture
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
        for whole in pictures:
            picture = CroppedPicture(whole, source.stats.crop) if source.stats.crop else whole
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
_COLUMNS = {"fps": "FPS", "latency_median_ms": "Latency ms", "peak_memory_mb": "Memory MB"}
_COLUMNS |= {"agreement": "Agreement", "map": "mAP50-95"}
_WITH_REGIONS = "With --skip-still, so the frame rate and latency depend on how much of this source moves.\n"


def compare_sizes(arguments: list[str], sizes: Sequence[str], seconds: float) -> list[dict[str, Any]]:
    """Each size's figures on this machine, with the accuracy that the conversion measured. By default, those sizes."""
    from edge.detection.bundle import SizeAccuracy, read_bundle
    from edge.stream.default_model import default_bundle

    config = configure(arguments)
    bundle = read_bundle(config.model) if config.model else default_bundle(config.runtime)
    known = {each.input_size: each for each in bundle.accuracy}
    if not (sizes := list(dict.fromkeys(sizes or known))):
        raise UserError(f"{bundle.folder} records no sizes; name some, as in --input-sizes 320,416,640")
    sizes.sort(key=lambda size: max(map(math.prod, bundle.at_size(size).sizes)))  # a wrong one is refused at once
    return [
        known.get(size, SizeAccuracy(size, None, None))._asdict()
        | benchmark([*arguments, "--input-size", size], seconds)
        for size in sizes
    ]


def best_size(rows: Sequence[Mapping[str, Any]], least_fps: float) -> str | None:
    """The most accurate that is fast enough. Unless all of those were measured, the largest is taken for it."""
    fast = [row for row in reversed(rows) if row["fps"] >= least_fps]
    key = next((key for key in ("map", "agreement") if all(row[key] is not None for row in fast)), None)
    return str(max(fast, key=lambda row: row[key] if key else 0)["input_size"]) if fast else None


def _size_table(rows: Sequence[Mapping[str, Any]], least_fps: float | None) -> str:
    lines = [f"{'Input size':<10}" + "".join(f"{title:>12}" for title in _COLUMNS.values())]
    for row in rows:
        cells = ("-" if row[key] is None else f"{row[key]:.1f}" for key in _COLUMNS)
        lines.append(f"{row['input_size']:<10}" + "".join(f"{cell:>12}" for cell in cells))
    lines.append("Agreement with float and mAP are from the conversion, on whole frames; - was not measured there.")
    if least_fps and (best := best_size(rows, least_fps)):
        lines.append(f"The most accurate that holds {least_fps:g} FPS: --input-size {best}")
    elif least_fps:
        lines.append(f"None holds {least_fps:g} FPS; try smaller sizes, or --skip-still on a fixed camera.")
    return "\n".join(lines)


def main() -> None:
    parser = Parser(prog="edge-yolo bench", description=__doc__, allow_abbrev=False)
    parser.add_argument("--seconds", type=float, default=10, help="the longest time to measure for (default: 10)")
    parser.add_argument("--json", action="store_true", help="print the figures as JSON")
    parser.add_argument(
        "--input-sizes", nargs="*", metavar="N", help="compare these, or those of the conversion's report"
    )
    parser.add_argument(
        "--min-fps", type=float, metavar="FPS", help="name the most accurate input size that holds this"
    )
    options, arguments = parser.parse_known_args()
    if not 0 < options.seconds <= 3600:
        raise UserError(f"--seconds is {options.seconds:g}; give up to 3600")
    require_range("--min-fps", options.min_fps, 0.01, 10_000)
    with scratch_folder() as scratch:
        if not (config := configure(arguments)).sources:
            _write_video(video := Path(scratch, "generated.mp4"))
            arguments += ["--source", str(video)]
        if options.input_sizes is None and not options.min_fps:
            table = _TABLE.format_map(figures := benchmark(arguments, options.seconds))
            data: object = figures
        else:
            rows = compare_sizes(arguments, comma_separated(options.input_sizes or ()), options.seconds)
            table = _size_table(rows, options.min_fps)
            data = {"sizes": rows, "best": best_size(rows, options.min_fps or 0)}
    print(json.dumps(data) if options.json else (_WITH_REGIONS if config.skip_still else "") + table)


if __name__ == "__main__":
    run_command(main)
