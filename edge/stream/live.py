"""Live sources: workers take each source's newest frame in turn, and nothing ever queues up."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence

from edge.stream.feed import Feed
from edge.stream.frames import Frame
from edge.stream.layouts import Governor
from edge.stream.pipeline import POLL_SECONDS
from edge.stream.sources import LiveSource, Recording
from edge.stream.workers import Layout, Outcome, Worker, join_threads, start_thread


class LivePipeline:
    def __init__(self, sources: Sequence[LiveSource | Recording], workers: Sequence[Worker], layouts: list[Layout]):
        self._workers, self._governor = workers, Governor(layouts)
        self._lock = threading.RLock()
        self._offered, self._finished = threading.Condition(self._lock), threading.Condition(self._lock)
        self._closed = threading.Event()
        self.feeds = [Feed(source, len(workers) + 1, self._lock, self._offered) for source in sources]
        self._live = [feed.stats for feed in self.feeds if isinstance(feed.source, LiveSource)]
        self._turns = deque(self.feeds)  # the one served longest ago is first
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        """Connect, and meanwhile prove that the model runs, whether or not any source answers."""
        self._threads += [start_thread(feed.read, self._closed) for feed in self.feeds]
        size = next(feed.source.likely_size for feed in self.feeds if isinstance(feed.source, LiveSource))
        self._workers[0].prepare(size, try_out=True)
        self._threads += [start_thread(self._work, rank) for rank in range(len(self._workers))]

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            for condition in (self._offered, *(feed.room for feed in self.feeds)):
                condition.notify_all()
        join_threads(self._threads, 1)

    def outcomes(self, stopping: Callable[[], bool]) -> Generator[Outcome, None, None]:
        while not stopping():
            with self._lock:
                self._finished.wait_for(lambda: any(feed.ready for feed in self.feeds), POLL_SECONDS)
            for feed in self.feeds:
                feed.check_silence(time.monotonic())
                with self._lock:
                    if not feed.ready:
                        continue
                    outcome = feed.ready.popleft()
                    feed.room.notify()
                yield outcome

    def _work(self, rank: int) -> None:
        worker = self._workers[rank]
        while job := self._take(rank):
            feed, frame, slot = job
            worker.use_threads(self._governor.layout.threads)
            outcome = worker.detect(frame, screen=True)
            with self._lock:
                slot.append(outcome)
                feed.finish()
                self._governor.observe(time.monotonic(), sum(stats.captured for stats in self._live), worker.seconds)
                self._finished.notify()

    def _take(self, rank: int) -> tuple[Feed, Frame, list[Outcome]] | None:
        with self._lock:
            while not self._closed.is_set():
                for feed in self._turns if rank < self._governor.layout.workers else ():
                    # The limit holds memory down while an earlier frame of this source is stuck in a worker.
                    if (frame := feed.newest) and len(feed.in_progress) < 2 * len(self._workers):
                        feed.newest = None
                        feed.in_progress.append([])
                        feed.room.notify()
                        self._turns.remove(feed)
                        self._turns.append(feed)
                        return feed, frame, feed.in_progress[-1]
                self._offered.wait()
        return None
