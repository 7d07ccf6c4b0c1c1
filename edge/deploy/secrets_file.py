"""The NAME=value file that brings a configuration's secrets to a board."""

import re
from collections.abc import Mapping
from pathlib import Path

from targets.errors import UserError

MAX_BYTES = 1 << 16
_ASSIGNMENT = re.compile(r"(?:export\s+)?([A-Za-z_]\w*)\s*=\s*(.*)", re.ASCII)
_QUOTED = re.compile(r"""(?:'([^']*)'|"((?:[^"\\]|\\.)*)")\s*(?:#.*)?""")


def _value(text: str) -> str | None:
    """None where tools disagree about what is meant."""
    if quoted := _QUOTED.fullmatch(text):
        return quoted[1] if quoted[2] is None else re.sub(r'\\(["\\$`])', r"\1", quoted[2])
    return None if re.search(r"""^["']|\s#|\\""", text) else text


def read_secrets(path: Path) -> dict[str, str]:
    """No message shows a line, which may be a password."""
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise UserError(f"{path} is over {MAX_BYTES >> 10} kB; give a file of NAME=value lines")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not in UTF-8; save it in that encoding") from None
    secrets: dict[str, str] = {}
    for number, line in enumerate(map(str.strip, re.split(r"\r\n?|\n", text)), 1):
        if not line or line.startswith("#"):
            continue
        if "\0" in line or not (assignment := _ASSIGNMENT.fullmatch(line)):
            raise UserError(f"line {number} of {path} is not understood; write NAME=value")
        if (value := _value(assignment[2])) is None:
            raise UserError(f"line {number} of {path} has a stray quote, # or backslash; put its value in 'quotes'")
        if secrets.setdefault(assignment[1], value) != value:
            raise UserError(f"{path} gives {assignment[1]} two values; remove one")
    if not secrets:
        raise UserError(f"{path} holds no secret; write NAME=value lines")
    return secrets


def environment_file(secrets: Mapping[str, str]) -> str:
    """In the form that systemd reads back unchanged."""
    escaped = {name: re.sub(r'["\\$`]', r"\\\g<0>", value) for name, value in secrets.items()}
    return "".join(f'{name}="{value}"\n' for name, value in escaped.items())
