"""Reading a history, while a runner writes it or not."""

import json
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from datetime import tzinfo
from os import PathLike
from pathlib import Path
from stat import S_ISREG
from typing import Any

from edge.outputs.history.database import FILE_NAME, SYNC_SECONDS, has_tables, is_damage, open_to_read, total_name
from edge.outputs.history.media import CLIP, PICTURE, media_path
from edge.outputs.history.periods import DAY, HOUR, periods
from edge.outputs.history.summaries import Period, Place, read_places, read_series, summarise, watched_seconds
from targets.errors import UserError

MAX_PERIODS = 100_000
_LAST_ID = 2**63 - 1


class History:
    """Any thread may call any method: each opens the database by itself, to read only.

    Times are seconds since 1970. `source`, `place` and `label` choose by exact name. A history that has not begun is
    empty, and one that cannot be read raises `UserError`.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder).absolute()

    @contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection | None]:
        if not (path := self.folder / FILE_NAME).is_file():
            yield None
            return
        try:
            with closing(open_to_read(path)) as database:
                database.execute("BEGIN")  # so that all queries see the same moment
                yield database if has_tables(database, path) else None
        except (sqlite3.Error, json.JSONDecodeError) as error:
            cure = "restore a copy, or start a runner on it" if is_damage(error) else "check that this user may read it"
            raise UserError(f"cannot read {path} ({error}); {cure}") from None

    def places(self) -> list[Place]:
        with self._reading() as database:
            if not database:
                return []
            places = read_places(database, None, None)
            query = "SELECT place, label, measure, count FROM totals JOIN series ON id = series ORDER BY label"
            for own, label, name, count in database.execute(query):
                for measure in (place := places[own]).measures if own in places else ():
                    if name == total_name(measure, of_zone="entered" in place.measures):
                        place.totals.setdefault(label, dict.fromkeys(place.measures, 0))[measure] = count
        return list(places.values())

    def events(
        self,
        *,
        source: str | None = None,
        place: str | None = None,
        label: str | None = None,
        since: float | None = None,
        until: float | None = None,
        before: int | None = None,
        after: int | None = None,
        limit: int = 50,
        oldest_first: bool = False,
    ) -> list[dict[str, Any]]:
        """The newest events, as in an event file, with an `id`. For the next page, give the last id as `before`.

        While their files exist, `picture` and `clip` are paths inside the folder, and `clip_position` is the event's
        time in the clip.
        """
        with self._reading() as database:
            if not database:
                return []
            names = read_series(database, places := read_places(database, source, place), label)
            low, high = (max(0, min(each, _LAST_ID)) for each in (after or 0, _LAST_ID if before is None else before))
            if since is not None and after is None:
                first = database.execute("SELECT min(+id) FROM events WHERE time >= ?", [since]).fetchone()[0]
                low = first - 1 if first else high
            # Reading on in order soon fills a page with what is common; the index finds what is rare.
            column = "series" if len(names) <= 64 and (source, place, label) != (None, None, None) else "+series"
            rows = database.execute(
                "SELECT id, time, series, duration, picture, clip, clip_position, details FROM events"
                f" WHERE {column} IN ({','.join(map(str, names))}) AND id > ? AND id < ? AND +time >= ? AND +time < ?"
                f" ORDER BY id {'ASC' if oldest_first else 'DESC'} LIMIT ?",
                (low, high, since or 0, float("inf") if until is None else until, max(0, limit)),
            )
            return [self._event(row, places[names[row[2]][0]], names[row[2]][1]) for row in rows]

    def _event(self, row: Sequence[Any], place: Place, label: str) -> dict[str, Any]:
        number, moment, _, duration, picture, clip, clip_position, details = row
        event = {"id": number, "time": moment, "source": place.source, "place": place.name, "label": label}
        event |= json.loads(details) | ({} if duration is None else {"duration": duration})
        if path := self._file(picture, PICTURE):
            event["picture"] = str(path.relative_to(self.folder))
        if path := self._file(clip, CLIP):
            event |= {"clip": str(path.relative_to(self.folder)), "clip_position": clip_position}
        return event

    def _file(self, number: object, suffix: str) -> Path | None:
        path = media_path(self.folder, number, suffix) if isinstance(number, int) else None
        with suppress(OSError):
            if path and S_ISREG((status := path.lstat()).st_mode) and status.st_size:  # a power cut can leave it empty
                return path
        return None

    def _file_of(self, event_id: int, column: str, suffix: str) -> Path | None:
        with self._reading() as database:
            if not database or not 0 < event_id <= _LAST_ID:
                return None
            row = database.execute(f"SELECT {column} FROM events WHERE id = ?", [event_id]).fetchone()
        return self._file(row[0], suffix) if row else None

    def picture(self, event_id: int) -> Path | None:
        """The event's JPEG. The path is made from numbers alone. The cap may delete the file at any moment."""
        return self._file_of(event_id, "picture", PICTURE)

    def clip(self, event_id: int) -> Path | None:
        """The event's MP4, once it is finished."""
        return self._file_of(event_id, "clip", CLIP)

    def counts(
        self,
        *,
        since: float | None = None,
        until: float | None = None,
        by: str = HOUR,
        zone: tzinfo | None = None,
        source: str | None = None,
        place: str | None = None,
        label: str | None = None,
    ) -> list[Period]:
        """Every place in every hour or day of `zone` (by default, this machine's), oldest first."""
        if by not in (HOUR, DAY):
            raise UserError(f"counts are by {HOUR} or by {DAY}; choose one")
        with self._reading() as database:
            if not database or not (places := read_places(database, source, place)):
                return []
            ended = (database.execute("SELECT value FROM settings WHERE name = 'ended'").fetchone() or [0])[0]
            now = time.time()
            if ended > now - 1.5 * SYNC_SECONDS:  # a runner has yet to write the rest, or its clock is behind
                now = ended + 0.001
            until = now if until is None else min(until, max(now, time.time()))
            since = min(each.since for each in places.values()) if since is None else since
            if (until - since) / (86400 if by == DAY else 3600) > MAX_PERIODS:
                raise UserError(f"that is over {MAX_PERIODS} {by}s; choose a shorter time")
            bounds = list(periods(since, until, by, zone))
            watched, names = watched_seconds(database, bounds), read_series(database, places, label)
            return [
                row
                for (start, end), seconds in zip(bounds, watched, strict=True)
                for row in summarise(database, start, end, min(end, now) - start, places, names, seconds)
            ]
