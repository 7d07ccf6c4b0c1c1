"""Threads that never keep the process alive, and how many can run at once."""

import os
import threading
import time
from collections.abc import Callable, Sequence


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def start_thread(target: Callable[..., None], *arguments: object) -> threading.Thread:
    """A daemon, since a call that hangs in a driver or runtime must not keep the process alive."""
    thread = threading.Thread(target=target, args=arguments, name=target.__name__, daemon=True)
    thread.start()
    return thread


def join_threads(threads: Sequence[threading.Thread], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
