"""What a check reports, and how it looks at the machine."""

import subprocess
from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: Literal["ok", "note", "problem"]  # a note may not matter to this user
    text: str
    cure: str = ""


def ask(*command: str) -> str:
    """What a tool prints, or nothing if this machine lacks it."""
    try:
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=10).stdout.strip()
    except (OSError, subprocess.TimeoutExpired):
        return ""
