"""The `edge-yolo` command of an installed board."""

import logging
import os

from .layout import COMMAND, CURRENT

# Isolated as the service is, so that a user's own packages cannot hide the release's.
_SCRIPT = f'#!/bin/sh\nexec {CURRENT}/venv/bin/python -I -m edge "$@"\n'.encode()

log = logging.getLogger(__name__)


def _is_ours() -> bool:
    return COMMAND.is_file() and COMMAND.read_bytes() == _SCRIPT


def add_command() -> None:
    if not os.path.lexists(COMMAND) and os.access(COMMAND.parent, os.W_OK):
        COMMAND.write_bytes(_SCRIPT)
        COMMAND.chmod(0o755)
    if not _is_ours():
        log.warning("%s is taken or read-only; the service's command is %s/venv/bin/edge-yolo", COMMAND, CURRENT)


def remove_command() -> None:
    if _is_ours():
        COMMAND.unlink()
