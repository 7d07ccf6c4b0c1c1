"""Time the dataset readers and the metrics at two sizes, to show that both grow in step with the images."""

import json
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from edge.data import Sample, load_dataset
from edge.detection.boxes import Detections
from edge.evaluation.metrics import score

SIDE, BOXES, DETECTIONS, CLASSES = 640, 8, 300, 80


def write_datasets(root: Path, images: int) -> dict[str, Path]:
    """The same images and boxes in each format."""
    jpeg = cv2.imencode(".jpg", np.zeros((SIDE, SIDE, 3), np.uint8))[1].tobytes()
    boxes = np.random.default_rng(0).integers((0, 0, 0), (CLASSES, SIDE - 64, SIDE - 64), (images, BOXES, 3)).tolist()
    for folder in ("yolo", "voc"):
        (root / folder).mkdir()
    for number, own in enumerate(boxes):
        (root / "coco" / f"seq{number}").mkdir(parents=True)  # namesakes are the hardest to find
        for image in (f"yolo/{number}.jpg", f"voc/{number}.jpg", f"coco/seq{number}/1.jpg"):
            (root / image).write_bytes(jpeg)
        lines = (f"{label} {(x + 32) / SIDE} {(y + 32) / SIDE} 0.1 0.1" for label, x, y in own)
        (root / f"yolo/{number}.txt").write_text("\n".join(lines))
        corners = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
        objects = (
            f"<object><name>{label}</name>{corners.format(x, y, x + 64, y + 64)}</object>" for label, x, y in own
        )
        (root / f"voc/{number}.xml").write_text(f"<annotation>{''.join(objects)}</annotation>")
    document = {
        "images": [{"id": number, "file_name": f"seq{number}/1.jpg"} for number in range(images)],
        "categories": [{"id": label, "name": label} for label in range(CLASSES)],
        "annotations": [
            {"image_id": number, "category_id": label, "bbox": [x, y, 64, 64]}
            for number, own in enumerate(boxes)
            for label, x, y in own
        ],
    }
    (root / "coco/set.json").write_text(json.dumps(document))
    return {name: root / name.lower() for name in ("YOLO", "VOC", "COCO")}


def guesses(sample: Sample, random: np.random.Generator) -> Detections:
    xyxy = np.resize(sample.xyxy, (DETECTIONS, 4)) + random.normal(0, 4, (DETECTIONS, 4)).astype(np.float32)
    return Detections(
        xyxy, np.geomspace(1, 0.001, DETECTIONS, dtype=np.float32), random.integers(CLASSES, size=DETECTIONS)
    )


def main() -> None:
    for images in (500, 5000):
        with tempfile.TemporaryDirectory() as folder:
            for name, path in write_datasets(Path(folder), images).items():
                start = time.process_time()
                samples = load_dataset(path).splits["train"]
                print(f"{images} images, reading {name}: {time.process_time() - start:.2f} s of CPU")
        random = np.random.default_rng(0)
        found = [guesses(sample, random) for sample in samples]
        start = time.process_time()
        score(samples, found)
        print(f"{images} images, scoring {DETECTIONS} detections each: {time.process_time() - start:.2f} s of CPU")


if __name__ == "__main__":
    main()
