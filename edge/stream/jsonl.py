"""One line of JSON for each frame."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from edge.stream.destinations import make_way
from edge.stream.frames import Result

STDOUT = Path("-")
_START = b'{"source": '
_DETECTION = '{"class_id": %d, "label": %s, "score": %.4f, "box": [%.1f, %.1f, %.1f, %.1f]}'


class LineFormat:
    """Formats by hand, which is several times faster than rounding, building dictionaries and `json.dumps`."""

    def __init__(self, class_names: Sequence[str]) -> None:
        self._labels = [json.dumps(name) for name in class_names]

    def __call__(self, result: Result) -> bytes:
        frame, found = result
        rows = zip(found.class_ids.tolist(), found.scores.tolist(), found.xyxy.tolist(), strict=True)
        detections = ", ".join([_DETECTION % (kind, self._labels[kind], score, *box) for kind, score, box in rows])
        width, height = frame.picture.size
        return (
            f'{{"source": {json.dumps(frame.source)}, "frame": {frame.number}, "time": {frame.time:.3f}, '
            f'"width": {width}, "height": {height}, "detections": [{detections}]}}\n'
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
        if self._path == STDOUT:
            return os.dup(1)
        if self._resume and not self._overwrite and self._path.is_file():
            with self._path.open("r+b") as file:
                if file.read(len(_START)) == _START:
                    file.seek(-1, os.SEEK_END)
                    file.write(b"" if file.read() == b"\n" else b"\n")  # a power cut can leave half a line
                    return os.open(self._path, os.O_WRONLY | os.O_APPEND)
        make_way(self._path, self._overwrite)
        return os.open(self._path, os.O_WRONLY | os.O_APPEND | os.O_CREAT | (os.O_TRUNC * self._overwrite), 0o666)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
