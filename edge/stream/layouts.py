"""How the cores are split between workers. Few workers with many threads answer soonest; many get through most."""

import logging

from edge.stream.workers import Layout

log = logging.getLogger(__name__)
_WINDOW_SECONDS = 3
_REST_SECONDS = 600
_MOST_AUTOMATIC_WORKERS = 16  # each holds a copy of the model


def choose_layouts(cores: int, live_sources: int, workers: int | None, threads: int | None) -> list[Layout]:
    """The layouts worth trying, lowest latency first."""
    if workers or threads:
        workers = workers or max(1, cores // (threads or 1))
        return [Layout(workers, threads or max(1, cores // workers))]
    most = min(cores, _MOST_AUTOMATIC_WORKERS)
    counts = [min(live_sources or most, most)]
    while counts[-1] < most:
        counts.append(min(2 * counts[-1], most))
    return [Layout(count, cores // count) for count in counts]


class Governor:
    """Picks the first layout that keeps up with the sources, or the very first if none does."""

    def __init__(self, layouts: list[Layout]) -> None:
        self._layouts, self._step, self.layout = layouts, 0, layouts[0]
        self._rest_until = 0.0
        self._window: tuple[float, int] | None = None  # when it began, and the frames captured by then
        self._seconds: list[float] = []

    def observe(self, now: float, captured: int, seconds: float) -> None:
        """Note that a frame took `seconds`, by when the sources had captured `captured` frames in all."""
        self._window = began, before = self._window or (now, captured)
        self._seconds.append(seconds)
        if now - began < _WINDOW_SECONDS:
            return
        typical = sorted(self._seconds)[len(self._seconds) // 2]
        self._window, self._seconds = None, []
        step = self._next_step(now, load=(captured - before) / (now - began) * typical / self.layout.workers)
        if step != self._step:
            self._step, self.layout = step, self._layouts[step]
            log.info("now using %d workers of %d threads", *self.layout)

    def _next_step(self, now: float, load: float) -> int:
        if load <= 1:
            return max(0, self._step - (load < 0.45))  # half the workers have at worst twice the load
        # At best, more workers each run as fast as these do.
        if load <= self._layouts[-1].workers / self.layout.workers and now >= self._rest_until:
            return self._step + 1
        if self._step:
            self._rest_until = now + _REST_SECONDS
        return 0
