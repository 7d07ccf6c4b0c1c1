"""What to look at in each frame of one source: nothing, some regions, or all of it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from edge.act.matching import Box
from edge.act.settings import Points
from edge.detection.letterbox import Letterbox
from edge.sources.parts import Shares
from edge.stream.regions.changes import SETTLING_FRAMES, Changes, Thumbnail
from edge.stream.regions.merging import WASTEFUL_COST, Known
from edge.stream.regions.packing import Canvas, Packer, cost_of
from edge.stream.regions.rectangles import grown, touches

MARGIN = 4  # pixels around what has changed; rounding to the grid adds 8 on average
MOST_COST = 0.7  # of a whole frame's. Comparing, packing and second looks take the rest
_BUSY_CHANGES, _BUSY_FRAMES = SETTLING_FRAMES + 2, 10
_WASTEFUL_FRAMES = 60


class Plan(NamedTuple):
    letterbox: Letterbox
    canvases: list[Canvas] | None = None  # None for the whole frame
    changed: Sequence[Box] = ()
    untouched: Sequence[Box] = ()  # the known objects that need no look


class Planner:
    def __init__(self, packer: Packer, interval: float, masks: Callable[[], Sequence[Points]], window: Shares) -> None:
        self.packer, self._interval, self._masks, self._window = packer, interval, masks, window
        self._changes: Changes | None = None
        self._position = 0.0  # of the last whole frame
        self._owed = 0  # whole frames to look at without comparing
        self._busy = 0  # recent comparisons that ended in a whole frame, less those that did not

    @property
    def compares(self) -> bool:
        return self._owed < 2

    def plan(
        self, letterbox: Letterbox, position: float, thumbnail: Callable[[], Thumbnail], known: Callable[[], Known]
    ) -> Plan:
        """Frames come in order. `thumbnail` and `known` take time, and are called only if they are needed."""
        if not self.compares:
            self._owed -= 1
            return Plan(letterbox)
        now, masks = thumbnail(), self._masks()
        if not (self._changes and self._changes.fits(now) and self._changes.masks == masks):
            self._changes, self._owed = Changes(now, masks, self._window), SETTLING_FRAMES
        elif self._owed:
            self._owed = 0
        elif (earlier := known()).cost > WASTEFUL_COST:
            self._owed = _WASTEFUL_FRAMES
        elif (changed := self._changes.take(now, earlier.boxes)) is None:
            self._note_busy(least=SETTLING_FRAMES)
        elif not (plan := self._regions(letterbox, [*changed, *earlier.unseen], earlier.boxes)):
            self._note_busy(least=0)
        else:
            self._busy = max(self._busy - 1, 0)
            if 0 <= position - self._position < self._interval:
                return plan
        self._changes.restart(now)
        self._position = position
        return Plan(letterbox)

    def _note_busy(self, least: int) -> None:
        """While most frames are seen whole, comparing less often loses little."""
        self._busy = min(self._busy + 1, _BUSY_CHANGES)
        self._owed = _BUSY_FRAMES if self._busy == _BUSY_CHANGES else least

    def _regions(self, letterbox: Letterbox, changed: list[Box], objects: Sequence[Box]) -> Plan | None:
        if not changed:
            return Plan(letterbox, [])
        wanted, untouched = list(changed), list[Box]()
        for box in objects:
            (wanted if touches(box, changed) else untouched).append(box)
        regions = self.packer.cover((grown(box, MARGIN) for box in wanted), letterbox.canvas)
        canvases = self.packer.pack(regions, MOST_COST * cost_of(letterbox.canvas))
        if canvases and len(canvases) == 1:
            canvases = [self.packer.with_context(canvases[0], letterbox.canvas)]
        return None if canvases is None else Plan(letterbox, canvases, changed, untouched)
