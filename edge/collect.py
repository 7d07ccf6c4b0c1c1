"""Make a dataset from videos, streams or a camera: frames that differ, with a model's boxes as first labels."""

import argparse
import signal
import threading

from edge.cli import Parser, run_command, user_path
from edge.config import Config
from edge.config.flags import configure
from edge.config.secrets import public_url
from targets import TARGETS


def _own_flags() -> Parser:
    parser = Parser(add_help=False, allow_abbrev=False)
    add = parser.add_argument
    add("--out", type=user_path, required=True, metavar="DIR", help="the dataset's folder, new or from an earlier run")
    add("--count", type=int, default=200, metavar="N", help="how many frames to add (default: 200)")
    add("--minutes", type=float, help="how long to watch a camera or stream (default: until there is enough, up to 10)")
    return parser


def _all_flags() -> Parser:
    """With those that it shares with the runner, which reads them."""
    parser = Parser(prog="edge-yolo collect", description=__doc__, parents=[_own_flags()], allow_abbrev=False)
    add = parser.add_argument
    add("--source", nargs="+", metavar="FILE|FOLDER|URL", help="videos, images, RTSP or HTTP streams")
    add("--camera", nargs="+", metavar="N", help="camera numbers, from 0")
    add("--size", metavar="WxH", help="frame size to ask of the cameras")
    add("--ca-file", metavar="FILE", help="the certificate or authority to trust for rtsps, rtmps and https")
    add("--verify-tls", action=argparse.BooleanOptionalAction, help="check those streams' certificates (default: yes)")
    add("--model", metavar="DIR", help="a bundle, which chooses frames and labels them (default: none)")
    add("--input-size", metavar="N|WxH", help="the model's input; a larger one finds smaller objects")
    add("--runtime", choices=TARGETS, help="onnx runs a jetson bundle on the CPU")
    add("--classes", nargs="+", metavar="CLASS", help="the dataset's classes (default: all of the model's)")
    add("--conf", help=f"least score of a label (default: {Config.conf})")
    add("--iou", help=f"overlap above which the weaker box goes (default: {Config.iou})")
    return parser


def main() -> None:
    parser = _all_flags()
    if unknown := parser.parse_known_args()[1]:
        parser.error(f"unrecognized arguments: {public_url(' '.join(unknown))}")
    own, shared = _own_flags().parse_known_args()
    config = configure(shared)

    from edge.collection.collecting import collect

    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):  # stopping early keeps what was chosen
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, lambda *_: stop.set())
    collected = collect(config, own.out, own.count, own.minutes, stop)
    print(collected.summary())
    if collected.damage:
        raise collected.damage


if __name__ == "__main__":
    run_command(main)
