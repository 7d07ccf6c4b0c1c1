import json
import random
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import cv2
import pytest

from benchmarks.mosquitto import PROGRAM, Mosquitto
from edge import Runner, UserError
from edge.act.settings import Line, Mqtt
from edge.config import Source
from edge.config.flags import configure
from edge.outputs.history.database import FILE_NAME
from edge.outputs.history.queries import History
from tests.act.rigs import MIDDLE, events_of, write_crossing
from tests.act.test_mqtt import listening
from tests.stream.rigs import ROOT, wait_for

_WRITER = """
import sys, time
from pathlib import Path
from tests.history.rigs import Clocks, watching
with watching(Path(sys.argv[1]), Clocks(), zones="abcde", cap=10**8) as camera:
    while True:
        camera.events.clear()
        camera.visit(0.5)
        print(time.monotonic(), camera.totals["left"], flush=True)
        time.sleep(0.02)
"""


def test_a_kill_at_any_moment_loses_a_second_at_most(tmp_path):
    chance, history = random.Random(0), History(tmp_path)
    for _ in range(3):
        with subprocess.Popen([sys.executable, "-c", _WRITER, tmp_path], cwd=ROOT, stdout=subprocess.PIPE) as writer:
            lines = [writer.stdout.readline()]
            time.sleep(chance.uniform(1, 1.6))
            killed_at = time.monotonic()
            writer.send_signal(signal.SIGKILL)
            lines += writer.stdout.readlines()
        due = max(int(line.split()[1]) for line in lines if float(line.split()[0]) < killed_at - 1)
        leaves = sum(event["type"] == "leave" for event in history.events(place="a", limit=10**6))
        assert leaves == history.places()[0].totals["person"]["left"] >= due
        assert sum(period.counts["left"] for period in history.counts(place="a")) == leaves
        with closing(sqlite3.connect(f"file:{tmp_path / FILE_NAME}?mode=ro", uri=True)) as database:
            assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.skipif(not PROGRAM, reason="needs mosquitto")
def test_totals_carry_on_in_mqtt_and_never_fall(model, tmp_path):
    source, history = Source(source=str(write_crossing(tmp_path / "v.mp4")), name="yard"), History(tmp_path / "h")
    with Mosquitto(tmp_path) as broker, listening(broker) as messages:
        settings = {"mqtt": Mqtt("127.0.0.1", broker.port, topic="cam"), "lines": [Line("gate", MIDDLE)]}
        for _ in range(2):
            with Runner(source, model=model, history=history.folder, **settings) as runner:
                assert len(events_of(runner)) == 2
        wait_for(lambda: json.loads(dict(messages)["cam/counts/yard/gate"])["right"] == 2)
    counts = [json.loads(text) for topic, text in messages if topic == "cam/counts/yard/gate"]
    assert [each["right"] for each in counts] == sorted(each["right"] for each in counts)
    assert (counts[-1]["right"], counts[-1]["since"]) == (2, history.places()[0].since)
    for event in history.events():
        assert cv2.imread(str(history.picture(event["id"]))).shape == (192, 256, 3)


def test_a_service_has_a_history_unless_it_is_turned_off(model, tmp_path, monkeypatch):
    def configured(text):
        (path := tmp_path / "run.toml").write_text(f"version = 1\n{text}")
        return configure(["--config", str(path)])

    assert configured("").history is None
    unit = (ROOT / "targets/installer/service.ini").read_text()
    monkeypatch.setenv(*next(line for line in unit.splitlines() if "HISTORY" in line).split("=")[1:])
    assert [str(configured(text).history) for text in ("", 'history = "h"', "history = false")] == [
        "history",
        "h",
        "False",
    ]
    with pytest.raises(UserError, match="a folder in quotes, or false"):
        configured("history = true")
    with pytest.raises(UserError, match="add --history"):
        Runner(write_crossing(tmp_path / "v.mp4"), model=model, config=configured("history = false\n[clips]"))


def test_a_history_alone_changes_no_other_output(model, tmp_path):
    video, outputs = write_crossing(tmp_path / "v.mp4"), []
    for history in (None, tmp_path / "h"):
        with Runner(video, model=model, history=history) as runner:
            outputs.append([(result.detections.to_dict(), runner.painter.jpeg(result)) for result in runner])
    assert outputs[0] == outputs[1]
    assert [event["type"] for event in History(tmp_path / "h").events()] == ["enter", "enter"]
