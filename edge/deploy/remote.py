"""Copying an archive to a board and running its installer, over one ssh connection."""

import re
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from targets.errors import UserError

_SSH_FAILED = 255
# The login shell may be any shell, so these run under `sh -c`.
_UNPACK = 'folder=$(mktemp -d) && tar -xzmf - --no-same-owner --strip-components=1 -C "$folder" && echo "in:$folder"'
# PATH may lead to a Python that has none of the board's libraries, or that the service cannot read.
_INSTALL = """trap 'rm -rf "$0"' EXIT; $(test "$(id -u)" = 0 || echo sudo) /usr/bin/python3 "$0/install.py" "$@\""""


def check_host(host: str) -> str:
    if not re.fullmatch(r"(\w[\w.@-]*@)?[\w:][\w.:%-]*", host):
        raise UserError(f"{host!r} is not a host; write user@board, or a name from ~/.ssh/config")
    return host


def install_over_ssh(archive: Path, host: str, ssh: Sequence[str], options: Sequence[str]) -> None:
    """`ssh` is the client's command line, and `options` are the installer's."""
    # Under /tmp, as a socket's path is limited to about 100 bytes. Sharing it means one password prompt.
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch, archive.open("rb") as content:
        client = [*ssh, "-o", "ControlMaster=auto", "-o", f"ControlPath={scratch}/ssh", "-o", "ControlPersist=10"]
        client += ["-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=15"]
        try:
            unpack = [*client, "-T", host, shlex.join(["sh", "-c", _UNPACK])]
            copied = subprocess.run(unpack, stdin=content, stdout=subprocess.PIPE, text=True)
            folder = re.search(r"in:(/.+)", copied.stdout)  # the shell's start-up files may print too
            if not folder:
                cure = "check that ssh can log in" if copied.returncode == _SSH_FAILED else "see the message above"
                raise UserError(f"cannot copy {archive.name} to {host}; {cure}")
            terminal = "-t" if sys.stdin.isatty() else "-T"  # sudo needs one to ask for a password
            command = shlex.join(["sh", "-c", _INSTALL, folder[1], *options])
            status = subprocess.run([*client, terminal, host, command]).returncode
        finally:
            subprocess.run([*client, "-O", "exit", host], capture_output=True)
    if status == _SSH_FAILED:
        raise UserError(f"lost the connection to {host} during the install; deploy again")
    if status:
        raise UserError(f"the install on {host} failed, for the reason above")
