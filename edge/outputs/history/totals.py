"""Carrying the counters' totals on from one run to the next."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Sequence

from edge.act.counters import PlaceCounter
from edge.act.events import Event
from edge.outputs.history.database import storable, total_name
from edge.outputs.history.store import PRESENT, PlaceKey, measure_of

_SETTLE_SECONDS = 3  # beyond a zone's delay, for what was there all along to be recognised


class Totals:
    """What the history holds or is about to. `changed` has what is not saved yet."""

    def __init__(self) -> None:
        self._counts: defaultdict[PlaceKey, Counter[tuple[str, str]]] = defaultdict(Counter)
        self._inside: Counter[tuple[str, str, str]] = Counter()  # when last watched, by source, place and class
        self.changed: dict[tuple[str, str, str, str], int] = {}

    def load(self, rows: Iterable[tuple[str, str, str, str, int]], recent: Container[PlaceKey]) -> None:
        """What was in the `recent` places may still be there."""
        for source, place, label, measure, count in rows:
            if measure == PRESENT and (source, place) in recent:
                self._inside[source, place, label] = count
            self._add(source, place, label, measure, 0 if measure == PRESENT else count)

    def _add(self, source: str, place: str, label: str, measure: str, count: int) -> None:
        counts = self._counts[source, place]
        counts[label, measure] += count
        self.changed[source, place, label, measure] = counts[label, measure]

    def touch_all(self) -> None:
        self.changed = {(*place, *key): count for place, own in self._counts.items() for key, count in own.items()}

    def to_save(self, watched: Iterable[PlaceKey], stored: Container[PlaceKey]) -> dict[tuple[str, str, str, str], int]:
        """A place that this run has not seen keeps what was present in it."""
        seen = {(storable(source), storable(name)) for source, name in watched}
        changed = self.changed.items()
        return {key: count for key, count in changed if key[:2] in seen or (key[3] != PRESENT and key[:2] in stored)}

    def restore(self, source: str, counter: PlaceCounter) -> None:
        """Set the counter's totals. What is present is for it to say."""
        place, by_class = (storable(source), storable(counter.name)), dict(counter.by_class)
        measures = {total_name(each, of_zone=PRESENT in counter.measures): each for each in counter.measures}
        for (label, name), count in list(self._counts[place].items()):
            if name == PRESENT:
                self._add(*place, label, PRESENT, by_class.get(label, {}).get(PRESENT, 0) - count)
            elif measure := measures.get(name):
                by_class[label] = by_class.get(label, dict.fromkeys(counter.measures, 0)) | {measure: count}
        counter.by_class = by_class

    def count(self, event: Event, counters: Sequence[PlaceCounter], running: float) -> bool:
        """False for an object that has only stayed in a zone over a restart, and whose entry is then taken back.

        `running` is the seconds since the source's first result.
        """
        key = storable(event.source), storable(event.place), storable(event.label)
        if event.direction is None:
            self._add(*key, PRESENT, 1 if event.type == "enter" else -1)
        if event.type == "enter" and self._inside[key] > 0:
            zone = next((each for each in counters if each.name == event.place), None)
            if zone and running < getattr(zone.place, "delay", 0) + _SETTLE_SECONDS:
                self._inside[key] -= 1
                row = zone.by_class[event.label]
                zone.by_class = zone.by_class | {event.label: row | {"entered": row["entered"] - 1}}
                return False
        self._add(*key, total_name(measure_of(event), of_zone=event.direction is None), 1)
        return True
