"""The videos, bundles and peers' models that the comparison needs. Each is made once, under build/.bench."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch

from calibration.calibrate import as_tensors
from calibration.images import open_source
from converters.writers.onnx2tf_tool import run_onnx2tf
from converters.writers.write import CALIBRATION_IMAGES, write_model
from edge.detection.bundle import MANIFEST, write_bundle
from edge.detection.images import read_image
from edge.detection.shapes import Size, input_sizes
from edge.model.checkpoint import load_checkpoint
from edge.model.network import Network
from edge.model.yolov5 import yolov5
from edge.outputs.video_writer import VideoWriter
from edge.sources.video import video_pictures
from edge.training.start import new_network
from targets.cache import cache_folder
from targets.runtime import Pixels

SHARED = Path(__file__).resolve().parents[3] / "shared"
DATA = SHARED / "data"
WORK = Path("build/.bench").resolve()
OFFLINE = ["unshare", "--map-root-user", "--net"]
PEERS = ("ultralytics==8.4.190", "openvino", "nncf", "ncnn", "pnnx")
FRAMES = 150
_SIZES = {"vga": Size(640, 480), "1080p": Size(1920, 1080)}


@cache
def peers_bin() -> Path:
    """The peers as `pip install` gives them to their users, in an environment of their own."""
    folder = cache_folder() / "peers"
    if not (folder / "bin/yolo").exists():
        subprocess.run([sys.executable, "-m", "venv", folder], check=True)
        subprocess.run([folder / "bin/pip", "install", *PEERS], check=True)
    return folder / "bin"


def _scene(name: str) -> Iterator[Pixels]:
    people = islice(video_pictures(DATA / "video/people-720p.mp4"), FRAMES)
    if name in _SIZES:
        return (picture.bgr(_SIZES[name]) for picture in people)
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


@cache
def _images(count: int) -> list[Pixels]:
    return open_source(DATA / "coco-train").sample(count, input_sizes("640")).calibration


def _canvases(size: Size) -> torch.Tensor:
    return _network("yolov5n").prepare(torch.cat(as_tensors(_images(4), [size])).permute(0, 2, 3, 1))


@cache
def _network(model: str) -> Network:
    trained = load_checkpoint(DATA / "weights/yolov5n.pt").network
    if model == "yolov5n":
        return trained
    # No trained weights are at hand, and speed does not depend on them. Batch norm must fit, or values underflow.
    network = new_network(yolov5(model, trained.architecture.class_names), 0)
    for module in network.modules():
        if isinstance(module, torch.nn.BatchNorm2d):
            module.momentum = 1.0
    with torch.no_grad():
        network.train()(_canvases(Size(320, 192)))
    return network.eval()


def bundle(model: str, side: int, target: str) -> Path:
    if not ((folder := WORK / f"{model}-{side}-{target}") / MANIFEST).exists():
        folder.mkdir(exist_ok=True)
        images = _images(CALIBRATION_IMAGES if (model, side) == ("yolov5n", 640) else 4)
        write_bundle(write_model(target, _network(model), input_sizes(str(side)), images, folder).bundle)
    return folder


def export_dense(network: Network, inputs: torch.Tensor, path: Path) -> None:
    torch.onnx.export(network, (inputs[:1].contiguous(),), path, input_names=["image"], dynamo=False)


def _saved(inputs: torch.Tensor, path: Path) -> Path:
    np.save(path, inputs.permute(0, 2, 3, 1).numpy())
    return path


def quantise_with_nncf(onnx: Path, inputs: torch.Tensor, path: Path) -> None:
    arguments = [Path(__file__).with_name("stock_nncf.py"), onnx, _saved(inputs, path.with_name("images.npy")), path]
    subprocess.run([*OFFLINE, peers_bin() / "python", *arguments], check=True, capture_output=True)


def _quantise_with_onnx2tf(onnx: Path, inputs: torch.Tensor, path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        images = ["-cind", "image", str(_saved(inputs, Path(scratch, "images.npy"))), "[[[[0,0,0]]]]", "[[[[1,1,1]]]]"]
        run_onnx2tf(["-i", str(onnx), "-oiqt", "-tb", "tf_converter", *images], Path(scratch), extras="[tensorflow]")
        path.write_bytes(next(Path(scratch).glob("*_full_integer_quant.tflite")).read_bytes())


def peer_model(model: str, size: Size, suffix: str) -> Path:
    """The whole network with dense heads: .onnx and .ncnn.param in float, .xml and .tflite in stock INT8."""
    if model == "yolov5n" and (given := DATA / f"stock/{size}{suffix}").exists():
        return given
    path = WORK / f"{model}_{size}{suffix}"
    if path.exists():
        return path
    if suffix == ".onnx":
        export_dense(_network(model), _canvases(size), path)
    elif suffix == ".ncnn.param":
        onnx = peer_model(model, size, ".onnx")
        subprocess.run([*OFFLINE, peers_bin() / "pnnx", onnx.name], cwd=WORK, check=True, capture_output=True)
    else:
        quantise = quantise_with_nncf if suffix == ".xml" else _quantise_with_onnx2tf
        quantise(peer_model(model, size, ".onnx"), _canvases(size), path)
    return path
