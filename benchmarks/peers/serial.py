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


def _onnxruntime(model: str) -> Detect:
    import onnxruntime

    session = onnxruntime.InferenceSession(model)
    return lambda blob: [grid[0] for grid in session.run(None, {"image": blob})]


def _ncnn(model: str) -> Detect:
    import ncnn

    net = ncnn.Net()
    net.load_param(model)
    net.load_model(model.replace(".param", ".bin"))

    def run(blob: Any) -> list[Any]:
        with net.create_extractor() as extractor:
            extractor.input("in0", ncnn.Mat(blob[0]))
            return [extractor.extract(name)[1].numpy().copy() for name in net.output_names()]

    return run


def load(kind: str, model: str, size: str, stock_runner: str) -> Detect:
    width, height = map(int, size.split("x"))
    if kind == "detector":
        from edge import Detector

        return Detector(model)
    if kind == "ultralytics":
        from ultralytics import YOLO

        yolo = YOLO(model, task="detect")
        return lambda frame: yolo.predict(frame, imgsz=(height, width), iou=0.45, verbose=False)
    stock = runpy.run_path(stock_runner)
    if kind == "stock":
        network = stock["load"](model)
    else:  # another runtime in the stock runner's loop
        infer: Any = {"onnxruntime": _onnxruntime, "ncnn": _ncnn}[kind](model)

        def run(bgr: Any) -> list[Any]:
            grids = infer(cv2.dnn.blobFromImage(bgr, 1 / 255, swapRB=True))
            return [(grid.transpose(1, 2, 0), 1.0, 0) for grid in grids]

        network = run, height, width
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
