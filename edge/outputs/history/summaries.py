"""A history's places, and their counts and stays over periods."""

import json
import sqlite3
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from edge.outputs.history.database import SLOT


class Place(NamedTuple):
    """A zone or line that is, or once was, watched."""

    source: str
    name: str
    measures: tuple[str, ...]  # entered and left, or a line's two directions
    since: float  # when its totals began
    totals: dict[str, dict[str, int]]  # by class, then by measure


class Period(NamedTuple):
    """One hour or day at one place."""

    start: int
    end: int
    source: str
    place: str
    watched: float  # the share of the period so far, from 0 to 1; under 1, there may have been more than `counts`
    counts: dict[str, int] | None  # by measure; None if unknown, because the place was not watched at all
    mean_stay: float | None  # seconds, of the stays that ended in the period
    longest_stay: float | None


def read_places(database: sqlite3.Connection, source: str | None, place: str | None) -> dict[int, Place]:
    rows = database.execute("SELECT id, source, name, measures, since FROM places ORDER BY source, name")
    return {
        row[0]: Place(row[1], row[2], tuple(json.loads(row[3])), row[4], {})
        for row in rows
        if source in (None, row[1]) and place in (None, row[2])
    }


def read_series(
    database: sqlite3.Connection, places: dict[int, Place], label: str | None
) -> dict[int, tuple[int, str]]:
    rows = database.execute("SELECT id, place, label FROM series")
    return {row[0]: row[1:] for row in rows if row[1] in places and label in (None, row[2])}


def watched_seconds(database: sqlite3.Connection, bounds: Sequence[tuple[int, int]]) -> list[dict[int, float]]:
    """For each period, the seconds for which each place was watched."""
    seconds: list[dict[int, float]] = [{} for _ in bounds]
    ends, query = [end for _, end in bounds], "SELECT place, first, last FROM spans WHERE last >= ? AND first < ?"
    for place, first, last in database.execute(query, (bounds[0][0], ends[-1])) if bounds else ():
        for index in range(bisect_right(ends, first), min(bisect_right(ends, last) + 1, len(ends))):
            start, end = bounds[index]
            seconds[index][place] = seconds[index].get(place, 0) + max(0, min(last, end) - max(first, start))
    return seconds


def summarise(
    database: sqlite3.Connection,
    start: int,
    end: int,
    elapsed: float,
    places: dict[int, Place],
    names: dict[int, tuple[int, str]],
    watched: dict[int, float],
) -> Iterator[Period]:
    found = defaultdict(list)
    for series, *row in database.execute(
        "SELECT series, measure, sum(count), total(stayed), max(longest) FROM counts"
        " WHERE slot >= ? AND slot < ? GROUP BY series, measure",
        (start // SLOT, end // SLOT),
    ):
        if series in names:
            found[names[series][0]].append(row)
    for own, place in places.items():
        counts, stays, stayed, longest = dict.fromkeys(place.measures, 0), 0, 0.0, 0.0
        for measure, count, seconds, most in found[own]:
            counts[measure] = counts.get(measure, 0) + count
            if most is not None:
                stays, stayed, longest = stays + count, stayed + seconds, max(longest, most)
        share = round(min(1.0, watched.get(own, 0) / max(elapsed, 0.001)), 3)
        known = counts if found[own] or watched.get(own) else None
        stay = (round(stayed / stays, 3), longest) if stays else (None, None)
        yield Period(start, end, place.source, place.name, share, known, *stay)
