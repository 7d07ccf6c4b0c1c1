"""Train a detector on a labelled dataset."""

import argparse
import logging
from collections.abc import Callable, Sequence
from contextlib import suppress

from edge.cli import Parser, run_command, user_path
from edge.model.catalogue import DEFAULT_MODEL, MODELS
from targets.errors import UserError

_JOB_OPTIONS = ("data", "model", "width", "weights", "names", "size", "epochs", "batch", "activation", "freeze", "seed")
_RESUME_OPTIONS = {"resume", "device", "data", "epochs", "batch"}


def _whole(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (text.strip().isdecimal() and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"give a whole number from {least} to {most}, not {text!r}")
        return int(text)

    return parse


def _width(text: str) -> float:
    with suppress(ValueError):
        if 0.01 <= float(text) <= 2:
            return float(text)
    raise argparse.ArgumentTypeError(f"give a number from 0.01 to 2, such as 0.25, not {text!r}")


def _parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = Parser(prog="edge-yolo train", description=__doc__)
    add = parser.add_argument
    add("--data", type=user_path, help="a labelled dataset's folder or file")
    add(
        "--weights",
        type=user_path,
        help="to fine-tune: a checkpoint, .pt, .onnx, Darknet .weights or an official model such as yolo26n",
    )
    add("--names", type=user_path, metavar="FILE", help="the classes of the weights, one a line (default: their own)")
    add("--model", choices=MODELS, help=f"the network (default: that of the weights, or {DEFAULT_MODEL})")
    add("--width", type=_width, help="multiplies the model's channels; 0.125 trains on a CPU (default: 1)")
    add("--size", help="the longer side, or width x height (default: that of the weights, or 640)")
    add("--epochs", type=_whole(1, 100_000), help="default: more for fewer images")
    add("--batch", type=_whole(1, 4096), help="images at a time in each process (default: 16)")
    add("--out", type=user_path, metavar="DIR", help="default: runs/train, runs/train2, ...")
    add("--hyp", type=user_path, metavar="FILE", help="hyper-parameters to change, as YAML")
    add("--activation", choices=("silu", "relu", "hardswish"), help="default: that of the weights, or silu")
    add(
        "--freeze",
        type=_whole(0, 1000),
        metavar="N",
        help="keep the first N layers as they are; 10 is YOLOv5's backbone",
    )
    add("--seed", type=_whole(0, 2**32 - 1), help="default: 0")
    add("--device", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    add("--resume", type=user_path, nargs="?", const=True, metavar="DIR", help="carry on a run (default: the newest)")
    add("--evolve", type=_whole(1, 100_000), metavar="TRIALS", help="search hyper-parameters; repeat it to resume")
    add("--storage", metavar="FILE|URL", help="a journal file or database through which machines share --evolve")
    options = parser.parse_args(arguments)
    given = {name for name, value in vars(options).items() if value is not None}
    if options.resume and (settled := sorted(given - _RESUME_OPTIONS)):
        raise UserError(f"a resumed run keeps its own settings; leave out --{', --'.join(settled)}")
    if not options.resume and not options.data:
        parser.error("give a dataset with --data, as in --data data.yaml")
    if options.storage and not options.evolve:
        parser.error("--storage is for --evolve")
    return options


def main(arguments: Sequence[str] | None = None) -> None:
    options = _parse(arguments)
    # These take seconds to import, which --help and a mistyped option should not.
    from edge.model.locations import locate_weights
    from edge.training import runs
    from edge.training.compute import open_compute
    from edge.training.hyperparameters import Hyperparameters, read_hyperparameters
    from edge.training.job import Job

    options.weights = options.weights and locate_weights(options.weights)[0]
    chosen = {name: value for name in _JOB_OPTIONS if (value := getattr(options, name)) is not None}
    hyper = read_hyperparameters(options.hyp) if options.hyp else Hyperparameters()
    with open_compute(options.device) as compute:
        if not compute.leads:
            logging.getLogger("edge").setLevel(logging.ERROR)
        if options.evolve:
            from edge.training.evolution import evolve

            best = evolve(Job(**chosen, hyper=hyper), compute, options.evolve, options.out, options.storage)
            print(f"Train with the best values by adding: --hyp {best}")
            return
        if options.resume:
            folder = runs.newest_run() if options.resume is True else options.resume
            outcome = runs.resume(folder.parent if folder.is_file() else folder, compute, **chosen)
        else:
            outcome = runs.train(Job(**chosen, hyper=hyper), compute, options.out)
    if outcome:
        print(f"{outcome.best}: mAP50 {100 * outcome.scores.map50:.1f}, mAP50-95 {100 * outcome.scores.map:.1f}")


if __name__ == "__main__":
    run_command(main, extra="train")
