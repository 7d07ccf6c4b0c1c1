"""The runner's settings. docs/configuration.md describes each one."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from edge.act.settings import Line, Mask, Mqtt, Shape, Threshold, Web, Zone
from edge.config.choices import MAX_WEBHOOKS, Clips, Webhook
from edge.detection.shapes import Size
from targets import TARGETS
from targets.errors import UserError, require_range

MAX_PARALLEL = 256
MAX_PLACES = 1024


@dataclass(frozen=True)
class Source:
    camera: int | None = None
    source: str | None = field(default=None, repr=False)  # a file, folder, device or URL, perhaps with a password
    name: str | None = None
    size: str | None = None  # what to ask of a camera
    fps: float | None = None
    ca_file: Path | None = None  # the authority to trust for this URL, instead of the system's
    verify_tls: bool = True
    crop: tuple[float, ...] | None = None  # the part to look at: left, top, right and bottom, from 0 to 1

    def __post_init__(self) -> None:
        if (self.camera is None) == (not self.source):
            raise UserError("each source needs either a camera number or a file, folder or URL; give one of the two")
        require_range("camera", self.camera, 0, 255)
        require_range("fps", self.fps, 1, 1000)
        if (self.frame_size or self.fps) and not self.is_camera:
            raise UserError("size and fps are requests to a camera; leave them out for files and network streams")
        if self.ca_file and not self.verify_tls:
            raise UserError("a source has both ca_file and verify_tls = false, which would ignore it; leave one out")
        if self.crop is not None and not (
            len(self.crop) == 4 and 0 <= self.crop[0] < self.crop[2] <= 1 and 0 <= self.crop[1] < self.crop[3] <= 1
        ):
            raise UserError("crop needs left, top, right and bottom from 0 to 1; divide pixels by the width and height")

    @property
    def window(self) -> tuple[float, float, float, float] | None:
        return (self.crop[0], self.crop[1], self.crop[2], self.crop[3]) if self.crop else None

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
    still_interval: float = 5  # seconds between whole frames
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
    save_mb: float | None = None
    state: Path | None = None  # the folder for what the page saves
    show_regions: bool = False  # in annotated pictures
    input_size: int | str | None = None  # instead of the bundle's own
    history: Path | Literal[False] | None = None  # false turns off a service's
    history_mb: float | None = None
    history_pictures: bool = True
    clips: Clips | None = None
    webhooks: tuple[Webhook, ...] = ()

    def __post_init__(self) -> None:
        for name in ("conf", "iou"):
            require_range(name, getattr(self, name), 0, 1)
        for name in ("workers", "threads"):
            require_range(name, getattr(self, name), 1, MAX_PARALLEL)
        require_range("still_interval", self.still_interval, 0.1, 3600)
        require_range("track_memory", self.track_memory, 0.1, 60)
        require_range("disk_mb", self.disk_mb, 1, 10**9)
        require_range("save_mb", self.save_mb, 1, 10**9)
        if len(self.shapes) > MAX_PLACES:
            raise UserError(f"there are over {MAX_PLACES} zones, lines and masks; share them between several runners")
        require_range("history_mb", self.history_mb, 1, 10**9)
        require_range("the number of webhooks", len(self.webhooks), 0, MAX_WEBHOOKS)
        if self.runtime not in (None, *TARGETS):
            raise UserError(f"there is no runtime {self.runtime!r}; choose from {', '.join(TARGETS)}")
        if self.classes == ():
            raise UserError("classes is empty, so nothing would be found; name some, or leave it out for all")
        names = [source.name for source in self.sources if source.name]
        cameras = [source.camera for source in self.sources if source.camera is not None]
        if len(set(names)) < len(names) or len(set(cameras)) < len(cameras):
            raise UserError("two sources have the same name or camera; give each its own")

    @property
    def shapes(self) -> tuple[Shape, ...]:
        return *self.masks, *self.zones, *self.lines

    @property
    def state_folder(self) -> Path | None:
        """None for a plain run, whose results depend on nothing but its own settings."""
        if chosen := self.state or os.environ.get("STATE_DIRECTORY", "").partition(":")[0]:  # systemd may list several
            return Path(chosen)
        home = os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state")  # noqa: PTH111
        return Path(home, "edge-yolo") if self.web else None

    @property
    def reports_events(self) -> bool:
        return bool(self.events or self.snapshots or self.mqtt or self.history or self.webhooks)

    @property
    def tracks(self) -> bool:
        return bool(self.track or self.zones or self.lines or self.reports_events)

    @property
    def has_viewer(self) -> bool:
        return bool(self.show or (self.web and self.web.page))
