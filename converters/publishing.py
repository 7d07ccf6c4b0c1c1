"""Writing a bundle aside and renaming it into place, so that a failure leaves the previous one as it was."""

import json
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from edge.detection.bundle import MANIFEST
from edge.scratch import scratch_folder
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


def _settle(previous: Path, folder: Path, scratch: Path, marker: str) -> None:
    """End a swap, which may have been cut short: the previous bundle goes back unless a new one has its place."""
    if previous.exists():
        previous.rename(Path(tempfile.mkdtemp(dir=scratch)) if (folder / marker).exists() else folder)


def _carry_over(folder: Path, new: Path, written: set[str]) -> None:
    """What the user keeps beside a bundle, such as a config file, stays with it."""
    replaced = written | {path.name for path in new.iterdir()}

    def leave_out(parent: str, _: list[str]) -> set[str]:
        return replaced if Path(parent) == folder else set()

    shutil.copytree(folder, new, symlinks=True, ignore=leave_out, dirs_exist_ok=True)


@contextmanager
def parents_of(folder: Path) -> Iterator[None]:
    """Those that had to be made are removed again if they stay empty."""
    missing = [parent for parent in folder.parents if not parent.exists()]
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        yield
    finally:
        with suppress(OSError):
            for parent in missing:
                parent.rmdir()


@contextmanager
def publishing(
    folder: Path, marker: str = MANIFEST, written: Callable[[Path], set[str]] = _bundle_files
) -> Iterator[Path]:
    """Gives an empty folder, which takes the place of `folder` if the block succeeds.

    Every finished folder of the kind has the file `marker`. `written` names its files, and refuses any other folder.
    """
    written(folder)
    folder = folder.resolve()
    previous = folder.with_name(f".{folder.name}.previous-bundle")  # not in the scratch folder, which a kill forfeits
    with parents_of(folder), scratch_folder(folder.parent) as scratch:
        _settle(previous, folder, scratch, marker)
        new = scratch / "new"  # a folder of its own, as the scratch folder is readable only by its owner
        new.mkdir()
        yield new
        try:
            if folder.exists():
                _carry_over(folder, new, written(folder))
                folder.rename(previous)
            new.rename(folder)
        finally:
            _settle(previous, folder, scratch, marker)
