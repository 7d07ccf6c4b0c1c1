"""Show a history's counts and stays by hour or day, or its events."""

import csv
import json
import os
import re
import sys
import time
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any
from zoneinfo import ZoneInfo

from edge.cli import Parser, run_command, user_path
from edge.detection.classes import matching_ids
from edge.outputs.history.database import FILE_NAME
from edge.outputs.history.periods import DAY, HOUR, local
from edge.outputs.history.queries import History
from targets.errors import UserError

Row = dict[str, Any]
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_EVENT_COLUMNS = ("time", "source", "place", "label", "type", "direction", "duration", "score", "picture", "clip")
_PAGE, _LATEST = 2000, 100
UNKNOWN = "unknown"


def _parser() -> Parser:
    parser = Parser(prog="edge-yolo history", description=__doc__)
    add = parser.add_argument
    add("folder", type=user_path, metavar="DIR", help="the folder that the runner's --history names")
    add(
        "--since",
        metavar="WHEN",
        help="90m, 24h, 7d, 2027-01-31, '2027-01-31 08:00' or all (default: 24h; by day, 30d)",
    )
    add("--until", metavar="WHEN", help="likewise (default: now)")
    what = parser.add_mutually_exclusive_group().add_argument
    what("--by", type=str.lower, choices=(HOUR, DAY), help="the period of the counts (default: hour)")
    what("--events", action="store_true", help="list the events, oldest first")
    what("--totals", action="store_true", help="give each place's totals, and since when they count")
    add("--source", metavar="NAME", help="only this source")
    add("--place", metavar="NAME", help="only this zone or line")
    add("--class", dest="label", metavar="NAME", help="only this class")
    add("--timezone", metavar="NAME", help="such as Europe/Paris (default: this machine's)")
    form = parser.add_mutually_exclusive_group().add_argument
    form("--json", action="store_true", help="write one object a line")
    form("--csv", action="store_true", help="write for a spreadsheet")
    return parser


def _zone(name: str | None) -> tzinfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (LookupError, ValueError, OSError):
        raise UserError(f"there is no time zone {name!r}; give a name such as Europe/Paris or UTC") from None


def _moment(text: str | None, zone: tzinfo | None) -> float | None:
    if text is None or (text := text.strip()).lower() == "all":
        return None
    if ago := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", text.lower()):
        return max(0, time.time() - float(ago[1]) * _UNITS[ago[2]])
    with suppress(ValueError, OverflowError):
        moment = datetime.fromisoformat(text.upper().replace("Z", "+00:00"))
        return max(0, moment.replace(tzinfo=moment.tzinfo or zone).timestamp())
    raise UserError(f"the time {text!r} is not understood; write 90m, 24h, 7d, 2027-01-31, '2027-01-31 08:00' or all")


def _chosen(history: History, flags: Namespace) -> dict[str, Any]:
    places, chosen = history.places(), {}
    known = {
        "source": sorted({place.source for place in places}),
        "place": sorted({place.name for place in places}),
        "label": sorted({label for place in places for label in place.totals}),
    }
    for key, names in known.items():
        if (name := getattr(flags, key)) is not None:
            close = [names[index] for index in matching_ids([name], names)[0]]
            if len(close) != 1:
                raise UserError(f"this history has nothing of {name!r}; choose from: {', '.join(names)}")
            chosen[key] = close[0]
    return chosen


def _events(history: History, **chosen: Any) -> Iterator[Row]:
    """Page by page, so that a slow reader never keeps the runner's log from being emptied."""
    after = None
    while page := history.events(**chosen, after=after, limit=_PAGE, oldest_first=True):
        yield from page
        after = page[-1]["id"]


def _totals(history: History, source: str | None = None, place: str | None = None, label: str = "") -> Iterator[Row]:
    for each in history.places():
        if source in (None, each.source) and place in (None, each.name):
            rows = [row for name, row in each.totals.items() if label in ("", name)]
            counts = {measure: sum(row[measure] for row in rows) for measure in each.measures}
            yield {"since": each.since, "source": each.source, "place": each.name, "counts": counts}


def _flat(rows: Sequence[Row], first: Sequence[str], last: Sequence[str]) -> tuple[list[str], Iterator[Row]]:
    """With a column for each measure."""
    measures = list(dict.fromkeys(measure for row in rows for measure in row["counts"] or ())) or ["counts"]
    unknown = dict.fromkeys(measures, UNKNOWN)
    return [*first, *measures, *last], (row | (row["counts"] or unknown) for row in rows)


def _cells(columns: Sequence[str], rows: Iterable[Row], zone: tzinfo | None) -> Iterator[list[Any]]:
    """The first column is a time."""
    detail = "minutes" if columns[0] == "start" else "seconds"
    shown = lru_cache(1)(lambda seconds: local(seconds, zone).isoformat(" ", detail))
    for row in rows:
        yield [shown(row[columns[0]]), *["" if value is None else value for value in map(row.get, columns[1:])]]


@cache
def _as_text(value: str) -> str:
    """A spreadsheet runs what looks like a formula, and turns 007 or 1-2 into a number or a date."""
    return f"'{value}" if re.match(r"\s*[-=+@\d.'\uff1d\uff0b\uff0d\uff20]|\s|(true|false)$", value, re.I) else value


def _write_csv(columns: Sequence[str], rows: Iterable[list[Any]]) -> None:
    names = [index for index, column in enumerate(columns) if column in ("source", "place", "label")]
    csv.writer(sys.stdout).writerow(columns)
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC)  # some spreadsheets also split at ; and tabs
    for row in rows:
        for index in names:
            row[index] = _as_text(row[index])
        writer.writerow(row)


def _write_table(columns: Sequence[str], rows: Iterable[list[Any]]) -> None:
    def text(value: object) -> str:
        return shown if (shown := str(value)).isprintable() else repr(shown)[1:-1]

    lines = ([text(value) for value in row] for row in chain([columns], rows))
    head = list(islice(lines, _PAGE))
    widths = [max(map(len, column)) for column in zip(*head, strict=True)]
    for line in chain(head, lines):
        print("  ".join(map(str.ljust, line, widths)).rstrip())
    if len(head) == 1:
        print("nothing was recorded in that time; --since all shows everything", file=sys.stderr)


def _show(flags: Namespace) -> None:
    folder = flags.folder.parent if flags.folder.name == FILE_NAME else flags.folder
    if not (folder / FILE_NAME).is_file():
        raise UserError(f"there is no history in {folder}; give the folder that the runner's --history names")
    history, zone = History(folder), _zone(flags.timezone)
    since, until = _moment(flags.since or ("30d" if flags.by == DAY else "24h"), zone), _moment(flags.until, zone)
    if since and until and since >= until:
        raise UserError("--since, which is 24h unless given, is not before --until; give an earlier --since")
    chosen = _chosen(history, flags)
    columns: Sequence[str] = _EVENT_COLUMNS
    if flags.events and not (flags.since or flags.json or flags.csv):
        latest = history.events(until=until, limit=_LATEST, **chosen)
        if len(latest) == _LATEST:
            print(f"these are the latest {_LATEST} events; --since gives more", file=sys.stderr)
        rows: Iterator[Row] = reversed(latest)
    elif flags.events:
        rows = _events(history, since=since, until=until, **chosen)
    elif flags.totals:
        rows = _totals(history, **chosen)
        if not flags.json:
            columns, rows = _flat(list(rows), ("since", "source", "place"), ())
    else:
        since = (since and max(since, min((place.since for place in history.places()), default=0))) or None
        found = history.counts(since=since, until=until, by=flags.by or HOUR, zone=zone, **chosen)
        rows = (period._asdict() for period in found)
        if not flags.json:
            columns, rows = _flat(list(rows), ("start", "source", "place"), ("mean_stay", "longest_stay", "watched"))
    if flags.json:
        sys.stdout.writelines(f"{json.dumps(row)}\n" for row in rows)
    else:
        (_write_csv if flags.csv else _write_table)(columns, _cells(columns, rows, zone))
    sys.stdout.flush()


def main() -> None:
    try:
        _show(_parser().parse_args())
    except BrokenPipeError:  # the reader has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


if __name__ == "__main__":
    run_command(main)
