"""A network camera on loopback, which can be made to fail in the ways that real ones do."""

import socket
import threading
import time
from contextlib import suppress
from itertools import count

import cv2

from targets.runtime import Pixels

_HEADER = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace; boundary=frame\r\n\r\n"
_PART = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"


class MjpegServer:
    """Refuses connections until `start`. `mode` is "play", "silent", or "cut", which hangs up in mid-frame."""

    def __init__(self, image: Pixels, fps: float = 30, frames_per_connection: int | None = None) -> None:
        self.show(image)
        self._fps, self._frames = fps, frames_per_connection
        self._listener = socket.socket()
        self._listener.bind(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/video"
        self.mode = "play"
        self.sent: list[float] = []  # when each frame of the latest connection left

    def show(self, image: Pixels) -> None:
        jpeg = cv2.imencode(".jpg", image)[1].tobytes()
        self._part = _PART % (len(jpeg), jpeg)

    def start(self) -> "MjpegServer":
        self._listener.listen()
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def close(self) -> None:
        self.mode = "closed"
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with client, suppress(OSError):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client.recv(65536)
            sent = self.sent = []
            header, started = _HEADER, time.monotonic()
            for number in range(self._frames) if self._frames else count():
                time.sleep(max(0, started + number / self._fps - time.monotonic()))
                if self.mode == "play":
                    sent.append(time.time())
                    client.sendall(header + self._part)
                    header = b""
                elif self.mode != "silent":
                    client.sendall(header + self._part[: len(self._part) * 2 // 3])
                    return
