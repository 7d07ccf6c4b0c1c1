"""The command line of `install.py`."""

import argparse
import fcntl
import logging
import os
import signal
from pathlib import Path

from .commands import InstallError
from .layout import LOCK
from .releases import install, roll_back, uninstall

SETTLE_SECONDS = 10
_INTERRUPTS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description="Install edge-yolo as a service on this board.")
    parser.add_argument("action", nargs="?", default="install", choices=("install", "rollback", "uninstall"))
    parser.add_argument(
        "--settle",
        type=float,
        default=SETTLE_SECONDS,
        metavar="SECONDS",
        help="how long the service must stay up to count as working (default: %(default)s)",
    )
    parser.add_argument("--offline", action="store_true", help="download nothing; use wheels put beside this script")
    parser.add_argument("--purge", action="store_true", help="uninstall the configuration, results and user too")
    arguments = parser.parse_args()
    if not 0 <= arguments.settle <= 3600:
        parser.error("--settle must be from 0 to 3600 seconds")
    return arguments


def _act(arguments: argparse.Namespace, archive: Path) -> None:
    if os.geteuid():
        raise InstallError("this needs root; run it with sudo")
    if not Path("/run/systemd/system").is_dir():
        raise InstallError("systemd is not running here; install with pip instead, and start `edge-yolo run`")
    os.umask(0o022)
    with LOCK.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InstallError("another installer is running; wait for it to finish") from None
        if arguments.action == "install":
            install(archive, arguments.settle, arguments.offline)
        elif arguments.action == "rollback":
            roll_back(arguments.settle)
        else:
            uninstall(arguments.purge)


def _interrupt(*_: object) -> None:
    for number in _INTERRUPTS:  # a second signal must not cut the rollback short
        signal.signal(number, signal.SIG_IGN)
    raise InstallError("interrupted; a release that had not come up yet was taken back")


def main(archive: Path) -> int:
    logging.basicConfig(format="%(message)s", level=logging.INFO)
    for number in _INTERRUPTS:
        signal.signal(number, _interrupt)
    try:
        _act(_parse_arguments(), archive)
    except (InstallError, OSError) as error:
        logging.error("error: %s", error)
        return 2
    return 0
