"""The command line of `edge-yolo doctor`."""

import json
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from edge.cli import Parser, run_command, user_path
from edge.doctor import hardware, software
from edge.doctor.findings import Finding
from targets import TARGETS
from targets.board import board
from targets.errors import UserError, first_line
from targets.installer.layout import CURRENT

Check = Callable[[], Iterator[Finding]]


def _findings(check: Check) -> Iterator[Finding]:
    """One broken part must not hide the others."""
    try:
        yield from check()
    except UserError as error:
        yield Finding("problem", *str(error).split("; ", 1))
    except Exception as error:
        yield Finding("problem", f"the check failed ({first_line(error)})", "cure the problems above, and run it again")


def _checks(model: Path | None, runtime: str | None) -> dict[str, Check]:
    target = board().target.name
    model = model or next(filter(Path.exists, (CURRENT / "bundle", Path("build", runtime or target))), None)
    if model:
        with suppress(Exception):  # the bundle's own check reports these
            from edge.detection.bundle import read_bundle

            target = read_bundle(model).target
    return {
        "board": hardware.check_board,
        "libraries": software.check_libraries,
        "runtime": lambda: software.check_runtime(TARGETS[runtime or target]),
        "acceleration": hardware.check_acceleration,
        "bundle": lambda: software.check_bundle(model, runtime),
        "cameras": hardware.check_cameras,
        "permissions": hardware.check_permissions,
        "throttling": hardware.check_throttling,
        "service": software.check_service,
    }


def main(arguments: list[str] | None = None) -> int:
    parser = Parser(prog="edge-yolo doctor", description="Check this machine. Exits with 1 if it has a problem.")
    parser.add_argument("--model", type=user_path, metavar="DIR", help="default: the installed bundle, or build/'s")
    parser.add_argument("--runtime", choices=TARGETS, help="default: the bundle's, or else this board's")
    parser.add_argument("--json", action="store_true", help="print a line of JSON for each finding")
    options = parser.parse_args(arguments)
    problems = 0
    for topic, check in _checks(options.model, options.runtime).items():
        for finding in _findings(check):
            problems += finding.level == "problem"
            cure = f"\n{'cure':>20}: {finding.cure}" if finding.cure else ""
            line = f"{finding.level:8}{topic:>12}: {finding.text}{cure}"
            print(json.dumps({"topic": topic, **finding._asdict()}) if options.json else line, flush=True)
    return int(problems > 0)


if __name__ == "__main__":
    run_command(main)
