"""Export real models, and run the files in Ultralytics beside its own export: agreement with torch, and speed.

python -m benchmarks.exports [MODEL ...]
"""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmarks.peers.inputs import DATA, OFFLINE, WORK, peers_bin
from converters.export.export import export
from edge.cli import run_command
from edge.detection.boxes import Detections
from edge.detection.decoding import Selection
from edge.detection.images import list_images
from edge.detection.shapes import Size
from edge.evaluation.metrics import REFERENCE_CONF, agreement
from edge.evaluation.scoring import Workers
from edge.model.checkpoint import load_checkpoint
from edge.model.predictor import Predictor

SIZE = Size(640, 384)
IMAGES = DATA / "coco-val/images"
CLIENT = """
import json, statistics, sys
from ultralytics import YOLO
model = YOLO(sys.argv[1])
results = [model(image, conf=0.05, iou=0.45, verbose=False)[0] for image in sys.argv[2:]]
milliseconds = statistics.median(result.speed["inference"] for result in results)
print(json.dumps([model.names[0], milliseconds, [result.boxes.data.tolist() for result in results]]))
"""


def in_ultralytics(model: Path, images: list[Path]) -> tuple[float, list[Detections]]:
    """The median time of inference in milliseconds, and each image's detections."""
    printed = subprocess.check_output([*OFFLINE, peers_bin() / "python", "-c", CLIENT, model, *images])
    first_name, milliseconds, found = json.loads(printed.splitlines()[-1])
    assert first_name == "person", "Ultralytics did not read the metadata"
    tables = (np.array(rows, np.float32).reshape(-1, 6) for rows in found)
    return milliseconds, [Detections(rows[:, :4], rows[:, 4], rows[:, 5].astype(np.int64)) for rows in tables]


def measure(name: str) -> None:
    weights, images = DATA / f"weights/{name}.pt", list_images(IMAGES)
    network = load_checkpoint(weights).network
    torch_models = Workers(lambda _: Predictor(network, [SIZE], Selection()))
    reference = torch_models.detect(images, Selection(REFERENCE_CONF), "torch")
    files = [
        export("onnx", weights, None, str(SIZE), WORK / f"{name}-export.onnx").path,
        export("openvino", weights, DATA / "coco-train", str(SIZE), WORK / f"{name}-export_openvino_model").path,
        *DATA.glob(f"stock/{name}-{SIZE}_int8_openvino_model"),
    ]
    for path in files:
        milliseconds, found = in_ultralytics(path, images)
        print(f"{path.name}: agreement {agreement(reference, found):.1f}, inference {milliseconds:.1f} ms", flush=True)


def main() -> None:
    for name in sys.argv[1:] or ["yolo26n"]:
        measure(name)


if __name__ == "__main__":
    run_command(main, "convert")
