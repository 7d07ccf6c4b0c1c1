"""Copying an archive to a board and running its installer, over one ssh connection."""

import logging
import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from edge.scratch import scratch_folder
from targets.errors import UserError

log = logging.getLogger(__name__)
_SSH_FAILED = 255
# The login shell may be any shell, so these run under `sh -c`.
_UNPACK = 'folder=$(mktemp -d) && tar -xzmf - --no-same-owner --strip-components=1 -C "$folder" && echo "in:$folder"'
# PATH may lead to a Python that has none of the board's libraries, or that the service cannot read.
_INSTALL = """trap 'rm -rf "$0"' EXIT; $(test "$(id -u)" = 0 || echo sudo) /usr/bin/python3 "$0/install.py" "$@\""""


class _Failure(UserError):
    def __init__(self, message: str, standing: str | None) -> None:
        super().__init__(message)
        self.standing = standing  # of the board, if that is known


def hosts_in(arguments: Sequence[str]) -> list[str]:
    """Each argument may list several, between spaces or commas."""
    hosts = list(dict.fromkeys(host for text in arguments for host in text.replace(",", " ").split() or [text]))
    for host in hosts:
        if not re.fullmatch(r"(\w[\w.@-]*@)?[\w:][\w.:%-]*", host):
            raise UserError(f"{host!r} is not a host; write user@board, or a name from ~/.ssh/config")
    return hosts


def install_in_turn(archive: Path, hosts: Sequence[str], ssh: Sequence[str], options: Sequence[str]) -> None:
    """The first failure ends it, so that a bad release reaches one board at most."""
    standing = dict.fromkeys(hosts, "not touched")
    try:
        for host in hosts:
            log.info("deploying to %s", host)
            standing[host] = "unknown, as the install was cut short; run `edge-yolo doctor` there"
            try:
                _install_over_ssh(archive, host, ssh, options)
            except _Failure as failure:
                standing[host] = failure.standing or standing[host]
                raise
            standing[host] = "runs the new release"
    finally:
        if len(hosts) > 1:
            for host in hosts:
                log.info("%s: %s", host, standing[host])


def _install_over_ssh(archive: Path, host: str, ssh: Sequence[str], options: Sequence[str]) -> None:
    """`ssh` is the client's command line, and `options` are the installer's."""
    # Under /tmp, as a socket's path is limited to about 100 bytes. Sharing it means one password prompt.
    with scratch_folder(Path("/tmp")) as scratch, archive.open("rb") as content:
        client = [*ssh, "-o", "ControlMaster=auto", "-o", f"ControlPath={scratch}/ssh", "-o", "ControlPersist=10"]
        client += ["-o", "ConnectTimeout=20", "-o", "ServerAliveInterval=15"]
        try:
            unpack = [*client, "-T", host, shlex.join(["sh", "-c", _UNPACK])]
            copied = subprocess.run(unpack, stdin=content, stdout=subprocess.PIPE, text=True)
            folder = re.search(r"in:(/.+)", copied.stdout)  # the shell's start-up files may print too
            if not folder:
                cure = "check that ssh can log in" if copied.returncode == _SSH_FAILED else "see the message above"
                raise _Failure(f"cannot copy {archive.name} to {host}; {cure}", "not touched, as the copy failed")
            terminal = "-t" if sys.stdin.isatty() else "-T"  # sudo needs one to ask for a password
            command = shlex.join(["sh", "-c", _INSTALL, folder[1], *options])
            status = subprocess.run([*client, terminal, host, command]).returncode
        finally:
            subprocess.run([*client, "-O", "exit", host], capture_output=True)
    if status == _SSH_FAILED:
        raise _Failure(f"lost the connection to {host} during the install; deploy again", None)
    if status:
        raise _Failure(f"the install on {host} failed, for the reason above", "failed, and keeps what it had")
