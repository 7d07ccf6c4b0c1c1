"""A snapshot of a runner, and the one definition of healthy. The page, metrics, systemd and the doctor all read it."""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:  # the doctor must start where NumPy is broken
    from edge.act.results import Result

UNHEALTHY = "unhealthy: "  # how a status line starts when there is a problem
MODEL_STUCK = "the model has not answered"  # how that hang starts


class PlaceState(NamedTuple):
    name: str
    totals: Mapping[str, int]
    classes: Mapping[str, Mapping[str, int]]
    since: float | None = None  # when the totals began, if a history carries them on


class SourceState(NamedTuple):
    """Up to `outages`, these are the fields of SourceStats. A source that is up but gives no results is "stalled"."""

    name: str
    state: str
    problem: str
    fps: float
    latency: float
    pixel_share: float
    captured: int
    detected: int
    reused: int
    dropped: int
    damaged: int
    outages: int
    objects: Mapping[str, int]  # in view, by class
    places: Sequence[PlaceState]
    latest: "Result | None"
    idle: float = 0  # seconds since its last result

    def line(self) -> str:
        dropped = f", {self.dropped} dropped" if self.dropped else ""
        reused = f", {self.reused} reused" if self.reused else ""
        pixels = f", {self.pixel_share:.0%} of the pixels" if self.pixel_share != 1 else ""
        return (
            f"{self.name}: {sum(self.objects.values())} objects, {self.fps:.1f} fps, {self.latency * 1000:.0f} ms, "
            f"{self.detected} frames{reused}{dropped}{pixels}"
        )


class BrokerState(NamedTuple):
    connected: bool
    waiting: int  # events
    problem: str


class State(NamedTuple):
    version: str  # of edge-yolo
    model: str
    ready: bool  # whether the model has run
    live: bool
    stopping: bool
    finishing: bool  # whether only the outputs remain to be closed
    loading_since: float | None  # on the monotonic clock
    hangs: Sequence[str]  # the problems that only a restart cures
    sources: Sequence[SourceState]
    lost: Mapping[str, int]  # by output
    broker: BrokerState | None
    output_problems: Sequence[str] = ()  # outputs that are stuck, and a recording that has stopped
    output_warnings: Sequence[str] = ()  # webhooks that fail

    @property
    def problems(self) -> list[str]:
        """Why results are not coming, or not recorded. A dead broker is not among them, as its events wait."""
        found = list(self.hangs) if self.ready else ["the model is loading"]
        for source in self.sources:
            if source.state in ("down", "stalled") or (self.live and source.state == "connecting"):
                found.append(f"{source.name} is {source.state}: {source.problem or 'no frame yet'}")
        return [*found, *self.output_problems]

    @property
    def warnings(self) -> list[str]:
        found = [f"{name} lost {count}" for name, count in self.lost.items() if count]
        if (broker := self.broker) and not broker.connected:
            found.append(f"MQTT is down, and {broker.waiting} events wait: {broker.problem or 'connecting'}")
        elif broker and broker.problem:
            found.append(f"MQTT: {broker.problem}")
        return [*found, *self.output_warnings]

    def line(self) -> str:
        """For the terminal and systemd."""
        if not self.ready:
            return "loading the model"
        working = [source.line() for source in self.sources if source.state == "up"]
        parts = " | ".join([*self.problems, *working, *self.warnings])
        idle = "finished" if self.finishing else "waiting for frames"
        return UNHEALTHY + parts if self.problems else parts or idle


ReadState = Callable[[], State]
