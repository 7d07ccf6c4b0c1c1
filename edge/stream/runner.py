"""Sources in, results out: what `edge-yolo run` does, as an iterator."""

import logging
import os
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cv2

from edge import __version__
from edge.act.results import Result
from edge.config import Config, Source
from edge.config.names import with_filled_names
from edge.detection.boxes import Detections
from edge.detection.bundle import read_bundle
from edge.detection.detector import Detector
from edge.detection.inputs import Image
from edge.outputs.painter import Painter
from edge.sources.frames import SourceStats
from edge.sources.kinds import LiveSource, Recording
from edge.sources.pictures import DamagedInput
from edge.stream.default_model import default_bundle
from edge.stream.identity import model_name
from edge.stream.layouts import choose_layouts
from edge.stream.live import LivePipeline
from edge.stream.monitor import find_hangs, find_stoppage, output_problems, source_state
from edge.stream.opening import open_given, open_sources
from edge.stream.recorded import FilePipeline, paced
from edge.stream.wiring import open_outputs
from edge.stream.workers import Outcome, Stills, make_workers
from edge.threads import usable_cores
from edge.watch.state import BrokerState, State
from targets import TARGETS
from targets.errors import UserError

if TYPE_CHECKING:
    from edge.act.analysis import Analysis
    from edge.act.tracker import Tracker
    from edge.stream.places import SourcePlaces

Named = int | str | os.PathLike[str] | Source
log = logging.getLogger(__name__)
_NAMED = (int, str, os.PathLike, Source)
_MOST_WARNINGS = 20
_PATHS = ("model", "jsonl", "save", "events", "snapshots", "history", "state")


class Runner:
    """Iterates once over the results of some sources, each source's in frame order.

    A source is a camera number, a path, a URL, a `Source`, or an iterable of images, which `fps` and `rgb` describe.
    `settings` are fields of `Config`, and override `config`.
    """

    def __init__(
        self,
        *sources: Named | Iterable[Image],
        config: Config | None = None,
        fps: float | None = None,
        rgb: bool = False,
        **settings: Any,
    ) -> None:
        if sources:
            settings["sources"] = tuple(_as_source(each) for each in sources if isinstance(each, _NAMED))
        settings |= {key: Path(settings[key]) for key in _PATHS if settings.get(key)}
        self.config = config = with_filled_names(replace(config or Config(), **settings))
        bundle = read_bundle(config.model) if config.model else default_bundle(config.runtime)
        self.bundle = bundle.at_size(config.input_size)
        self.class_names, self._model_name = self.bundle.class_names, model_name(self.bundle)
        given = [each for each in sources if not isinstance(each, _NAMED)]
        self.sources = open_sources(config.sources, self.bundle.sizes) if config.sources or not given else []
        self.sources += open_given(given, config, fps, rgb, taken=[source.stats.name for source in self.sources])
        self.stats = [source.stats for source in self.sources]
        live = sum(isinstance(source, LiveSource) for source in self.sources)
        self.is_live = bool(live)
        self.url: str | None = None  # of the web server, while it runs
        self.link: str | None = None  # to its page, with the token for saving unless the configuration has one
        self._in_view, self._latest = dict[SourceStats, Detections](), dict[SourceStats, Result]()

        self._analyses, self._least_score = dict[SourceStats, "Analysis"](), config.conf
        if config.tracks or config.thresholds or config.masks or config.state_folder:
            from edge.stream.analyses import open_analyses

            self._analyses, self._least_score = open_analyses(config, self.stats, self.class_names)
        self.counters = {stats: analysis.counters for stats, analysis in self._analyses.items()}
        self.painter = Painter(self.class_names, self._analyses, show_regions=config.show_regions)

        gpu_workers = TARGETS[config.runtime or self.bundle.target].gpu_workers
        cores = gpu_workers or usable_cores()
        images = sum(len(s.images) if isinstance(s, Recording) and s.images else cores for s in self.sources)
        layouts = choose_layouts(min(cores, images), live, config.workers, config.threads)
        self.workers = make_workers(self._make_detector, layouts, builds_engines=bool(gpu_workers))
        self._places = self._open_places(config.state_folder) if config.state_folder else []
        self._stills: Stills = {}
        self._pool = None
        if config.skip_still:
            from edge.stream.regions.scheduler import open_schedulers

            parts = self.bundle, self.sources, self._analyses, self._make_detector, len(self.workers)
            self._stills, self._pool = open_schedulers(config, *parts)
        self._live = LivePipeline(self.sources, self.workers, layouts, self._stills) if live else None
        self._outputs = open_outputs(config, self.sources, self.counters, self.painter, self.bundle.folder.iterdir())
        self._ready = self._stopping = self._finishing = False
        self._results = self._run()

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

    def _open_places(self, folder: Path) -> "list[SourcePlaces]":
        from edge.stream.places import SourcePlaces

        shared = self.class_names, folder, self._analyses, self.counters, self._ask_for_score
        return [SourcePlaces(self.config, stats, *shared) for stats in self.stats]

    def _ask_for_score(self, least: float) -> None:
        """Tracking needs weak boxes, and may begin while the runner runs."""
        self._least_score = min(least, self._least_score)
        for worker in self.workers:
            worker.use_least_score(self._least_score)

    @property
    def trackers(self) -> dict[str, "Tracker"]:
        """Each source's, by its name, when tracking is on."""
        from edge.act.tracker import Tracker

        return {stats.name: each for stats, each in self._analyses.items() if isinstance(each, Tracker)}

    def __iter__(self) -> Iterator[Result]:
        return self._results

    def __enter__(self) -> "Runner":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def stop(self) -> None:
        """End the iteration soon. Any thread or signal handler may call this."""
        self._stopping = True

    def close(self) -> None:
        """Release the sources and finish the outputs."""
        self._results.close()

    def state(self) -> State:
        """A snapshot, which any thread may take."""
        publisher = self._outputs.publisher
        loads = [since for worker in self.workers if worker.loading and (since := worker.busy_since)]
        hangs = find_hangs(self.workers, self._live.readers if self._live else ())
        if not (hangs or loads or self._finishing):
            hangs = find_stoppage(self.stats, self._outputs.all)
        return State(
            version=__version__,
            model=self._model_name,
            ready=self._ready,
            live=self.is_live,
            stopping=self._stopping,
            finishing=self._finishing,
            loading_since=min(loads, default=None),
            hangs=hangs,
            sources=[
                source_state(s, self._in_view.get(s), self._latest.get(s), self.counters.get(s, ()), self.class_names)
                for s in self.stats
            ],
            lost={output.name: output.lost for output in self._outputs.all},
            broker=BrokerState(publisher.connected, len(publisher.waiting), publisher.problem) if publisher else None,
            output_problems=output_problems(self._outputs.all),
            output_warnings=[f"{hook.name} fails: {hook.problem}" for hook in self._outputs.webhooks if hook.problem],
        )

    def _run(self) -> Generator[Result, None, None]:
        with ExitStack() as stack:
            stack.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(0)  # the workers use every core, and OpenCV's pool would spin against them
            outputs = stack.enter_context(ExitStack())
            for output in self._outputs.all:
                outputs.callback(output.close)
            waits = list[Callable[[], None]]()
            if self.config.web or self.config.show:
                from edge.stream.viewers import open_viewers

                parts = self.sources, self.state, self.painter, self._places, self.stop
                waits, self.url, self.link = open_viewers(stack, self.config, *parts)
            if self._pool:
                stack.callback(self._pool.close)
            self._outputs.start()
            if self._live:
                stack.callback(self._live.close)
                self._live.start()
                self._ready = True
            stack.callback(setattr, self, "_finishing", True)
            outcomes = (self._live or self._file_pipeline()).outcomes(lambda: self._stopping)
            yield from map(self._deliver, self._paced(self._without_damage(stack.enter_context(closing(outcomes)))))
            if waits and not self._stopping:
                self._finishing = True
                outputs.close()  # the files are whole while the user looks
                for wait in waits:
                    wait()

    def _paced(self, results: Iterator[Result]) -> Iterator[Result]:
        config = self.config
        if self.is_live or not (config.has_viewer if config.pace is None else config.pace):
            return results
        log.info("playing at the recording's own speed; --no-pace goes as fast as it can")
        return paced(results)

    def _deliver(self, result: Result) -> Result:
        self._ready, stats = True, result.frame.stats
        stats.result_at = time.monotonic()
        if self._analyses:
            result = self._analyses[stats].analyse(result)
        if result.events:
            named = (event._replace(version=__version__, model=self._model_name) for event in result.events)
            result = result._replace(events=tuple(named))
        result = self._outputs.prepare(result)
        self._in_view[stats] = result.detections
        if self.config.has_viewer:  # it holds the picture
            self._latest[stats] = result
        for output in self._outputs.all:
            output.write(result)
        return result

    def _file_pipeline(self) -> FilePipeline:
        recordings = [source for source in self.sources if isinstance(source, Recording)]
        # The decoder serves one worker at a time, so with many cores it needs threads of its own.
        return FilePipeline(recordings, self.workers, self._stills, decoder_threads=max(1, usable_cores() // 3))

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


def _as_source(source: Named) -> Source:
    if isinstance(source, Source):
        return source
    return Source(camera=source) if isinstance(source, int) else Source(source=os.fspath(source))
