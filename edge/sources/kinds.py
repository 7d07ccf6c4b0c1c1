"""The two kinds of source: live ones, and recordings."""

import time
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from edge.detection.images import Picture
from edge.detection.shapes import Size
from edge.sources.frames import Frame, SourceStats
from edge.sources.pictures import FilePicture

if TYPE_CHECKING:  # a run on images does not wait for PyAV to load
    from edge.sources.address import Address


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
    location: "Path | Address | None"  # None for a program's own frames
    images: Sequence[Path] = ()

    def frames(self, decoder_threads: int = 1) -> Iterator[Frame]:
        stats = self.stats
        stats.is_video = not self.images
        stats.come_up()
        try:
            for number, (name, position, picture) in enumerate(self._pictures(decoder_threads)):
                stats.captured += 1
                yield Frame(name, number, time.time(), position, picture, stats)
        finally:
            stats.state = "ended"

    def _pictures(self, threads: int) -> Iterator[tuple[str, float, Picture]]:
        if self.images:
            for number, path in enumerate(self.images):
                yield self.stats.name if path == self.location else str(path), number, FilePicture(path)
        elif self.location:
            from edge.sources.video import video_pictures

            for picture in video_pictures(self.location, threads, self.stats.name, self.stats.packets):
                yield self.stats.name, picture.position, picture
