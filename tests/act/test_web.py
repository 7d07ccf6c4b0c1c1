import json
import socket
import time
from contextlib import ExitStack
from urllib.parse import urlsplit

import cv2
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from edge.act.settings import Web, Zone
from edge.config import Source
from edge.outputs.painter import Painter
from edge.stream.runner import Runner
from edge.watch.server import MAX_CONNECTIONS
from tests.act.rigs import ALL_THREE, NAMES, events_of, get, running, wait_for_more, write_crossing
from tests.stream.rigs import wait_for

PATHS = ("/", "/status", "/picture/0", "/frame/0", "/places/0", "/metrics", "/health")
TOKEN = "0123456789abcdef"


def test_metrics_and_health_follow_the_camera(model, mjpeg):
    camera, name = mjpeg(ALL_THREE).start(), 'door "1"\n'
    settings = {"model": model, "web": Web(port=0, page=False), "zones": [Zone("all")]}
    with running(Source(source=camera.url, name=name), **settings) as (runner, results):
        wait_for(lambda: len(events_of(list(results))) == 3)
        families = text_string_to_metric_families(get(runner, "/metrics")[1].decode())
        values = {(s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples}
        assert values["edge_yolo_events_total", "<b>x</b>", "all", name, "entered"] == 1
        assert values["edge_yolo_zone_objects", "a/+/#", "all", name] == values["edge_yolo_source_up", name] == 1
        assert values["edge_yolo_frames_processed_total", name] > 3
        assert [get(runner, path)[0] for path in PATHS] == [404] * 5 + [200, 200]
        camera.close()
        wait_for(lambda: get(runner, "/health")[0] == 503)
        assert "is down" in json.loads(get(runner, "/health")[1])["problems"][0]
        assert b"edge_yolo_healthy 0.0" in get(runner, "/metrics")[1]


def test_other_sites_are_refused_and_no_password_shows(model, mjpeg):
    url = mjpeg().start().url.replace("//", "//admin:hunter2@") + "?token=hunter2"
    with running(url, model=model, web=Web(port=0)) as (runner, _):
        for path in PATHS:
            status, body = get(runner, path, Origin=runner.url, Sec_Fetch_Site="same-origin")
            assert (status, b"hunter2" in body) == (200, False)
            assert get(runner, path, Host="localhost:9999")[0] == 200  # through an ssh tunnel
            for headers in ({"Host": "other.test"}, {"Origin": "http://other.test"}, {"Sec_Fetch_Site": "same-site"}):
                assert get(runner, path, **headers)[0] == 403
        assert get(runner, "/", Sec_Fetch_Site="cross-site", Sec_Fetch_Dest="document")[0] == 200  # a link


def test_a_token_guards_everything(model, mjpeg, monkeypatch):
    monkeypatch.setenv("WEB_TOKEN", TOKEN)
    source = Source(source=mjpeg().start().url, name="nursery")
    with running(source, model=model, web=Web(port=0, token="${WEB_TOKEN}")) as (runner, _):
        for path in PATHS:
            for headers in ({}, {"Authorization": "Bearer wröng"}, {"Authorization": "Bearer ${WEB_TOKEN}"}):
                status, body = get(runner, path, **headers)
                assert (status, b"nursery" in body) == (401, False)
            status, body = get(runner, path, Authorization=f"Bearer {TOKEN}", Host="board.test")
            assert (status, TOKEN.encode() in body) == (200, False)


def test_nothing_is_encoded_unless_asked_for(model, mjpeg, monkeypatch):
    made, encode = [], Painter.jpeg
    monkeypatch.setattr(Painter, "jpeg", lambda *arguments: made.append(1) or encode(*arguments))
    with running(mjpeg(ALL_THREE).start().url, model=model, web=Web(port=0)) as (runner, results):
        assert json.loads(get(runner, "/status")[1])["sources"][0]["objects"] == dict.fromkeys(NAMES, 1)
        wait_for_more(results)
        assert not made
        assert cv2.imdecode(np.frombuffer(get(runner, "/picture/0")[1], np.uint8), 1).shape == ALL_THREE.shape
        wait_for_more(results)
        assert made == [1]


def test_stalled_viewers_hold_up_neither_detection_nor_others(model, mjpeg):
    with running(mjpeg().start().url, model=model, web=Web(port=0)) as (runner, results), ExitStack() as stack:
        for number in range(MAX_CONNECTIONS + 10):
            viewer = stack.enter_context(socket.create_connection(("127.0.0.1", urlsplit(runner.url).port)))
            if number >= MAX_CONNECTIONS + 8:  # these ask for far more than the sockets hold, and never read
                viewer.sendall(b"GET /picture/0 HTTP/1.1\r\nHost: localhost\r\n\r\n" * 1500)
        wait_for_more(results, 20)
        assert get(runner, "/health")[0] == get(runner, "/picture/0")[0] == 200


def test_a_busy_port_is_an_error_that_a_retry_may_cure(model, mjpeg):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(RuntimeError, match="choose another"):
        next(iter(Runner(mjpeg().url, model=model, web=Web(port=taken.getsockname()[1]))))


def test_a_recording_plays_at_its_own_speed_for_the_page(model, tmp_path):
    with Runner(write_crossing(tmp_path / "v.mp4"), model=model, web=Web(port=0)) as runner:
        began = time.monotonic()
        next(result for result in runner if result.frame.position >= 1)
        assert time.monotonic() - began >= 1


def test_without_a_token_nothing_is_served_through_a_proxy(model, mjpeg):
    url, names = mjpeg().start().url, ("X_Forwarded_For", "Forwarded", "Via", "X_Real_IP", "x_forwarded_proto")
    with running(url, model=model, web=Web(port=0)) as (runner, _):
        assert {get(runner, path, **{name: "proxy.test"})[0] for path in PATHS for name in names} == {403}
        for path, status in ((b"/picture/0", b"403"), (b"/health", b"200")):
            with socket.create_connection(("127.0.0.1", urlsplit(runner.url).port)) as nginx:
                nginx.sendall(b"GET %s HTTP/1.0\r\nHost: 127.0.0.1\r\n\r\n" % path)
                assert nginx.recv(99).split()[1] == status
    with running(url, model=model, web=Web(port=0, token=TOKEN)) as (runner, _):
        assert get(runner, "/status", Authorization=f"Bearer {TOKEN}", Via="proxy.test")[0] == 200


def test_a_batch_of_images_that_goes_to_a_file_ends_by_itself(model, tmp_path):
    for name in "ab":
        cv2.imwrite(str(tmp_path / f"{name}.png"), ALL_THREE)
    assert len(list(Runner(tmp_path, model=model, web=Web(port=0), jsonl=tmp_path / "out.jsonl"))) == 2
