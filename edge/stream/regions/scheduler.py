"""One source's frames, planned and merged in order, and looked at by several workers at once.

A plan needs to know where the objects are. For a recording it takes them from a fixed number of frames before, so that
so many frames can be under way while the results never depend on timing. A live source takes the latest that it has.
"""

import threading
import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from edge.act.analysis import Analysis
from edge.act.results import Result
from edge.act.settings import Points
from edge.config import Config
from edge.detection.boxes import Detections, Floats
from edge.detection.bundle import Bundle
from edge.detection.detector import letterbox_for
from edge.detection.images import Picture
from edge.detection.letterbox import Letterbox, true_size
from edge.sources.frames import Frame, SourceStats
from edge.sources.kinds import LiveSource, Recording
from edge.sources.parts import CroppedPicture
from edge.stream.regions.changes import Thumbnail
from edge.stream.regions.hysteresis import Hysteresis
from edge.stream.regions.looking import look
from edge.stream.regions.merging import Known, Look, merge
from edge.stream.regions.packing import Packer
from edge.stream.regions.planner import Plan, Planner
from edge.stream.regions.pool import CanvasPool
from edge.stream.workers import MakeDetector, Stills, Worker, looked_at
from targets import TARGETS

_LEAST_LAG = 4  # frames


class Scheduler:
    def __init__(
        self, bundle: Bundle, planner: Planner, pool: CanvasPool, hysteresis: Hysteresis, lag: int | None
    ) -> None:
        """`lag` is None for a live source."""
        self._bundle, self._planner, self._pool, self._hysteresis, self._lag = bundle, planner, pool, hysteresis, lag
        self._turns: dict[int, int] = {}  # by frame number, which has gaps in a live source
        self._admitted = self._planned = self._merged = 0
        self._looks: dict[int, tuple[int, Look | None]] = {}  # by turn, while an earlier frame is under way
        self._recent = deque([Known()] * (lag or 1), maxlen=lag or 1)
        self._known: dict[int, Known] = {}  # by frame number, until the result is completed
        self._changed = threading.Condition()

    def admit(self, frame: Frame) -> Frame:
        """Frames come in order, and each must then reach `detect`."""
        self._turns[frame.number] = self._admitted
        self._admitted += 1
        return frame

    def detect(self, frame: Frame, worker: Worker) -> Result:
        """The frame with its regions. Its boxes come with `complete`, as they depend on the frames before."""
        turn, seen = self._turns.pop(frame.number), None
        try:
            picture, plan = self._plan(frame, turn)
            seen, share = self._look(picture, plan, worker)
        finally:
            self._merge(turn, frame.number, seen)
        if seen.regions is None:
            return Result(frame._replace(pixel_share=share), seen.found)
        regions = _in_source(np.array(seen.regions, np.float32).reshape(-1, 4), picture, plan.letterbox).tolist()
        return Result(frame._replace(reused=not regions, regions=regions, pixel_share=share), seen.found)

    def _letterbox(self, picture: Picture) -> Letterbox:
        return letterbox_for(picture.size, self._bundle.sizes, true_size(picture))

    def _plan(self, frame: Frame, turn: int) -> tuple[Picture, Plan]:
        try:
            letterbox = self._letterbox(picture := looked_at(frame))
            thumbnail = Thumbnail(picture, letterbox) if self._planner.compares else None  # it need not wait its turn
            self._wait_for(turn)
            known = partial(self._known_for, turn)
            made = (lambda: thumbnail) if thumbnail else partial(Thumbnail, picture, letterbox)
            return picture, self._planner.plan(letterbox, frame.position, made, known)
        finally:
            with self._changed:
                self._wait_for(turn)
                self._planned += 1
                self._changed.notify_all()

    def _wait_for(self, turn: int) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._planned == turn)

    def _known_for(self, turn: int) -> Known:
        with self._changed:
            if self._lag is None:
                return self._recent[-1]
            wanted = max(turn - self._lag, 0)
            self._changed.wait_for(lambda: self._merged > wanted)
            return self._recent[wanted - self._merged]

    def _look(self, picture: Picture, plan: Plan, worker: Worker) -> tuple[Look, float]:
        """Also gives the pixels that the model ran on, as a share of a whole frame's."""
        if plan.canvases == []:
            return Look(Detections.empty(), (), cost=0), 0
        seen, cost, share = None, None, 0.0
        if plan.canvases:
            loading = None if self._lag is None else worker.while_loading
            least = worker.selection.conf
            selection = replace(worker.selection, conf=min(least, self._hysteresis.low))
            detect = partial(self._pool.detect, selection=selection, threads=worker.threads, loading=loading)
            worker.busy_since = time.monotonic()
            seen, cost, share = look(picture, plan, self._planner.packer, detect, least)
        if seen:
            return seen, share
        found = worker.detect_whole(picture)
        return Look(replace(found, xyxy=plan.letterbox.to_canvas(found.xyxy)), cost=cost and cost + 1), share + 1

    def _merge(self, turn: int, number: int, seen: Look | None) -> None:
        with self._changed:
            self._looks[turn] = number, seen
            while self._merged in self._looks:
                (number, seen), known = self._looks.pop(self._merged), self._recent[-1]
                if seen:
                    known = self._known[number] = merge(known, seen, self._hysteresis)
                self._recent.append(known)
                self._merged += 1
            self._changed.notify_all()

    def complete(self, result: Result) -> Result:
        """Results come in order."""
        frame, picture = result.frame, looked_at(result.frame)
        found, _, carried, *_ = self._known.pop(frame.number)
        xyxy = _in_source(found.xyxy, picture, self._letterbox(picture))
        found = Detections(xyxy, found.scores, found.class_ids, self._bundle.class_names)
        return Result(frame._replace(carried=carried), found)


def _in_source(xyxy: Floats, picture: Picture, letterbox: Letterbox) -> Floats:
    xyxy = letterbox.to_source(xyxy)
    return xyxy + picture.offset if isinstance(picture, CroppedPicture) else xyxy


def _blind_spots(analyses: Mapping[SourceStats, Analysis], stats: SourceStats) -> Sequence[Points]:
    """The page can change them, and replace the analysis."""
    return analyses[stats].blind_spots if analyses else ()


def open_schedulers(
    config: Config,
    bundle: Bundle,
    sources: Sequence[LiveSource | Recording],
    analyses: Mapping[SourceStats, Analysis],
    make: MakeDetector,
    workers: int,
) -> tuple[Stills, CanvasPool]:
    packer = Packer.of(bundle, TARGETS[config.runtime or bundle.target].canvases)
    pool, hysteresis, schedulers = CanvasPool(make, workers), Hysteresis.of(bundle, config.conf, config.iou), {}
    for source in sources:
        stats, lag = source.stats, None if isinstance(source, LiveSource) else max(_LEAST_LAG, workers)
        planner = Planner(
            packer, config.still_interval, partial(_blind_spots, analyses, stats), stats.crop or (0, 0, 1, 1)
        )
        schedulers[stats] = Scheduler(bundle, planner, pool, hysteresis, lag)
    return schedulers, pool
