"""The page's view of the history: events, counts, pictures and clips."""

import re
import threading
import time
from contextlib import suppress
from datetime import tzinfo
from http import HTTPStatus
from pathlib import Path
from urllib.parse import parse_qsl
from zoneinfo import ZoneInfo

from edge.outputs.history.queries import History
from edge.watch.replies import NOT_FOUND, Reply, as_json, as_text
from targets.errors import UserError

EVENTS_A_PAGE = 12
_RANGES = {"day": ("hour", 23 * 3600), "week": ("hour", 167 * 3600), "month": ("day", 29 * 86400)}  # before this one
_FILE = re.compile(r"(picture|clip)/([0-9]{1,18})")


class HistorySite:
    def __init__(self, folder: Path) -> None:
        self._history = History(folder)
        self._asking = threading.Lock()  # viewers take one core at most

    def answer(self, path: str, query: str) -> Reply:
        try:
            with self._asking:
                return self._answer(path, dict(parse_qsl(query, max_num_fields=16)))
        except UserError as error:
            return as_text(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))
        except (ValueError, OverflowError):
            return as_text(HTTPStatus.BAD_REQUEST, "before, since and until take whole numbers")

    def _answer(self, path: str, asked: dict[str, str]) -> Reply:
        history, (source, place, label) = self._history, map(asked.get, ("source", "place", "label"))
        if path == "places":
            return as_json([{"source": p.source, "name": p.name, "classes": list(p.totals)} for p in history.places()])
        if path == "events":
            before, since, until = (int(asked[key]) if key in asked else None for key in ("before", "since", "until"))
            events = history.events(
                source=source,
                place=place,
                label=label,
                before=before,
                since=since,
                until=until,
                limit=EVENTS_A_PAGE + 1,
            )
            return as_json({"events": events[:EVENTS_A_PAGE], "more": len(events) > EVENTS_A_PAGE})
        if path == "counts" and (chosen := _RANGES.get(asked.get("range", "day"))):
            by, start, zone = chosen[0], time.time() - chosen[1], _time_zone(asked.get("zone", ""))
            periods = history.counts(since=start, by=by, zone=zone, source=source, place=place, label=label)
            return as_json({"by": by, "periods": [period._asdict() for period in periods]})
        if file := _FILE.fullmatch(path):
            find, kind = (history.picture, "image/jpeg") if file[1] == "picture" else (history.clip, "video/mp4")
            with suppress(FileNotFoundError):
                if found := find(int(file[2])):
                    return Reply(HTTPStatus.OK, found.open("rb"), kind)
            return as_text(HTTPStatus.NOT_FOUND, f"this event has no {file[1]}, or it was deleted to make room")
        return NOT_FOUND


def _time_zone(name: str) -> tzinfo | None:
    """The viewer's. None, if this machine does not know it, stands for its own."""
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    return None
