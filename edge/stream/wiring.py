"""From the configuration to the runner's outputs. Each is imported only if it is on."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from edge.act.results import Result
from edge.config import Config
from edge.outputs.delivery import AnyOutput, BackgroundOutput, Output, Sink
from edge.outputs.destinations import check_destinations
from edge.outputs.jsonl import STDOUT, LineFormat, event_lines, open_lines
from edge.outputs.painter import Painter
from edge.sources.frames import SourceStats
from edge.sources.kinds import LiveSource, Recording
from targets.errors import UserError, install_command

if TYPE_CHECKING:
    from edge.act.counters import PlaceCounter
    from edge.outputs.history.recorder import Recorder
    from edge.outputs.mqtt import Publisher
    from edge.outputs.snapshots import Snapshots
    from edge.outputs.webhook import Poster

T = TypeVar("T")
_WAITING_LINES = 256
_LIVE_DISK_MB = 1000
_LAST_CLIP_SECONDS = 8  # for a board to encode it when the runner stops


class Outputs(NamedTuple):
    all: list[AnyOutput]
    snapshots: Snapshots | None
    publisher: Publisher | None
    history: Recorder | None
    webhooks: list[Poster]

    def start(self) -> None:
        """The history comes first, so that MQTT never tells totals of 0."""
        for output in (self.history, self.publisher):
            if output:
                output.start()

    def prepare(self, result: Result) -> Result:
        """The result as every output is to see it."""
        if result.events and self.snapshots:
            result = self.snapshots.name_in_events(result)
        return self.history.record(result) if self.history else result


def _disk_share(config: Config, live: bool) -> int | None:
    """The bytes that each capped output may take."""
    megabytes = config.disk_mb or (_LIVE_DISK_MB if live else None)
    users = sum(path not in (None, STDOUT) for path in (config.jsonl, config.events, config.snapshots))
    users += bool(config.history and config.disk_mb and not config.history_mb)
    return int(megabytes * 1e6 / users) if megabytes and users else None


def _history_cap(config: Config) -> int | None:
    return int(config.history_mb * 1e6) if config.history_mb else _disk_share(config, live=False)


def open_outputs(
    config: Config,
    sources: Sequence[LiveSource | Recording],
    counters: Mapping[SourceStats, Sequence[PlaceCounter]],
    painter: Painter,
    model_files: Iterable[Path],
) -> Outputs:
    """Check every destination. No file is touched until there is a result for it."""
    live = any(isinstance(source, LiveSource) for source in sources)
    outputs: list[AnyOutput] = []
    snapshots = publisher = history = None
    paths = [path for path in (config.jsonl, config.events) if path and path != STDOUT]

    def output(name: str, extract: Callable[[Result], T | None], sink: Sink[T], depth: int, rest: float) -> AnyOutput:
        return BackgroundOutput(name, extract, sink, depth, rest) if live else Output(name, extract, sink)

    def lines(name: str, extract: Callable[[Result], bytes], path: Path) -> AnyOutput:
        sink = open_lines(path, _disk_share(config, live), overwrite=config.overwrite, resume=live)
        return output(name, extract, sink, _WAITING_LINES, rest=0)

    if config.jsonl:
        outputs.append(lines("--jsonl", LineFormat(painter.class_names), config.jsonl))
    if config.events:
        outputs.append(lines("--events", event_lines, config.events))
    if config.snapshots:
        from edge.outputs.snapshots import Snapshots

        snapshots = Snapshots(config.snapshots, _disk_share(config, live), painter)
        outputs.append(output("--snapshots", _with_events, snapshots, len(sources) + 8, rest=0))
        paths.append(config.snapshots / "snapshot.jpg")
    if config.save:
        from edge.outputs.annotated import AnnotatedFiles, plan_files

        files = plan_files(config.save, sources)
        cap = int(config.save_mb * 1e6) if config.save_mb else None
        saver = AnnotatedFiles(files, painter, overwrite=config.overwrite, live=live, cap=cap)
        outputs.append(output("--save", lambda result: result, saver, len(sources) + 2, rest=1))
        paths += [path for planned in files.values() for path in planned]
    if paths:
        recordings = [source for source in sources if isinstance(source, Recording)]
        inputs = [path for each in recordings for path in (each.location, *each.images) if isinstance(path, Path)]
        check_destinations(paths, [*inputs, *model_files])
    if config.history:
        history, writers = _open_history(config, config.history, sources, counters, painter, live)
        outputs += [*writers, history]  # they close in reverse, and the history has last clips to hand over
    elif config.clips:
        raise UserError("clips are kept in the history; add --history DIR, or `history` to the configuration")
    webhooks = []
    for number, hook in enumerate(config.webhooks, 1):
        from edge.outputs.choosing import chooser
        from edge.outputs.webhook import Poster

        name = f"webhook {number}"
        chosen = chooser(hook, name, counters, painter.class_names, config.classes)
        webhooks.append(Poster(hook, name, chosen, live=live))
    if config.mqtt:
        try:
            from edge.outputs.mqtt import Publisher
        except ModuleNotFoundError as error:
            raise UserError(f"MQTT needs paho-mqtt 2; run: {install_command('service')}") from error
        outputs.append(publisher := Publisher(config.mqtt, counters))
    return Outputs(outputs + webhooks, snapshots, publisher, history, webhooks)


def _open_history(
    config: Config,
    folder: Path,
    sources: Sequence[LiveSource | Recording],
    counters: Mapping[SourceStats, Sequence[PlaceCounter]],
    painter: Painter,
    live: bool,
) -> tuple[Recorder, list[AnyOutput]]:
    """The history, and the outputs that write its pictures and clips."""
    from edge.outputs.history.media import CLIP, PICTURE, Job, MediaSink
    from edge.outputs.history.pictures import Pictures
    from edge.outputs.history.recorder import Recorder

    for source in sources:
        path = source.location if isinstance(source, Recording) else None
        if isinstance(path, Path) and folder.resolve().is_relative_to(path.resolve()):
            raise UserError(f"{folder} is inside {path}, so outputs would become inputs; keep the history outside it")
    history, writers = Recorder(folder, _history_cap(config), counters, live=live), list[AnyOutput]()

    def writer(name: str, suffix: str, depth: int) -> Callable[[Job], None]:
        parts = name, lambda _: None, MediaSink(history.media, suffix)
        output = BackgroundOutput[Job](*parts, depth, rest=0) if live else Output[Job](*parts)
        if isinstance(output, BackgroundOutput) and suffix == CLIP:
            output.close_seconds = _LAST_CLIP_SECONDS
        writers.append(output)
        return output.put

    if config.history_pictures:
        write = writer("--history-pictures", PICTURE, len(sources) + 8)
        history.illustrators.append(Pictures(history.media, painter, write))
    if clips := config.clips:
        from edge.outputs.choosing import chooser
        from edge.outputs.history.clips import ClipMaker

        chosen = chooser(clips, "[clips]", counters, painter.class_names, config.classes)
        write = writer("--clips", CLIP, len(sources) + 2)
        filmed = [stats for stats in counters if stats.name in map(str, clips.sources or [stats.name])]
        history.illustrators.append(ClipMaker(clips, chosen, filmed, history.media, write))
    return history, writers


def _with_events(result: Result) -> Result | None:
    return result if result.events else None
