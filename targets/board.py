"""Which kind of machine this is."""

import platform
from enum import Enum, auto
from pathlib import Path

from targets import INTEL, JETSON, RPI, Target

BOARD_MODEL = Path("/proc/device-tree/model")


class Board(Enum):
    PI = auto()
    JETSON = auto()
    X86 = auto()
    OTHER = auto()

    @property
    def target(self) -> Target:
        return {Board.JETSON: JETSON, Board.X86: INTEL}.get(self, RPI)


def read_value(path: Path) -> str:
    """A kernel file's text, or nothing: a sensor that is powered down fails to read, or reads as None."""
    try:
        return (path.read_bytes() or b"").decode(errors="replace").strip("\0\n ")
    except OSError:
        return ""


def model_name() -> str:
    return read_value(BOARD_MODEL)


def board() -> Board:
    if "Raspberry Pi" in (model := model_name()):
        return Board.PI
    if "NVIDIA" in model or "Jetson" in model:
        return Board.JETSON
    return Board.X86 if platform.machine().lower() in ("x86_64", "amd64") else Board.OTHER
