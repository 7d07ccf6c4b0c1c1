"""Taking the snapshot of a runner's state from its parts."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from edge.act.results import Result
from edge.detection.boxes import Detections
from edge.sources.frames import SourceStats
from edge.stream.reader import SourceReader
from edge.stream.workers import Worker
from edge.watch.state import PlaceState, SourceState
from targets.sd_notify import watchdog_seconds

if TYPE_CHECKING:
    from edge.act.counters import PlaceCounter

LOAD_SECONDS = 1800  # a TensorRT build on a small Jetson takes many minutes
_STUCK_SECONDS = 30


def find_hangs(workers: Sequence[Worker], readers: Sequence[SourceReader]) -> list[str]:
    """A worker with no frame to work on is healthy."""
    now, watchdog = time.monotonic(), watchdog_seconds()
    patience = min(_STUCK_SECONDS, watchdog / 2) if watchdog else _STUCK_SECONDS
    hangs = [f"the driver of {reader.stats.name} does not return" for reader in readers if reader.is_hung(now)]
    for worker in workers:
        if (since := worker.busy_since) and now - since > (LOAD_SECONDS if worker.loading else patience):
            return [f"the model has not answered for {now - since:.0f} s", *hangs]
    return hangs


def source_state(
    stats: SourceStats,
    found: Detections | None,
    latest: Result | None,
    counters: "Sequence[PlaceCounter]",
    class_names: Sequence[str],
) -> SourceState:
    in_view = found.class_ids.tolist() if found and stats.state != "down" else ()
    return SourceState(
        **{name: getattr(stats, name) for name in SourceState._fields if hasattr(stats, name)},
        objects=Counter(class_names[index] for index in in_view),
        places=[PlaceState(counter.name, counter.totals, counter.by_class) for counter in counters],
        latest=latest,
    )
