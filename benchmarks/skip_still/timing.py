"""How fast regions are, beside whole frames and the peer. It needs a quiet machine."""

import sys
import time
from collections.abc import Mapping, Sequence
from itertools import islice
from pathlib import Path

from benchmarks.peers.inputs import OFFLINE, SHARED, peers_bin, ultralytics_model
from benchmarks.skip_still.scenes import CARS, FRAMES, PEOPLE, SCENES, STREET, repeated, scene
from edge import Runner
from edge.detection.shapes import Size
from edge.stream.timing import Run, measure

PEERED = "yolo26n intel"
_SCENES_ON = ("yolov5n intel", "yolov5n rpi")  # comparing weighs most beside the faster model
_CLIPS = {STREET: (400, Size(640, 480)), PEOPLE: (300, Size(640, 384))}  # their frames, and the model's input
_SECONDS, _PLAYS, _CAMERAS, _CAMERA_FPS = 2, 3, 8, 10
_TURN = 10  # frames


def _ours(bundle: Path, clips: Sequence[Path], *flags: str, seconds: float = _SECONDS) -> Run:
    return measure(
        [sys.executable, "-m", "edge.run", "--model", bundle, "--source", *clips, "--jsonl", "-", *flags], seconds
    )


def _regions(bundle: Path, clips: Sequence[Path], warm_up: int, *flags: str) -> tuple[float, float]:
    """Frames a second and peak megabytes, to the end. The canvases are loaded in the `warm_up` frames."""
    run = _ours(bundle, clips, "--skip-still", *flags, seconds=60)
    return (len(run.arrivals) - warm_up - 1) / (run.arrivals[-1] - run.arrivals[warm_up]), run.peak_megabytes


def _peer(size: Size, clips: Sequence[Path]) -> Run:
    script, model = Path(__file__).parents[1] / "peers/serial.py", ultralytics_model("yolo26n", size, "openvino")
    arguments = ["ultralytics", str(model), str(size), str(SHARED / "tools/stock_runner.py")]
    return measure([*OFFLINE, peers_bin() / "python", script, *arguments, *clips], 1.5 * _SECONDS)


def _beside(whole: Run, fps: float, megabytes: float) -> str:
    return (
        f"whole frames {whole.fps:.1f} FPS in {whole.peak_megabytes:.0f} MB, "
        f"regions {fps:.1f} FPS in {megabytes:.0f} MB: {fps / whole.fps:.2f} times"
    )


def _rates(name: str, bundle: Path) -> None:
    for clip, (frames, size) in _CLIPS.items():
        clips = [repeated(clip, _PLAYS)]
        whole, (fps, megabytes) = _ours(bundle, clips), _regions(bundle, clips, frames)
        print(f"  {clip.name}: {_beside(whole, fps, megabytes)}", flush=True)
        if name == PEERED:
            peer = _peer(size, clips).fps
            print(
                f"    Ultralytics {peer:.1f} FPS; whole frames {whole.fps / peer:.2f}, regions {fps / peer:.2f} times"
            )
    clips, flags = [repeated(scene("4K"), 2)], ("--input-size", "1920")
    print(
        f"  4K at 1920: {_beside(_ours(bundle, clips, *flags), *_regions(bundle, clips, FRAMES, *flags))}", flush=True
    )


def _cameras(bundle: Path) -> str:
    """The clip was filmed at 10 frames a second and is stamped with 30, which the interval makes up for."""
    clips, (frames, size) = [PEOPLE] * _CAMERAS, _CLIPS[PEOPLE]
    whole, peer = _ours(bundle, clips), _peer(size, clips)
    fps, megabytes = _regions(bundle, clips, frames, "--still-interval", f"{5 / 3}")
    figures = {"Ultralytics": (peer.fps, peer.peak_megabytes), "whole frames": (whole.fps, whole.peak_megabytes)}
    figures["regions"] = fps, megabytes
    return ", ".join(f"{name} {rate // _CAMERA_FPS:.0f} in {size:.0f} MB" for name, (rate, size) in figures.items())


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
        if name == PEERED:
            print(f"  720p cameras at {_CAMERA_FPS} FPS: {_cameras(bundle)}", flush=True)
        if name in _SCENES_ON:
            clips = {CARS.name: CARS, **{each: scene(each) for each in SCENES}}
            times = ", ".join(f"{each} {_relative_time(clip, bundle):.0%}" for each, clip in clips.items())
            print(f"  time with regions, as a share of whole frames': {times}", flush=True)
