"""Tracks, zones and lines behind one object, for the runner and for a program's own frames."""

import math
import threading
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from edge.act.analysis import Analysis
from edge.act.counters import Moment
from edge.act.filters import DetectionFilter, chosen_ids, limits_by_class
from edge.act.lines import line_counters
from edge.act.results import Result
from edge.act.settings import WHOLE_PICTURE, Line, Mask, Shape, Threshold, Zone
from edge.act.tracking import Tracks
from edge.act.zones import zone_counters
from edge.detection.boxes import NO_TRACK, Detections
from edge.detection.images import Picture
from edge.detection.inputs import BorrowedPicture, Image, as_picture, keep_for_plotting
from edge.detection.shapes import Size
from edge.sources.frames import USUAL_FPS, Frame, SourceStats
from targets.errors import UserError, require_range
from targets.runtime import Pixels

_MOST_UNNAMED_CLASSES = 10_000


class Tracker(Analysis):
    """Follows the objects of one camera or video from frame to frame, and counts them at zones and lines.

    `class_names` default to those of the first detections. A box that scores `conf` or less can continue a track, but
    is not reported. A hidden object is remembered for `memory` seconds. `name` is the source of results and events.
    """

    # If so, `analyse` leaves detections as an untracked run does, until there are zones or lines.
    only_for_events = False

    def __init__(
        self,
        class_names: Sequence[str] = (),
        *,
        zones: Sequence[Zone] = (),
        lines: Sequence[Line] = (),
        masks: Sequence[Mask] = (),
        thresholds: Sequence[Threshold] = (),
        fps: float | None = None,
        conf: float = 0,
        memory: float = 2,
        name: str = "frames",
    ) -> None:
        require_range("fps", fps, 0.001, 10_000)
        require_range("conf", conf, 0, 1)
        require_range("memory", memory, 0.1, 60)
        self._thresholds, self._conf, self._turn = thresholds, conf, threading.Lock()
        self._fps, self._tracks, self._stats = fps, Tracks(memory), SourceStats(name)
        self._position = -math.inf
        self.class_names: Sequence[str] = ()
        self.rearrange(zones, lines, masks)
        if len(class_names):
            self._set_up(class_names)

    def rearrange(self, zones: Sequence[Zone] = (), lines: Sequence[Line] = (), masks: Sequence[Mask] = ()) -> None:
        """Replace the zones, lines and masks, from any thread. Tracks carry on, and so do the totals under a name."""
        if len({place.name for place in (*zones, *lines)}) < len(zones) + len(lines):
            raise UserError(f"two zones or lines of {self._stats.name} have the same name; give each its own")
        if len(self.class_names):
            shapes: list[Shape] = [*zones, *lines, *masks]
            for shape in shapes:
                chosen_ids(shape.classes, self.class_names)  # refuse a wrong class before anything has changed
        with self._turn:
            self._zones, self._lines, self._masks = zones, lines, masks
            if len(self.class_names):
                self._set_up(self.class_names)

    def _set_up(self, class_names: Sequence[str]) -> None:
        limits = limits_by_class(self._conf, self._thresholds, class_names)
        super().__init__(DetectionFilter(limits, self._masks, class_names))
        zones = zone_counters(self._zones, class_names, self.counters)
        self.counters, self.class_names = [*zones, *line_counters(self._lines, class_names, self.counters)], class_names

    @property
    def counts(self) -> dict[str, dict[str, int]]:
        """The totals of each zone and line, by its name."""
        return {counter.name: counter.totals for counter in self.counters}

    def update(
        self,
        boxes: Detections | ArrayLike,
        image: Image | None = None,
        *,
        size: tuple[int, int] | None = None,
        position: float | None = None,
        rgb: bool = False,
    ) -> Result:
        """Take the next frame's boxes, also when there are none.

        They are `Detections`, or rows of x1, y1, x2, y2 in pixels, and perhaps score and class. Unless they are from a
        `Detector`, give their `image`, or its `size` as width and height. `position` is the frame's time in seconds.
        """
        found = _checked(boxes)
        picture = _picture_of(found, image, size, rgb)
        if not self.class_names:
            self._set_up(found.class_names or self._numbers_as_names())
        if found and not 0 <= found.class_ids.min() <= found.class_ids.max() < len(self.class_names):
            raise UserError(f"class numbers must be from 0 to {len(self.class_names) - 1}; check class_names")
        frame = self._next_frame(picture, position)
        return self._follow(frame, replace(found, class_names=self.class_names, picture=picture), keep_doubles=True)

    def plot(self, result: Result, *, rgb: bool = False) -> Pixels:
        """A copy of the frame with its boxes, and the zones, lines and masks."""
        return result.detections.plot(self.draw_places(result.frame.picture.bgr())[..., :: -1 if rgb else 1], rgb=rgb)

    def _numbers_as_names(self) -> list[str]:
        tables: list[Zone | Line | Mask | Threshold] = [*self._zones, *self._lines, *self._masks, *self._thresholds]
        if any(not str(each).isdecimal() for table in tables for each in table.classes or ()):
            raise UserError("these boxes come without class names; give Tracker the detector's class_names")
        return list(map(str, range(_MOST_UNNAMED_CLASSES)))

    def _next_frame(self, picture: Picture, position: float | None) -> Frame:
        stats = self._stats
        stats.is_video = position is not None or self._fps is not None
        if self._zones and not stats.is_video:
            raise UserError("zones need the time of each frame; give Tracker the fps, or update the frame's position")
        position = stats.captured / (self._fps or USUAL_FPS) if position is None else float(position)
        if not (math.isfinite(position) and position >= self._position):
            raise UserError(f"position {position} does not follow the last frame's; use a new Tracker for each video")
        self._position, stats.captured = position, stats.captured + 1
        return Frame(stats.name, stats.captured - 1, time.time(), position, picture, stats)

    def analyse(self, result: Result) -> Result:
        hides = self.only_for_events and all(counter.place.points is WHOLE_PICTURE for counter in self.counters)
        result = self._follow(result.frame, result.detections, keep_doubles=hides)
        return result._replace(detections=replace(result.detections, track_ids=None)) if hides else result

    def _follow(self, frame: Frame, found: Detections, *, keep_doubles: bool) -> Result:
        """A double is a box that is also there under a better class. It gets no id."""
        stats, size = frame.stats, frame.picture.size
        sightings = self._filter(found, size)
        seen, ended = self._tracks.update(sightings, frame.position, frame.regions, frame.carried)
        now = Moment(stats.name, frame.number, frame.time, frame.position, size, stats.is_video)
        with self._turn:
            events = tuple(event for counter in self.counters for event in counter.update(now, seen, ended))
        ids = {track.latest.row: track.id for track in seen}
        rows = [each.row for each in sightings if each.strong and (keep_doubles or each.row in ids)]
        if len(rows) < len(found):
            is_head = not rows or rows[-1] < len(rows)  # as it mostly is, and a slice is quicker
            found = found[: len(rows)] if is_head else found[rows]
        shown = np.array([ids.get(row, NO_TRACK) for row in rows], np.int64)
        found = Detections(found.xyxy, found.scores, found.class_ids, self.class_names, shown, found.picture)
        return Result(frame, found, events)


def _picture_of(found: Detections, image: Image | None, size: tuple[int, int] | None, rgb: bool) -> Picture:
    if image is not None:
        keep_for_plotting(image)
        return BorrowedPicture(image, as_picture(image).size, rgb)
    if size is not None:
        if len(size) != 2 or min(size) < 1:
            raise UserError(f"size {size} is not understood; give the image's width and height")
        return BorrowedPicture(None, Size(*map(int, size)))
    if found.picture is None:
        raise UserError("these boxes come without their image; give update the image, or size=(width, height)")
    return found.picture


def _checked(boxes: Detections | ArrayLike) -> Detections:
    found = boxes if isinstance(boxes, Detections) else Detections.empty()
    try:
        if found is boxes:
            boxes = np.column_stack([np.reshape(found.xyxy, (-1, 4)), found.scores, found.class_ids])
        rows = np.array(boxes, np.float32)
    except (TypeError, ValueError):
        rows = None
    if rows is None or (rows.size and rows.shape[1:] not in ((4,), (5,), (6,))):
        raise UserError("these boxes are not understood; give rows of x1, y1, x2, y2, and perhaps score and class")
    if not rows.size:
        rows = np.zeros((0, 6), np.float32)
    scores = rows[:, 4] if rows.shape[1] > 4 else np.ones(len(rows), np.float32)
    classes = rows[:, 5] if rows.shape[1] > 5 else np.zeros(len(rows))
    if not np.isfinite(rows).all() or (rows[:, 2:4] < rows[:, :2]).any():
        raise UserError("a box has no finite corners, or ends before it starts; give x1, y1, x2, y2, not its width")
    if ((scores < 0) | (scores > 1) | (classes % 1 != 0)).any():
        raise UserError("a box's fifth value must be a score from 0 to 1, and its sixth a class number; reorder them")
    return replace(found, xyxy=rows[:, :4], scores=scores, class_ids=classes.astype(np.int64))
