"""Opening a runner's optional parts. Each is imported only if it is on."""

from __future__ import annotations

from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from edge.stream.outputs import disk_share
from targets.errors import UserError

if TYPE_CHECKING:
    from edge.act.analysis import Scene
    from edge.act.mqtt import Publisher
    from edge.act.snapshots import Snapshots
    from edge.stream.frames import SourceStats
    from edge.stream.runner import Runner
    from edge.watch.window import Windows


def scenes(runner: Runner) -> tuple[dict[SourceStats, Scene], float]:
    """Also returns the least score that the model must report."""
    config = runner.config
    if not (config.tracks or config.thresholds or config.masks):
        return {}, config.conf
    from edge.act.analysis import open_scenes

    return open_scenes(config, runner.stats, runner.class_names)


def publisher(runner: Runner) -> Publisher | None:
    if not runner.config.mqtt:
        return None
    try:
        from edge.act.mqtt import Publisher
    except ModuleNotFoundError as error:
        raise UserError("MQTT needs paho-mqtt 2; in the edge-yolo folder run: pip install '.[service]'") from error
    return Publisher(runner.config.mqtt, runner.counters)


def snapshots(runner: Runner) -> Snapshots | None:
    if not runner.config.snapshots:
        return None
    from edge.act.snapshots import Snapshots

    return Snapshots(runner.config.snapshots, disk_share(runner.config, runner.is_live), runner.painter)


def install_gates(runner: Runner) -> None:
    if runner.config.skip_still:
        from edge.stream.still import StillGate

        for stats in runner.stats:
            stats.gate = StillGate(max(map(max, runner.bundle.sizes)), runner.config.still_interval)


def serve(runner: Runner, stack: ExitStack) -> str | None:
    """Returns the server's address."""
    if not runner.config.web:
        return None
    from edge.watch.server import WebServer

    return stack.enter_context(closing(WebServer(runner.config.web, runner))).url


def windows(runner: Runner, stack: ExitStack) -> Windows | None:
    if not runner.config.show:
        return None
    from edge.watch.window import Windows

    return stack.enter_context(closing(Windows(runner)))
