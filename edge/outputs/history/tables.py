"""A history's rows as a table, for a terminal or a spreadsheet."""

import csv
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import tzinfo
from functools import cache, lru_cache
from itertools import chain, islice
from typing import Any

from edge.outputs.history.periods import local

Row = dict[str, Any]
_MEASURED_LINES = 2000  # which set the columns' widths


def with_measures(rows: Sequence[Row], first: Sequence[str], last: Sequence[str]) -> tuple[list[str], Iterator[Row]]:
    """The columns and rows, with a column for each measure between `first` and `last`."""
    measures = list(dict.fromkeys(measure for row in rows for measure in row["counts"] or ())) or ["counts"]
    unknown = dict.fromkeys(measures, "unknown")
    return [*first, *measures, *last], (row | (row["counts"] or unknown) for row in rows)


def cells(columns: Sequence[str], rows: Iterable[Row], zone: tzinfo | None) -> Iterator[list[Any]]:
    """The first column is a time."""
    detail = "minutes" if columns[0] == "start" else "seconds"
    shown = lru_cache(1)(lambda seconds: local(seconds, zone).isoformat(" ", detail))
    for row in rows:
        yield [shown(row[columns[0]]), *["" if value is None else value for value in map(row.get, columns[1:])]]


@cache
def _as_text(value: str) -> str:
    """A spreadsheet runs what looks like a formula, and turns 007 or 1-2 into a number or a date."""
    return f"'{value}" if re.match(r"\s*[-=+@\d.'\uff1d\uff0b\uff0d\uff20]|\s|(true|false)$", value, re.I) else value


def write_csv(columns: Sequence[str], rows: Iterable[list[Any]]) -> None:
    names = [index for index, column in enumerate(columns) if column in ("source", "place", "label")]
    csv.writer(sys.stdout).writerow(columns)
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC)  # some spreadsheets also split at ; and tabs
    for row in rows:
        for index in names:
            row[index] = _as_text(row[index])
        writer.writerow(row)


def write_table(columns: Sequence[str], rows: Iterable[list[Any]]) -> None:
    def text(value: object) -> str:
        return shown if (shown := str(value)).isprintable() else repr(shown)[1:-1]

    lines = ([text(value) for value in row] for row in chain([columns], rows))
    head = list(islice(lines, _MEASURED_LINES))
    widths = [max(map(len, column)) for column in zip(*head, strict=True)]
    for line in chain(head, lines):
        print("  ".join(map(str.ljust, line, widths)).rstrip())
    if len(head) == 1:
        print("nothing was recorded in that time; --since all shows everything", file=sys.stderr)
