"""Sources in, results out: what `python -m edge.run` does, as an iterator."""

import logging
import os
import time
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2

from edge.bundle import read_bundle
from edge.config import Config, Source
from edge.detector import Detector, usable_cores
from edge.stream import features
from edge.stream.default_model import default_bundle
from edge.stream.frames import Result, SourceStats
from edge.stream.layouts import choose_layouts
from edge.stream.live import LivePipeline
from edge.stream.outputs import open_outputs
from edge.stream.pictures import DamagedInput
from edge.stream.pipeline import FilePipeline, paced
from edge.stream.sources import LiveSource, Recording, open_sources
from edge.stream.workers import Outcome, hire
from targets.errors import UserError

if TYPE_CHECKING:
    from edge.act.overlay import Painter

log = logging.getLogger(__name__)
_GPU_WORKERS = 2  # one prepares a frame while the other's is on the GPU
_MOST_WARNINGS = 20
_PATHS = ("model", "jsonl", "save", "events", "snapshots")


class Runner:
    """Iterates once over the results of some sources, each source's in frame order.

    A source is a camera number, a path, a URL or a `Source`. `settings` are fields of `Config`, and override `config`.
    """

    def __init__(
        self, *sources: int | str | os.PathLike[str] | Source, config: Config | None = None, **settings: Any
    ) -> None:
        if sources:
            settings["sources"] = tuple(map(_as_source, sources))
        settings |= {key: Path(settings[key]) for key in _PATHS if settings.get(key)}
        self.config = config = replace(config or Config(), **settings)
        self.bundle = read_bundle(config.model) if config.model else default_bundle(config.runtime)
        self.class_names = self.bundle.class_names
        self.sources = open_sources(config.sources, self.bundle.sizes)
        self.stats = [source.stats for source in self.sources]
        live = sum(isinstance(source, LiveSource) for source in self.sources)
        self.is_live = bool(live)
        self.latest: dict[SourceStats, Result] = {}  # kept only for the page, the window and metrics
        self.url: str | None = None  # of the web server, while it runs
        self._scenes, self._least_score = features.scenes(self)
        self.counters = {stats: scene.counters for stats, scene in self._scenes.items()}
        self.publisher, self.snapshots = features.publisher(self), features.snapshots(self)
        features.install_gates(self)
        on_gpu = (config.runtime or self.bundle.target) == "jetson"
        cores = _GPU_WORKERS if on_gpu else usable_cores()
        images = sum(len(s.images) if isinstance(s, Recording) and s.images else cores for s in self.sources)
        layouts = choose_layouts(min(cores, images), live, config.workers, config.threads)
        self.workers = hire(self._make_detector, layouts, builds_engines=on_gpu)
        self._live = LivePipeline(self.sources, self.workers, layouts) if live else None
        self.outputs = open_outputs(self)
        self.ready = False  # whether the model has run
        self.stopping = False
        self.finishing = False  # whether only the outputs remain to be closed
        self._results = self._run()

    @cached_property
    def painter(self) -> "Painter":
        """`runner.painter(result)` is the annotated picture."""
        from edge.act.overlay import Painter

        return Painter(self.class_names, self._scenes)

    def _make_detector(self, threads: int) -> Detector:
        config = self.config
        return Detector(
            self.bundle,
            conf=self._least_score,
            iou=config.iou,
            classes=config.classes,
            runtime=config.runtime,
            threads=threads,
        )

    def __iter__(self) -> Iterator[Result]:
        return self._results

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def stop(self) -> None:
        """End the iteration soon. Any thread or signal handler may call this."""
        self.stopping = True

    def close(self) -> None:
        """Release the sources and finish the outputs."""
        self._results.close()

    def has_hung_source(self) -> bool:
        return bool(self._live and self.ready and any(feed.is_hung(time.monotonic()) for feed in self._live.feeds))

    def _run(self) -> Generator[Result, None, None]:
        with ExitStack() as stack:
            stack.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(0)  # the workers use every core, and OpenCV's pool would spin against them
            for output in self.outputs:
                stack.callback(output.close)
            self.url, windows = features.serve(self, stack), features.windows(self, stack)
            if self.publisher:
                self.publisher.start()
            if self._live:
                stack.callback(self._live.close)
                self._live.start()
                self.ready = True
            stack.callback(setattr, self, "finishing", True)
            outcomes = (self._live or self._file_pipeline()).outcomes(lambda: self.stopping)
            yield from map(self._deliver, self._paced(self._without_damage(stack.enter_context(closing(outcomes)))))
            if windows and all(isinstance(source, Recording) and source.images for source in self.sources):
                windows.wait()

    def _paced(self, results: Iterator[Result]) -> Iterator[Result]:
        config = self.config
        if self.is_live or not (config.has_viewer if config.pace is None else config.pace):
            return results
        log.info("playing at the recording's own speed; --no-pace goes as fast as it can")
        return paced(results)

    def _deliver(self, result: Result) -> Result:
        self.ready, stats = True, result.frame.stats
        if self._scenes:
            result = self._scenes[stats](result)
        stats.objects = len(result.detections)
        if result.events and self.snapshots:
            result = self.snapshots.name_in_events(result)
        if self.config.web or self.config.show:
            self.latest[stats] = result
        for output in self.outputs:
            output.write(result)
        return result

    def _file_pipeline(self) -> FilePipeline:
        recordings = [source for source in self.sources if isinstance(source, Recording)]
        # The decoder serves one worker at a time, so with many cores it needs threads of its own.
        return FilePipeline(recordings, self.workers, decoder_threads=max(1, usable_cores() // 3))

    def _without_damage(self, outcomes: Iterator[Outcome]) -> Iterator[Result]:
        """A damaged image or file costs only itself, but the run then ends in an error."""
        first, count = None, 0
        for outcome in outcomes:
            if isinstance(outcome, Result):
                yield outcome
            elif not isinstance(outcome, DamagedInput):
                raise outcome
            else:
                first, count = first or outcome, count + 1
                if count <= _MOST_WARNINGS and (self._live or count > 1):
                    log.warning("skipped: %s", outcome)
        if first and not self._live:
            raise first if count == 1 else UserError(f"{count} inputs were skipped, and the first because {first}")


def _as_source(source: int | str | os.PathLike[str] | Source) -> Source:
    if isinstance(source, Source):
        return source
    return Source(camera=source) if isinstance(source, int) else Source(source=os.fspath(source))
