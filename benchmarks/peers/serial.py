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


def load(kind: str, model: str, size: str, stock_runner: str) -> Detect:
    width, height = map(int, size.split("x"))
    if kind == "detector":
        from edge import Detector

        return Detector(model, input_size=size)
    if kind == "ultralytics":
        from ultralytics import YOLO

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
