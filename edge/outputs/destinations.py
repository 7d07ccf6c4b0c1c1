"""Where outputs may go: never onto an input or another runner's output, and never silently over an earlier file."""

import errno
import fcntl
import logging
import os
import stat
from collections.abc import Iterable
from itertools import count
from pathlib import Path

from targets.errors import UserError

log = logging.getLogger(__name__)
STREAM_FOLDERS = (Path("/dev"), Path("/dev/fd"))  # /dev/stdout is a link, which may lead to a plain file


def _identity(path: Path) -> object:
    """The same for every link to one file."""
    try:
        status = path.stat()
    except OSError:
        return path.resolve()
    return status.st_dev, status.st_ino


def check_destinations(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    taken = dict.fromkeys(map(_identity, inputs), "an input")
    for path in outputs:
        if (identity := _identity(path)) in taken:
            raise UserError(f"{path} is {taken[identity]} too, and would be overwritten; choose another output")
        taken[identity] = "another output"
        if path.is_dir():
            raise UserError(f"{path} is a folder; give a file name")
        folder = next(parent for parent in path.absolute().parents if parent.exists())
        if not folder.is_dir() or not os.access(path if path.exists() else folder, os.W_OK):
            raise UserError(f"cannot write {path}; choose a folder that this user may write to")
        if path.is_file() and not is_stream(path):
            with path.open("ab") as earlier:
                _lock(earlier.fileno(), path, fcntl.LOCK_EX | fcntl.LOCK_NB)


def _lock(descriptor: int, path: Path, how: int) -> None:
    """The lock is on the file, whatever its name, and ends with its descriptor or its process."""
    try:
        fcntl.flock(descriptor, how)
    except BlockingIOError:
        raise UserError(f"another runner is writing {path}; stop that one, or choose another output") from None
    except OSError as error:
        if error.errno not in (errno.ENOLCK, errno.ENOTSUP):  # some network drives have no locks
            raise


def is_stream(path: Path) -> bool:
    return path.parent in STREAM_FOLDERS or (path.exists() and not path.is_file())


def claim(path: Path, *, overwrite: bool = False, resume: bool = False, one_of_many: bool = False) -> int:
    """A descriptor to append to, whose file no other runner writes or renames until it is closed.

    An earlier file is continued with `resume`, emptied with `overwrite`, and otherwise renamed. With `one_of_many`
    the file is written in a moment, so another runner is waited for, and renaming is not logged.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    streams = is_stream(path)
    while True:
        descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
        try:
            if not streams:
                _lock(descriptor, path, fcntl.LOCK_EX | (0 if one_of_many else fcntl.LOCK_NB))
            status = os.fstat(descriptor)
            if streams or _identity(path) == (status.st_dev, status.st_ino):  # it may just have been renamed
                if overwrite and stat.S_ISREG(status.st_mode):
                    os.ftruncate(descriptor, 0)
                if overwrite or resume or streams or not status.st_size:
                    return os.dup(descriptor)
                _keep(path, quiet=one_of_many)
        finally:
            os.close(descriptor)


def _keep(path: Path, *, quiet: bool) -> None:
    names = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in count(1))
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    if not quiet:
        log.warning("kept the earlier %s as %s; --overwrite replaces earlier output", path, kept.name)
