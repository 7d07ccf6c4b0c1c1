"""Running the board's own programs."""

import subprocess
from pathlib import Path


class InstallError(Exception):
    """The message is one line that names the cause and the cure."""


def run(*command: str | Path, cure: str = "see its messages above") -> None:
    if subprocess.run(command, stdin=subprocess.DEVNULL).returncode:
        raise InstallError(f"`{' '.join(map(str, command))}` failed; {cure}")


def output_of(*command: str | Path) -> str:
    return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True).stdout.strip()
