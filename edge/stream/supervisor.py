"""Tells the terminal and systemd how a runner is doing, from a thread that no frame has to wait for."""

import logging
import os
import sys
import threading
import time

from edge.config import Config
from edge.outputs.jsonl import STDOUT
from edge.stream.monitor import LOAD_SECONDS
from edge.threads import start_thread
from edge.watch.state import ReadState, State
from targets.sd_notify import notify, under_systemd, watchdog_seconds

log = logging.getLogger(__name__)
_LOG_SECONDS = 10
_CLEAR_LINE = "\r\033[K"


class Supervisor:
    def __init__(self, read_state: ReadState, config: Config) -> None:
        self._read_state, self._closed = read_state, threading.Event()
        self._watchdog = watchdog_seconds()
        lines_on_terminal = STDOUT in (config.jsonl, config.events) and sys.stdout.isatty()
        self._redraws = sys.stderr.isatty() and not lines_on_terminal
        has_outputs = config.jsonl or config.save or config.reports_events
        self._logs = not (self._redraws or has_outputs or under_systemd())
        self._told_ready = False
        self._next_log = time.monotonic() + 1

    def __enter__(self) -> None:
        # Now, in case the load never lets another thread run.
        self._tell_systemd(self._read_state()._replace(loading_since=time.monotonic()))
        if self._redraws:
            for handler in logging.getLogger().handlers:
                handler.setFormatter(logging.Formatter(_CLEAR_LINE + "%(message)s"))
        self._thread = start_thread(self._watch)

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._thread.join(1)
        if self._redraws:
            sys.stderr.write(_CLEAR_LINE)
        if self._read_state().ready and not self._told_ready:
            notify(READY=1)
        notify(STOPPING=1)

    def _watch(self) -> None:
        while not self._closed.wait(min(0.5 if self._told_ready else 0.1, (self._watchdog or 2) / 4)):
            self._tell_systemd(state := self._read_state())
            self._show(state)

    def _tell_systemd(self, state: State) -> None:
        now, loading_since, fields = time.monotonic(), state.loading_since, dict[str, object]()
        if state.ready and not self._told_ready:
            fields["READY"], self._told_ready = 1, True
        if loading_since and now < loading_since + LOAD_SECONDS and not state.stopping:
            fields["EXTEND_TIMEOUT_USEC"] = round((loading_since + LOAD_SECONDS - now) * 1e6)
        if self._watchdog and self._told_ready and not state.hangs:
            fields["WATCHDOG"] = 1
        if under_systemd():
            notify(**fields, STATUS=state.line())

    def _show(self, state: State) -> None:
        if self._redraws:
            line = "".join(filter(str.isprintable, state.line()))
            sys.stderr.write(_CLEAR_LINE + line[: (os.get_terminal_size(2).columns or 80) - 1])
            sys.stderr.flush()
        elif self._logs and time.monotonic() >= self._next_log:
            self._next_log += _LOG_SECONDS
            log.info("%s", state.line())
