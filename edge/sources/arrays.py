"""Frames that a program hands to the runner."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from edge.detection.images import ArrayPicture, Picture
from edge.detection.inputs import Image, as_picture
from edge.sources.frames import USUAL_FPS
from edge.sources.kinds import Recording


@dataclass(frozen=True, eq=False)
class GivenFrames(Recording):
    """Read like a video: in order, a little ahead, and with none dropped."""

    given: Iterable[Image] = field(default=(), repr=False)
    fps: float | None = None
    rgb: bool = False

    def _pictures(self, threads: int) -> Iterator[tuple[str, float, Picture]]:
        self.stats.is_video = self.fps is not None
        for number, image in enumerate(self.given):
            pixels = as_picture(image, rgb=self.rgb).bgr().copy()  # a camera's library may fill one buffer again
            yield self.stats.name, number / (self.fps or USUAL_FPS), ArrayPicture(pixels)
