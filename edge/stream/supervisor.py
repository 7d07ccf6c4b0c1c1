"""Tells the terminal and systemd how a runner is doing, from a thread that no frame has to wait for."""

import logging
import os
import sys
import threading
import time

from edge.stream.frames import SourceStats
from edge.stream.jsonl import STDOUT
from edge.stream.runner import Runner
from edge.stream.workers import start_thread
from targets.sd_notify import notify, under_systemd, watchdog_seconds

log = logging.getLogger(__name__)
LOAD_SECONDS = 1800  # a TensorRT build on a small Jetson takes many minutes
_LOG_SECONDS = 10
_CLEAR_LINE = "\r\033[K"


def status_line(runner: Runner) -> str:
    if not runner.ready:
        return "loading the model"
    parts = [_describe(stats) for stats in runner.stats if stats.state != "ended" and (stats.captured or stats.problem)]
    parts += [f"{output.name} lost {output.lost}" for output in runner.outputs if output.lost]
    return " | ".join(parts) or "waiting for frames"


def _describe(stats: SourceStats) -> str:
    if stats.state == "down":
        return f"{stats.name}: down, {stats.problem}"
    dropped = f", {stats.dropped} dropped" if stats.dropped else ""
    reused = f", {stats.reused} reused" if stats.reused else ""
    return (
        f"{stats.name}: {stats.objects} objects, {stats.fps:.1f} fps, {stats.latency * 1000:.0f} ms, "
        f"{stats.detected} frames{reused}{dropped}"
    )


class Supervisor:
    def __init__(self, runner: Runner) -> None:
        self._runner, self._closed = runner, threading.Event()
        self._watchdog = watchdog_seconds()
        lines_on_terminal = STDOUT in (runner.config.jsonl, runner.config.events) and sys.stdout.isatty()
        self._redraws = sys.stderr.isatty() and not lines_on_terminal
        self._logs = not (self._redraws or runner.outputs or under_systemd())
        self._told_ready = False
        self._last_ping, self._next_log = 0.0, time.monotonic() + 1

    def __enter__(self) -> None:
        self._tell_systemd(loading_since=time.monotonic())  # now, in case the load never lets another thread run
        if self._redraws:
            for handler in logging.getLogger().handlers:
                handler.setFormatter(logging.Formatter(_CLEAR_LINE + "%(message)s"))
        self._thread = start_thread(self._watch)

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._thread.join(1)
        if self._redraws:
            sys.stderr.write(_CLEAR_LINE)
        if self._runner.ready and not self._told_ready:
            notify(READY=1)
        notify(STOPPING=1)

    def _watch(self) -> None:
        while not self._closed.wait(min(0.5 if self._told_ready else 0.1, (self._watchdog or 2) / 4)):
            loads = [since for worker in self._runner.workers if worker.loading and (since := worker.busy_since)]
            self._tell_systemd(min(loads, default=None))
            self._show()

    def _tell_systemd(self, loading_since: float | None) -> None:
        now, fields = time.monotonic(), dict[str, object]()
        if self._runner.ready and not self._told_ready:
            fields["READY"], self._told_ready = 1, True
        if loading_since and now < loading_since + LOAD_SECONDS and not self._runner.stopping:
            fields["EXTEND_TIMEOUT_USEC"] = round((loading_since + LOAD_SECONDS - now) * 1e6)
        if self._watchdog and self._told_ready and self._is_progressing(now):
            fields["WATCHDOG"], self._last_ping = 1, now
        if under_systemd():
            notify(**fields, STATUS=status_line(self._runner))

    def _is_progressing(self, now: float) -> bool:
        """No worker is still on the frame that it had at the last ping. One with no frame to work on is healthy."""
        for worker in self._runner.workers:
            if (since := worker.busy_since) and since < (now - LOAD_SECONDS if worker.loading else self._last_ping):
                return False
        return not self._runner.has_hung_source()

    def _show(self) -> None:
        if self._redraws:
            line = "".join(filter(str.isprintable, status_line(self._runner)))
            sys.stderr.write(_CLEAR_LINE + line[: (os.get_terminal_size(2).columns or 80) - 1])
            sys.stderr.flush()
        elif self._logs and time.monotonic() >= self._next_log:
            self._next_log += _LOG_SECONDS
            log.info("%s", status_line(self._runner))
