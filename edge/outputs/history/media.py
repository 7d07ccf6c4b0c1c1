"""The history's pictures and clips. They are numbered in order, so the oldest is known whatever the clock did."""

import errno
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from edge.outputs.retention import on_disk, require_room

Job = tuple[int, Callable[[Path], object]]  # a file's number, and the work that writes it
PICTURE, CLIP = ".jpg", ".mp4"
_FOLDER, _FILE = re.compile(r"\d{6,}"), re.compile(r"\d{9,}\.(jpg|mp4)")
_FILES_IN_FOLDER = 1000


def media_path(history: Path, number: int, suffix: str) -> Path:
    return history / "media" / f"{number // _FILES_IN_FOLDER:06d}" / f"{number:09d}{suffix}"


def _numbered(folder: Path, pattern: re.Pattern[str]) -> list[Path]:
    try:
        return sorted(path for path in folder.iterdir() if pattern.fullmatch(path.name))
    except (FileNotFoundError, NotADirectoryError):
        return []


def _size(path: Path) -> int:
    try:
        return on_disk(path.lstat().st_size)
    except FileNotFoundError:
        return 0


class Media:
    """`allowance` is the bytes that the database leaves. Any thread may write; one alone takes numbers."""

    def __init__(self, history: Path) -> None:
        self._history, self._lock = history, threading.RLock()
        self.allowance = self.last_number = 0
        self._used: int | None = None
        self._oldest: Iterator[Path] = iter(())

    def resume(self, last_number: int) -> None:
        """Events may name files that were never written, and files may have no event."""
        files = [path for folder in self._folders()[-2:] for path in _numbered(folder, _FILE)]
        self.last_number = max(self.last_number, last_number, *(int(path.stem) for path in files))

    def take_number(self) -> int:
        self.last_number += 1
        return self.last_number

    def _folders(self) -> list[Path]:
        return _numbered(self._history / "media", _FOLDER)

    def _files(self) -> Iterator[Path]:
        for folder in (folders := self._folders()):
            yield from _numbered(folder, _FILE)
            if folder != folders[-1]:
                with suppress(OSError):  # it stays while it holds a file
                    folder.rmdir()

    def delete_oldest(self, size: int) -> bool:
        """Free this many bytes, and tell whether there were enough."""
        with self._lock:
            while size > 0:
                if not (path := next(self._oldest, None)):
                    self._oldest = self._files()
                    if not (path := next(self._oldest, None)):
                        self._used = 0
                        return False
                freed = _size(path)
                path.unlink(missing_ok=True)
                size, self._used = size - freed, self._used and self._used - freed
        return True

    def allow(self, allowance: int) -> None:
        """Counting the files can take long, so that is left to the next one that is written."""
        self.allowance = allowance
        if self._used is not None and self._used > allowance:
            self.delete_oldest(self._used - allowance)

    def write(self, number: int, suffix: str, make: Callable[[Path], object]) -> None:
        """A file gets its name only once it is whole. What a kill leaves unfinished, the next one replaces."""
        path, unfinished = media_path(self._history, number, suffix), self._history / f"unfinished{suffix}"
        try:
            make(unfinished)
            if (size := _size(unfinished)) > self.allowance:
                raise OSError(errno.EFBIG, "one file is larger than the history's cap allows; raise history_mb")
            with self._lock:
                self._make_room(size)
                path.parent.mkdir(parents=True, exist_ok=True)
                unfinished.replace(path)
                self._used = (self._used or 0) + size
        finally:
            unfinished.unlink(missing_ok=True)

    def _make_room(self, size: int) -> None:
        if self._used is None:
            self._used = sum(map(_size, self._files()))
        self.delete_oldest(self._used + size - self.allowance)
        try:
            require_room(self._history, "free some space")
        except OSError:
            if not self.delete_oldest(size):  # on a disk that is nearly full, new files only replace old ones
                raise


class MediaSink:
    def __init__(self, media: Media, suffix: str) -> None:
        self._media, self._suffix = media, suffix

    def write(self, job: Job) -> None:
        self._media.write(job[0], self._suffix, job[1])

    def close(self) -> None:
        pass
