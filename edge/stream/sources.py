"""From what the user named to something that gives frames."""

import time
from collections import Counter
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from edge.config import Source
from edge.images import IMAGE_SUFFIXES, Picture, list_images
from edge.secrets import fill_secrets, public_url
from edge.shapes import Size
from edge.stream.frames import Frame, SourceStats
from edge.stream.pictures import FilePicture
from targets.errors import UserError

MAX_LIVE_SOURCES = 64
_SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "srt", "tcp", "udp")


@dataclass(frozen=True, eq=False)
class LiveSource:
    """A camera or stream, which does not wait for its reader."""

    stats: SourceStats
    connect: Callable[[], Generator[tuple[float, Picture], None, None]] = field(repr=False)  # times and pictures
    likely_size: Size = Size(1280, 720)  # noqa: RUF009


@dataclass(frozen=True, eq=False)
class Recording:
    """A video, an image or a folder of images, of which no frame is dropped."""

    stats: SourceStats
    location: Path | str = field(repr=False)  # text is a URL
    images: Sequence[Path] = ()

    def frames(self, decoder_threads: int = 1) -> Iterator[Frame]:
        stats = self.stats
        stats.state = "up"
        for number, (name, position, picture) in enumerate(self._pictures(decoder_threads)):
            stats.captured += 1
            yield Frame(name, number, time.time(), position, picture, stats)
        stats.state = "ended"

    def _pictures(self, threads: int) -> Iterator[tuple[str, float, Picture]]:
        if self.images:
            for number, path in enumerate(self.images):
                yield self.stats.name if path == self.location else str(path), number, FilePicture(path)
        else:
            from edge.stream.video import video_pictures

            for picture in video_pictures(self.location, threads):
                yield self.stats.name, picture.position, picture


def open_sources(sources: Sequence[Source], model_sizes: Sequence[Size]) -> list[LiveSource | Recording]:
    if not sources:
        raise UserError("there is nothing to look at; give --camera 0, or --source with a file, folder or URL")
    opened, seen = [], Counter[str]()
    for source in sources:
        name = source.name or public_url(source.source or str(source.camera))
        seen[name] += 1  # URLs may differ only in the parts that are not shown
        opened.append(_open(source, SourceStats(name if seen[name] == 1 else f"{name} #{seen[name]}"), model_sizes))
    if len(opened) > MAX_LIVE_SOURCES and any(isinstance(source, LiveSource) for source in opened):
        raise UserError(f"one process serves up to {MAX_LIVE_SOURCES} sources beside a live one; start several")
    return opened


def _open(source: Source, stats: SourceStats, model_sizes: Sequence[Size]) -> LiveSource | Recording:
    if source.is_camera:
        from edge.stream.camera import CameraReader

        return LiveSource(stats, CameraReader(source, model_sizes), source.frame_size or LiveSource.likely_size)
    location, shown = fill_secrets(str(source.source)), public_url(str(source.source))
    if "://" in location:
        return _open_url(location, shown, stats)
    path = Path(location)
    if path.is_dir():
        return Recording(stats, path, list_images(path))
    if not path.exists():
        cure = f"for a camera, use --camera {shown}" if shown.isdecimal() else "give a video, image, folder or URL"
        raise UserError(f"{shown} does not exist; {cure}")
    return Recording(stats, path, [path] if path.suffix.lower() in IMAGE_SUFFIXES else ())


def _open_url(url: str, shown: str, stats: SourceStats) -> LiveSource | Recording:
    from edge.stream.network import is_recording, stream_pictures

    scheme, _, rest = url.strip().partition("://")
    scheme = scheme.lower()
    if scheme not in _SCHEMES or not rest:
        raise UserError(f"{shown} is not a stream's URL; give a plain path, or a URL of {', '.join(_SCHEMES)}")
    url = f"{scheme}://{rest}"
    if scheme.startswith("http") and is_recording(url):
        return Recording(stats, url)
    return LiveSource(stats, partial(stream_pictures, url))
