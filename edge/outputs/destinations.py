"""Where outputs may go: never onto an input, and never silently over an earlier file."""

import logging
import os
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


def make_way(path: Path, overwrite: bool, *, quiet: bool = False) -> bool:
    """Make the file's folder, and rename an earlier file of its name. Returns whether there was one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if overwrite or not path.is_file() or not path.stat().st_size or path.parent in STREAM_FOLDERS:
        return False
    names = (path.with_name(f"{path.stem}.{number}{path.suffix}") for number in count(1))
    kept = path.rename(next(name for name in names if not os.path.lexists(name)))
    if not quiet:
        log.warning("kept the earlier %s as %s; --overwrite replaces earlier output", path, kept.name)
    return True
