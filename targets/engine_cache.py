"""Compiled models and kernel timings on disk. Each file starts with its own hash, so damage reads as absence."""

import fcntl
import hashlib
import logging
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from targets.cache import cache_folder

KEPT_FILES = 32  # the least recently used go first; a bundle has up to five engines
_OURS = re.compile(r"[0-9a-f]{32,64}\.(blob|engine|timings|choice)")  # the folder may hold other files too
_DIGEST_BYTES = hashlib.sha256().digest_size

log = logging.getLogger(__name__)
_unsaved: dict[str, bytes] = {}  # lets workers share one build when the disk is full or read-only


def _content(stored: bytes) -> bytes | None:
    digest, content = stored[:_DIGEST_BYTES], stored[_DIGEST_BYTES:]
    return content if hashlib.sha256(content).digest() == digest else None


class EngineCache:
    def __init__(self, runtime: str) -> None:
        self.folder = cache_folder() / runtime

    def read(self, name: str) -> bytes | None:
        if name in _unsaved:
            return _unsaved[name]
        try:
            stored = (self.folder / name).read_bytes()
        except OSError:
            return None
        with suppress(OSError):
            os.utime(self.folder / name)
        return _content(stored)

    def write(self, name: str, content: bytes) -> None:
        """Call this inside `building`."""
        partial = self.folder / ".edge-yolo-partial"
        try:
            partial.write_bytes(hashlib.sha256(content).digest() + content)
            partial.replace(self.folder / name)
        except OSError as error:
            _unsaved[name] = content
            cure = "set EDGE_YOLO_CACHE to a writable folder"
            log.warning("cannot save %s (%s), so each start builds it again; %s", name, error, cure)
        with suppress(OSError):
            self._prune()

    def _prune(self) -> None:
        named = [path for path in self.folder.iterdir() if _OURS.fullmatch(path.name) and path.is_file()]
        for old in sorted(named, key=os.path.getmtime)[:-KEPT_FILES]:
            if _content(old.read_bytes()) is not None:  # OpenVINO's own cache names its files alike
                old.unlink()

    @contextmanager
    def building(self) -> Iterator[None]:
        """Let one process build at a time: two would spoil each other's timings, and could exhaust the memory."""
        with ExitStack() as stack:
            with suppress(OSError):  # `write` reports an unusable folder
                self.folder.mkdir(parents=True, exist_ok=True)
                lock = os.open(self.folder, os.O_RDONLY)
                stack.callback(os.close, lock)
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield
