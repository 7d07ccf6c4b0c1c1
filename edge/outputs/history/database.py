"""The history's SQLite file: its tables, its version, and what becomes of a damaged one."""

import logging
import os
import sqlite3
from contextlib import closing, suppress
from itertools import count
from pathlib import Path

from targets.errors import UserError

log = logging.getLogger(__name__)
FILE_NAME = "history.sqlite"
VERSION = 1
SLOT = 900  # seconds. In every time zone, hours and days begin on a quarter of an hour
SYNC_SECONDS = 30  # how often a span is extended while nothing happens
_APPLICATION = int.from_bytes(b"eYOL", "big")
# Times are seconds since 1970. A tick is the same moment on the machine's steady clock, for dating it again.
_TABLES = {
    "settings": "(name TEXT PRIMARY KEY, value) WITHOUT ROWID",
    "places": "(id INTEGER PRIMARY KEY, source TEXT, name TEXT, measures TEXT, since, tick, UNIQUE (source, name))",
    "series": "(id INTEGER PRIMARY KEY, place INTEGER, label TEXT, UNIQUE (place, label))",
    "totals": "(series INTEGER, measure TEXT, count, PRIMARY KEY (series, measure)) WITHOUT ROWID",
    "counts": "(slot INTEGER, series INTEGER, measure TEXT, count, stayed, longest,"
    " PRIMARY KEY (slot, series, measure)) WITHOUT ROWID",
    "spans": "(id INTEGER PRIMARY KEY, place INTEGER, first, last, first_tick, last_tick)",  # while it was watched
    "events": "(id INTEGER PRIMARY KEY, time REAL, tick, series INTEGER, measure TEXT, duration, picture, clip,"
    " clip_position, details TEXT)",
}
_CREATE = f"""
    BEGIN;
    {"".join(f"CREATE TABLE {name} {columns};" for name, columns in _TABLES.items())}
    CREATE INDEX events_by_series ON events (series);
    CREATE INDEX events_by_time ON events (time);
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {VERSION};
    COMMIT;
"""


def storable(name: str) -> str:
    """A file's name need not be UTF-8, but SQLite's text must."""
    return name.encode(errors="backslashreplace").decode()


def total_name(measure: str, *, of_zone: bool) -> str:
    """A line may take a zone's name, and crossing it to the left is not leaving."""
    return "leftward" if measure == "left" and not of_zone else measure


def is_damage(error: Exception) -> bool:
    """Python raises the base class itself only for SQLITE_CORRUPT and SQLITE_NOTADB."""
    return type(error) is sqlite3.DatabaseError


def has_tables(database: sqlite3.Connection, path: Path) -> bool:
    """False for a new file. One that this release must not touch is refused."""
    query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version"
    application, version, tables = database.execute(query).fetchone()
    if tables and application != _APPLICATION:
        raise UserError(f"{path} is another program's database; choose another folder for the history")
    if version > VERSION:
        raise UserError(f"{path} has version {version}, from a later release; upgrade edge-yolo, or use another folder")
    return bool(tables)


def open_to_read(path: Path) -> sqlite3.Connection:
    # Where SQLite may not make its log, and no runner has one, the file is whole by itself.
    is_still = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro&immutable={is_still:d}", uri=True)


def open_to_write(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, check_same_thread=False)
    try:
        if is_new := not has_tables(database, path):
            database.execute("PRAGMA auto_vacuum = INCREMENTAL")
        database.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY")
        if is_new:
            database.executescript(_CREATE)
    except BaseException:
        database.close()
        raise
    return database


def replace_damaged(path: Path) -> None:
    """Keep the file under another name, and begin a new one with the rows that can still be read."""
    kept = next(name for n in count(1) if not (name := path.with_stem(f"{path.stem}.damaged-{n}")).exists())
    for ending in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{path}{ending}").rename(f"{kept}{ending}")
    log.warning("the history was damaged; it is kept as %s, and what can be read of it carries on", kept)
    with closing(open_to_write(path)) as new, closing(open_to_read(kept)) as old, new:
        whole = {table: _copy(old, new, table) for table in _TABLES}
        new.execute("DELETE FROM series WHERE place NOT IN (SELECT id FROM places)")
        new.execute("DELETE FROM spans WHERE place NOT IN (SELECT id FROM places)")
        for table in ("totals", "counts", "events"):
            new.execute(f"DELETE FROM {table} WHERE series NOT IN (SELECT id FROM series)")
        if not (whole["counts"] and whole["series"]):  # what is lost must read as unknown
            new.execute("DELETE FROM spans")


def _copy(old: sqlite3.Connection, new: sqlite3.Connection, table: str) -> bool:
    try:
        rows = old.execute(f"SELECT * FROM {table}")
        new.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(rows.description))})", rows)
    except (sqlite3.Error, UnicodeDecodeError):
        return False
    return True
