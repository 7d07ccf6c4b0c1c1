"""Show a history's counts and stays by hour or day, or its events."""

import json
import os
import re
import sys
import time
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

from edge.cli import Parser, run_command, user_path
from edge.detection.classes import matching_ids
from edge.outputs.history.database import FILE_NAME
from edge.outputs.history.periods import DAY, HOUR
from edge.outputs.history.queries import History
from edge.outputs.history.tables import Row, cells, with_measures, write_csv, write_table
from targets.errors import UserError

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_EVENT_COLUMNS = ("time", "source", "place", "label", "type", "direction", "duration", "score", "picture", "clip")
_PAGE, _LATEST = 2000, 100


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


def _span(flags: Namespace, zone: tzinfo | None) -> tuple[float | None, float | None]:
    since, until = _moment(flags.since or ("30d" if flags.by == DAY else "24h"), zone), _moment(flags.until, zone)
    if since and until and since >= until:
        raise UserError("--since, which is 24h unless given, is not before --until; give an earlier --since")
    return since, until


def _show(flags: Namespace) -> None:
    folder = flags.folder.parent if flags.folder.name == FILE_NAME else flags.folder
    if not (folder / FILE_NAME).is_file():
        raise UserError(f"there is no history in {folder}; give the folder that the runner's --history names")
    history, zone = History(folder), _zone(flags.timezone)
    chosen = _chosen(history, flags)
    columns: Sequence[str] = _EVENT_COLUMNS
    if flags.events and not (flags.since or flags.json or flags.csv):
        latest = history.events(until=_moment(flags.until, zone), limit=_LATEST, **chosen)
        if len(latest) == _LATEST:
            print(f"these are the latest {_LATEST} events; --since gives more", file=sys.stderr)
        rows: Iterator[Row] = reversed(latest)
    elif flags.events:
        since, until = _span(flags, zone)
        rows = _events(history, since=since, until=until, **chosen)
    elif flags.totals:
        if _moment(flags.since, zone) or flags.until:
            raise UserError("--totals count from each place's beginning; for a part of that time, use --by day")
        rows = _totals(history, **chosen)
        if not flags.json:
            columns, rows = with_measures(list(rows), ("since", "source", "place"), ())
    else:
        since, until = _span(flags, zone)
        began = min((place.since for place in history.places()), default=0)
        since = max(since, began) if since else None  # no rows for the time before the history
        found = history.counts(since=since, until=until, by=flags.by or HOUR, zone=zone, **chosen)
        rows = (period._asdict() for period in found)
        if not flags.json:
            last = "mean_stay", "longest_stay", "watched"
            columns, rows = with_measures(list(rows), ("start", "source", "place"), last)
    if flags.json:
        sys.stdout.writelines(f"{json.dumps(row)}\n" for row in rows)
    else:
        (write_csv if flags.csv else write_table)(columns, cells(columns, rows, zone))
    sys.stdout.flush()


def main() -> None:
    try:
        _show(_parser().parse_args())
    except BrokenPipeError:  # the reader has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


if __name__ == "__main__":
    run_command(main)
