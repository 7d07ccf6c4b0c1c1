"""The runner's settings, and the TOML file that holds them. docs/configuration.md describes each one."""

from __future__ import annotations

import os
import re
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from edge.schema import build, require_range
from edge.secrets import PLACEHOLDER
from edge.shapes import Size
from targets import TARGETS
from targets.errors import UserError

if TYPE_CHECKING:  # a run without a file does not wait for these to load
    from edge.act.settings import Line, Mask, Mqtt, Threshold, Web, Zone

VERSION = 1
MAX_FILE_BYTES = 1 << 20
MAX_PARALLEL = 256
MAX_PLACES = 1024


@dataclass(frozen=True)
class Source:
    camera: int | None = None
    source: str | None = field(default=None, repr=False)  # a file, folder, device or URL, perhaps with a password
    name: str | None = None
    size: str | None = None  # what to ask of a camera
    fps: float | None = None

    def __post_init__(self) -> None:
        if (self.camera is None) == (not self.source):
            raise UserError("each source needs either a camera number or a file, folder or URL; give one of the two")
        require_range("camera", self.camera, 0, 255)
        require_range("fps", self.fps, 1, 1000)
        if (self.frame_size or self.fps) and not self.is_camera:
            raise UserError("size and fps are requests to a camera; leave them out for files and network streams")

    @property
    def is_camera(self) -> bool:
        return self.source is None or self.source.startswith(("/dev/video", "/dev/v4l/"))

    @property
    def frame_size(self) -> Size | None:
        if self.size is None:
            return None
        match = re.fullmatch(r"\s*([1-9]\d{1,3})\s*[xX\u00d7]\s*([1-9]\d{1,3})\s*", self.size)
        if not match:
            raise UserError(f"size {self.size!r} is not understood; write the camera's width x height, as in 1280x720")
        return Size(int(match[1]), int(match[2]))


@dataclass(frozen=True)
class Config:
    sources: tuple[Source, ...] = ()
    model: Path | None = None
    runtime: str | None = None
    conf: float = 0.25
    iou: float = 0.45
    classes: tuple[int | str, ...] | None = None
    workers: int | None = None
    threads: int | None = None
    jsonl: Path | None = None
    save: Path | None = None
    overwrite: bool = False
    skip_still: bool = False
    still_interval: float = 5  # seconds between forced passes
    track: bool = False
    track_memory: float = 2  # seconds
    thresholds: tuple[Threshold, ...] = ()
    masks: tuple[Mask, ...] = ()
    zones: tuple[Zone, ...] = ()
    lines: tuple[Line, ...] = ()
    events: Path | None = None
    snapshots: Path | None = None
    disk_mb: float | None = None
    mqtt: Mqtt | None = None
    web: Web | None = None
    show: bool = False
    pace: bool | None = None

    def __post_init__(self) -> None:
        for name in ("conf", "iou"):
            require_range(name, getattr(self, name), 0, 1)
        for name in ("workers", "threads"):
            require_range(name, getattr(self, name), 1, MAX_PARALLEL)
        require_range("still_interval", self.still_interval, 0.1, 3600)
        require_range("track_memory", self.track_memory, 0.1, 60)
        require_range("disk_mb", self.disk_mb, 1, 10**9)
        if len(self.masks) + len(self.zones) + len(self.lines) > MAX_PLACES:
            raise UserError(f"there are over {MAX_PLACES} zones, lines and masks; share them between several runners")
        if self.runtime not in (None, *TARGETS):
            raise UserError(f"there is no runtime {self.runtime!r}; choose from {', '.join(TARGETS)}")
        if self.classes == ():
            raise UserError("classes is empty, so nothing would be found; name some, or leave it out for all")
        names = [source.name for source in self.sources if source.name]
        cameras = [source.camera for source in self.sources if source.camera is not None]
        if len(set(names)) < len(names) or len(set(cameras)) < len(cameras):
            raise UserError("two sources have the same name or camera; give each its own")

    @property
    def reports_events(self) -> bool:
        return bool(self.events or self.snapshots or self.mqtt)

    @property
    def tracks(self) -> bool:
        return bool(self.track or self.zones or self.lines or self.reports_events)

    @property
    def has_viewer(self) -> bool:
        return bool(self.show or (self.web and self.web.page))


def read_config(path: Path) -> Config:
    """Read and check a file. Secrets stay as ${NAME} until a source is opened.

    Inputs lie relative to the file. Outputs do not, since a service cannot write beside its configuration.
    """
    from edge.act import settings

    if sys.version_info >= (3, 11):
        import tomllib
    else:
        import tomli as tomllib

    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise UserError(f"it is over {MAX_FILE_BYTES >> 20} MB; give the runner's TOML file")
        table = tomllib.loads(data.decode("utf-8-sig"))
        if table.pop("version", None) != VERSION:
            raise UserError(f"this release reads configuration version {VERSION}; start with `version = {VERSION}`")
        config = build(Config, table, hinted=vars(settings))
        sources = tuple(_anchor(source, path.parent) for source in config.sources)
        mqtt = config.mqtt and _anchor_certificates(config.mqtt, path.parent)
        return replace(config, sources=sources, model=config.model and path.parent / config.model, mqtt=mqtt)
    except OSError as error:
        raise UserError(f"cannot read the configuration {path} ({error.strerror}); check the path") from error
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid TOML in UTF-8 ({error}); correct it") from error
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def _anchor_certificates(mqtt: Mqtt, folder: Path) -> Mqtt:
    authority, certificate, key = (path and folder / path for path in (mqtt.ca_file, mqtt.cert_file, mqtt.key_file))
    return replace(mqtt, ca_file=authority, cert_file=certificate, key_file=key)


def _anchor(source: Source, folder: Path) -> Source:
    text = source.source
    if not text or ":/" in text or text.isdecimal() or PLACEHOLDER.match(text):
        return source
    return replace(source, source=str(folder / os.path.expanduser(text)))  # noqa: PTH111
