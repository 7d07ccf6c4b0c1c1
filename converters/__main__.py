"""Convert a checkpoint to a bundle for one target, check it against float, and write a report."""

from edge.cli import Parser, run_command, user_path
from targets import TARGETS


def main() -> None:
    parser = Parser(prog="edge-yolo convert", description=__doc__)
    parser.add_argument("--target", choices=TARGETS, required=True, help="onnx is float, and the others INT8")
    parser.add_argument(
        "--weights",
        type=user_path,
        help="a checkpoint, a .pt, an .onnx, Darknet's .weights or .cfg, or an official model such as yolo26s "
        "(default: the newest training run in runs/, or else the official yolo26n)",
    )
    parser.add_argument(
        "--names", type=user_path, metavar="FILE", help="class names, one a line (default: the model's)"
    )
    parser.add_argument(
        "--calib",
        type=user_path,
        help="a folder of images, a video or a dataset to calibrate on (default: the checkpoint's dataset)",
    )
    parser.add_argument("--val", type=user_path, help="a dataset to measure mAP on (default: the checkpoint's dataset)")
    parser.add_argument(
        "--size", help="640 serves every aspect, and 640x384 fixes one shape (default: the checkpoint's, or else 640)"
    )
    parser.add_argument("--out", type=user_path, help="the bundle's folder (default: build/TARGET)")
    args = parser.parse_args()

    from converters.convert import convert  # loads torch, which --help need not wait for

    print(convert(**vars(args)).summary())


if __name__ == "__main__":
    run_command(main, "convert")
