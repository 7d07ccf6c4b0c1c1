"""When each place was watched, so that a count of 0 can be told from an unknown one."""

import math
from collections.abc import Sequence

from edge.act.counters import PlaceCounter
from edge.outputs.history.store import Span
from edge.sources.frames import SourceStats

_GAP_SECONDS = 15  # without a result, after which a source was not watched


class Watch:
    """One source's open spans. Times are ticks."""

    def __init__(self, stats: SourceStats) -> None:
        self._stats, self._outages = stats, 0
        self.spans: dict[PlaceCounter, Span] = {}
        self.first, self._last = math.inf, -math.inf  # of its results

    def has_ended(self, counters: Sequence[PlaceCounter], now: float) -> bool:
        """Whether the source has had a break, or its places have been edited."""
        is_broken = now - self._last > _GAP_SECONDS or self._stats.outages != self._outages
        return is_broken or list(self.spans) != list(counters)

    def begin(self, counters: Sequence[PlaceCounter], now: float) -> None:
        self.spans = {each: Span((self._stats.name, each.name), each.measures, now, now) for each in counters}
        self.first, self._outages = min(self.first, now), self._stats.outages

    def extend(self, now: float) -> None:
        self._last = now
        for span in self.spans.values():
            span.last = now

    def interrupt(self) -> None:
        """The time until the next result is unknown."""
        self._last = -math.inf
