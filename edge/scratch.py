"""Temporary folders that even a killed process does not leave for long: the next one made beside them removes them."""

import fcntl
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
