"""Videos, an RTSP server, and the runner as a child process with a stand-in for systemd's socket."""

import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from fractions import Fraction
from itertools import count
from pathlib import Path

import av
import numpy as np

from tests.toy import scene

ROOT = Path(__file__).resolve().parents[2]
RED_SQUARE = scene(256, 192, [("red", 5, 1)])
RED_BOX = [160, 32, 192, 64]


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value


@contextmanager
def consuming(runner):
    """Collects a runner's results in the background."""
    results = []
    consumer = threading.Thread(target=lambda: [results.append(result) for result in runner], daemon=True)
    consumer.start()
    try:
        yield results
    finally:
        runner.stop()
        consumer.join(30)


def assert_red_square(found, scale=1):
    assert found.class_ids.tolist() == [0]
    np.testing.assert_allclose(found.xyxy[0] / scale, RED_BOX, atol=1)


def add_h264(container, image, **options):
    stream = container.add_stream("libx264", 30, options={"crf": "10", "preset": "ultrafast", "g": "5", **options})
    stream.height, stream.width = image.shape[:2]
    return stream


def write_video(path, images, **options):
    with av.open(f"file:{path}", "w", options=options) as container:
        stream = add_h264(container, images[0])
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode(None))
    return path


class RtspServer:
    """mediamtx on loopback, with a publisher that comes back whenever it does."""

    def __init__(self, folder, password):
        tools = os.pathsep.join([os.environ["PATH"], str(ROOT / ".tools" / "bin")])
        self.program = shutil.which("mediamtx", path=tools)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.address = f"127.0.0.1:{free.getsockname()[1]}"
        users = [
            {"user": "any", "permissions": [{"action": "publish"}]},
            {"user": "admin", "pass": password, "permissions": [{"action": "read"}]},
        ]
        settings = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {"logLevel": "error"}
        settings |= {"rtspAddress": self.address, "rtspTransports": ["tcp"], "authInternalUsers": users}
        self._config = folder / "mediamtx.yml"
        self._config.write_text(json.dumps(settings | {"paths": {"door": {}}}))

    def start(self):
        self.process = subprocess.Popen([self.program, self._config], cwd=self._config.parent)
        self._publisher = threading.Thread(target=self._publish, daemon=True)
        self._publisher.start()

    def stop(self):
        self.process.kill()
        self.process.wait()
        self._publisher.join()

    def _publish(self):
        while self.process.poll() is None:
            time.sleep(0.1)
            url, options = f"rtsp://{self.address}/door", {"rtsp_transport": "tcp"}
            with suppress(av.FFmpegError), av.open(url, "w", format="rtsp", options=options) as container:
                stream = add_h264(container, RED_SQUARE, tune="zerolatency")
                for number in count():
                    frame = av.VideoFrame.from_ndarray(RED_SQUARE, format="bgr24")
                    frame.pts, frame.time_base = number, Fraction(1, 30)
                    container.mux(stream.encode(frame))
                    time.sleep(1 / 30)


class Service:
    """`python -m edge.run` with only the environment that systemd would give it. `prelude` runs first."""

    def __init__(self, *arguments, prelude="", read=True, **environment):
        self.messages, self.lines, self.log = [], [], []
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind("")
        environment["NOTIFY_SOCKET"] = "@" + self._socket.getsockname()[1:].decode()
        code = f"{prelude}\nimport runpy\nrunpy.run_module('edge.run', run_name='__main__')"
        self.process = subprocess.Popen(
            [sys.executable, "-c", code, *map(str, arguments)],
            cwd=ROOT,
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        readers = [(self.log, self.process.stderr), (self.messages, iter(lambda: self._socket.recv(4096).decode(), ""))]
        readers += [(self.lines, self.process.stdout)] * read
        self._readers = [threading.Thread(target=self._collect, args=reader, daemon=True) for reader in readers]
        for reader in self._readers:
            reader.start()

    @staticmethod
    def _collect(into, items):
        for item in items:
            into.append(item)

    def told(self, text):
        return sum(text in message for message in self.messages)

    @property
    def status(self):
        return next((m.partition("STATUS=")[2] for m in reversed(self.messages) if "STATUS=" in m), "")

    def wait_for_lines(self, more=3):
        wanted = len(self.lines) + more
        wait_for(lambda: len(self.lines) >= wanted)

    def end(self, number):
        self.process.send_signal(number)
        status = self.process.wait(30)
        self._readers[0].join()
        return status

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        self._socket.shutdown(socket.SHUT_RDWR)
        print(*self.log[-30:], self.status)
