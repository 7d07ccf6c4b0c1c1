"""The runner's command line."""

import argparse
import os
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from edge.act.settings import Web
from edge.cli import Parser, comma_separated, user_path
from edge.config.choices import Clips
from edge.config.file import read_config
from edge.config.secrets import public_url
from edge.config.settings import Config, Source
from targets import TARGETS

_ABOUT = "Detect objects in cameras, streams, videos and images."


class _Parser(Parser):
    def error(self, message: str) -> NoReturn:
        super().error(public_url(message))  # argparse quotes what it cannot place


def _parser() -> Parser:
    parser = _Parser(prog="edge-yolo run", description=_ABOUT, argument_default=argparse.SUPPRESS)
    add = parser.add_argument
    switch, path = partial(add, action=argparse.BooleanOptionalAction), partial(add, type=user_path)
    add("--camera", type=int, nargs="+", action="extend", metavar="N", help="camera numbers, from 0; CSI before USB")
    add("--source", nargs="+", action="extend", metavar="FILE|FOLDER|URL", help="videos, images, RTSP or HTTP streams")
    add("--size", metavar="WxH", help="frame size to ask of the cameras")
    add("--fps", type=float, help="frame rate to ask of the cameras (default: 30)")
    add("--crop", type=float, nargs=4, metavar=tuple("LTRB"), help="look only between these edges, each from 0 to 1")
    path("--ca-file", metavar="FILE", help="the certificate or authority to trust for rtsps, rtmps and https")
    switch("--verify-tls", help="check those streams' certificates (default: yes)")
    path("--model", metavar="DIR", help="a bundle (default: this machine's, from build/)")
    add("--runtime", choices=TARGETS, help="onnx runs a jetson bundle on the CPU")
    add("--input-size", metavar="N|WxH", help="the model's input, as 416 or 1920x1088 (default: the bundle's)")
    add("--conf", type=float, help=f"least score (default: {Config.conf})")
    add("--iou", type=float, help=f"overlap above which the weaker box goes (default: {Config.iou})")
    add("--classes", nargs="+", action="extend", metavar="CLASS", help="names or numbers to keep (default: all)")
    path("--jsonl", metavar="FILE|-", help="write a line of JSON for each frame")
    path("--save", metavar="PATH", help="write annotated pictures: a video, an image or a folder")
    add("--save-mb", type=float, metavar="MB", help="delete a live --save's oldest video beyond this (default: never)")
    switch("--overwrite", help="replace earlier output, instead of renaming it")
    switch("--track", help="give each detection a track_id that follows its object")
    add("--track-memory", type=float, metavar="S", help=f"seconds to remember a hidden object ({Config.track_memory})")
    path("--events", metavar="FILE|-", help="write a line of JSON when an object enters, leaves or crosses")
    path("--snapshots", metavar="DIR", help="write a picture of each event")
    add("--disk-mb", type=float, metavar="MB", help="cap on --jsonl, --events and --snapshots (default: 1000 if live)")
    path("--history", metavar="DIR", help="keep events, counts and pictures, and carry totals over restarts")
    add("--history-mb", type=float, metavar="MB", help="cap on the history (default: as it last was, or 1000)")
    switch("--history-pictures", help="keep a picture of each event in the history (default: yes)")
    switch("--clips", help="keep the video around each event in the history")
    add("--serve", type=int, nargs="?", const=None, metavar="PORT", help="serve the live page, metrics and health")
    path("--state", metavar="DIR", help="where the page saves shapes (default: ~/.local/state/edge-yolo)")
    switch("--show", help="show the results in a window")
    switch("--pace", help="play recordings at their own speed (default: with --show or the page)")
    switch("--skip-still", help="run the model only where the picture has changed")
    add("--still-interval", type=float, metavar="S", help=f"seconds between whole frames ({Config.still_interval})")
    switch("--show-regions", help="outline where --skip-still looked, in the page, the window and saved pictures")
    add("--workers", type=int, help="frames in detection at once (default: chosen for the source)")
    add("--threads", type=int, help="threads of each worker (default: the cores, shared out)")
    path("--config", metavar="FILE", help="a TOML file of these settings, which flags override")
    return parser


def configure(arguments: list[str] | None = None) -> Config:
    flags = vars(_parser().parse_args(arguments))
    config = read_config(flags["config"]) if "config" in flags else Config()
    sources = [Source(camera=n) for n in flags.get("camera", ())] + [Source(source=s) for s in flags.get("source", ())]
    sources = sources or list(config.sources)
    if request := {key: flags[key] for key in ("size", "fps") if key in flags}:
        cameras = [source for source in sources if source.is_camera] or sources  # a file then refuses the request
        sources = [replace(source, **request) if source in cameras else source for source in sources]
    if tls := {key: flags[key] for key in ("ca_file", "verify_tls") if key in flags}:
        if tls.setdefault("verify_tls", True) is False:  # each flag overrides the other's setting in the file
            tls.setdefault("ca_file", None)
        sources = [source if source.is_camera else replace(source, **tls) for source in sources]
    if "crop" in flags:
        sources = [replace(source, crop=tuple(flags["crop"])) for source in sources]
    if "classes" in flags:
        flags["classes"] = comma_separated(flags["classes"])
    if "serve" in flags:
        web = config.web or Web()
        flags["web"] = replace(web, page=True, port=web.port if flags["serve"] is None else flags["serve"])
    if "clips" in flags:
        flags["clips"] = (config.clips or Clips()) if flags["clips"] else None
    settings = {field.name: flags[field.name] for field in fields(Config) if field.name in flags}
    return _with_default_history(replace(config, sources=tuple(sources), **settings))


def _with_default_history(config: Config) -> Config:
    """The service's unit names a folder. It has a cap of its own, so that the other outputs keep their shares."""
    if config.history is not None or not (folder := os.environ.get("EDGE_YOLO_HISTORY")):
        return config
    cap = config.disk_mb and min(config.disk_mb, 1000)
    return replace(config, history=Path(folder), history_mb=config.history_mb or cap)
