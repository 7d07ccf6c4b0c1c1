"""Checks plain data, such as a TOML table, against the type hints of a dataclass."""

import dataclasses
import inspect
import os
import types
import typing
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from targets.errors import UserError

T = TypeVar("T")
_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text in quotes", Path: "a quoted path"}


def require_range(name: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise UserError(f"{name} is {value}; give a value from {least} to {most}")


def build(kind: type[T], table: Mapping[str, Any], prefix: str = "", hinted: dict[str, Any] | None = None) -> T:
    """Make a `kind` from `table`. Errors show no value, which may be a secret.

    `hinted` has the names that `kind`'s module imports only for its type hints.
    """
    hints = typing.get_type_hints(kind, localns=hinted)
    for key in table.keys() - hints.keys():
        from difflib import get_close_matches

        close = get_close_matches(key.lower(), hints, 1)
        cure = f"did you mean {close[0]}?" if close else f"here there are only {', '.join(hints)}"
        raise UserError(f"{prefix}{key[:60]} is not a setting; {cure}")
    for key, parameter in inspect.signature(kind).parameters.items():
        if parameter.default is parameter.empty and key not in table:
            raise UserError(f"{prefix}{key} is missing; add it")
    return kind(**{key: _convert(value, hints[key], prefix + key) for key, value in table.items()})


def _convert(value: Any, hint: Any, name: str) -> Any:
    choices = typing.get_args(hint) if isinstance(hint, types.UnionType) else (hint,)
    for choice in choices:
        if type(value) is choice or (type(value), choice) == (int, float):
            return value
        if choice is Path and isinstance(value, str) and value and "\0" not in value:
            return Path(os.path.expanduser(value))  # noqa: PTH111 (Path's own raises on an unknown user)
        if typing.get_origin(choice) is tuple and isinstance(value, list):
            item = typing.get_args(choice)[0]
            return tuple(_convert(each, item, f"{name}[{index}]") for index, each in enumerate(value))
        if isinstance(choice, type) and dataclasses.is_dataclass(choice) and isinstance(value, dict):
            return build(choice, value, f"{name}.")
    raise UserError(
        f"{name} must be {' or '.join(_describe(each, name) for each in choices if each is not type(None))}"
    )


def _describe(hint: Any, name: str) -> str:
    if typing.get_origin(hint) is not tuple:
        return _KINDS.get(hint, f"a table headed [{name}]")
    return f"tables headed [[{name}]]" if dataclasses.is_dataclass(typing.get_args(hint)[0]) else "a list in [ ]"
