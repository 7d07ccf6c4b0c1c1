"""How fast regions are, beside whole frames and the peer. It needs a quiet machine."""

import sys
import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import NamedTuple

from benchmarks.peers.inputs import OFFLINE, SHARED, peers_bin, ultralytics_model
from benchmarks.skip_still.scenes import CARS, FRAMES, PEOPLE, SCENES, STREET, repeated, scene
from edge import Runner
from edge.detection.shapes import Size
from edge.stream.timing import Run, measure

PEERED = "yolo26n intel"
_SCENES_ON = ("yolov5n intel", "yolov5n rpi")  # comparing weighs most beside the faster model
_CLIPS = {STREET: (400, Size(640, 480)), PEOPLE: (300, Size(640, 384))}  # their frames, and the model's input
_SECONDS, _PLAYS, _ROUNDS, _CAMERAS = 2, 3, 3, 8
_TURN = 10  # frames


class Rate(NamedTuple):
    fps: float
    megabytes: float  # at the peak


def _ours(bundle: Path, clips: Sequence[Path], *flags: str, seconds: float) -> Run:
    return measure(
        [sys.executable, "-m", "edge.run", "--model", bundle, "--source", *clips, "--jsonl", "-", *flags], seconds
    )


def _whole(bundle: Path, clips: Sequence[Path], *flags: str) -> Rate:
    run = _ours(bundle, clips, *flags, seconds=_SECONDS)
    return Rate(run.fps, run.peak_megabytes)


def _regions(bundle: Path, clips: Sequence[Path], warm_up: int, *flags: str) -> Rate:
    """To the end. The canvases are loaded in the `warm_up` frames."""
    run = _ours(bundle, clips, "--skip-still", *flags, seconds=60)
    return Rate((len(run.arrivals) - warm_up - 1) / (run.arrivals[-1] - run.arrivals[warm_up]), run.peak_megabytes)


def _peer(size: Size, clips: Sequence[Path]) -> Rate:
    script, model = Path(__file__).parents[1] / "peers/serial.py", ultralytics_model("yolo26n", size, "openvino")
    arguments = ["ultralytics", str(model), str(size), str(SHARED / "tools/stock_runner.py")]
    run = measure([*OFFLINE, peers_bin() / "python", script, *arguments, *clips], 1.5 * _SECONDS)
    return Rate(run.fps, run.peak_megabytes)


def _compare(title: str, regions: Callable[[], Rate], others: Mapping[str, Callable[[], Rate]]) -> None:
    """Medians over rounds in which each takes its turn."""
    runners = {"regions": regions, **others}
    rounds = [{name: run() for name, run in runners.items()} for _ in range(_ROUNDS)]
    print(f"  {title}")
    for name in runners:
        fps, megabytes = map(median, zip(*(each[name] for each in rounds), strict=True))
        ratios = sorted(each["regions"].fps / each[name].fps for each in rounds)
        gain = f"; regions {median(ratios):.2f} times that ({ratios[0]:.2f} to {ratios[-1]:.2f})"
        print(f"    {name}: {fps:.0f} FPS in {megabytes:.0f} MB{gain if name in others else ''}", flush=True)


def _rates(name: str, bundle: Path) -> None:
    def compare(title: str, clips: Sequence[Path], warm_up: int, size: Size, *flags: str) -> None:
        others = {"whole frames": partial(_whole, bundle, clips)}
        others |= {"Ultralytics": partial(_peer, size, clips)} if name == PEERED else {}
        _compare(title, partial(_regions, bundle, clips, warm_up, *flags), others)

    for clip, (frames, size) in _CLIPS.items():
        compare(clip.name, [repeated(clip, _PLAYS)], frames, size)
    if name == PEERED:
        # The clip was filmed at 10 frames a second and is stamped with 30, which the interval makes up for.
        compare(f"{_CAMERAS} sources at 720p", [PEOPLE] * _CAMERAS, *_CLIPS[PEOPLE], "--still-interval", f"{5 / 3}")
    clips, flags = [repeated(scene("4K"), 2)], ("--input-size", "1920")
    whole = {"whole frames": partial(_whole, bundle, clips, *flags)}
    _compare("4K at 1920", partial(_regions, bundle, clips, FRAMES, *flags), whole)


def _relative_time(clip: Path, bundle: Path) -> float:
    """Of one worker, without loading, which has its own thread. The runs take turns, and meet the same load."""
    runners = [Runner(clip, model=bundle, workers=1, threads=1, skip_still=on) for on in (False, True)]
    seconds, more = [0.0, 0.0], True
    for runner in runners:
        next(iter(runner))
    while more:
        for index, runner in enumerate(runners):
            started = time.thread_time()
            more = sum(1 for _ in islice(runner, _TURN)) == _TURN
            seconds[index] += time.thread_time() - started
    return seconds[1] / seconds[0]


def report(bundles: Mapping[str, Path]) -> None:
    for name, bundle in bundles.items():
        print(f"\n{name}")
        _rates(name, bundle)
        if name in _SCENES_ON:
            clips = {CARS.name: CARS, **{each: scene(each) for each in SCENES}}
            shares = {
                each: median(_relative_time(clip, bundle) for _ in range(_ROUNDS)) for each, clip in clips.items()
            }
            times = ", ".join(f"{each} {share:.0%}" for each, share in shares.items())
            print(f"  time with regions, as a share of whole frames': {times}", flush=True)
