"""Live sources: workers take each source's newest frame in turn, and nothing ever queues up."""

import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Sequence

from edge.sources.frames import Frame
from edge.sources.kinds import LiveSource, Recording
from edge.stream.layouts import Governor
from edge.stream.reader import SourceReader
from edge.stream.recorded import POLL_SECONDS
from edge.stream.workers import Layout, Outcome, Stills, Worker
from edge.threads import join_threads, start_thread


class LivePipeline:
    def __init__(
        self,
        sources: Sequence[LiveSource | Recording],
        workers: Sequence[Worker],
        layouts: list[Layout],
        stills: Stills,
    ) -> None:
        self._workers, self._governor, self._stills = workers, Governor(layouts), stills
        self._lock = threading.RLock()
        self._offered, self._finished = threading.Condition(self._lock), threading.Condition(self._lock)
        self._closed = threading.Event()
        self.readers = [SourceReader(source, len(workers) + 1, self._lock, self._offered) for source in sources]
        for reader in self.readers:
            reader.shares_workers = len(sources) > len(workers)
        self._live = [reader.stats for reader in self.readers if isinstance(reader.source, LiveSource)]
        self._turns = deque(self.readers)  # the one served longest ago is first
        self._threads: list[threading.Thread] = []

    def start(self) -> None:
        """Connect, and meanwhile prove that the model runs, whether or not any source answers."""
        self._threads += [start_thread(reader.read, self._closed) for reader in self.readers]
        size = next(reader.source.likely_size for reader in self.readers if isinstance(reader.source, LiveSource))
        self._workers[0].prepare(size, try_out=True)
        self._threads += [start_thread(self._work, rank) for rank in range(len(self._workers))]

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            for condition in (self._offered, *(reader.room for reader in self.readers)):
                condition.notify_all()
        join_threads(self._threads, 1)

    def outcomes(self, stopping: Callable[[], bool]) -> Generator[Outcome, None, None]:
        while not stopping():
            with self._lock:
                self._finished.wait_for(lambda: any(reader.ready for reader in self.readers), POLL_SECONDS)
            for reader in self.readers:
                reader.check_silence(time.monotonic())
                with self._lock:
                    if not reader.ready:
                        continue
                    outcome = reader.ready.popleft()
                    reader.room.notify()
                yield outcome

    def _work(self, rank: int) -> None:
        worker = self._workers[rank]
        while job := self._take(rank):
            reader, frame, slot = job
            worker.use_threads(self._governor.layout.threads)
            outcome = worker.detect(frame, self._stills)
            with self._lock:
                slot.append(outcome)
                reader.finish(self._stills)
                self._governor.observe(time.monotonic(), sum(stats.captured for stats in self._live), worker.seconds)
                self._finished.notify()

    def _take(self, rank: int) -> tuple[SourceReader, Frame, list[Outcome]] | None:
        with self._lock:
            while not self._closed.is_set():
                for reader in self._turns if rank < self._governor.layout.workers else ():
                    # The limit holds memory down while an earlier frame of this source is stuck in a worker.
                    if (frame := reader.newest) and len(reader.in_progress) < 2 * len(self._workers):
                        self._turns.remove(reader)
                        self._turns.append(reader)
                        if self._stills:
                            self._stills[frame.stats].admit(frame)
                        return reader, frame, reader.hand_over()
                self._offered.wait()
        return None
