"""The command line of `edge-yolo deploy`."""

import argparse
import logging
import shlex
from pathlib import Path

from edge.cli import Parser, run_command, user_path
from edge.config import read_config
from edge.config.secrets import PLACEHOLDER
from edge.deploy.archive import write_archive
from edge.deploy.remote import hosts_in, install_in_turn
from edge.detection.bundle import Bundle, read_bundle
from targets import TARGETS
from targets.errors import UserError

log = logging.getLogger(__name__)


def _parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = Parser(prog="edge-yolo deploy", description="Pack a bundle for a board, and install it as a service.")
    parser.add_argument("--target", choices=TARGETS, help="deploy build/TARGET")
    parser.add_argument("--model", type=user_path, metavar="DIR", help="deploy this bundle instead")
    parser.add_argument("--config", type=user_path, metavar="FILE", help="default: the board's own, or else camera 0")
    parser.add_argument("--out", type=user_path, metavar="FILE", help="default: dist/edge-yolo-TARGET.tar.gz")
    parser.add_argument(
        "--host", nargs="+", action="extend", default=[], metavar="USER@BOARD", help="install it on each in turn"
    )
    parser.add_argument("--secrets", type=user_path, metavar="FILE", help="NAME=value lines for ${NAME}")
    parser.add_argument(
        "--writable",
        type=Path,
        action="append",
        default=[],
        metavar="DIR",
        help="a folder that you have opened to the service on the board",
    )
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


def _refuse_shared_topic(config: Path) -> None:
    if (mqtt := read_config(config).mqtt) and mqtt.topic and not PLACEHOLDER.search(mqtt.topic):
        raise UserError(f"{config}: the boards would overwrite each other's counts; put ${{HOSTNAME}} in mqtt.topic")


def main(argv: list[str] | None = None) -> None:
    arguments = _parse_arguments(argv)
    bundle, hosts = _choose_bundle(arguments.target, arguments.model), hosts_in(arguments.host)
    if len(hosts) > 1 and arguments.config:
        _refuse_shared_topic(arguments.config)
    folder = f"edge-yolo-{bundle.target}"
    archive = arguments.out or Path("dist", f"{folder}.tar.gz")
    write_archive(bundle, arguments.config, archive, arguments.secrets, arguments.writable)
    log.info("wrote %s (%.1f MB)", archive, archive.stat().st_size / 1e6)
    if hosts:
        options = [] if arguments.settle is None else [f"--settle={arguments.settle}"]
        install_in_turn(archive, hosts, arguments.ssh, options)
    else:
        log.info("on the board, run: tar xf %s && sudo python3 %s/install.py", shlex.quote(archive.name), folder)


if __name__ == "__main__":
    run_command(main)
