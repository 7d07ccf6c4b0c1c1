"""Scenes with known answers, as boxes and as videos for the toy model."""

import http.client
import json
import subprocess
import sys
from contextlib import closing, contextmanager

import numpy as np

from edge.act.results import Result
from edge.config import Config
from edge.detection.boxes import Detections
from edge.detection.images import ArrayPicture
from edge.sources.frames import Frame, SourceStats
from edge.stream.analyses import open_analyses
from edge.stream.runner import Runner
from tests.stream.rigs import ROOT, consuming, wait_for, write_video
from tests.toy import scene

NAMES = ("<b>x</b>", "a/+/#", "blue")  # the toy's red, green and blue
EMPTY = scene(256, 192, [])
ALL_THREE = scene(256, 192, [("red", 1, 1), ("green", 4, 3), ("blue", 6, 1)])
MIDDLE = ((0.5, 0), (0.5, 1))
RIGHT_HALF = ((0.5, 0), (1, 0), (1, 1), (0.5, 1))
_PICTURE = ArrayPicture(np.zeros((1000, 1000, 3), np.uint8))


def box(x, y, score=0.9, class_id=0, width=40, height=80):
    return [x - width / 2, y - height / 2, x + width / 2, y + height / 2, score, class_id]


def play(frames, fps=30, reused=(), looks=None, **settings):
    """The results and counters for lists of boxes in a 1000x1000 picture. `looks` are regions and carried rows."""
    stats = SourceStats("test")
    analysis = open_analyses(Config(**settings), [stats], ["person", "car", "dog"])[0][stats]
    results = []
    for number, boxes in enumerate(frames):
        rows = np.array(boxes, np.float32).reshape(-1, 6)
        frame = Frame("test", number, 0, number / fps, _PICTURE, stats)
        if number in reused:
            frame = frame._replace(reused=True, regions=(), carried=frozenset(range(len(rows))))
        if looks and number in looks:
            frame = frame._replace(regions=looks[number][0], carried=looks[number][1])
        results.append(
            analysis.analyse(Result(frame, Detections(rows[:, :4], rows[:, 4], rows[:, 5].astype(np.int64))))
        )
    return results, {counter.name: counter.totals for counter in analysis.counters}


def events_of(results):
    return [event for result in results for event in result.events]


def write_crossing(path):
    """Red goes right and green goes left, resting in each cell. Each is hidden for five frames in the middle."""
    frames = [[("red", n // 10, 1), ("green", 7 - n // 10, 4)] * (not 38 <= n < 43) for n in range(80)]
    return write_video(path, [scene(256, 192, squares) for squares in frames])


@contextmanager
def running(*sources, **settings):
    runner = Runner(*sources, workers=1, threads=1, **settings)
    with consuming(runner) as results:
        wait_for(lambda: results)
        yield runner, results


def wait_for_more(results, count=10):
    wanted = len(results) + count
    wait_for(lambda: len(results) >= wanted)


def get(runner, path, **headers):
    return ask(runner, "GET", path, None, headers)


def ask(runner, method, path, body, headers):
    with closing(http.client.HTTPConnection(runner.url.removeprefix("http://"), timeout=30)) as connection:
        connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
        reply = connection.getresponse()
        return reply.status, reply.read()


def save(runner, shapes, query="", **headers):
    """As the page does, for the first source."""
    body = json.dumps({"revision": json.loads(get(runner, "/places/0")[1])["revision"], "shapes": shapes})
    headers = {"Authorization": f"Bearer {runner.link.partition('=')[2]}"} | headers
    return ask(runner, "PUT", f"/places/0{query}", body, headers)


def run(*arguments, python=(), **options):
    command = [sys.executable, *python, "-m", "edge.run", *map(str, arguments)]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=120, **options)
