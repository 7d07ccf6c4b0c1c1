"""`edge-yolo`: every `python -m` command as a subcommand."""

import runpy
import sys

from edge import __version__
from edge.cli import run_command
from targets.errors import UserError

COMMANDS = {
    "run": ("edge.run", "detect objects in cameras, streams, videos and images"),
    "history": ("edge.history", "show the counts and events that a runner has kept"),
    "convert": ("converters", "turn a model into a bundle for one target"),
    "export": ("converters.export", "write a detector for other programs, as ONNX or for OpenVINO"),
    "train": ("edge.train", "train or fine-tune a detector"),
    "evaluate": ("edge.evaluate", "score a model on a labelled dataset"),
    "collect": ("edge.collect", "make a dataset from videos, streams or a camera"),
    "data": ("edge.data", "check a dataset"),
    "tune": ("edge.tune", "make a trained model cheaper"),
    "bench": ("edge.bench", "measure a bundle's speed on this machine"),
    "deploy": ("edge.deploy", "install a bundle on a board, as a service"),
    "doctor": ("edge.doctor", "check this machine"),
    "selftest": ("edge.selftest", "check that a bundle computes here what it did when it was converted"),
    "demo": ("converters.demo", "train, convert and run on generated pictures"),
}


def _answer(word: str) -> None:
    if word == "--version":
        print("edge-yolo", __version__)
    elif word in ("-h", "--help", "help"):
        lines = (f"  {name:<10}{about}" for name, (_, about) in COMMANDS.items())
        print("usage: edge-yolo [--version] COMMAND [--help] ...\n", *lines, sep="\n")
    else:
        raise UserError(f"there is no command {word[:20]!r}; choose from: {', '.join(COMMANDS)}")


def main() -> None:
    word = sys.argv.pop(1) if len(sys.argv) > 1 else "--help"
    if word not in COMMANDS:
        run_command(lambda: _answer(word))
    runpy.run_module(COMMANDS[word][0], run_name="__main__")


if __name__ == "__main__":
    main()
