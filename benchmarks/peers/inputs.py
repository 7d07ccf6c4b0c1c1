"""The videos, bundles and peers' models that the comparison needs. Each is made once, under build/.bench."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
import uv

from converters.convert import convert
from edge.detection.bundle import MANIFEST
from edge.detection.images import read_image
from edge.detection.shapes import Size
from edge.model.network import Network
from edge.outputs.video_writer import VideoWriter
from edge.sources.video import video_pictures
from targets.cache import cache_folder
from targets.runtime import Pixels

SHARED = Path(__file__).resolve().parents[3] / "shared"
DATA = SHARED / "data"
WORK = Path("build/.bench").resolve()
OFFLINE = ["unshare", "--map-root-user", "--net"]
PEERS = (
    "ultralytics==8.4.190",
    "openvino",
    "nncf",
    "ncnn",
    "pnnx==20260526",
    "litert-torch",
    "ai-edge-quantizer",
    "onnxruntime",
)
WEIGHTS = {"yolo26n": "yolo26n.pt", "yolov8n": "yolov8n.pt", "yolov5n": "yolov5n.pt", "yolox-nano": "yolox_nano.onnx"}
FRAMES = 150


@cache
def peers_bin() -> Path:
    """The peers as their users install them, in an environment of their own."""
    folder = cache_folder() / "peers"
    if not (folder / "bin/yolo").exists():
        subprocess.run([uv.find_uv_bin(), "venv", "--clear", "--python", sys.executable, folder], check=True)
        subprocess.run([uv.find_uv_bin(), "pip", "install", "--python", folder, *PEERS], check=True)
    os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_CONFIG_DIR": str(folder), "NNCF_CI": "1"}
    return folder / "bin"


def _scene(name: str) -> Iterator[Pixels]:
    people = islice(video_pictures(DATA / "video/people-720p.mp4"), FRAMES)
    if name == "1080p":
        return (picture.bgr(Size(1920, 1080)) for picture in people)
    if name == "empty":
        floor = next(people).bgr()[430:]
        sheet = cv2.resize(floor, (1280 + FRAMES, 720))
    else:
        found = json.loads((DATA / "reference/yolov5n-coco-val.json").read_text())
        busiest = sorted(found, key=lambda image: -len(found[image]))[:4]
        tiles = [
            cv2.resize(read_image(DATA / "coco-val/images" / image), (640 + FRAMES // 2, 360)) for image in busiest
        ]
        sheet = np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])
    return (np.asarray(sheet[:, shift : shift + 1280], np.uint8) for shift in range(FRAMES))


def video(name: str) -> Path:
    if name == "720p":
        return DATA / "video/people-720p.mp4"
    if not (path := WORK / f"{name}.mp4").exists():
        with closing(VideoWriter(path, next(_scene(name)), 0, live=False)) as writer:
            for number, frame in enumerate(_scene(name)):
                writer.write(frame, number / 30)
    return path


def bundle(model: str, target: str) -> Path:
    """Converted as users do it, at the size that the weights record."""
    if not ((folder := WORK / f"{model}-{target}") / MANIFEST).exists():
        convert(target, DATA / "weights" / WEIGHTS[model], DATA / "coco-train", out=folder)
    return folder


def ultralytics_model(model: str, size: Size, runtime: str) -> Path:
    """As Ultralytics exports it for `openvino`, `litert` or `ncnn`: in INT8 for the first two."""
    given = f"{size}_openvino_model" if model == "yolov5n" else f"{model}-{size}_int8_openvino_model"
    if runtime == "openvino" and (DATA / "stock" / given).exists():
        return DATA / "stock" / given
    folder, pattern = WORK / f"ultralytics-{model}-{size}-{runtime}", "*.tflite" if runtime == "litert" else "*_model"
    if not any(folder.glob(pattern)):
        # It writes beside the weights and the labels.
        shutil.copytree(DATA / "coco-train", folder / "data", copy_function=shutil.copyfile, dirs_exist_ok=True)
        shutil.copyfile(DATA / "weights" / WEIGHTS[model], folder / WEIGHTS[model])
        (folder / "data.yaml").write_text(
            json.dumps({"path": str(folder / "data"), "train": "images", "val": "images", "nc": 80})
        )
        options = [f"model={WEIGHTS[model]}", f"format={runtime}", f"imgsz={size.height},{size.width}"]
        options += [] if runtime == "ncnn" else ["quantize=8", "data=data.yaml"]
        subprocess.run([*OFFLINE, peers_bin() / "yolo", "export", *options], cwd=folder, check=True, stdout=sys.stderr)
    return next(folder.glob(pattern))


def export_dense(network: Network, inputs: torch.Tensor, path: Path) -> None:
    torch.onnx.export(network, (inputs[:1].contiguous(),), path, input_names=["image"], dynamo=False)


def quantise_with_nncf(onnx: Path, inputs: torch.Tensor, path: Path) -> None:
    np.save(images := path.with_name("images.npy"), inputs.permute(0, 2, 3, 1).numpy())
    arguments = [Path(__file__).with_name("stock_nncf.py"), onnx, images, path]
    subprocess.run([*OFFLINE, peers_bin() / "python", *arguments], check=True, capture_output=True)
