"""Write a whole detector as one standard file, for Frigate, Ultralytics, OpenCV and other programs."""

from edge.cli import Parser, run_command, user_path


def main() -> None:
    parser = Parser(prog="edge-yolo export", description=__doc__)
    parser.add_argument(
        "--format", choices=("onnx", "openvino"), default="onnx", help="onnx (the default) is float, and openvino INT8"
    )
    parser.add_argument(
        "--weights",
        type=user_path,
        help="whatever `edge-yolo convert` reads (default: the newest training run in runs/, or an official model)",
    )
    parser.add_argument(
        "--calib",
        type=user_path,
        help="for openvino: images, a video or a dataset to calibrate on (default: the checkpoint's dataset)",
    )
    parser.add_argument(
        "--names", type=user_path, metavar="FILE", help="class names, one a line (default: the model's)"
    )
    parser.add_argument("--size", help="the input, as 640x384, or 640 for a square (default: the checkpoint's, or 640)")
    parser.add_argument(
        "--out",
        type=user_path,
        help="the ONNX file, or OpenVINO's folder (default: build/export/model.onnx or model_openvino_model)",
    )
    args = parser.parse_args()

    from converters.export.export import export  # loads torch, which --help need not wait for

    print(export(**vars(args)).summary())


if __name__ == "__main__":
    run_command(main, "convert")
