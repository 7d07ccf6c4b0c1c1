"""How fast a large history answers: `python -m benchmarks.history`."""

import argparse
import random
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.act.events import Event
from edge.outputs.history.clock import tick
from edge.outputs.history.database import FILE_NAME
from edge.outputs.history.queries import History
from edge.outputs.history.store import Entry, Span, Store

DAY = 86400
_PLACES = [(source, zone) for source in ("door", "yard") for zone in ("near", "far")]
_COMMANDS = "", "--totals", "--events", "--events --json", "--by day", "--by day --since all", "--since all --csv"


def fill(folder: Path, events: int, days: int) -> None:
    """Evenly over the days until now, at four zones. The only dog is among the first events."""
    chance, store, now = random.Random(0), Store(folder / FILE_NAME, None), tick()
    spans = {Span(place, ("entered", "left"), now - days * DAY, now): now for place in _PLACES}
    for first in range(0, events, 10_000):
        entries = []
        for n in range(first, min(first + 10_000, events)):
            (source, place), label = chance.choice(_PLACES), chance.choice(("person", "person", "car")) if n else "dog"
            kind, duration = ("leave", round(chance.uniform(1, 60), 3)) if n % 2 else ("enter", None)
            event = Event(source, n, 0, kind, place, n // 2, 0, label, 0.8123, (101.5, 202.5, 303.5, 404.5))
            event = event._replace(duration=duration, version="0.2.0", model="yolo26n.pt@01234567")
            entries.append(Entry(event, now - days * DAY * (1 - n / events), n))
        store.save(entries, spans, {(e.event.source, e.event.place, e.event.label, "entered"): 1 for e in entries}, 0)
    store.close()


def report(name: str, ask: Callable[[], object]) -> None:
    seconds = []
    for _ in range(3):
        began = time.monotonic()
        ask()
        seconds.append(time.monotonic() - began)
    print(f"{name}: {sorted(seconds)[1]:.3f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--folder", type=Path, help="keep the history here, and use it again")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        history, now = History(arguments.folder or scratch), time.time()
        if not (path := history.folder / FILE_NAME).exists():
            history.folder.mkdir(exist_ok=True)
            fill(history.folder, arguments.events, arguments.days)
        print(f"{path.stat().st_size / 1e6:.0f} MB")
        report("latest events", history.events)
        report("of one place", partial(history.events, place="far"))
        report("of a rare class", partial(history.events, label="dog"))
        report("of the first day", partial(history.events, until=now - (arguments.days - 1) * DAY))
        report("a week's hours", partial(history.counts, since=now - 7 * DAY))
        for flags in _COMMANDS:
            command = [sys.executable, "-m", "edge.history", str(history.folder), *flags.split()]
            report(f"history {flags}", partial(subprocess.run, command, check=True, capture_output=True))


if __name__ == "__main__":
    main()
