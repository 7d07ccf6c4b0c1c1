"""Timing a command that prints one line for each frame, from outside, as its user would see it."""

import os
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from targets.errors import UserError

WARM_UP_FRAMES = 10
_PATIENCE = 300  # further seconds before a command that has gone silent is stopped


@dataclass(frozen=True)
class Run:
    started: float  # in seconds since 1970, as are the arrivals
    arrivals: list[float]
    lines: list[bytes]
    peak_megabytes: float

    @property
    def start_up(self) -> float:
        return self.arrivals[0] - self.started

    @property
    def fps(self) -> float:
        steady = self.arrivals[WARM_UP_FRAMES:]
        return (len(steady) - 1) / (steady[-1] - steady[0])


def _peak_megabytes(pid: int) -> float:
    # The peak that `wait` reports would include the size of this process, which the child began as.
    with suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM"):
                return int(line.split()[1]) / 1024
    return 0.0


def measure(command: Sequence[str | os.PathLike[str]], seconds: float) -> Run:
    """Run until the command ends or has given results for `seconds`."""
    arrivals: list[float] = []
    lines, peak, started = [], 0.0, time.time()
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log) as child:
        assert child.stdout
        timer = threading.Timer(seconds + _PATIENCE, child.terminate)
        timer.start()
        try:
            for line in child.stdout:
                arrivals.append(time.time())
                lines.append(line)
                if len(lines) % WARM_UP_FRAMES == 0:
                    peak = max(peak, _peak_megabytes(child.pid))
                if arrivals[-1] - arrivals[0] > seconds and len(lines) > 2 * WARM_UP_FRAMES:
                    break
        finally:
            timer.cancel()
            child.terminate()
        if len(lines) <= 2 * WARM_UP_FRAMES:
            log.seek(0)
            said = log.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise UserError(f"only {len(lines)} frames came, and timing needs over {2 * WARM_UP_FRAMES}: {said}")
    return Run(started, arrivals, lines, peak)
