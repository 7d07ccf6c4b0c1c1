"""Keeping a folder's output under a cap, without ever deleting a file that the runner did not put there."""

import errno
import os
import shutil
import time
import zlib
from collections import deque
from pathlib import Path

_BLOCK = 4096  # a file takes whole blocks of the disk
_RESERVE, _RESERVE_SHARE = 500 * 10**6, 0.05  # the lesser of these stays free on the disk


def timestamp(seconds: float) -> str:
    return time.strftime("%Y%m%dT%H%M%S", time.gmtime(seconds)) + f".{int(seconds % 1 * 1000):03d}Z"


def require_room(folder: Path, cure: str) -> None:
    disk = shutil.disk_usage(folder)
    if disk.free < (reserve := min(_RESERVE, disk.total * _RESERVE_SHARE)):
        raise OSError(errno.ENOSPC, f"the disk has under {reserve / 1e6:.3g} MB free; {cure}")


class Retention:
    """The files of one output, `owner`, in a folder. The oldest go first.

    Each name ends in a checksum of the owner and the rest of the path. No other file has that by chance, and nor has
    a file that was renamed, or copied from another folder.
    """

    def __init__(self, folder: Path, owner: str, cap: int | None) -> None:
        self.folder, self._owner, self._cap = folder.resolve(), owner, cap
        self._files: deque[tuple[str, int]] | None = None
        self._used = 0

    def name(self, stem: str, suffix: str) -> str:
        seal = zlib.crc32(os.fsencode(f"{self._owner}\0{self.folder}/{stem}{suffix}"))
        return f"{stem}.{seal:08x}{suffix}"

    def make_room(self, size: int) -> bool:
        """Delete old files until one of `size` bytes fits. Returns false, and deletes none, if it never could."""
        if self._cap is None:
            return True
        if on_disk(size) > self._cap:
            return False
        if self._files is None:
            self._files = self._earlier_files()
            self._used = sum(taken for _, taken in self._files)
        while self._used + on_disk(size) > self._cap:
            (self.folder / self._files[0][0]).unlink(missing_ok=True)
            self._used -= self._files.popleft()[1]
        return True

    def add(self, name: str, size: int) -> None:
        """Note a file that was written after `make_room`."""
        if self._files is not None:
            self._files.append((name, on_disk(size)))
            self._used += on_disk(size)

    def set_aside(self, path: Path, seconds: float, suffix: str) -> None:
        """Take a finished file in, under a name with this time, or the first free one after it."""
        self.make_room(size := path.stat().st_size)
        while (dated := self.folder / self.name(f"{path.stem}.{timestamp(seconds)}", suffix)).exists():
            seconds += 0.001
        path.rename(dated)
        self.add(dated.name, size)

    def _earlier_files(self) -> deque[tuple[str, int]]:
        with os.scandir(self.folder) as entries:
            own = [(e.stat(), e.name) for e in entries if self._is_own(e.name) and e.is_file(follow_symlinks=False)]
        own.sort(key=lambda each: (each[0].st_mtime_ns, each[1]))
        return deque((name, on_disk(status.st_size)) for status, name in own)

    def _is_own(self, name: str) -> bool:
        parts = name.rsplit(".", 2)
        return len(parts) == 3 and name == self.name(parts[0], f".{parts[2]}")


def on_disk(size: int) -> int:
    return -(-size // _BLOCK) * _BLOCK
