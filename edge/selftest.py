"""Run a bundle on its stored input and check the output."""

import logging
from pathlib import Path

from edge.cli import Parser, run_command
from targets import TARGETS
from targets.errors import first_line

log = logging.getLogger(__name__)


def main() -> int:
    parser = Parser(prog="edge-yolo selftest", description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--runtime", choices=TARGETS, help="onnx runs a jetson bundle on the CPU")
    arguments = parser.parse_args()
    from edge.detection.bundle import read_bundle
    from edge.detection.selftest import run_selftest

    try:
        deviation = run_selftest(read_bundle(arguments.bundle), arguments.runtime)
    except (RuntimeError, MemoryError) as error:  # status 2 is for what a retry cannot cure
        log.error("error: %s", first_line(error))
        return 1
    log.info("self-test passed, with a deviation of %.3f", deviation)
    return 0


if __name__ == "__main__":
    run_command(main)
