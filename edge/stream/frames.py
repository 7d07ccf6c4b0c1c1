"""What flows through the pipeline, and the figures kept for each source."""

import time
from collections import deque
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple

from edge.boxes import Detections, Indices
from edge.images import Picture

if TYPE_CHECKING:
    from edge.act.events import Event

_RECENT_SECONDS = 5


class Gate:
    """Decides which of a source's frames the model sees. This one lets all through."""

    def screen(self, frame: "Frame") -> "Frame":
        """The frame, marked as reused if it needs no pass. Frames come in order, or nearly so."""
        return frame

    def complete(self, result: "Result") -> "Result":
        """The result, with the detections that it reuses. Results come in order."""
        return result


@dataclass(eq=False)
class SourceStats:
    name: str
    state: Literal["connecting", "up", "down", "ended"] = "connecting"
    problem: str = ""  # why it is down
    captured: int = 0
    detected: int = 0
    reused: int = 0  # of those, results that the gate reused
    dropped: int = 0  # frames that a newer one replaced before a worker was free
    unread: int = 0  # results that a newer one replaced before the consumer came
    damaged: int = 0  # images that could not be decoded
    outages: int = 0
    objects: int = 0  # in the latest result that was delivered
    gate: Gate = field(default_factory=Gate, repr=False)
    _recent: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=256), repr=False)

    def finish(self, result: "Result") -> "Result":
        """Complete and count the source's next result."""
        result = self.gate.complete(result)
        self.detected += 1
        self.reused += result.frame.reused
        self._recent.append((time.monotonic(), time.time() - result.frame.time))
        return result

    def _latest(self) -> list[tuple[float, float]]:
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
        ages = sorted(age for _, age in self._latest())
        return ages[len(ages) // 2] if ages else 0.0


class Frame(NamedTuple):
    source: str  # its name; for a folder, the image's path
    number: int  # from 0; a gap shows dropped frames
    time: float  # of capture, in seconds since 1970; for a file, of reading
    position: float  # seconds on the source's own clock, which never jumps back
    picture: Picture
    stats: SourceStats  # of the source that it came from
    reused: bool = False  # whether its detections are those of an earlier frame


class Result(NamedTuple):
    frame: Frame
    detections: Detections
    track_ids: Indices | None = None  # one for each detection, when tracking is on
    events: "tuple[Event, ...]" = ()
