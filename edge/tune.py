"""Distil a model into a cheaper one for the scene in a recording. No labels are needed."""

from converters.tuning.settings import Settings
from edge.cli import Parser, run_command, user_path


def main() -> None:
    parser = Parser(prog="edge-yolo tune", description=__doc__)
    add = parser.add_argument
    add("--weights", type=user_path, required=True, help="a checkpoint, a YOLOv5 .pt, or a name such as yolov5n")
    add("--calib", type=user_path, help="a video, a folder of images or a dataset (default: the checkpoint's dataset)")
    add("--out", type=user_path, metavar="DIR", help="default: runs/tune, runs/tune2, ...")
    add("--size", help="the longer side, or width x height (default: the checkpoint's, or else 640)")
    add(
        "--classes",
        nargs="+",
        metavar="CLASS",
        help="names or numbers to keep, with spaces or commas between (default: all)",
    )
    add("--minutes", type=float, help=f"the time budget (default: {Settings.minutes:g})")
    add("--speedup", type=float, help=f"how much faster inference should get (default: {Settings.speedup:g})")
    add("--floor", type=float, help=f"least recall and precision to accept, in percent (default: {Settings.floor:g})")
    add("--device", help="cpu, cuda or cuda:N (default: a GPU if there is one)")
    settings = Settings(**{name: value for name, value in vars(parser.parse_args()).items() if value is not None})

    from converters.tuning.tune import tune  # loads torch, which --help need not wait for

    print(tune(settings).summary())


if __name__ == "__main__":
    run_command(main, "convert")
