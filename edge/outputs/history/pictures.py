"""An annotated picture of each frame that has an event."""

from collections.abc import Callable

from edge.act.results import Result
from edge.outputs.history.media import Job, Media
from edge.outputs.history.store import Entry
from edge.outputs.painter import Painter

_LONGEST_SIDE = 640


class Pictures:
    def __init__(self, media: Media, painter: Painter, write: Callable[[Job], None]) -> None:
        self._media, self._painter, self._write = media, painter, write

    def __call__(self, result: Result, entries: list[Entry]) -> list[Entry]:
        if not entries:
            return entries
        number = self._media.take_number()
        self._write((number, lambda path: path.write_bytes(self._painter.jpeg(result, _LONGEST_SIDE))))
        return [entry._replace(picture=number) for entry in entries]

    def flush(self, *, everything: bool) -> None:
        pass
