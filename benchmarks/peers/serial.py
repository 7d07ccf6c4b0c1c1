"""A contestant as a plain loop over videos, which prints each frame's detection time in seconds.

    python serial.py KIND MODEL WIDTHxHEIGHT STOCK_RUNNER.py VIDEO...

It stands alone, as it also runs in the peers' own environment.
"""

import os
import runpy
import sys
import time
from collections.abc import Callable
from typing import Any

os.environ |= {"YOLO_OFFLINE": "true", "OPENVINO_TELEMETRY_OPTOUT": "1", "ORT_DISABLE_TELEMETRY": "1"}

import cv2

Detect = Callable[[Any], object]


def _without_bfloat16() -> None:
    """As on a real AVX2 CPU. With oneDNN held to AVX2, OpenVINO would still choose bfloat16, and fail to compile."""
    import openvino

    compile_model = openvino.Core.compile_model

    def in_float32(core: Any, *arguments: Any, config: dict[str, str], **options: Any) -> Any:
        return compile_model(core, *arguments, config=config | {"INFERENCE_PRECISION_HINT": "f32"}, **options)

    openvino.Core.compile_model = in_float32


def load(kind: str, model: str, size: str, stock_runner: str) -> Detect:
    width, height = map(int, size.split("x"))
    if kind == "detector":
        from edge import Detector

        return Detector(model, input_size=size)
    if kind == "ultralytics":
        from ultralytics import YOLO

        if "ONEDNN_MAX_CPU_ISA" in os.environ:
            _without_bfloat16()
        yolo = YOLO(model, task="detect")
        return lambda frame: yolo.predict(frame, imgsz=(height, width), iou=0.45, verbose=False)
    stock = runpy.run_path(stock_runner)
    network = stock["load"](model)
    return lambda frame: stock["detect"](network, frame)


def main() -> None:
    results, sys.stdout = sys.stdout, sys.stderr  # peers print banners
    detect = load(*sys.argv[1:5])
    captures = [cv2.VideoCapture(video) for video in sys.argv[5:]]
    while frames := [frame for capture in captures if (frame := capture.read()[1]) is not None]:
        for frame in frames:
            started = time.perf_counter()
            detect(frame)
            print(time.perf_counter() - started, file=results, flush=True)


if __name__ == "__main__":
    main()
