"""The command line of `edge-yolo deploy`."""

import argparse
import logging
import shlex
from pathlib import Path

from edge.cli import Parser, run_command
from edge.deploy.archive import write_archive
from edge.deploy.remote import check_host, install_over_ssh
from edge.detection.bundle import Bundle, read_bundle
from targets import TARGETS
from targets.errors import UserError

log = logging.getLogger(__name__)


def _parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = Parser(prog="edge-yolo deploy", description="Pack a bundle for a board, and install it as a service.")
    parser.add_argument("--target", choices=TARGETS, help="deploy build/TARGET")
    parser.add_argument("--model", type=Path, metavar="DIR", help="deploy this bundle instead")
    parser.add_argument("--config", type=Path, metavar="FILE", help="default: the board's own, or else camera 0")
    parser.add_argument("--out", type=Path, metavar="FILE", help="default: dist/edge-yolo-TARGET.tar.gz")
    parser.add_argument("--host", type=check_host, metavar="USER@BOARD", help="also install it there, over ssh")
    parser.add_argument("--ssh", type=shlex.split, default="ssh", metavar="COMMAND", help="as in 'ssh -p 2222 -i KEY'")
    parser.add_argument(
        "--settle", type=float, metavar="SECONDS", help="how long the service must stay up on the board"
    )
    return parser.parse_args(argv)


def _choose_bundle(target: str | None, model: Path | None) -> Bundle:
    if not model and not target:
        raise UserError("say what to deploy, as in: edge-yolo deploy --target rpi")
    if model is None:
        model = Path("build", str(target))
        if not model.exists():
            raise UserError(f"there is no bundle in {model}; first run: edge-yolo convert --target {target}")
    bundle = read_bundle(model)
    if target not in (None, bundle.target):
        raise UserError(f"{model} is for {bundle.target}, not {target}; convert for {target}, or leave the target out")
    return bundle


def main(argv: list[str] | None = None) -> None:
    arguments = _parse_arguments(argv)
    bundle = _choose_bundle(arguments.target, arguments.model)
    folder = f"edge-yolo-{bundle.target}"
    archive = arguments.out or Path("dist", f"{folder}.tar.gz")
    write_archive(bundle, arguments.config, archive)
    log.info("wrote %s (%.1f MB)", archive, archive.stat().st_size / 1e6)
    if arguments.host:
        options = [] if arguments.settle is None else [f"--settle={arguments.settle}"]
        install_over_ssh(archive, arguments.host, arguments.ssh, options)
    else:
        log.info("on the board, run: tar xf %s && sudo python3 %s/install.py", shlex.quote(archive.name), folder)


if __name__ == "__main__":
    run_command(main)
