"""What flows through the pipeline, and the figures kept for each source."""

import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from edge.detection.images import Picture

if TYPE_CHECKING:
    from edge.sources.packets import PacketBuffer

USUAL_FPS = 30  # of frames that a program hands over without their times
_RECENT_SECONDS = 5


@dataclass(eq=False)
class SourceStats:
    name: str
    state: Literal["connecting", "up", "down", "ended"] = "connecting"
    problem: str = ""  # why it is down
    captured: int = 0
    detected: int = 0
    reused: int = 0  # of those, results taken from an earlier frame
    dropped: int = 0  # frames that a newer one replaced before a worker was free
    unread: int = 0  # results that a newer one replaced before the consumer came
    damaged: int = 0  # images that could not be decoded
    outages: int = 0
    is_video: bool = False  # whether a frame's position is its time in a recording
    heard_at: float = field(default_factory=time.monotonic)  # when its last frame came, decoded or not
    result_at: float | None = None  # when the consumer took its last result; before any, when it came up
    damaged_at: float = 0
    crowded: bool = False  # whether its frames wait so long behind other sources' that few are worth decoding
    packets: "PacketBuffer | None" = field(default=None, repr=False)  # for its reader to fill, if clips are on
    crop: tuple[float, float, float, float] | None = None  # the part to look at, as shares of the picture
    _recent: deque[tuple[float, float, float]] = field(default_factory=lambda: deque(maxlen=256), repr=False)

    def come_up(self) -> None:
        self.result_at = self.result_at or time.monotonic()
        self.state, self.problem = "up", ""

    def count_skipped(self) -> None:
        """Note a frame that was dropped without being decoded."""
        self.captured, self.dropped, self.heard_at = self.captured + 1, self.dropped + 1, time.monotonic()

    def count_result(self, frame: "Frame") -> None:
        self.detected += 1
        self.reused += frame.reused
        self._recent.append((time.monotonic(), time.time() - frame.time, frame.pixel_share))

    def _latest(self) -> list[tuple[float, float, float]]:
        since = time.monotonic() - _RECENT_SECONDS
        return [entry for entry in self._recent.copy() if entry[0] > since]

    @property
    def fps(self) -> float:
        """Results a second, over the last few seconds."""
        latest = self._latest()
        return (len(latest) - 1) / max(latest[-1][0] - latest[0][0], 1e-6) if latest else 0.0

    @property
    def latency(self) -> float:
        """Median seconds from capture to result, over the last few seconds."""
        ages = sorted(age for _, age, _ in self._latest())
        return ages[len(ages) // 2] if ages else 0.0

    @property
    def pixel_share(self) -> float:
        """The share of its frames' pixels that the model ran on, over the last few seconds."""
        shares = [share for _, _, share in self._latest()]
        return sum(shares) / len(shares) if shares else 1.0


class Frame(NamedTuple):
    source: str  # its name; for a folder, the image's path
    number: int  # from 0; a gap shows dropped frames
    time: float  # of capture, in seconds since 1970; for a file, of reading
    position: float  # seconds on the source's own clock, which never jumps back
    picture: Picture
    stats: SourceStats  # of the source that it came from
    reused: bool = False  # whether its detections are those of an earlier frame
    regions: Sequence[Sequence[float]] | None = None  # the boxes that the model looked in; None if it saw everything
    carried: frozenset[int] = frozenset()  # which of the model's boxes, before any filter, are an earlier frame's
    pixel_share: float = 1.0  # the model ran on this share of a whole frame's pixels
