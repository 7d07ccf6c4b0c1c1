"""Checking and saving the zones, lines and masks that the page sends."""

import json
from collections.abc import Mapping, Sequence
from http import HTTPStatus
from typing import Any, Protocol

from edge.config.saved import shapes_in
from edge.watch.replies import Reply, as_json, as_text
from targets.errors import UserError


class Refused(Exception):
    def __init__(self, problems: Mapping[int, str]) -> None:
        super().__init__(*problems.values())
        self.problems = problems  # by the shape's position in the list


class Stale(Exception):
    """The shapes have changed since the revision that was edited."""


class Setup(Protocol):
    """What the page needs of a source."""

    revision: str
    warnings: list[str]

    def describe(self) -> dict[str, Any]: ...

    def check(self, shapes: Sequence[object]) -> object:
        """Raises `Refused`."""

    def save(self, shapes: Sequence[object], revision: object) -> None:
        """Store and apply them in place of the saved ones. Raises `Refused`, `Stale` or `OSError`."""


def put_shapes(setup: Setup, body: bytes, *, only_check: bool) -> Reply:
    try:
        shapes = shapes_in(document := json.loads(body))
        if only_check:
            setup.check(shapes)
        else:
            setup.save(shapes, document.get("revision"))
    except Refused as refused:  # an answer to a check, and no failure of it
        return as_json({"problems": refused.problems}, HTTPStatus.OK if only_check else HTTPStatus.UNPROCESSABLE_ENTITY)
    except Stale:
        return as_text(HTTPStatus.CONFLICT, "the shapes have been changed elsewhere; send their present revision")
    except (ValueError, RecursionError):
        return as_text(HTTPStatus.BAD_REQUEST, 'this is not JSON; send {"revision": ..., "shapes": [...]}')
    except UserError as error:
        return as_text(HTTPStatus.BAD_REQUEST, str(error))
    except OSError as error:
        cure = "make room on the disk, or give the runner a folder that it can write to with --state"
        return as_text(HTTPStatus.INTERNAL_SERVER_ERROR, f"cannot write to the state folder ({error.strerror}); {cure}")
    return as_json({"problems": {}} if only_check else setup.describe())
