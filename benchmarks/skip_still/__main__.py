"""`python -m benchmarks.skip_still accuracy|timing`: what `--skip-still` finds, or how fast it is."""

import argparse
import os
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in the runner's command

from benchmarks.peers.inputs import bundle
from benchmarks.skip_still import accuracy, timing

MODELS = [f"{model} {target}" for model in ("yolov5n", "yolo26n") for target in ("intel", "rpi")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=("accuracy", "timing"))
    parser.add_argument("--bundles", type=Path, nargs=len(MODELS), metavar="DIR", help=f"at 640: {', '.join(MODELS)}")
    parser.add_argument("--only", choices=MODELS, nargs="+", default=MODELS)
    arguments = parser.parse_args()
    given = dict(zip(MODELS, arguments.bundles or (), strict=False))
    bundles = {name: given.get(name) or bundle(*name.split()) for name in arguments.only}
    (accuracy.report if arguments.part == "accuracy" else timing.report)(bundles)


if __name__ == "__main__":
    main()
