"""From the configuration to the web server and the windows. Each is imported only if it is on."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from edge.config import Config
from edge.outputs.painter import Painter
from edge.sources.kinds import LiveSource, Recording
from edge.watch.state import ReadState

if TYPE_CHECKING:
    from edge.watch.setup import Setup


class Viewers(NamedTuple):
    waits: list[Callable[[], None]]  # to call after the last result, so that it can be looked at
    url: str | None = None
    link: str | None = None


def open_viewers(
    stack: ExitStack,
    config: Config,
    sources: Sequence[LiveSource | Recording],
    read_state: ReadState,
    painter: Painter,
    setups: "Sequence[Setup]",
    stop: Callable[[], None],
) -> Viewers:
    images = [len(source.images) if isinstance(source, Recording) else 0 for source in sources]
    waits: list[Callable[[], None]] = []
    if config.show:
        from edge.watch.window import Windows

        windows = stack.enter_context(closing(Windows(read_state, painter, stop)))
        waits += [windows.wait] if all(images) else []
    if not (web := config.web):
        return Viewers(waits)
    from edge.watch.server import WebServer
    from edge.watch.site import Site

    site = Site(read_state, painter, setups, config)
    server = stack.enter_context(closing(WebServer(web, site)))
    # A batch of images that goes to files must still end by itself.
    is_batch = sum(images) > 1 and bool(config.jsonl or config.save or config.reports_events)
    stays = web.page and all(images) and not is_batch and config.pace is not False and not config.show
    return Viewers([*waits, partial(site.see_viewers_off, until_stopped=stays)], server.url, server.link)
