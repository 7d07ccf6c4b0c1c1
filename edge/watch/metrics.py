"""Prometheus metrics. They are taken from the state at each scrape, so they cost a frame nothing."""

from collections.abc import Iterator

from prometheus_client import CollectorRegistry, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.exposition import choose_encoder
from prometheus_client.registry import Collector

from edge.watch.state import State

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


class _StateCollector(Collector):
    def __init__(self, state: State) -> None:
        self._state = state

    def collect(self) -> Iterator[Metric]:
        state = self._state
        yield _family("healthy", "Whether /health answers 200", [], [([], not state.problems)])
        yield _family("info", "What runs", ["version", "model"], [([state.version, state.model], 1)])
        yield from self._sources()
        yield from self._places()
        lost: Rows = [([name.lstrip("-").lower()], count) for name, count in state.lost.items()]
        yield _family("output_lost_total", "Results or events that an output could not take", ["output"], lost)
        if broker := state.broker:
            yield _family("mqtt_connected", "Whether the broker is connected", [], [([], broker.connected)])
            yield _family("mqtt_waiting_events", "Events in the queue", [], [([], broker.waiting)])

    def _sources(self) -> Iterator[Metric]:
        sources, labels = self._state.sources, ["source"]
        yield _family("source_up", "Whether it gives results", labels, [([s.name], s.state == "up") for s in sources])
        yield _family("frames_per_second", "Results a second, lately", labels, [([s.name], s.fps) for s in sources])
        ages: Rows = [([s.name], s.latency) for s in sources]
        yield _family("latency_seconds", "Median time from capture to result, lately", labels, ages)
        shares: Rows = [([s.name], s.pixel_share) for s in sources]
        yield _family("pixel_ratio", "Share of the frames' pixels that the model ran on, lately", labels, shares)
        for field, (name, text) in _SOURCE_COUNTERS.items():
            yield _family(f"{name}_total", text, labels, [([s.name], getattr(s, field)) for s in sources])
        objects: Rows = [([s.name, label], n) for s in sources for label, n in s.objects.items()]
        yield _family("objects", "Objects in the latest frame", ["source", "class"], objects)

    def _places(self) -> Iterator[Metric]:
        labels, present, events = ["source", "place", "class"], Rows(), Rows()
        for source in self._state.sources:
            for place in source.places:
                for label, counts in place.classes.items():
                    names = [source.name, place.name, label]
                    present += [(names, value) for measure, value in counts.items() if measure == "present"]
                    events += [([*names, measure], value) for measure, value in counts.items() if measure != "present"]
        yield _family("zone_objects", "Objects in a zone", labels, present)
        yield _family(
            "events_total", "Objects that entered or left a zone, or crossed a line", [*labels, "way"], events
        )


def scrape(state: State, accept: str) -> tuple[str, bytes]:
    """The content type and body for a request with this Accept header."""
    registry = CollectorRegistry()
    registry.register(_StateCollector(state))
    ProcessCollector(registry=registry)
    encode, content_type = choose_encoder(accept)
    return content_type, encode(registry)
