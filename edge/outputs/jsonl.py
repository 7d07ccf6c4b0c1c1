"""One line of JSON for each frame."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from edge.act.results import Result
from edge.detection.boxes import NO_TRACK
from edge.outputs.destinations import claim, is_stream
from edge.outputs.retention import Retention
from targets.stdout import duplicate_stdout

STDOUT = Path("-")
_START = b'{"source": '
_DETECTION = '{"class_id": %d, "label": %s, "score": %.4f, "box": [%.1f, %.1f, %.1f, %.1f]%s}'
_PARTS = 8  # a capped file is set aside at this fraction of its cap


def _track_field(track_id: int) -> str:
    return f', "track_id": {"null" if track_id == NO_TRACK else track_id}'


class LineFormat:
    """Formats by hand, which is several times faster than rounding, building dictionaries and `json.dumps`."""

    def __init__(self, class_names: Sequence[str]) -> None:
        self._labels = [json.dumps(name) for name in class_names]

    def __call__(self, result: Result) -> bytes:
        frame, found, ids, labels = result.frame, result.detections, result.track_ids, self._labels
        ends = [""] * len(found) if ids is None else list(map(_track_field, ids.tolist()))
        rows = zip(found.class_ids.tolist(), found.scores.tolist(), found.xyxy.tolist(), ends, strict=True)
        detections = ", ".join([_DETECTION % (kind, labels[kind], score, *box, end) for kind, score, box, end in rows])
        reused = '"reused": true, ' if frame.reused else ""
        position = f'"position": {frame.position:.3f}, ' if frame.stats.is_video else ""
        width, height = frame.picture.size
        return (
            f'{{"source": {json.dumps(frame.source)}, "frame": {frame.number}, "time": {frame.time:.3f}, '
            f'{position}"width": {width}, "height": {height}, {reused}"detections": [{detections}]}}\n'
        ).encode()


class LineFile:
    """Unbuffered, and opened by its first line. With `resume`, it continues a file of earlier results."""

    def __init__(self, path: Path, *, overwrite: bool, resume: bool) -> None:
        self._path, self._overwrite, self._resume = path, overwrite, resume
        self._descriptor: int | None = None

    def write(self, line: bytes) -> None:
        if self._descriptor is None:
            self._descriptor = self._open()
        written = 0
        try:
            while written < len(line):
                written += os.write(self._descriptor, line[written:])
        except OSError as error:
            with suppress(OSError):  # leave no half line on a full disk
                if written:
                    os.ftruncate(self._descriptor, os.lseek(self._descriptor, -written, os.SEEK_CUR))
            error.filename = str(self._path)
            raise

    def _open(self) -> int:
        if self._path in (STDOUT, Path("/dev/stdout"), Path("/dev/fd/1")):
            return duplicate_stdout()
        resume = self._resume and not self._overwrite and self._may_continue()
        descriptor = claim(self._path, overwrite=self._overwrite, resume=resume)
        self._overwrite = False  # whatever takes the name later is not for replacing
        if resume:
            with suppress(OSError), self._path.open("rb") as file:
                file.seek(-1, os.SEEK_END)
                if file.read() != b"\n":  # a power cut can leave half a line
                    os.write(descriptor, b"\n")
        return descriptor

    def _may_continue(self) -> bool:
        if not self._path.is_file():
            return False
        with self._path.open("rb") as file:
            return file.read(len(_START)) == _START

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None


class CappedLineFile(LineFile):
    """Sets its file aside under a dated name when it is large, and deletes the oldest of those to stay under `cap`."""

    def __init__(self, path: Path, cap: int, *, overwrite: bool, resume: bool) -> None:
        super().__init__(path.resolve(), overwrite=overwrite, resume=resume)
        self._part = cap // _PARTS
        self._retention = Retention(self._path.parent, self._path.name, cap - self._part)

    def write(self, line: bytes) -> None:
        if self._descriptor is not None:
            status = os.fstat(self._descriptor)
            if status.st_size and status.st_size + len(line) > self._part:
                self._set_aside(status)
        super().write(line)

    def _may_continue(self) -> bool:
        """A larger file was not written under this cap, so it is not for deleting."""
        return super()._may_continue() and self._path.stat().st_size <= self._part

    def _set_aside(self, written: os.stat_result) -> None:
        if self._path.is_file() and os.path.samestat(written, self._path.stat()):  # unless someone has moved it
            time.sleep(0.001)  # names sort by their millisecond
            self._retention.set_aside(self._path, time.time(), self._path.suffix or ".jsonl")
        self.close()


def open_lines(path: Path, cap: int | None, *, overwrite: bool, resume: bool) -> LineFile:
    if cap is None or path == STDOUT or is_stream(path):
        return LineFile(path, overwrite=overwrite, resume=resume)
    return CappedLineFile(path, cap, overwrite=overwrite, resume=resume)


def event_lines(result: Result) -> bytes:
    return "".join(f"{event.to_json()}\n" for event in result.events).encode()
