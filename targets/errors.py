"""The one exception that commands show without a traceback."""

import shlex
import sys
from pathlib import Path


class UserError(Exception):
    """A problem that the user can cure. The message is one line that names the cause and the cure."""


def first_line(error: BaseException) -> str:
    """A library's error, cut down to fit inside a UserError."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


def install_command(extra: str) -> str:
    """It names this interpreter, as another's pip would look for edge-yolo on a package index."""
    checkout = Path(__file__).parents[1]
    source = ["-e", f"{checkout}[{extra}]"] if (checkout / "pyproject.toml").exists() else [f"edge-yolo[{extra}]"]
    if extra == "rpi" and sys.maxsize < 2**32:  # the extra goes by the kernel, which is 64-bit under 32-bit Pi OS too
        source = ["tflite-runtime", "numpy<2"]
    return shlex.join([sys.executable, "-m", "pip", "install", *source])


def require_range(name: str, value: float | None, least: float, most: float) -> None:
    if value is not None and not least <= value <= most:
        raise UserError(f"{name} is {value}; give a value from {least} to {most}")
