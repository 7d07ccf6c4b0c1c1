"""Prune a trained model so that it runs faster, and fine-tune it on its own dataset."""

from converters.tuning.settings import Settings
from edge.cli import Parser, run_command, user_path


def main() -> None:
    parser = Parser(prog="edge-yolo tune", description=__doc__)
    add = parser.add_argument
    add("--weights", type=user_path, required=True, help="a checkpoint, a run's folder or other trained weights")
    add("--data", "--calib", type=user_path, help="the dataset that they were trained on (default: the checkpoint's)")
    add("--names", type=user_path, metavar="FILE", help="the classes of the weights, one a line (default: their own)")
    add("--out", type=user_path, metavar="DIR", help="default: runs/tune, runs/tune2, ...")
    add("--size", help="the longer side, or width x height (default: the checkpoint's, or else 640)")
    add("--speedup", type=float, help=f"how much faster inference should get (default: {Settings.speedup:g})")
    add("--minutes", type=float, help=f"the time budget (default: {Settings.minutes:g})")
    add("--epochs", type=int, help="the most to fine-tune for (default: as in training, by the dataset's size)")
    add("--floor", type=float, help=f"the percentage of the original's mAP50-95 to keep (default: {Settings.floor:g})")
    add("--device", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    settings = Settings(**{name: value for name, value in vars(parser.parse_args()).items() if value is not None})

    from converters.tuning.tune import tune  # loads torch, which --help need not wait for

    print(tune(settings).summary())


if __name__ == "__main__":
    run_command(main, "convert")
