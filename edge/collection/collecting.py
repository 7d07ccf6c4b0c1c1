"""A whole collection: look through the sources, choose frames, and add them to the dataset."""

import logging
import re
import threading
import time
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2

from edge.collection.folder import DatasetFolder
from edge.collection.labelling import Labeller
from edge.collection.looking import live_frames, recorded_frames
from edge.collection.pool import LEAST_CHANGE, NEAR_COPY_CELLS, Candidate, Pool, changed_cells, thumbnail_of
from edge.config import Config
from edge.detection.classes import renumbering
from edge.detection.letterbox import true_size
from edge.detection.shapes import input_sizes
from edge.sources.frames import Frame
from edge.sources.kinds import LiveSource, Recording
from edge.sources.pictures import DamagedInput
from edge.stream.opening import open_sources
from targets.errors import UserError, require_range
from targets.runtime import Pixels

MOST_FRAMES = 5000  # in one run: each frame that is looked at is compared with all that are kept
LIVE_MINUTES, LIVE_CHOICE = 10, 3  # a live source is watched until it has shown so many times the frames wanted
JPEG_QUALITY = 95
CAMERA_SIZE = "1280"  # for CSI cameras, which the runner asks for no more than its model takes
_PROGRESS_SECONDS = 15

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Collected:
    folder: Path
    wanted: int
    looked_at: int
    splits: Sequence[str]  # of each frame that was added
    model: str | None
    unlabelled: int  # in the whole dataset
    damage: UserError | None  # the first input that could not be read

    def summary(self) -> str:
        added, held_out = len(self.splits), self.splits.count("val")
        lines = [f"Added {added} of {self.looked_at} frames to {self.folder}: {added - held_out} train, {held_out} val"]
        if added < min(self.wanted, self.looked_at):
            lines.append(f"That is fewer than {self.wanted}, as the others were black or near copies.")
        if added and self.model:
            lines.append(f"They are model-labelled, by {self.model}, and yet to be checked.")
        if self.unlabelled:
            lines.append(f"{self.unlabelled} images have no labels. Label them, or training takes them to be empty.")
        return "\n".join(lines)


def _identity(frame: Frame, is_live: bool) -> tuple[str, str, float]:
    """Its source, a name for its files, and its time. A recording is the same one wherever it is kept."""
    if is_live:
        source, seconds = frame.source, frame.time
        name = f"{source.rpartition('://')[2][:60]}-{time.strftime('%Y%m%d-%H%M%S', time.localtime(seconds))}"
        name = f"camera{name}" if source.isdecimal() else name
    else:
        source, seconds, name = Path(frame.stats.name).name, frame.position, Path(frame.source).stem[:60]
        if frame.stats.is_video:
            name += f"-{frame.number:06}"
    return source, re.sub(r"[^\w-]+", "-", name).strip("-") or "frame", seconds


class _Chooser:
    """Keeps the pool's frames as files, so that memory does not grow with their size."""

    def __init__(self, pool: Pool, labeller: Labeller | None, scratch: Path) -> None:
        self.pool, self._labeller, self._scratch = pool, labeller, scratch
        self.files: dict[Candidate, Path] = {}
        self.looked_at, self._reported = 0, time.monotonic()
        self.damage: UserError | None = None
        self._previous: dict[str, Pixels] = {}

    def look_through(self, frames: Iterable[Frame], is_live: bool, stop: threading.Event) -> None:
        try:
            for frame in frames:
                try:
                    self._look(frame, is_live)
                except DamagedInput as error:
                    log.warning("skipped: %s", error)
                    if not is_live:
                        self.damage = self.damage or error
                if stop.is_set():
                    return
        except UserError as error:  # what was chosen so far is still good
            self.damage = self.damage or error

    def _look(self, frame: Frame, is_live: bool) -> None:
        image = frame.picture.bgr(size := true_size(frame.picture))
        thumbnail, previous = thumbnail_of(image), self._previous.get(frame.stats.name)
        self.looked_at += 1
        if time.monotonic() - self._reported > _PROGRESS_SECONDS:
            log.info("Looked at %d frames, and chose %d so far; Ctrl-C keeps those", self.looked_at, len(self.files))
            self._reported = time.monotonic()
        if thumbnail.max() <= LEAST_CHANGE or (previous is not None and not changed_cells(thumbnail, previous)):
            return
        self._previous[frame.stats.name] = thumbnail
        if (distance := self.pool.distance_to_set(thumbnail)) <= NEAR_COPY_CELLS:
            return
        found = self._labeller(frame.picture) if self._labeller else None
        new = Candidate(*_identity(frame, is_live), size, thumbnail, found, distance_to_set=distance)
        leaving = self.pool.offer(new)
        if new not in leaving:
            path = self._scratch / f"{self.looked_at}.jpg"
            path.write_bytes(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, JPEG_QUALITY])[1].tobytes())
            self.files[new] = path
        for gone in self.files.keys() & leaving:
            self.files.pop(gone).unlink()


def _given_names(config: Config, folder: DatasetFolder) -> tuple[str, ...]:
    """With no model, `--classes` names what people are going to label."""
    given = tuple(dict.fromkeys(map(str, config.classes or ())))
    if folder.class_names and -1 in renumbering(given, folder.class_names):
        raise UserError(f"{folder.root} has other classes; add to the names in its data.yaml, or leave --classes out")
    return folder.class_names or given


def collect(
    config: Config, out: Path, count: int, minutes: float | None = None, stop: threading.Event | None = None
) -> Collected:
    """Add up to `count` frames of the configuration's sources to the dataset in `out`. `stop` ends the looking."""
    require_range("count", count, 1, MOST_FRAMES)
    require_range("minutes", minutes, 0.01, 100_000)
    folder, stopping = DatasetFolder(out), stop or threading.Event()
    labeller = Labeller(config, folder.class_names) if config.model else None
    class_names, model = (labeller.class_names, labeller.name) if labeller else (_given_names(config, folder), None)
    folder.check_names(class_names)
    sources = open_sources(config.sources, input_sizes(CAMERA_SIZE))
    live = [source for source in sources if isinstance(source, LiveSource)]
    if minutes and not live:
        raise UserError("--minutes is for cameras and streams, and a recording is read to its end; leave it out")
    with folder.opened() as scratch:
        chooser = _Chooser(pool := Pool(count, folder.thumbnails()), labeller, scratch)
        for source in sources:
            if isinstance(source, Recording) and not stopping.is_set():
                chooser.look_through(recorded_frames(source, count), False, stopping)
        if live and not stopping.is_set():
            end, enough = time.monotonic() + 60 * (minutes or LIVE_MINUTES), pool.different + LIVE_CHOICE * count

            def is_over() -> bool:
                return stopping.is_set() or time.monotonic() > end or (not minutes and pool.different >= enough)

            with closing(live_frames(live, is_over)) as frames:
                chooser.look_through(frames, True, stopping)
        if chooser.damage and not chooser.looked_at:
            raise chooser.damage
        splits = folder.add(chooser.files, class_names, model, config.conf) if chooser.files else []
    return Collected(out, count, chooser.looked_at, splits, model, folder.unlabelled(), chooser.damage)
