"""Writing the history's database. One thread at a time uses it."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from edge.act.events import Event
from edge.outputs.history.clock import Clock
from edge.outputs.history.database import SLOT, open_to_write, storable

PlaceKey = tuple[str, str]  # the source's name, and the zone's or line's
PRESENT = "present"  # the one measure that is no sum of events
DEFAULT_CAP = 10**9
_PAGE = 4096
_FEWEST_EVENTS = 100  # are kept while there are counts to delete
_IN_COLUMNS = ("source", "place", "label", "time", "duration")
_COUNT = f"""
    INSERT INTO counts
    SELECT CAST(time / {SLOT} AS INTEGER), series, measure, :sign * count(*), :sign * total(duration), max(duration)
    FROM events WHERE id > :after GROUP BY 1, 2, 3
    ON CONFLICT DO UPDATE SET count = count + excluded.count, stayed = stayed + excluded.stayed,
        longest = max(longest, excluded.longest)
"""


class Entry(NamedTuple):
    event: Event
    tick: float
    picture: int | None = None  # these two are numbers of files
    clip: int | None = None
    clip_position: float | None = None


@dataclass(eq=False)
class Span:
    """Ticks between which a place was watched without a break."""

    place: PlaceKey
    measures: tuple[str, ...]
    first: float
    last: float


def measure_of(event: Event) -> str:
    return event.direction or {"enter": "entered", "leave": "left"}[event.type]


class Store:
    """`cap` is the bytes of the whole folder, which it remembers. The database takes up to half."""

    def __init__(self, path: Path, cap: int | None) -> None:
        self._database = database = open_to_write(path)
        try:
            self.settings = dict(database.execute("SELECT name, value FROM settings"))
            self.cap: int = cap or self.settings.get("cap", DEFAULT_CAP)
            self._log_bytes = min(self.cap // 16, 4 << 20)
            database.execute(f"PRAGMA wal_autocheckpoint = {self._log_bytes // _PAGE}")
            database.execute(f"PRAGMA journal_size_limit = {self._log_bytes}")
            self.clock = Clock(self.settings.get("ended", 0))  # the last time of the run before this one
            self._before = {table: self._last_id(table) for table in ("events", "spans", "places")}
            database.create_function("time_of", 1, self.clock.time_of)
            self._rows: dict[Span, int] = {}
            self._is_misdated = False
            self.size = self._size()
        except BaseException:
            database.close()
            raise

    def _value(self, query: str, *values: object) -> Any:
        return (self._database.execute(query, values).fetchone() or [None])[0]

    def _last_id(self, table: str) -> int:
        return self._value(f"SELECT max(id) FROM {table}") or 0

    def totals(self) -> list[tuple[str, str, str, str, int]]:
        """Rows of source, place, label, measure and count."""
        return self._database.execute(
            "SELECT source, name, label, measure, count FROM totals"
            " JOIN series ON series.id = series JOIN places ON places.id = place"
        ).fetchall()

    def since(self) -> dict[PlaceKey, float]:
        return {(row[0], row[1]): row[2] for row in self._database.execute("SELECT source, name, since FROM places")}

    def watched_after(self, time: float) -> set[PlaceKey]:
        query = "SELECT source, name FROM places WHERE id IN (SELECT place FROM spans WHERE last > ?)"
        return set(self._database.execute(query, [time]))

    def save(
        self,
        entries: Iterable[Entry],
        spans: Mapping[Span, float],
        totals: Mapping[tuple[str, str, str, str], int],
        last_file: int,
    ) -> None:
        """All or nothing. `spans` gives the last tick of each, and has every span that is still open."""
        self._is_misdated |= self.clock.has_stepped()
        with self._database as database:
            if self._is_misdated:
                self._date_again()
            rows = {span: self._save_span(span, last) for span, last in spans.items()}
            before = self._last_id("events")
            database.executemany("INSERT INTO events VALUES (NULL,?,?,?,?,?,?,?,?,?)", list(map(self._row, entries)))
            database.execute(_COUNT, {"sign": 1, "after": before})
            changed = [(self._series(*key[:3]), key[3], count) for key, count in totals.items()]
            database.executemany("REPLACE INTO totals VALUES (?, ?, ?)", changed)
            settings = {"cap": self.cap, "last_file": last_file}
            ended = {"ended": self.clock.time_of(max(spans.values()))} if spans else {}
            database.executemany("REPLACE INTO settings VALUES (?, ?)", (settings | ended).items())
        self._rows, self._is_misdated = rows, False

    def _save_span(self, span: Span, last: float) -> int:
        execute, ticks = self._database.execute, (span.first, last)
        if row := self._rows.get(span):
            execute(
                "UPDATE spans SET last = time_of(:last), last_tick = :last WHERE id = :id", {"last": last, "id": row}
            )
            return row
        names = tuple(map(storable, span.place))
        measures = json.dumps([each for each in span.measures if each != PRESENT])
        execute(
            "INSERT INTO places VALUES (NULL, ?, ?, ?, time_of(?), ?)"
            " ON CONFLICT DO UPDATE SET measures = excluded.measures",
            (*names, measures, span.first, span.first),
        )
        query = "INSERT INTO spans SELECT NULL, id, time_of(?), time_of(?), ?, ? FROM places WHERE source=? AND name=?"
        return execute(query, (*ticks, *ticks, *names)).lastrowid or 0

    def _series(self, source: str, place: str, label: str) -> int | None:
        own = self._value("SELECT id FROM places WHERE source = ? AND name = ?", storable(source), storable(place))
        key = own, storable(label)
        found: int | None = self._value("SELECT id FROM series WHERE place IS ? AND label = ?", *key)
        return found or self._database.execute("INSERT INTO series VALUES (NULL, ?, ?)", key).lastrowid

    def _row(self, entry: Entry) -> tuple[object, ...]:
        event, time = entry.event, self.clock.time_of(entry.tick)
        time = event.time if abs(time - event.time) < 0.05 else time  # to the digit what other outputs say
        details = {key: value for key, value in event.to_dict().items() if key not in _IN_COLUMNS}
        what = self._series(event.source, event.place, event.label), measure_of(event), event.duration
        files = entry.picture, entry.clip, entry.clip_position
        return time, entry.tick, *what, *files, json.dumps(details, separators=(",", ":"))

    def _date_again(self) -> None:
        execute, before = self._database.execute, self._before
        execute(_COUNT, {"sign": -1, "after": before["events"]})
        execute("DELETE FROM counts WHERE count <= 0")
        execute("UPDATE events SET time = time_of(tick) WHERE id > :events", before)
        execute(_COUNT, {"sign": 1, "after": before["events"]})
        execute("UPDATE spans SET first = time_of(first_tick), last = time_of(last_tick) WHERE id > :spans", before)
        execute("UPDATE places SET since = time_of(tick) WHERE id > :places", before)

    def _size(self) -> int:
        return int(self._value("PRAGMA page_count") * _PAGE + 2 * self._log_bytes)

    def trim(self) -> bool:
        """Delete a little if the database is too large, so that no event waits long. Tells whether it did."""
        self.size, execute = self._size(), self._database.execute
        if self.size <= self.cap // 2:
            return False
        batch = min(self.cap // 10_000, 5000)
        with self._database:
            oldest = self._value("SELECT min(id) FROM events") or 0
            last = min(oldest + batch, self._last_id("events") - _FEWEST_EVENTS)
            deleted = execute("DELETE FROM events WHERE id <= ?", [last]).rowcount or self._delete_counts(batch)
        self._database.executescript("PRAGMA incremental_vacuum")
        self.size = self._size()
        return bool(deleted)

    def _delete_counts(self, batch: int) -> int:
        """Their spans go too, so that the time reads as unknown."""
        slot = self._value("SELECT slot FROM counts ORDER BY slot LIMIT 1 OFFSET ?", batch)
        end = self._value("SELECT last FROM spans ORDER BY id LIMIT 1 OFFSET ?", batch)
        if not (slots := [each for each in (slot, end and end // SLOT) if each]):
            return 0
        execute, cut = self._database.execute, {"cut": (min(slots) + 1) * SLOT}
        kept = ",".join(map(str, self._rows.values()))
        deleted = execute(f"DELETE FROM spans WHERE last <= :cut AND id NOT IN ({kept})", cut).rowcount
        execute("UPDATE spans SET first = :cut, first_tick = first_tick + :cut - first WHERE first < :cut", cut)
        return deleted + execute(f"DELETE FROM counts WHERE slot < :cut / {SLOT}", cut).rowcount

    def close(self) -> None:
        self._database.close()
