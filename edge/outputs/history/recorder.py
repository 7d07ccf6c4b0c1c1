"""`--history`: the output that keeps events and counts. Detection only adds to a list, which a thread saves."""

import logging
import os
import sqlite3
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from edge.act.counters import PlaceCounter
from edge.act.results import Result
from edge.outputs.destinations import claim
from edge.outputs.history.clock import STEP_SECONDS, tick
from edge.outputs.history.database import FILE_NAME, SYNC_SECONDS, is_damage, replace_damaged, storable
from edge.outputs.history.media import Media
from edge.outputs.history.spans import Watch
from edge.outputs.history.store import Entry, Span, Store
from edge.outputs.history.totals import Totals
from edge.sources.frames import SourceStats
from edge.threads import start_thread
from targets.errors import UserError, first_line
from targets.sd_notify import under_systemd

log = logging.getLogger(__name__)
SAVE_SECONDS = 0.5
MAX_WAITING = 20_000  # events, while the disk takes none
_RETRY_SECONDS = 5
_TRIM_SECONDS = 0.1  # at a time, since new events wait meanwhile
_RESTART_SECONDS = 600  # after a longer break, what is in a zone is taken to be new
_CLOSE_SECONDS = 10
_ROOM_FOR_DATABASE = 4 << 20


class Illustrator(Protocol):
    """It sees every result, and gives its entries their picture or clip."""

    def __call__(self, result: Result, entries: list[Entry]) -> list[Entry]: ...

    def flush(self, *, everything: bool) -> None: ...


class Recorder:
    name = "--history"

    def __init__(
        self, folder: Path, cap: int | None, counters: Mapping[SourceStats, Sequence[PlaceCounter]], *, live: bool
    ) -> None:
        self._folder, self._cap, self._counters, self._live = folder.absolute(), cap, counters, live
        self.media, self.illustrators = Media(self._folder), list[Illustrator]()
        self.lost, self.stopped = 0, ""
        self._store: Store | None = None
        self._claim: int | None = None
        self._thread: threading.Thread | None = None
        self._closed, self._lock = threading.Event(), threading.Condition()
        self._totals, self._is_loaded = Totals(), False
        self._since: dict[tuple[str, str], float] = {}
        self._watches = {stats: Watch(stats) for stats in counters}
        self._entries, self._ended_spans = list[Entry](), list[Span]()
        self._due, self._has_stale_counters = 0.0, False

    def start(self) -> None:
        """Restore the totals. A service goes on without its history, and keeps trying."""
        try:
            self._open()
        except (UserError, OSError, sqlite3.Error) as error:
            if not under_systemd():
                problem = f"cannot open the history in {self._folder} ({first_line(error)}); check the folder and disk"
                raise error if isinstance(error, UserError) else UserError(problem) from None
            self._report(error)
        self._restore()
        if not self._live and {storable(stats.name) for stats in self._counters} & {name for name, _ in self._since}:
            log.warning("this history has seen that source before, and adds to its totals; a new folder counts from 0")
        self._thread = start_thread(self._keep_saving)

    def _open(self) -> Store:
        if self._claim is None:
            self._claim = claim(self._folder / "history.lock", resume=True)
        try:
            store = self._load()
        except sqlite3.Error as error:
            if not is_damage(error):
                raise
            replace_damaged(self._folder / FILE_NAME)
            store = self._load()
        self._store, self.media.allowance = store, store.cap - store.size
        return store

    def _load(self) -> Store:
        store = Store(self._folder / FILE_NAME, self._cap)
        try:
            totals, self._since = store.totals(), store.since()
            recent = store.watched_after(time.time() - _RESTART_SECONDS) if self._live else set()
            self.media.resume(store.settings.get("last_file", 0))
        except BaseException:
            store.close()
            raise
        with self._lock:
            if not self._is_loaded:
                self._totals.load(totals, recent)
            self._totals.touch_all()
            self._is_loaded = self._has_stale_counters = True
        return store

    def _restore(self) -> None:
        with self._lock:
            self._has_stale_counters = False
            for stats, counters in self._counters.items():
                for counter in counters:
                    self._totals.restore(stats.name, counter)
                    place = storable(stats.name), storable(counter.name)
                    counter.since = self._since.get(place, counter.since or time.time())

    def record(self, result: Result) -> Result:
        """It comes before the other outputs, and gives them the events that count."""
        now, frame = tick(), result.frame
        watch, counters, entries = self._watches[frame.stats], self._counters[frame.stats], []
        with self._lock:
            self._follow(watch, counters, now)
            if result.events:
                age, running = time.time() - frame.time, now - watch.first
                moment = now - age if 0 <= age < STEP_SECONDS else now
                events = tuple(event for event in result.events if self._totals.count(event, counters, running))
                result, entries = result._replace(events=events), [Entry(event, moment) for event in events]
            if self._has_stale_counters:
                self._restore()
        for illustrate in self.illustrators if self._is_loaded else ():
            entries = illustrate(result, entries)
        if entries:
            self._queue(entries)
        return result

    def _follow(self, watch: Watch, counters: Sequence[PlaceCounter], now: float) -> None:
        if watch.has_ended(counters, now):
            self._has_stale_counters |= any(counter.since is None for counter in counters)
            if len(self._ended_spans) < MAX_WAITING:
                self._ended_spans += watch.spans.values()
            watch.begin(counters, now)
            self._due = 0
        watch.extend(now)
        if len(self._entries) >= MAX_WAITING and self._live:  # events are being lost
            watch.interrupt()

    def _queue(self, entries: list[Entry]) -> None:
        with self._lock:
            if not self._live:
                self._lock.wait_for(lambda: len(self._entries) < MAX_WAITING or self.stopped)
            if len(self._entries) < MAX_WAITING:
                self._entries += entries
            else:
                self.lost += len(entries)

    def write(self, result: Result) -> None:
        """`record` has done the work."""

    def _keep_saving(self) -> None:
        while not self._closed.wait(_RETRY_SECONDS if self.stopped else SAVE_SECONDS):
            if self._entries or self.stopped or tick() >= self._due:
                self._attempt()
            if self._live:
                self._flush(everything=False)
        self._attempt()
        if self.stopped:  # that may have mended it
            self._attempt()
        if self._store:
            with suppress(sqlite3.Error):
                self._store.close()

    def _flush(self, *, everything: bool) -> None:
        for illustrator in self.illustrators:
            illustrator.flush(everything=everything)

    def _attempt(self) -> None:
        try:
            self._save(self._store or self._open())
            if self.stopped:
                log.info("the history is being written again")
            self.stopped = ""
        except Exception as error:  # no fault of the disk or the file may end this thread
            self._report(error)
            with suppress(OSError, sqlite3.Error, UserError):
                self._recover(error)
        with self._lock:
            self._lock.notify_all()

    def _save(self, store: Store) -> None:
        with self._lock:
            self._due = tick() + SYNC_SECONDS
            entries, ended = self._entries[:], self._ended_spans[:]
            open_spans = [span for watch in self._watches.values() for span in watch.spans.values()]
            spans = {span: span.last for span in (*ended, *open_spans)}
            totals = self._totals.to_save((span.place for span in spans), self._since)
        store.save(entries, spans, totals, self.media.last_number)
        with self._lock:
            del self._entries[: len(entries)], self._ended_spans[: len(ended)]
            self._totals.changed = dict(self._totals.changed.items() - totals.items())
        if (since := store.since()) != self._since:
            self._since, self._has_stale_counters = since, True
        until = time.monotonic() + _TRIM_SECONDS
        while store.trim():
            if time.monotonic() > until:
                self._due = 0
                break
        self.media.allow(store.cap - store.size)

    def _recover(self, error: Exception) -> None:
        if is_damage(error) and self._store:
            store, self._store = self._store, None
            store.close()
            replace_damaged(self._folder / FILE_NAME)
        elif isinstance(error, sqlite3.OperationalError) and "is full" in str(error):  # 3.10 gives no error code
            self.media.delete_oldest(_ROOM_FOR_DATABASE)

    def _report(self, error: Exception) -> None:
        if (problem := first_line(error)) != self.stopped:
            log.warning("the history cannot be written (%s); detection goes on", problem)
        self.stopped = problem

    def close(self) -> None:
        self._closed.set()
        self._flush(everything=True)
        if self._thread:
            self._thread.join(_CLOSE_SECONDS)
        if self._claim is not None:
            os.close(self._claim)
            self._claim = None
        if unsaved := len(self._entries) + self.lost:
            problem = f"{unsaved} events did not reach the history ({self.stopped or 'too slow'}); check its disk"
            if not self._live:
                raise UserError(problem)
            log.warning("%s", problem)
