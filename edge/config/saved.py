"""The zones, lines and masks that the page has saved: a JSON file for each source, in the state folder."""

import hashlib
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from edge.act.polygons import crosses_itself
from edge.act.settings import Line, Shape
from edge.config.file import config_of
from edge.scratch import write_atomically
from targets.errors import UserError

KINDS = ("zone", "line", "mask")
VERSION = 1
MAX_SHAPES = 100  # of a source
MAX_BYTES = 1 << 20


def shape_to_json(shape: Shape) -> dict[str, Any]:
    fields = {key: value for key, value in vars(shape).items() if value is not None and key != "source"}
    return {"kind": type(shape).__name__.lower(), **fields}


def shape_from_json(fields: object) -> Shape:
    """Checked as a configuration's table is."""
    if not isinstance(fields, Mapping) or fields.get("kind") not in KINDS or "source" in fields:
        raise UserError(f"a shape is not understood; give it no source, and a kind from: {', '.join(KINDS)}")
    key, table = f"{fields['kind']}s", {name: value for name, value in fields.items() if name != "kind"}
    shape: Shape = getattr(config_of({key: [table]}), key)[0]
    if not isinstance(shape, Line) and crosses_itself(shape.points):
        raise UserError(f"this {fields['kind']} crosses itself; move its corners until no two sides meet")
    return shape


def shapes_in(document: object) -> list[Any]:
    if not isinstance(document, dict) or not isinstance(shapes := document.get("shapes"), list):
        raise UserError('the list of "shapes" is missing; add it')
    if len(shapes) > MAX_SHAPES:
        raise UserError(f"there are {len(shapes)} shapes, which is too many; save at most {MAX_SHAPES} for a source")
    return shapes


class SavedShapes:
    """Each source has its own file, so that runners can share a state folder."""

    def __init__(self, state_folder: Path, source: str) -> None:
        readable = re.sub(r"[^A-Za-z0-9]+", "-", source).strip("-")[-40:] or "source"
        digest = hashlib.sha256(json.dumps(source).encode()).hexdigest()[:8]
        self.path, self._source = state_folder / "places" / f"{readable}.{digest}.json", source

    def read(self) -> list[Shape]:
        try:
            with self.path.open("rb") as file:
                data = file.read(MAX_BYTES + 1)
            if len(data) > MAX_BYTES:
                raise UserError(f"it is over {MAX_BYTES >> 20} MB")
            document = json.loads(data)
            if isinstance(document, dict) and document.get("version") != VERSION:
                raise UserError(f"this release reads version {VERSION} of it")
            return list(map(shape_from_json, shapes_in(document)))
        except (FileNotFoundError, NotADirectoryError):
            return []
        except (OSError, ValueError, RecursionError, UserError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise UserError(f"cannot read the shapes in {self.path} ({cause}); correct or remove that file") from error

    def write(self, shapes: Sequence[Shape]) -> None:
        rows = ",\n".join(json.dumps(shape_to_json(shape)) for shape in shapes)
        data = f'{{"version": {VERSION}, "source": {json.dumps(self._source)}, "shapes": [\n{rows}\n]}}\n'.encode()
        if len(data) > MAX_BYTES:
            raise UserError(f"these shapes take over {MAX_BYTES >> 20} MB; use fewer, or fewer corners")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path, data)
