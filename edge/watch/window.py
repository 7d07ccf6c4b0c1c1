"""`--show`. The windows belong to a child process, so a frozen display cannot hold detection up."""

import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import cv2

from edge.act.results import Result
from edge.outputs.painter import Painter
from edge.threads import start_thread
from edge.watch.state import ReadState
from targets.errors import UserError

_LONGEST_SIDE = 1280
_PICTURES_A_SECOND = 30


class Windows:
    """Shows each source's latest result. Closing a window stops the runner."""

    def __init__(self, read_state: ReadState, painter: Painter, stop: Callable[[], None]) -> None:
        self._read_state, self._painter, self._stop, self._closed = read_state, painter, stop, threading.Event()
        self._child = subprocess.Popen(
            [sys.executable, "-I", Path(__file__).with_name("window_process.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for the runner
        )
        assert self._child.stdout
        with self._child.stdout as greeting:
            answer = greeting.readline().decode().strip()
        if answer != "ready":
            self._child.wait()
            raise UserError(f"--show cannot open a window: {answer or 'Tk failed'}; or use --serve and a browser")
        self._thread = start_thread(self._send)

    def _send(self) -> None:
        assert self._child.stdin
        shown: dict[str, Result] = {}
        with suppress(OSError, UserError), self._child.stdin as pipe:
            while not self._closed.wait(1 / _PICTURES_A_SECOND) and self._child.poll() is None:
                for source in self._read_state().sources:
                    if (result := source.latest) and shown.get(source.name) is not result:
                        shown[source.name] = result
                        picture = cv2.imencode(".ppm", self._painter(result, _LONGEST_SIDE))[1].tobytes()
                        pipe.write(f"{len(picture)} {source.name.encode(errors='replace').hex()}\n".encode() + picture)
                        pipe.flush()
        self._stop()

    def wait(self) -> None:
        """Until the user closes a window or stops the runner."""
        while not self._read_state().stopping:
            self._thread.join(0.2)

    def close(self) -> None:
        self._closed.set()
        self._child.kill()
        self._child.wait()
        self._thread.join(1)
