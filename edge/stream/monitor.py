"""Taking the snapshot of a runner's state from its parts."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from edge.act.results import Result
from edge.detection.boxes import Detections
from edge.outputs.delivery import AnyOutput, BackgroundOutput
from edge.sources.frames import SourceStats
from edge.stream.reader import SourceReader
from edge.stream.workers import Worker
from edge.watch.state import MODEL_STUCK, PlaceState, SourceState
from targets.sd_notify import watchdog_seconds

if TYPE_CHECKING:
    from edge.act.counters import PlaceCounter

LOAD_SECONDS = 3600  # a first start on a small Jetson takes up to three TensorRT builds, of many minutes each
_STUCK_SECONDS = 30
STALLED_SECONDS = 15  # without a result, although frames arrive


def _stall(stats: SourceStats, now: float) -> str:
    """Why a source that is up gives no results, if it gives none."""
    if stats.state != "up" or not stats.result_at or now - stats.result_at < STALLED_SECONDS:
        return ""
    if now - stats.damaged_at < STALLED_SECONDS:
        cause = "its frames cannot be decoded; check the camera, its cable and its power"
    else:
        cause = "the machine is overloaded, or whatever takes the results is stuck"
    return f"no result for {now - stats.result_at:.0f} s: {cause}"


def _blockage(output: AnyOutput, now: float) -> str:
    since = output.busy_since if isinstance(output, BackgroundOutput) else None
    if since and now - since > STALLED_SECONDS:
        return f"{output.name} has taken no result for {now - since:.0f} s; check its reader or its disk"
    return ""


def output_problems(outputs: Sequence[AnyOutput]) -> list[str]:
    now = time.monotonic()
    stopped = [f"{o.name} has stopped: {o.stopped}" for o in outputs if o.stopped]
    return [*filter(None, (_blockage(output, now) for output in outputs)), *stopped]


def find_stoppage(sources: Sequence[SourceStats], outputs: Sequence[AnyOutput]) -> list[str]:
    """A hang in which no result at all gets out. While some do, a restart would only cost those as well."""
    now, working = time.monotonic(), [stats for stats in sources if stats.state == "up"]
    if working and all(_stall(stats, now) for stats in working):
        return ["frames arrive, but no source gives results"]
    if outputs and all(_blockage(output, now) for output in outputs):
        return ["no output takes results"]
    return []


def find_hangs(workers: Sequence[Worker], readers: Sequence[SourceReader]) -> list[str]:
    """A worker with no frame to work on is healthy."""
    now, watchdog = time.monotonic(), watchdog_seconds()
    patience = min(_STUCK_SECONDS, watchdog / 2) if watchdog else _STUCK_SECONDS
    hangs = [f"the driver of {reader.stats.name} does not return" for reader in readers if reader.is_hung(now)]
    for worker in workers:
        if (since := worker.busy_since) and now - since > (LOAD_SECONDS if worker.loading else patience):
            return [f"{MODEL_STUCK} for {now - since:.0f} s", *hangs]
    return hangs


def source_state(
    stats: SourceStats,
    found: Detections | None,
    latest: Result | None,
    counters: "Sequence[PlaceCounter]",
    class_names: Sequence[str],
) -> SourceState:
    figures = {name: getattr(stats, name) for name in SourceState._fields if hasattr(stats, name)}
    if stall := _stall(stats, now := time.monotonic()):
        figures |= {"state": "stalled", "problem": stall}
    in_view = found.class_ids.tolist() if found and figures["state"] not in ("down", "stalled") else ()
    return SourceState(
        **figures,
        objects=Counter(class_names[index] for index in in_view),
        places=[PlaceState(counter.name, counter.totals, counter.by_class, counter.since) for counter in counters],
        latest=latest,
        idle=now - (stats.result_at or now),
    )
