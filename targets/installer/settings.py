"""The files under /etc: how they are written, and how an archive's secrets and certificates join them."""

import logging
import os
import pwd
import tempfile
from pathlib import Path

from .layout import CERTIFICATES, NAME, SECRETS

log = logging.getLogger(__name__)


def write_whole(path: Path, content: bytes, mode: int = 0o640) -> None:
    """By default only root and the service can read it, as a configuration may hold passwords."""
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
        partial.write(content)
        partial.flush()
        os.fchown(partial.fileno(), 0, pwd.getpwnam(NAME).pw_gid)
        os.fchmod(partial.fileno(), mode)
        os.fsync(partial.fileno())
    Path(partial.name).replace(path)


def add_certificates(archive: Path) -> None:
    for path in (archive / CERTIFICATES.name).glob("*"):
        CERTIFICATES.mkdir(exist_ok=True)
        write_whole(CERTIFICATES / path.name, path.read_bytes())


def add_secrets(brought: Path) -> None:
    """Each replaces the board's value of that name, and the board's others stay."""
    before, lines = SECRETS.read_bytes(), brought.read_bytes().splitlines()
    names = {line.partition(b"=")[0] for line in lines}
    kept = [line for line in before.splitlines() if line.partition(b"=")[0].strip() not in names]
    if set(before.splitlines()) - {*kept, *lines}:
        write_whole(backup := SECRETS.with_suffix(".env.old"), before, 0o600)
        log.info("replacing values in %s; the board's file is kept as %s", SECRETS, backup.name)
    write_whole(SECRETS, b"\n".join([*kept, *lines, b""]), 0o600)


def names_rtsps(*files: Path) -> bool:
    """A camera's URL may be in the configuration, or be a secret as a whole."""
    return any(b"rtsps:" in path.read_bytes().lower() for path in files if path.exists())
