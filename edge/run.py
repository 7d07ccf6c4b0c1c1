"""Detect objects in cameras, streams, videos and images."""

import argparse
import errno
import faulthandler
import gc
import logging
import os
import signal
import sys
import time
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from edge.cli import Parser, comma_separated, run_command
from edge.config import Config, Source, read_config
from edge.secrets import public_url
from targets import TARGETS
from targets.errors import UserError, first_line
from targets.sd_notify import under_systemd

log = logging.getLogger(__name__)
_LASTING_ERRORS = (errno.EACCES, errno.ENOENT, errno.EISDIR, errno.ENOTDIR, errno.ENAMETOOLONG)


class _Parser(Parser):
    def error(self, message: str) -> NoReturn:
        super().error(public_url(message))  # argparse quotes what it cannot place


def _parser() -> Parser:
    parser = _Parser(prog="python -m edge.run", description=__doc__, argument_default=argparse.SUPPRESS)
    add = parser.add_argument
    switch = partial(add, action=argparse.BooleanOptionalAction)
    add("--camera", type=int, nargs="+", action="extend", metavar="N", help="camera numbers, from 0; CSI before USB")
    add("--source", nargs="+", action="extend", metavar="FILE|FOLDER|URL", help="videos, images, RTSP or HTTP streams")
    add("--size", metavar="WxH", help="frame size to ask of the cameras")
    add("--fps", type=float, help="frame rate to ask of the cameras (default: 30)")
    add("--model", type=Path, metavar="DIR", help="a bundle (default: this machine's, from build/)")
    add("--runtime", choices=TARGETS, help="onnx runs a jetson bundle on the CPU")
    add("--conf", type=float, help=f"least score (default: {Config.conf})")
    add("--iou", type=float, help=f"overlap above which the weaker box goes (default: {Config.iou})")
    add("--classes", nargs="+", action="extend", metavar="CLASS", help="names or numbers to keep (default: all)")
    add("--jsonl", type=Path, metavar="FILE|-", help="write a line of JSON for each frame")
    add("--save", type=Path, metavar="PATH", help="write annotated pictures: a video, an image or a folder")
    switch("--overwrite", help="replace earlier output, instead of renaming it")
    switch("--track", help="give each detection a track_id that follows its object")
    add("--track-memory", type=float, metavar="S", help=f"seconds to remember a hidden object ({Config.track_memory})")
    add("--events", type=Path, metavar="FILE|-", help="write a line of JSON when an object enters, leaves or crosses")
    add("--snapshots", type=Path, metavar="DIR", help="write a picture of each event")
    add("--disk-mb", type=float, metavar="MB", help="cap on --jsonl, --events and --snapshots (default: 1000 if live)")
    add("--serve", type=int, nargs="?", const=None, metavar="PORT", help="serve the live page, metrics and health")
    switch("--show", help="show the results in a window")
    switch("--pace", help="play recordings at their own speed (default: with --show or the page)")
    switch("--skip-still", help="reuse the last result while the scene does not change")
    add("--still-interval", type=float, metavar="S", help=f"seconds between forced passes ({Config.still_interval})")
    add("--workers", type=int, help="frames in detection at once (default: chosen for the source)")
    add("--threads", type=int, help="threads of each worker (default: the cores, shared out)")
    add("--config", type=Path, metavar="FILE", help="a TOML file of these settings, which flags override")
    return parser


def configure(arguments: list[str] | None = None) -> Config:
    flags = vars(_parser().parse_args(arguments))
    config = read_config(flags["config"]) if "config" in flags else Config()
    sources = [Source(camera=n) for n in flags.get("camera", ())] + [Source(source=s) for s in flags.get("source", ())]
    sources = sources or list(config.sources)
    if request := {key: flags[key] for key in ("size", "fps") if key in flags}:
        cameras = [source for source in sources if source.is_camera] or sources  # a file then refuses the request
        sources = [replace(source, **request) if source in cameras else source for source in sources]
    if "classes" in flags:
        flags["classes"] = comma_separated(flags["classes"])
    if "serve" in flags:
        from edge.act.settings import Web

        web = config.web or Web()
        flags["web"] = replace(web, page=True, port=web.port if flags["serve"] is None else flags["serve"])
    settings = {field.name: flags[field.name] for field in fields(Config) if field.name in flags}
    return replace(config, sources=tuple(sources), **settings)


def _run(config: Config) -> int:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its pool would only spin against the workers
    os.environ.setdefault("OPENCV_LOG_LEVEL", "ERROR")
    gc.disable()  # imports make much that lives for ever, and no garbage
    from edge.stream.runner import Runner
    from edge.stream.signals import StopOnSignal
    from edge.stream.supervisor import Supervisor

    gc.freeze()
    gc.enable()
    runner = Runner(config=config)
    stopper = StopOnSignal(runner)
    started = time.monotonic()
    with Supervisor(runner), runner:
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
            raise UserError(f"{error.filename}: {error.strerror}; check the path and its permissions") from error
        log.error("error: %s", public_url(first_line(error)))
        return 1


if __name__ == "__main__":
    try:
        run_command(main)
    except SystemExit as leaving:
        # A reader may still be waiting inside FFmpeg or a driver, which the interpreter's shutdown can crash.
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(int(leaving.code or 0))
