"""Local hours and days, of which daylight saving makes some longer, shorter or repeated."""

from collections.abc import Iterator
from datetime import datetime, timezone, tzinfo

from edge.outputs.history.database import SLOT

HOUR, DAY = "hour", "day"


def local(seconds: float, zone: tzinfo | None = None) -> datetime:
    return datetime.fromtimestamp(seconds, timezone.utc).astimezone(zone)


def periods(since: float, until: float, by: str, zone: tzinfo | None) -> Iterator[tuple[int, int]]:
    """The start and end of each whole period from the one that holds `since` to the one that holds `until`."""

    def name(seconds: int) -> object:
        moment = local(seconds, zone)
        return moment.date() if by == DAY else (moment.hour, moment.utcoffset())

    start, usual = int(since // SLOT * SLOT), 86400 if by == DAY else 3600
    while name(start - SLOT) == name(start):
        start -= SLOT
    while start < until:
        own, end = name(start), start + usual
        while name(end - SLOT) != own:
            end -= SLOT
        while name(end) == own:
            end += SLOT
        yield start, end
        start = end
