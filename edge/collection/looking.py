"""The frames that are worth a look: neighbours in time show the same thing, so most are passed over."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator, Sequence

from edge.sources.frames import Frame
from edge.sources.kinds import LiveSource, Recording
from edge.stream.reader import SourceReader
from edge.threads import join_threads, start_thread
from targets.cameras import READ_SECONDS
from targets.errors import UserError

GAP_SECONDS = 0.5
_LOOKS_PER_FRAME = 5  # of a short video, for each frame that is wanted
_FIRST_FRAME_SECONDS = 30

log = logging.getLogger(__name__)


def recorded_frames(source: Recording, count: int) -> Iterator[Frame]:
    """The gap grows with the time played, so a short video gives every frame without its length being known."""
    due = 0.0
    for frame in source.frames():
        if frame.position >= due:
            due = frame.position + min(GAP_SECONDS, frame.position / (_LOOKS_PER_FRAME * count))
            yield frame


def live_frames(sources: Sequence[LiveSource], is_over: Callable[[], bool]) -> Generator[Frame, None, None]:
    """Each source's newest, twice a second. Outages are reported and outlasted, as the runner does it."""
    lock, closed, started = threading.RLock(), threading.Event(), time.monotonic()
    readers = [SourceReader(source, 1, lock, threading.Condition(lock)) for source in sources]
    threads = [start_thread(reader.read, closed) for reader in readers]
    try:
        while not is_over():
            time.sleep(GAP_SECONDS)  # which also lets a camera's exposure settle
            for reader in readers:
                with lock:
                    frame, reader.newest = reader.newest, None
                if frame:
                    yield frame
            if time.monotonic() - started > _FIRST_FRAME_SECONDS and not any(s.stats.captured for s in sources):
                break
        if not any(source.stats.captured for source in sources):
            stats = sources[0].stats
            raise UserError(f"{stats.name} gave no frame: {stats.problem or 'watch it for longer'}")
    finally:
        closed.set()
        join_threads(threads, 3 * READ_SECONDS)  # the interpreter's shutdown can crash one that is inside FFmpeg
