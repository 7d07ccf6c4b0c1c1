"""`--save`: the sources again, with their boxes drawn."""

import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING

import cv2

from edge.act.results import Result
from edge.detection.images import IMAGE_SUFFIXES
from edge.outputs.destinations import make_way
from edge.outputs.painter import Painter
from edge.sources.frames import SourceStats
from edge.sources.kinds import LiveSource, Recording
from targets.errors import UserError
from targets.runtime import Pixels

if TYPE_CHECKING:
    from edge.outputs.video_writer import VideoWriter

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
    if isinstance(source, LiveSource) or isinstance(source.location, str):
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


class AnnotatedFiles:
    def __init__(self, files: dict[SourceStats, list[Path]], painter: Painter, *, overwrite: bool, live: bool) -> None:
        self._files, self._painter, self._overwrite, self._live = files, painter, overwrite, live
        self._videos: dict[Path, VideoWriter] = {}
        self._told_of_earlier = False

    def write(self, result: Result) -> None:
        frame, paths = result.frame, self._files[result.frame.stats]
        image = self._painter(result)
        if paths[0].suffix.lower() in VIDEO_SUFFIXES:
            self._add_to_video(paths[0], image, frame.position)
        else:
            path = paths[frame.number]
            self._told_of_earlier |= make_way(path, self._overwrite, quiet=self._told_of_earlier)
            path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())

    def _add_to_video(self, path: Path, image: Pixels, position: float) -> None:
        if path not in self._videos:
            from edge.outputs.video_writer import VideoWriter

            make_way(path, self._overwrite)
            self._videos[path] = VideoWriter(path, image, position, live=self._live)
        try:
            self._videos[path].write(image, position)
        except OSError:
            self._overwrite = False  # the next frame starts a new file, and what was recorded stays
            with suppress(OSError):
                self._videos.pop(path).close()
            raise

    def close(self) -> None:
        with ExitStack() as stack:
            while self._videos:
                stack.callback(self._videos.popitem()[1].close)
