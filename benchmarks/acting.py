"""What acting on detections costs: `python -m benchmarks.acting BUNDLE VIDEO`. It needs mosquitto."""

import argparse
import threading
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.request import ProxyHandler, build_opener

import numpy as np

from benchmarks.mosquitto import Mosquitto
from edge.act.results import Result
from edge.act.settings import Line, Mqtt, Web, Zone
from edge.config import Config
from edge.config.choices import Clips
from edge.detection.boxes import Detections
from edge.detection.images import ArrayPicture
from edge.sources.frames import Frame, SourceStats
from edge.stream.analyses import open_analyses
from edge.stream.runner import Runner

PLACES: dict[str, Any] = {
    "zones": (Zone("left", ((0, 0), (0.5, 0), (0.5, 1), (0, 1))), Zone("middle", ((0.3, 0.2), (0.9, 0.3), (0.6, 1)))),
    "lines": (Line("gate", ((0.7, 0), (0.7, 1))),),
}


def scrape_each_second(url: str, done: threading.Event) -> None:
    while True:
        build_opener(ProxyHandler({})).open(f"{url}/metrics").read()
        if done.wait(1):
            return


def measure(video: str, **settings: Any) -> tuple[float, float]:
    """Frames a second, and CPU seconds a frame, once the model has loaded."""
    marks, done = [], threading.Event()
    with Runner(video, **settings) as runner:
        for result in runner:
            marks.append((time.monotonic(), time.process_time()))
            if runner.url and not result.frame.number:
                threading.Thread(target=scrape_each_second, args=(runner.url, done), daemon=True).start()
            if runner.stats[0].state == "ended":
                done.set()
    # Closing counts, since it writes the last clip and events. With a server and a broker, it is only a wait for them.
    ended = marks[-1] if runner.config.mqtt else (time.monotonic(), time.process_time())
    wall, cpu = np.subtract(ended, marks[20]) / (len(marks) - 21)
    return 1 / wall, cpu


def crowd_seconds(objects: int, frames: int = 100) -> float:
    """CPU seconds a frame for tracks and counts alone, with this many 30x60 boxes walking over a 1080p picture."""
    random, stats = np.random.default_rng(0), SourceStats("crowd")
    tracker = open_analyses(Config(**PLACES), [stats], ["person"])[0][stats]
    picture = ArrayPicture(np.zeros((1080, 1920, 3), np.uint8))
    starts, speeds = random.uniform(0, (1920, 1080), (objects, 2)), random.normal(0, 2, (objects, 2))
    scores, class_ids = np.full(objects, 0.8, np.float32), np.zeros(objects, np.int64)
    began = time.process_time()
    for number in range(frames):
        boxes = (np.tile(starts + number * speeds, 2) + np.array([0, 0, 30, 60])).astype(np.float32)
        tracker.analyse(
            Result(Frame("crowd", number, 0, number / 30, picture, stats), Detections(boxes, scores, class_ids))
        )
    return (time.process_time() - began) / frames


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bundle")
    parser.add_argument("video")
    parser.add_argument("--rounds", type=int, default=15)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder, Mosquitto(Path(folder)) as broker:
        mqtt, web = Mqtt("127.0.0.1", broker.port, home_assistant=True), Web(port=0, page=False)
        cases = {
            "bare": {},
            "two zones, a line, MQTT and metrics": PLACES | {"mqtt": mqtt, "web": web, "state": folder},
            "two zones, history and clips": {"zones": PLACES["zones"], "history": folder, "clips": Clips()},
        }
        runs: dict[str, list[tuple[float, float]]] = {name: [] for name in cases}
        for number in range(arguments.rounds + 1):
            for name in np.roll(list(cases), number):  # each goes first in turn
                runs[name].append(measure(arguments.video, model=arguments.bundle, **cases[name]))
    for name, own in runs.items():
        figures = np.array(own[1:])  # the first round imports libraries
        (fps, cpu), (fps_change, cpu_change) = np.median([figures, figures / runs["bare"][1:] - 1], axis=1)
        print(f"{name}: {fps:.1f} frames a second ({fps_change:+.1%}), {cpu * 1000:.2f} CPU ms ({cpu_change:+.1%})")
    for objects in (3, 30, 300):
        print(f"tracks and counts for {objects} objects: {crowd_seconds(objects) * 1000:.2f} ms a frame")


if __name__ == "__main__":
    main()
