"""Saving zones, lines and masks while the runner runs."""

import json
import logging
import os
import random
import socket
from fractions import Fraction
from itertools import combinations
from urllib.parse import urlsplit

import numpy as np
import pytest

from edge.act.polygons import crosses_itself
from edge.act.settings import Line, Web, Zone
from edge.act.tracker import Tracker
from edge.act.tracking import WEAK_SCORE
from edge.config import Config, Source
from edge.config.saved import MAX_BYTES, MAX_SHAPES, SavedShapes
from edge.stream.runner import Runner
from targets.errors import UserError
from tests.act.rigs import ALL_THREE, MIDDLE, RIGHT_HALF, ask, box, get, play, running, save, wait_for_more
from tests.stream.rigs import wait_for

BOW_TIE = [[0, 0], [1, 1], [1, 0], [0, 1]]
RIGHT = {"kind": "zone", "name": "right", "points": RIGHT_HALF}
GATE = {"kind": "line", "name": "gate", "points": MIDDLE}
OVER_RED = {"kind": "mask", "name": "tree", "points": [[0, 0], [0.4, 0], [0.4, 1], [0, 1]]}


@pytest.fixture
def start(model, mjpeg, tmp_path):
    source = Source(source=mjpeg(ALL_THREE).start().url, name="../yard")
    usual = {"model": model, "web": Web(port=0), "state": tmp_path}
    return lambda **settings: running(source, **usual | settings)


def counts(runner):
    return {place.name: dict(place.totals) for place in runner.state().sources[0].places}


def test_shapes_apply_at_once_to_a_runner_that_did_not_track_and_after_a_restart(start, tmp_path):
    two_inside = {"right": {"present": 2, "entered": 2, "left": 0}}
    with start() as (runner, results):
        assert results[-1].track_ids is None and not runner.trackers
        assert save(runner, [RIGHT, OVER_RED])[0] == 200
        wait_for(lambda: counts(runner) == two_inside)
        assert len(results[-1].detections) == 2 and list(runner.trackers) == ["../yard"]
        assert runner.workers[0]._detector.selection.conf == WEAK_SCORE
        assert b'edge_yolo_zone_objects{class="blue",place="right"' in get(runner, "/metrics")[1]
    (path,) = (path for path in tmp_path.rglob("*") if path.is_file())
    assert path.parent == tmp_path / "places" and json.loads(path.read_text())["version"] == 1
    with start(web=None) as (runner, results):
        wait_for(lambda: counts(runner) == two_inside)
        assert len(results[0].detections) == 2


def test_other_places_keep_their_counts_and_raise_no_event(start):
    with start(zones=[Zone("all")]) as (runner, results):
        save(runner, [RIGHT])
        wait_for(lambda: [each["entered"] for each in counts(runner).values()] == [3, 2])
        wait_for_more(results, 2)
        before, seen = counts(runner), len(results)
        save(runner, [GATE, RIGHT])
        wait_for_more(results, 15)
        assert counts(runner) == before | {"gate": {"right": 0, "left": 0}}
        assert not any(result.events for result in results[seen:])
        save(runner, [])
        assert counts(runner) == {"all": before["all"]}


def test_a_moved_place_keeps_its_totals_and_counts_nothing_for_the_move():
    tracker = Tracker(["x"], zones=[Zone("zone", RIGHT_HALF)], lines=[Line("gate", MIDDLE)], fps=10)
    for x in [*range(300, 700, 20), *[700] * 10]:
        tracker.update([box(x, 500)], size=(1000, 1000))
    tracker.rearrange([Zone("zone", [(0, 0), (0.3, 0), (0, 1)])], [Line("gate", [(0.9, 0), (0.9, 1)])])
    events = [event for _ in range(10) for event in tracker.update([box(700, 500)], size=(1000, 1000)).events]
    assert [event.type for event in events] == ["leave"]
    assert tracker.counts == {"zone": {"present": 0, "entered": 1, "left": 1}, "gate": {"right": 1, "left": 0}}


def test_what_the_runner_would_refuse_is_not_saved(start, tmp_path):
    faults = [
        (RIGHT | {"points": BOW_TIE}, "crosses itself"),
        (OVER_RED | {"points": [[0, 0], [0.5, 0.5], [1, 1]]}, "no area"),
        (GATE | {"name": "all"}, "another zone or line is called 'all'"),
        (RIGHT | {"name": "first"}, "another zone or line is called 'first'"),
        (GATE | {"inward": "up"}, "cannot be crossed"),
        (RIGHT | {"classes": ["cat"]}, "no class 'cat'"),
        (RIGHT | {"classes": [0]}, "never reported"),
        (RIGHT | {"points": [[0, 0], [1, float("nan")], [1, 1]]}, "from 0 to 1"),
        (RIGHT | {"points": "x"}, "must be a list"),
        (RIGHT | {"source": "other"}, "no source"),
        ([], "not understood"),
    ]
    with start(zones=[Zone("all")], classes=["blue"]) as (runner, _):
        for query, expected in (("?check", 200), ("", 422)):
            status, body = save(runner, [GATE | {"name": "first"}, *(shape for shape, _ in faults)], query)
            problems = json.loads(body)["problems"]
            assert status == expected and len(problems) == len(faults)
            for index, (_, words) in enumerate(faults, 1):
                assert words in problems[str(index)]
        assert save(runner, [OVER_RED] * (MAX_SHAPES + 1))[0] == 400
        assert save(runner, [RIGHT], "?check") == (200, b'{"problems": {}}')
        assert list(counts(runner)) == ["all"] and not list(tmp_path.iterdir())


def test_saving_needs_the_token_this_site_and_a_small_current_request(start, tmp_path, caplog):
    with caplog.at_level(logging.DEBUG), start() as (runner, _):
        token = runner.link.partition("#token=")[2]
        allowed = {"Authorization": f"Bearer {token}"}
        assert [save(runner, [RIGHT], Authorization=given)[0] for given in ("", "Bearer ", "Bearer x")] == [401] * 3
        for headers in ({"Origin": "http://other.test"}, {"Sec_Fetch_Site": "cross-site"}):
            assert save(runner, [RIGHT], **headers)[0] == 403
        for body in (b"", b"\xff", b"[" * 100_000, b"[]", b'{"shapes": 1}'):
            assert ask(runner, "PUT", "/places/0", body, allowed)[0] == 400
        assert ask(runner, "PUT", "/places/0", b'{"revision": "old", "shapes": []}', allowed)[0] == 409
        assert ask(runner, "PUT", "/places/1", b"{}", allowed)[0] == 404
        for header, status in ((f"Content-Length: {MAX_BYTES + 1}", b"413"), ("Transfer-Encoding: chunked", b"411")):
            with socket.create_connection(("127.0.0.1", urlsplit(runner.url).port)) as client:
                client.sendall(f"PUT /places/0 HTTP/1.1\r\nHost: localhost\r\n{header}\r\n\r\n".encode())
                assert client.recv(99).split()[1] == status
        assert not list(tmp_path.iterdir())
        assert not any(token.encode() in get(runner, path)[1] for path in ("/", "/status", "/places/0"))
    assert len(token) == 32 and caplog.text.count(token) == 1


def test_a_failed_write_changes_nothing(start, monkeypatch, tmp_path):
    def full(_descriptor):
        raise OSError(28, "No space left on device")

    with start() as (runner, _):
        save(runner, [RIGHT])
        monkeypatch.setattr(os, "fsync", full)
        status, body = save(runner, [GATE])
        assert (status, b"No space" in body, list(counts(runner))) == (500, True, ["right"])
    assert [shape.name for shape in SavedShapes(tmp_path, "../yard").read()] == ["right"]
    assert len(list((tmp_path / "places").iterdir())) == 1


def test_a_shape_that_an_update_outdates_is_kept_but_not_used(start, tmp_path):
    SavedShapes(tmp_path, "../yard").write([Zone("cats", classes=["cat"]), Zone("all"), Line("gate", MIDDLE)])
    with start(zones=[Zone("all")]) as (runner, _):
        assert list(counts(runner)) == ["all", "gate"]
        assert len(json.loads(get(runner, "/status")[1])["warnings"]) == 2
        assert len(json.loads(get(runner, "/places/0")[1])["shapes"]) == 3


@pytest.mark.parametrize("text", ['{"version": 2, "shapes": []}', '{"version": 1, "sha', "[]"])
def test_a_file_that_cannot_be_read_is_named_and_left_alone(model, tmp_path, text):
    saved = SavedShapes(tmp_path, "frames")
    saved.write([])
    saved.path.write_text(text)
    with pytest.raises(UserError, match=r"frames\.\w+\.json.*correct or remove"):
        Runner([ALL_THREE], model=model, state=tmp_path)
    assert saved.path.read_text() == text


def test_where_the_state_folder_is(monkeypatch, tmp_path):
    monkeypatch.delenv("XDG_STATE_HOME")
    monkeypatch.setenv("HOME", str(tmp_path))
    assert Config().state_folder is None
    assert Config(web=Web()).state_folder == tmp_path / ".local/state/edge-yolo"
    monkeypatch.setenv("STATE_DIRECTORY", str(tmp_path / "service"))
    assert (Config().state_folder, Config(state=tmp_path).state_folder) == (tmp_path / "service", tmp_path)


def test_a_configured_zone_that_crosses_itself_still_counts_with_a_warning(caplog):
    totals = play([[box(100, 500)]] * 20, zones=[Zone("tie", BOW_TIE)])[1]
    assert totals["tie"]["entered"] == 1 and "'tie' crosses" in caplog.text


def sides_meet(a, b, c, d):
    """By solving for the point that they share."""
    (ux, uy), (vx, vy), (wx, wy) = (np.subtract(*pair).tolist() for pair in ((b, a), (d, c), (c, a)))
    if across := ux * vy - uy * vx:
        return all(0 <= Fraction(part, across) <= 1 for part in (wx * vy - wy * vx, wx * uy - wy * ux))
    return wx * uy == wy * ux and max(min(a, b), min(c, d)) <= min(max(a, b), max(c, d))


def test_crossings_are_found_exactly():
    chance, grid = random.Random(0), [(x, y) for x in range(5) for y in range(5)]
    for _ in range(500):
        corners = chance.sample(grid, count := chance.randint(3, 6))
        apart = [(i, j) for i, j in combinations(range(count), 2) if 1 < j - i < count - 1]
        expected = any(sides_meet(corners[i - 1], corners[i], corners[j - 1], corners[j]) for i, j in apart)
        assert crosses_itself(np.divide([*corners, corners[0]], 10).tolist()) == expected
