"""Dating what happens, on a machine whose clock may be wrong and may be set at any moment."""

import time

STEP_SECONDS = 60  # a smaller change corrects drift, and says nothing about earlier times
_PLAUSIBLE = 1_735_689_600  # 2025; a clock that is behind this was never set
_LONGEST_LAG = 30 * 86400  # of a clock that was saved at shutdown; beyond it, the history's last time is the wrong one
_CATCHING_UP = 0.9


def tick() -> float:
    """Steady seconds, which go on while the machine sleeps."""
    return time.clock_gettime(getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


class Clock:
    """Gives the time of any tick of this run, by the clock as it was last set.

    No time is before `floor`, where the history ended. While the clock is behind that, times go on from there, a little
    slowly, until it catches up or is set.
    """

    def __init__(self, floor: float) -> None:
        self._floor, self._began, self._offset = floor, tick(), time.time() - tick()

    def has_stepped(self) -> bool:
        """Follow the clock. After a step, all of this run has new times."""
        before, now = self._offset, tick()
        offset = time.time() - now
        if not offset + now < _PLAUSIBLE <= before + now:
            self._offset = offset
        return abs(self._offset - before) > STEP_SECONDS

    def time_of(self, moment: float) -> float:
        stated = moment + self._offset
        if not self._floor or _PLAUSIBLE <= stated < self._floor - _LONGEST_LAG:
            return round(stated, 3)
        elapsed = moment - self._began
        return round(max(stated, self._floor + min(elapsed, elapsed * _CATCHING_UP)), 3)
