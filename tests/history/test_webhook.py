import json
import logging
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from edge import Runner, UserError
from edge.act.events import Event
from edge.act.results import Result
from edge.config import read_config
from edge.config.choices import Clips, Webhook
from edge.outputs import webhook
from edge.outputs.webhook import Poster
from tests.act.rigs import events_of, running, wait_for_more, write_crossing
from tests.certificates import certificate
from tests.stream.rigs import wait_for

SECRET = "hunter2"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.posts.append(
            (self.path, self.headers, json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        )
        answer = self.server.answers.pop(0) if self.server.answers else 204
        if answer == "trickle":
            with suppress(OSError):
                while True:
                    self.wfile.write(b"H")
                    time.sleep(0.02)
        elif answer == "echo":
            self.wfile.write(f"{self.path}\r\n".encode())
        else:
            self.send_response(answer, self.path)
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def receiving(*answers, pem=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        if pem:
            (context := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(pem, pem.with_suffix(".key"))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.posts, server.answers = [], list(answers)
        server.url = f"http{'s' if pem else ''}://127.0.0.1:{server.server_port}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(autouse=True)
def no_secret_is_logged(caplog, monkeypatch):
    monkeypatch.setattr(webhook, "FIRST_RETRY_SECONDS", 0.01)
    caplog.set_level(logging.INFO)
    yield
    assert not any(SECRET in record.getMessage() for record in caplog.get_records("call"))


def poster(url, frames, **settings):
    output = Poster(Webhook(url, **settings), "webhook 1", lambda _: True, live=True)
    for frame in frames:
        output.write(Result(None, None, (Event("door", frame, 0, "enter", "yard", 1, 0, "person", 1, ()),)))
    return output


def frames_of(server):
    return [body["frame"] for _, _, body in server.posts]


def test_chosen_events_are_posted_with_their_secrets(model, tmp_path, monkeypatch):
    monkeypatch.setenv("TOKEN", SECRET)
    with receiving() as server:
        (tmp_path / "run.toml").write_text(f"""version = 1
            zones = [{{ name = "all" }}]
            lines = [{{ name = "gate", points = [[0.5, 0], [0.5, 1]] }}]
            [[webhooks]]
            url = "http://me:${{TOKEN}}@127.0.0.1:{server.server_port}/tür/${{TOKEN}}?a=b"
            headers = {{ x-key = "${{TOKEN}}" }}
            places = ["gate"]
            classes = [0]""")
        config = read_config(tmp_path / "run.toml")
        with Runner(write_crossing(tmp_path / "v.mp4"), config=config, model=model) as runner:
            events = events_of(runner)
    ((path, headers, body),) = server.posts
    assert [body] == [json.loads(e.to_json()) for e in events if (e.place, e.class_id) == ("gate", 0)]
    assert (path, headers["X-Key"]) == (f"/t%C3%BCr/{SECRET}?a=b", SECRET)
    assert (headers["Authorization"], headers["Content-Type"]) == ("Basic bWU6aHVudGVyMg==", "application/json")
    assert "TOKEN" not in repr(config)


def test_failures_are_retried_in_order_under_one_key():
    with receiving(503, "trickle", "echo", 429) as server:
        output = poster(server.url, range(3), timeout=1)
        wait_for(lambda: len(server.posts) == 7)
        output.close()
    assert (frames_of(server), output.lost, output.problem) == ([0] * 5 + [1, 2], 0, "")
    assert len({headers["Idempotency-Key"] for _, headers, _ in server.posts}) == 3


def test_what_is_refused_does_not_hold_up_the_rest(caplog):
    with receiving(307, 404, *[500] * 5) as server:
        output = poster(server.url, range(4))
        wait_for(lambda: 3 in frames_of(server))
        output.close()
    assert (frames_of(server), output.lost) == ([0, 1, *[2] * 5, 3], 3)
    assert {path for path, _, _ in server.posts} == {f"/{SECRET}"} and "redirects are not followed" in caplog.text


def test_the_queue_keeps_the_newest():
    with receiving(*[503] * 1000) as server:
        output = poster(server.url, range(100), queue=3)
        wait_for(lambda: "503" in output.problem)
        server.answers.clear()
        wait_for(lambda: 99 in frames_of(server))
        output.close()
    assert frames_of(server)[-3:] == [97, 98, 99] and output.lost + len(set(frames_of(server))) == 100


def test_a_certificate_must_be_trusted(tmp_path, monkeypatch):
    monkeypatch.setattr(webhook, "_CLOSE_SECONDS", 0)
    pem = certificate(tmp_path / "server.pem")
    with receiving(pem=pem) as server:
        outputs = poster(server.url, [1]), poster(server.url, [2], ca_file=pem)
        wait_for(lambda: "not trusted" in outputs[0].problem and server.posts)
        for output in outputs:
            output.close()
    assert frames_of(server) == [2]


@pytest.mark.parametrize(
    "settings",
    [
        {"url": f"file:///{SECRET}"},
        {"url": f"http://127.0.0.1:{SECRET}"},
        {"url": f"http://[{SECRET}"},
        {"url": "http://127.0.0.1", "headers": {"Key": f"{SECRET}\r\nMore: x"}},
        {"url": "http://127.0.0.1", "types": ["entered"]},
        {"url": "http://127.0.0.1", "places": "yard"},
    ],
)
def test_mistakes_show_no_secret(settings):
    with pytest.raises(UserError) as error:
        poster(frames=(), **settings)
    assert SECRET not in str(error.value)


def test_a_failing_server_is_a_warning_and_detection_goes_on(model, mjpeg):
    with (
        receiving(*[503] * 1000) as server,
        running(mjpeg().start().url, model=model, webhooks=[Webhook(server.url)]) as (runner, results),
    ):
        assert wait_for(lambda: runner.state().warnings) == ["webhook 1 fails: it answers 503; check the server"]
        wait_for_more(results)
        assert not runner.state().problems
        server.answers.clear()


@pytest.mark.parametrize(
    "table", [{"webhooks": [Webhook("http://127.0.0.1:9", classes=[0])]}, {"clips": Clips(classes=["blue", 0])}]
)
def test_a_choice_of_classes_that_the_runner_drops_is_refused(model, tmp_path, table):
    with pytest.raises(UserError, match="never reported"):
        Runner([], fps=10, model=model, history=tmp_path, classes=["blue"], **table)
    Runner([], fps=10, model=model, history=tmp_path, classes=["blue", 0], **table).close()
