"""A runner's state as plain data, for the page and the health check."""

import time
from collections import Counter
from typing import TYPE_CHECKING, Any

from edge.stream.frames import SourceStats

if TYPE_CHECKING:
    from edge.stream.runner import Runner

_STUCK_SECONDS = 30


def problems(runner: "Runner") -> list[str]:
    """Why detection is not working. A dead broker or a full disk is not among them, as detection goes on."""
    found = [] if runner.ready else ["the model is loading"]
    overdue = time.monotonic() - _STUCK_SECONDS
    if any((since := worker.busy_since) and since < overdue and not worker.loading for worker in runner.workers):
        found.append(f"the model has not answered for {_STUCK_SECONDS} s")
    for stats in runner.stats:
        if stats.state == "down" or (runner.is_live and stats.state == "connecting"):
            found.append(f"{stats.name} is {stats.state}: {stats.problem or 'no frame yet'}")
    return found


def warnings(runner: "Runner") -> list[str]:
    found = [f"{output.name} lost {output.lost}" for output in runner.outputs if output.lost]
    if (publisher := runner.publisher) and not publisher.connected:
        found.append(f"MQTT is down, and {len(publisher.waiting)} events wait: {publisher.problem or 'connecting'}")
    return found


def objects_in_view(runner: "Runner", stats: SourceStats) -> Counter[str]:
    result = runner.latest.get(stats) if stats.state != "down" else None
    return Counter(runner.class_names[index] for index in (result.detections.class_ids.tolist() if result else ()))


def describe(runner: "Runner", stats: SourceStats) -> dict[str, Any]:
    figures = ("name", "state", "problem", "fps", "latency", "detected", "dropped", "reused")
    places = [{"name": c.name, "totals": c.totals, "classes": c.by_class} for c in runner.counters.get(stats, ())]
    return {key: getattr(stats, key) for key in figures} | {"objects": objects_in_view(runner, stats), "places": places}
