"""Listing the files below a folder, in the order in which people number them."""

import os
import re
from collections import deque
from pathlib import Path

from targets.errors import UserError

MAX_FILES = 5_000_000
DIGITS = re.compile("[0-9]+")


def natural_order(path: Path | str) -> tuple[str, str]:
    """A sort key that puts 2.jpg before 10.jpg, and keeps each folder's files together."""
    return DIGITS.sub(lambda digits: digits[0].zfill(30), str(path)).replace(os.sep, "\0"), str(path)


def walk(folder: Path) -> list[Path]:
    """Every file in and below a folder, but for hidden ones. Links are followed, and no folder is listed twice.

    Broken links and folders that cannot be listed are included, so that `unreachable` can report them.
    """
    found: list[Path] = []
    waiting, visited = deque([folder]), set(folder.resolve().parents)
    while waiting:
        if (real := (base := waiting.pop()).resolve()) in visited:
            continue
        visited.add(real)
        try:
            entries = sorted(os.scandir(base), key=lambda entry: entry.name)
        except OSError:
            found.append(base)
            continue
        for entry in entries:
            if entry.name[0] == "." or entry.name == "__MACOSX":
                continue
            if entry.is_symlink() and os.path.isdir(entry):  # noqa: PTH112 (this never raises)
                waiting.appendleft(base / entry.name)  # last, so that a folder is known by its own name
            else:
                (waiting if entry.is_dir(follow_symlinks=False) else found).append(base / entry.name)
        if len(found) > MAX_FILES:
            raise UserError(f"{folder} holds over {MAX_FILES:,} files; give a folder further down")
    return sorted(found, key=natural_order)


def unreachable(path: Path) -> str | None:
    """Why something that `walk` gave is no file to read."""
    if os.path.isdir(path):  # noqa: PTH112
        return f"{path} cannot be listed; check its permissions"
    if os.path.islink(path) and not os.path.exists(path):  # noqa: PTH110, PTH114
        return f"{path} is a link to {path.readlink()}, which is not there; mend or remove the link"
    return None
