"""Writing a bundle aside and renaming it into place, so that a failure leaves the previous one as it was."""

import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from edge.detection.bundle import MANIFEST
from targets.errors import UserError


def _bundle_files(folder: Path) -> set[str]:
    """The names in `folder` that a conversion wrote. Anything but a bundle or an empty folder is refused."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return set()
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if {"format_version", "target", "heads"} <= manifest.keys():
            return {MANIFEST, *manifest["files"]}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        pass
    raise UserError(f"{folder} is not a bundle, so it is not replaced; give another --out, or remove it")


def _swap(new: Path, folder: Path, previous: Path) -> None:
    if not folder.exists():
        new.rename(folder)
        return
    replaced = _bundle_files(folder) | {path.name for path in new.iterdir()}

    def leave_out(parent: str, _: list[str]) -> set[str]:
        return replaced if Path(parent) == folder else set()

    # What the user keeps beside a bundle, such as a config file, stays with it.
    shutil.copytree(folder, new, symlinks=True, ignore=leave_out, dirs_exist_ok=True)
    try:
        folder.rename(previous)
        new.rename(folder)
    finally:
        if not folder.exists():
            previous.rename(folder)


@contextmanager
def publishing(folder: Path) -> Iterator[Path]:
    """Gives an empty folder, which takes the place of `folder` if the block succeeds."""
    _bundle_files(folder)
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}-", dir=folder.parent) as aside:
        new = Path(aside, "new")  # a folder of its own, as the temporary one is readable only by its owner
        new.mkdir()
        yield new
        _swap(new, folder, Path(aside, "previous"))
