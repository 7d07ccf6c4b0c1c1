"""`--save`: the sources again, with their boxes drawn."""

import logging
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from edge.act.results import Result
from edge.detection.images import IMAGE_SUFFIXES
from edge.outputs.destinations import claim
from edge.outputs.painter import Painter
from edge.sources.frames import Frame, SourceStats
from edge.sources.kinds import LiveSource, Recording
from targets.errors import UserError
from targets.runtime import Pixels

if TYPE_CHECKING:
    from edge.outputs.segments import Segments
    from edge.outputs.video_writer import VideoWriter

log = logging.getLogger(__name__)
VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".webm")
_UNWRITTEN_SUFFIXES = (".avi", ".gif", ".m4v", ".mpg", ".ts", ".flv", ".wmv")


def plan_files(save: Path, sources: Sequence[LiveSource | Recording]) -> dict[SourceStats, list[Path]]:
    """For each source, its one video or the file for each of its images."""
    suffix = save.suffix.lower()
    if suffix in (*VIDEO_SUFFIXES, *_UNWRITTEN_SUFFIXES, *IMAGE_SUFFIXES) and not save.is_dir():
        images = sources[0].images if isinstance(sources[0], Recording) else ()
        if len(sources) > 1 or len(images) > 1:
            raise UserError(f"{save} is one file, and there are several to save; give --save a folder")
        if suffix not in (allowed := sorted(IMAGE_SUFFIXES) if images else VIDEO_SUFFIXES):
            raise UserError(f"cannot save this source as {suffix}; give a folder, or end in {', '.join(allowed)}")
        return {sources[0].stats: [save]}
    if save.exists() and not save.is_dir():
        raise UserError(f"{save} is a file; give --save a folder, or the name of a video or image")
    used: set[Path] = set()
    return {
        source.stats: [_unused(save / name, used) for name in _names(source, save, alone=len(sources) == 1)]
        for source in sources
    }


def _names(source: LiveSource | Recording, save: Path, *, alone: bool) -> list[Path]:
    if isinstance(source, LiveSource) or not isinstance(source.location, Path):
        return [Path(re.sub(r"[^\w-]+", "-", source.stats.name).strip("-")[:60] + ".mp4")]
    path = source.location
    if not path.is_dir():
        return [_writable(Path(path.name)) if source.images else Path(f"{path.stem}.mp4")]
    if save.resolve().is_relative_to(path.resolve()):
        raise UserError(f"{save} is inside {path}, so outputs would become inputs; save to a folder outside it")
    return [Path("" if alone else path.resolve().name, _writable(image.relative_to(path))) for image in source.images]


def _writable(image: Path) -> Path:
    return image if image.suffix.lower() in IMAGE_SUFFIXES else image.with_name(f"{image.name}.jpg")


def _unused(path: Path, used: set[Path]) -> Path:
    chosen, number = path, 1
    while chosen in used:
        chosen = path.with_stem(f"{path.stem}-{(number := number + 1)}")
    used.add(chosen)
    return chosen


@dataclass
class _Video:
    writer: "VideoWriter | Segments"
    closer: ExitStack
    frames: int = 0  # of its source, so far


class AnnotatedFiles:
    """`cap` is the bytes that all of a live run's videos may take."""

    def __init__(
        self, files: dict[SourceStats, list[Path]], painter: Painter, *, overwrite: bool, live: bool, cap: int | None
    ) -> None:
        self._files, self._painter, self._overwrite, self._live = files, painter, overwrite, live
        self._cap = cap and cap // len(files)
        self._videos: dict[SourceStats, _Video] = {}
        self._opened = ExitStack()
        self._told_of_earlier = overwrite

    def write(self, result: Result) -> None:
        frame, paths = result.frame, self._files[result.frame.stats]
        image = self._painter(result)
        if paths[0].suffix.lower() in VIDEO_SUFFIXES:
            self._write_video(paths[0], image, frame)
        else:
            self._write_image(paths[frame.number], image)

    def _write_image(self, path: Path, image: Pixels) -> None:
        if not self._told_of_earlier and path.exists():
            self._told_of_earlier = True
            log.warning("keeping earlier pictures such as %s under numbered names; --overwrite replaces them", path)
        with os.fdopen(claim(path, overwrite=self._overwrite, one_of_many=True), "wb") as file:
            file.write(cv2.imencode(path.suffix, image)[1].tobytes())

    def _write_video(self, path: Path, image: Pixels, frame: Frame) -> None:
        if frame.stats not in self._videos:
            self._close_finished()
            self._videos[frame.stats] = self._open_video(path, image, frame.position)
        video = self._videos[frame.stats]
        video.writer.write(image, frame.position)
        video.frames = frame.number + 1

    def _close_finished(self) -> None:
        """Each open video holds an encoder and two descriptors, and a batch may have thousands."""
        for stats, video in list(self._videos.items()):
            if stats.state == "ended" and video.frames == stats.captured:
                self._videos.pop(stats).closer.close()

    def _open_video(self, path: Path, image: Pixels, position: float) -> _Video:
        from edge.outputs.segments import Segments
        from edge.outputs.video_writer import VideoWriter

        closer = self._opened.enter_context(ExitStack())
        if self._live:
            writer: VideoWriter | Segments = Segments(path, self._cap, overwrite=self._overwrite)
        else:
            closer.callback(os.close, claim(path, overwrite=self._overwrite))
            writer = VideoWriter(path, image, position, live=False)
        closer.callback(writer.close)
        return _Video(writer, closer)

    def close(self) -> None:
        self._opened.close()
