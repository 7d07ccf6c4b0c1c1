"""What every command shares: logging to stderr, a user's mistake as one line with status 2, and stopping cleanly."""

import argparse
import io
import logging
import os
import signal
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NoReturn

from targets.errors import UserError, install_command

_PACKAGES = ("calibration", "converters", "edge", "targets", "__main__")


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UserError(f"{message}; see {self.prog} --help")


def user_path(text: str) -> Path:
    """Not every shell expands the ~ in WEIGHTS=~/best.pt. A ~ that names no user stays, where pathlib would raise."""
    return Path(os.path.expanduser(text))  # noqa: PTH111


def comma_separated(arguments: Iterable[str]) -> tuple[str, ...]:
    return tuple(item.strip() for text in arguments for item in text.split(",") if item.strip())


class Stopped(KeyboardInterrupt):
    """SIGTERM or SIGHUP, which unwind the command as Ctrl-C does. Its argument is the signal's number."""


def _stop(number: int, _frame: object) -> None:
    # make and shells pass on a signal that their whole group got, and the second must not cut the cleaning up short.
    if not isinstance(sys.exc_info()[1], KeyboardInterrupt):
        raise Stopped(number)


def run_command(main: Callable[[], int | None], extra: str = "media") -> NoReturn:
    """Run `main` and exit with its status. `extra` names the install that has the command's libraries."""
    # By default torch's threads spin so long for each other that one busy core slows them down thirtyfold.
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class name must not crash an ASCII terminal
    logging.basicConfig(format="%(message)s")
    for package in _PACKAGES:
        logging.getLogger(package).setLevel(logging.INFO)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_DFL:  # nohup's choice stands
            signal.signal(number, _stop)
    try:
        sys.exit(main())
    except Stopped as stopped:
        sys.exit(128 + stopped.args[0])
    except KeyboardInterrupt:
        sys.exit(130)
    except UserError as error:
        message = str(error)
    except ModuleNotFoundError as error:
        message = f"this needs the {error.name} package; run: {install_command(extra)}"
    except OSError as error:
        message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
    print("error:", " ".join(message.splitlines()), file=sys.stderr)
    sys.exit(2)
