"""Detect objects in cameras, streams, videos and images."""

import errno
import faulthandler
import gc
import logging
import os
import signal
import sys
import time

from edge.cli import run_command
from edge.config import Config
from edge.config.flags import configure
from edge.config.secrets import without_urls
from edge.threads import usable_cores
from targets.errors import UserError, first_line
from targets.heap import limit_arenas
from targets.sd_notify import under_systemd

log = logging.getLogger(__name__)
_LASTING_ERRORS = (errno.EACCES, errno.ENOENT, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG)


def _run(config: Config) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its pool would only spin against the workers
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")
    gc.disable()  # imports make much that lives for ever, and no garbage
    from edge.stream.runner import Runner
    from edge.stream.signals import StopOnSignal
    from edge.stream.supervisor import Supervisor

    if config.skip_still:  # it loads many copies of the model. Sharing a heap delays the first result
        limit_arenas(max(1, usable_cores() // 2))
    gc.freeze()
    gc.enable()
    runner = Runner(config=config)
    stopper = StopOnSignal(runner.stop, runner.state)
    started = time.monotonic()
    with Supervisor(runner.state, config), runner:
        objects = sum(len(result.detections) for result in runner)
    frames, dropped = sum(stats.detected for stats in runner.stats), sum(stats.dropped for stats in runner.stats)
    log.info("%d objects in %d frames, %d dropped, in %.1f s", objects, frames, dropped, time.monotonic() - started)
    for stats, counters in runner.counters.items():
        for counter in counters:
            totals = ", ".join(f"{count} {measure}" for measure, count in counter.totals.items())
            log.info("%s, %s: %s", stats.name, counter.name, totals)
    return stopper.status


def main() -> int:
    """Status 2 is kept for mistakes that a retry cannot cure, since systemd does not restart after it."""
    faulthandler.enable()  # the watchdog's SIGABRT then shows where each thread was
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        return _run(configure())
    except BrokenPipeError:
        return int(under_systemd())  # in a shell, the reader has merely seen enough
    except (OSError, RuntimeError, MemoryError) as error:
        if isinstance(error, OSError) and error.errno in _LASTING_ERRORS:
            path = without_urls(str(error.filename))
            raise UserError(f"{path}: {error.strerror}; check the path and its permissions") from None
        log.error("error: %s", without_urls(first_line(error)))
        return 1


if __name__ == "__main__":
    try:
        run_command(main)
    except SystemExit as leaving:
        # A reader may still be waiting inside FFmpeg or a driver, which the interpreter's shutdown can crash.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(int(leaving.code or 0))
