"""An annotated JPEG of each frame that has an event."""

import errno
import re
from pathlib import Path

from edge.act.results import Result
from edge.outputs.painter import Painter
from edge.outputs.retention import Retention, timestamp


class Snapshots:
    def __init__(self, folder: Path, cap: int | None, painter: Painter) -> None:
        self._retention, self._painter = Retention(folder, "snapshots", cap), painter

    def name_in_events(self, result: Result) -> Result:
        """The name is settled before the file is written, so that no other output waits for the disk."""
        frame, first = result.frame, result.events[0]
        words = (first.source[-40:], first.place[:40], first.type, str(frame.number))
        stem = re.sub(r"[^A-Za-z0-9]+", "-", " ".join(words)).strip("-")
        name = self._retention.name(f"{timestamp(frame.time)}-{stem}", ".jpg")
        return result._replace(events=tuple(event._replace(snapshot=name) for event in result.events))

    def write(self, result: Result) -> None:
        jpeg, path = self._painter.jpeg(result), self._retention.folder / str(result.events[0].snapshot)
        path.parent.mkdir(parents=True, exist_ok=True)
        if not self._retention.make_room(len(jpeg)):
            raise OSError(errno.EFBIG, "one snapshot is larger than its share of disk_mb; raise disk_mb")
        try:
            path.write_bytes(jpeg)
        except OSError:
            path.unlink(missing_ok=True)  # leave no half picture on a full disk
            raise
        self._retention.add(path.name, len(jpeg))

    def close(self) -> None:
        pass
