"""Temporary folders that even a killed process does not leave for long: the next one made beside them removes them."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_PREFIX = ".edge-yolo-"
_LOCK = ".scratch-lock"  # marks the folder as ours, and is locked for as long as its process lives


def _remove_abandoned(parent: Path) -> None:
    for folder in parent.glob(f"{_PREFIX}*"):
        with suppress(OSError), (folder / _LOCK).open("r+b") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            shutil.rmtree(folder)


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """A folder that only its owner can read, by default in the system's place for them."""
    parent = parent or Path(tempfile.gettempdir())
    _remove_abandoned(parent)
    with tempfile.TemporaryDirectory(prefix=_PREFIX, dir=parent) as name:
        unlocked = Path(name, f"{_LOCK}.new")
        with unlocked.open("wb") as lock:
            with suppress(OSError):  # where there are no locks, the folder stays unmarked, and no one else removes it
                fcntl.flock(lock, fcntl.LOCK_EX)
                unlocked.rename(Path(name, _LOCK))
            yield Path(name)


def write_atomically(path: Path, content: bytes) -> None:
    """A kill, a power cut or another writer at any moment leaves the whole of either the old file or a new one."""
    with scratch_folder(path.parent) as aside:
        with (aside / "new").open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        (aside / "new").replace(path)
    with suppress(OSError):  # some network file systems cannot sync a folder
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
