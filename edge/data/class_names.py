"""Files that list class names, one a line."""

from collections.abc import Iterable
from pathlib import Path

from edge.data.files import in_any_case, read_lines
from targets.errors import UserError

NAME_FILES = ("classes.txt", "obj.names", "classes.names", "_darknet.labels", "labels.txt", "labelmap.txt")


def read_names(path: Path) -> tuple[str, ...]:
    """A name's position is its class number, so no name is dropped."""
    if path.name == "labelmap.txt":  # CVAT writes a comment, its own background, and then name:colour:parts:actions
        return tuple(line.partition(":")[0] for _, line in read_lines(path) if not line.startswith("background:"))
    lines = list(read_lines(path, comments=False))
    for number, line in lines:
        if line.split()[0] == "#":
            raise UserError(f"{path}:{number}: this could be a comment or a class; remove the line, or its # sign")
    return tuple(line for _, line in lines)


def listed_names(folders: Iterable[Path]) -> tuple[str, ...]:
    """The names in the first of the folders that has such a file."""
    for folder in folders:
        usual = [path for name in NAME_FILES if (path := in_any_case(folder, name))]
        files = usual[:1] or sorted(folder.glob("[!.]*.names"))
        if len(files) > 1:
            raise UserError(f"{files[0]} and {files[1]} both name classes; call the right one classes.txt")
        if files:
            return read_names(files[0])
    return ()
