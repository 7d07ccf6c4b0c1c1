"""A real tracker and recorder, driven by boxes on clocks that a test sets."""

import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from edge.act.results import Result
from edge.act.settings import Zone
from edge.act.tracker import Tracker
from edge.detection.boxes import Detections
from edge.detection.images import ArrayPicture
from edge.outputs.history.recorder import Recorder
from edge.sources.frames import Frame, SourceStats

ROOT = Path(__file__).resolve().parents[2]  # the other rigs import torch, for which a child process must not wait
NOON = 1_800_014_400  # 2027-01-15 12:00 UTC
_PICTURE = ArrayPicture(np.zeros((100, 100, 3), np.uint8))


class Clocks:
    wall, tick = float(NOON), 100.0

    def wait(self, seconds):
        self.wall, self.tick = self.wall + seconds, self.tick + seconds


class Camera:
    def __init__(self, folder, clocks, name="door", zones=("yard",), cap=None, live=True):
        self.stats, self.clocks, self.events = SourceStats(name), clocks, []
        self.tracker = Tracker(["person", "car"], zones=[Zone(each) for each in zones], memory=0.1)
        self.counters = {self.stats: self.tracker.counters}
        self.recorder = Recorder(folder, cap, self.counters, live=live)

    @property
    def totals(self):
        return self.counters[self.stats][0].totals

    def see(self, seconds, class_id=None, step=0.1, left=10):
        rows = np.array([[left, 10, left + 40, 50]] * (class_id is not None), np.float32).reshape(-1, 4)
        found = Detections(rows, np.full(len(rows), 0.9, np.float32), np.full(len(rows), class_id or 0))
        for _ in range(round(seconds / step)):
            with self.recorder._lock:  # so that the two clocks move as one
                self.clocks.wait(step)
            frame = Frame(self.stats.name, 0, time.time(), self.clocks.tick, _PICTURE, self.stats)
            self.events += self.recorder.record(self.tracker.analyse(Result(frame, found))).events

    def visit(self, seconds=2, class_id=0):
        self.see(seconds, class_id)
        self.see(3)  # long enough for a track that has stood still to end


@contextmanager
def watching(*arguments, **settings):
    camera = Camera(*arguments, **settings)
    camera.recorder.start()
    try:
        yield camera
    finally:
        camera.recorder.close()


def command(*arguments, **environment):
    program = [sys.executable, "-m", "edge", "history", *map(str, arguments)]
    return subprocess.run(program, cwd=ROOT, capture_output=True, text=True, env={"TZ": "UTC"} | environment)
