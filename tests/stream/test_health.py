"""Health follows the results that get out."""

import json
import os
import time
from itertools import islice

import numpy as np
import pytest

from edge import Detector
from edge.act.settings import Web
from edge.sources import network
from edge.sources.frames import SourceStats
from edge.sources.kinds import LiveSource
from edge.sources.pictures import CameraPicture
from edge.stream import monitor, reader
from edge.stream import runner as runner_module
from edge.stream.runner import Runner
from edge.watch.state import UNHEALTHY
from targets.cameras import Shot
from tests.act.rigs import get
from tests.stream.rigs import RED_SQUARE, Service, consuming, wait_for, write_video

IMPATIENT = "import edge.stream.monitor\nedge.stream.monitor.STALLED_SECONDS = 0.5"


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(monitor, "STALLED_SECONDS", 0.5)


def camera(name, broken):
    def connect():
        while True:
            time.sleep(0.01)
            pixels = np.zeros(99, np.uint8) if name in broken else RED_SQUARE
            yield time.time(), CameraPicture(Shot(pixels=pixels, size=(256, 192), time=time.time(), fps=30))

    return LiveSource(SourceStats(name), connect)


def test_frames_that_cannot_be_decoded(model, monkeypatch):
    broken = {"door"}
    monkeypatch.setattr(runner_module, "open_sources", lambda *_: [camera("door", broken), camera("yard", broken)])
    runner = Runner(0, model=model, web=Web(port=0))
    with consuming(runner):
        wait_for(lambda: [source.state for source in runner.state().sources] == ["stalled", "up"])
        wait_for(lambda: not runner.state().hangs)  # a restart would cost the camera that works
        status, health = get(runner, "/health")
        assert status == 503
        assert any("door is stalled" in text and "cannot be decoded" in text for text in json.loads(health)["problems"])
        assert json.loads(get(runner, "/status")[1])["sources"][0]["state"] == "stalled"
        assert runner.state().line().startswith(UNHEALTHY)
        broken.add("yard")
        wait_for(lambda: runner.state().hangs)
        broken.clear()
        wait_for(lambda: get(runner, "/health")[0] == 200)


@pytest.mark.parametrize("live", [True, False])
def test_a_stuck_consumer(model, mjpeg, tmp_path, live):
    source = mjpeg().start().url if live else write_video(tmp_path / "a.mp4", [RED_SQUARE] * 99)
    with Runner(source, model=model, web=Web(port=0), workers=1) as runner:
        next(iter(runner))
        wait_for(lambda: runner.state().hangs)
        assert get(runner, "/health")[0] == 503
        assert not runner.state().sources[0].objects
        assert any(not runner.state().problems for _ in islice(runner, 50))


def test_a_pipe_that_nobody_reads_stops_the_watchdog(model, mjpeg, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    arguments = "--source", mjpeg().start().url, "--model", model, "--jsonl", tmp_path / "pipe"
    with Service(*arguments, prelude=IMPATIENT, WATCHDOG_USEC="400000") as service:
        wait_for(lambda: service.status.startswith(UNHEALTHY) and "--jsonl has taken no result" in service.status)
        wait_for(lambda: not any("WATCHDOG" in message for message in service.messages[-5:]))


def test_crowded_sources_are_reported_and_leave_the_cores_to_the_workers(model, mjpeg, monkeypatch):
    detect, decode, decoded, pause = Detector.detect, network.decode_packet, [], [0.3]
    monkeypatch.setattr(Detector, "detect", lambda *both: time.sleep(pause[0]) or detect(*both))
    monkeypatch.setattr(network, "decode_packet", lambda packet: decoded.append(1) or decode(packet))
    monkeypatch.setattr(reader, "_CROWDED_SECONDS", 0.1)
    runner = Runner(*[mjpeg(fps=50).start().url] * 6, model=model, workers=1)
    with consuming(runner):
        wait_for(lambda: any("overloaded" in problem for problem in runner.state().problems))
        wait_for(lambda: all(stats.crowded for stats in runner.stats))
        decoded.clear()
        before = sum(stats.captured for stats in runner.stats)
        wait_for(lambda: sum(stats.captured for stats in runner.stats) > before + 200)
        assert len(decoded) < 100
        pause[0] = 0
        wait_for(lambda: not any(stats.crowded for stats in runner.stats) and not runner.state().problems)
