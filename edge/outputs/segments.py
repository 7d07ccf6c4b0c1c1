"""A live recording. The newest segment has the name that the user gave, and earlier ones have their time in it."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from edge.outputs.destinations import claim
from edge.outputs.retention import Retention, require_room
from edge.outputs.video_writer import VideoWriter, is_live_recording
from edge.threads import start_thread
from targets.runtime import Pixels

SEGMENT_SECONDS = 600
_LARGEST_SEGMENT = 10**9  # bytes; FAT holds no file of over 4 GB
_PARTS = 8  # a segment ends at this fraction of the cap
_CURE = "free some space, or set save_mb (--save-mb) to delete the oldest segments"
_SYNC_SECONDS = 1


def _sync(path: Path) -> None:
    with suppress(OSError), path.open("rb") as file:
        os.fsync(file.fileno())


class Segments:
    """Under a `cap` in bytes, and only then, the oldest are deleted."""

    def __init__(self, path: Path, cap: int | None, *, overwrite: bool) -> None:
        self._path, self._cap, self._overwrite = path.resolve(), cap, overwrite
        self._largest = min(_LARGEST_SEGMENT, cap // _PARTS) if cap else _LARGEST_SEGMENT
        self._retention = Retention(self._path.parent, self._path.name, cap and cap - self._largest)
        self._writer: VideoWriter | None = None
        self._descriptor: int | None = None  # holds the lock, from the first frame until `close`
        self._syncing: threading.Thread | None = None
        self._began = self._synced_at = 0.0

    def write(self, image: Pixels, position: float) -> None:
        if self._writer and self._is_complete(image, position):
            self._finish()
        try:
            (self._writer or self._begin(image, position)).write(image, position)
            require_room(self._path.parent, _CURE)
        except OSError:
            with suppress(OSError):  # what was recorded stays, and the next frame begins a segment
                self._finish()
            raise
        if time.monotonic() > self._synced_at + _SYNC_SECONDS and not (self._syncing and self._syncing.is_alive()):
            self._syncing, self._synced_at = start_thread(_sync, self._path), time.monotonic()  # a card can be slow

    def _is_complete(self, image: Pixels, position: float) -> bool:
        assert self._descriptor is not None
        status = os.fstat(self._descriptor)
        is_full = position - self._start >= SEGMENT_SECONDS or status.st_size >= self._largest
        return is_full or image.shape != self._shape or not status.st_nlink

    def _begin(self, image: Pixels, position: float) -> VideoWriter:
        path = self._path
        path.parent.mkdir(parents=True, exist_ok=True)
        if self._cap:
            self._retention.make_room(0)
        require_room(path.parent, _CURE)
        if self._descriptor is not None:
            if path.exists() and os.path.samestat(os.fstat(self._descriptor), path.stat()):
                self._set_aside(self._began)
        elif self._cap and not self._overwrite and is_live_recording(path):  # so that restarts stay under the cap
            self._descriptor = claim(path, resume=True)
            self._set_aside(path.stat().st_mtime)
        self._release()
        self._descriptor, self._overwrite = claim(path, overwrite=self._overwrite), False
        self._start, self._began, self._shape = position, time.time(), image.shape
        self._writer = VideoWriter(path, image, position, live=True)
        return self._writer

    def _set_aside(self, began: float) -> None:
        if self._path.stat().st_size:
            self._retention.set_aside(self._path, began, self._path.suffix)

    def _finish(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            writer.close()

    def _release(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None

    def close(self) -> None:
        try:
            self._finish()
        finally:
            self._release()
