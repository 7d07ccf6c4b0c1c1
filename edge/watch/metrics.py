"""Prometheus metrics. They are read from the runner at each scrape, so they cost a frame nothing."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from edge.watch.status import objects_in_view, problems

if TYPE_CHECKING:
    from edge.stream.runner import Runner

_SOURCE_COUNTERS = {
    "captured": ("frames_captured", "Frames that the source delivered"),
    "detected": ("frames_processed", "Frames that have a result"),
    "reused": ("frames_reused", "Results that were reused because the scene was still"),
    "dropped": ("frames_dropped", "Frames that a newer one replaced before a worker was free"),
    "damaged": ("frames_damaged", "Frames that could not be decoded"),
    "outages": ("source_outages", "Times that the source went down"),
}
Rows = list[tuple[list[str], float]]


def _family(name: str, text: str, labels: list[str], rows: Rows) -> Metric:
    kind = CounterMetricFamily if name.endswith("_total") else GaugeMetricFamily
    family = kind(f"edge_yolo_{name}", text, labels=labels)
    for values, value in rows:
        family.add_metric(values, value)
    return family


class _RunnerCollector(Collector):
    def __init__(self, runner: "Runner") -> None:
        self._runner = runner

    def collect(self) -> Iterator[Metric]:
        runner = self._runner
        yield _family("healthy", "Whether /health answers 200", [], [([], not problems(runner))])
        yield from self._sources()
        yield from self._places()
        lost: Rows = [([output.name.lstrip("-").lower()], output.lost) for output in runner.outputs]
        yield _family("output_lost_total", "Results or events that an output could not take", ["output"], lost)
        if publisher := runner.publisher:
            yield _family("mqtt_connected", "Whether the broker is connected", [], [([], publisher.connected)])
            yield _family("mqtt_waiting_events", "Events in the queue", [], [([], len(publisher.waiting))])

    def _sources(self) -> Iterator[Metric]:
        runner, sources, labels = self._runner, self._runner.stats, ["source"]
        yield _family("source_up", "Whether frames arrive", labels, [([s.name], s.state == "up") for s in sources])
        yield _family("frames_per_second", "Results a second, lately", labels, [([s.name], s.fps) for s in sources])
        ages: Rows = [([s.name], s.latency) for s in sources]
        yield _family("latency_seconds", "Median time from capture to result, lately", labels, ages)
        for field, (name, text) in _SOURCE_COUNTERS.items():
            yield _family(f"{name}_total", text, labels, [([s.name], getattr(s, field)) for s in sources])
        objects: Rows = [([s.name, label], n) for s in sources for label, n in objects_in_view(runner, s).items()]
        yield _family("objects", "Objects in the latest frame", ["source", "class"], objects)

    def _places(self) -> Iterator[Metric]:
        labels, present, events = ["source", "place", "class"], Rows(), Rows()
        for stats, counters in self._runner.counters.items():
            for counter in counters:
                for label, counts in counter.by_class.items():
                    names = [stats.name, counter.name, label]
                    present += [(names, value) for measure, value in counts.items() if measure == "present"]
                    events += [([*names, measure], value) for measure, value in counts.items() if measure != "present"]
        yield _family("zone_objects", "Objects in a zone", labels, present)
        yield _family(
            "events_total", "Objects that entered or left a zone, or crossed a line", [*labels, "way"], events
        )


def scrape(runner: "Runner", accept: str) -> tuple[str, bytes]:
    """The content type and body for a request with this Accept header."""
    registry = CollectorRegistry()
    registry.register(_RunnerCollector(runner))
    ProcessCollector(registry=registry)
    encode, content_type = choose_encoder(accept)
    return content_type, encode(registry)
