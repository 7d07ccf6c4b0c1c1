"""Run a bundle on its stored input and check the output."""

import logging
from pathlib import Path

from edge.cli import Parser, run_command
from targets import TARGETS


def main() -> None:
    parser = Parser(prog="edge-yolo selftest", description=__doc__)
    parser.add_argument("bundle", type=Path)
    parser.add_argument("--runtime", choices=TARGETS, help="onnx runs a jetson bundle on the CPU")
    arguments = parser.parse_args()
    from edge.detection.bundle import read_bundle
    from edge.detection.selftest import run_selftest

    deviation = run_selftest(read_bundle(arguments.bundle), arguments.runtime)
    logging.getLogger(__name__).info("self-test passed, with a deviation of %.3f", deviation)


if __name__ == "__main__":
    run_command(main)
