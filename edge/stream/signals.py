"""Stopping a runner on SIGTERM or Ctrl-C, even while the main thread is inside a runtime or a full pipe."""

import logging
import os
import signal
import time
from collections.abc import Callable

from edge.threads import start_thread
from edge.watch.state import ReadState
from targets.sd_notify import notify

log = logging.getLogger(__name__)
_STOP_SECONDS = 5


class StopOnSignal:
    """Python's handlers wait for the main thread, so a thread of its own reads the signals from a pipe."""

    def __init__(self, stop: Callable[[], None], read_state: ReadState) -> None:
        self.status = 0  # for the process to exit with
        self._stop, self._read_state = stop, read_state
        self._signals, writer = os.pipe()
        os.set_blocking(writer, False)
        signal.set_wakeup_fd(writer)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: None)
        start_thread(self._wait)

    def _wait(self) -> None:
        self.status = 130 if os.read(self._signals, 1)[0] == signal.SIGINT else 0
        self._stop()
        notify(STOPPING=1)
        if not self._read_state().ready:  # nothing is written yet, and a TensorRT build can take minutes
            os._exit(self.status)
        time.sleep(_STOP_SECONDS)
        if not self._read_state().finishing:  # a long video takes a while to finish, and is lost if that is cut short
            log.error("error: the model or an output did not stop within %d s; leaving without it", _STOP_SECONDS)
            os._exit(1)
