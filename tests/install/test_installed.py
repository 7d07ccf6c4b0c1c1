"""The package installed away from the checkout: on a workstation, and on a device with the oldest libraries."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import uv

from benchmarks.mjpeg_server import MjpegServer
from edge import Detections
from edge.evaluation.metrics import agreement
from edge.model.checkpoint import Checkpoint, save_checkpoint
from tests.conversion.test_images import write_video
from tests.data.exports import squares_dataset
from tests.stream.rigs import RED_SQUARE
from tests.toy import toy_bundle, toy_network

CHECKOUT = Path(__file__).resolve().parents[2]
# Under pyenv, an interpreter runs only while it is among the selected versions.
ENVIRONMENT = os.environ | {"PYENV_VERSION": "3.10:3.13:system", "PYTHONPATH": ""}
SUPPORTED = ("3.10", "3.13")  # the oldest and the newest
OLDEST = ["numpy==1.24.2", "opencv-python-headless==4.5.5.64", "av==12.0.0"]  # PyAV 10 has no wheel
RUN_IN_TENSORFLOW = """
import runpy, sys, tensorflow
sys.modules["tflite_runtime.interpreter"] = tensorflow.lite
runpy.run_module("edge.run", run_name="__main__")
"""


def run(*command, cwd):
    finished = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def install(folder, python, *requirements):
    run(uv.find_uv_bin(), "venv", "--python", python, "env", cwd=folder)
    run(uv.find_uv_bin(), "pip", "install", "--python", "env", *requirements, cwd=folder)
    return folder / "env/bin/python"


def workstation(folder, requirement):
    """Borrows this environment's libraries. A path file does not bring the editable install along."""
    python = install(folder, sys.executable, "--no-deps", requirement)
    [site] = folder.glob("env/lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    (python.parent / "uv").symlink_to(uv.find_uv_bin())
    assert run(python, "-c", "import edge; print(edge.__file__)", cwd=folder).startswith(str(site))
    return python


def detect(python, bundle, images, *options, program=("-m", "edge.run")):
    lines = run(python, *program, "--model", bundle, "--source", images, "--jsonl", "-", *options, cwd=bundle.parent)
    rows = [
        np.array([[*box["box"], box["score"], box["class_id"]] for box in json.loads(line)["detections"]], np.float32)
        for line in lines.splitlines()
    ]
    return [Detections(r[:, :4], r[:, 4], r[:, 5].astype(np.int64)) if len(r) else Detections.empty() for r in rows]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A git repository of the working tree as it is now."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("calibration", "converters", "edge", "targets"):
        shutil.copytree(CHECKOUT / name, folder / name)
    for name in (".gitignore", "LICENSE", "README.md", "pyproject.toml"):
        shutil.copy(CHECKOUT / name, folder)
    for command in (["init"], ["add", "."], ["-c", "user.name=test", "-c", "user.email=", "commit", "-m", "All"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository):
    run(uv.find_uv_bin(), "build", "--wheel", "--python", sys.executable, cwd=repository)
    return next(repository.glob("dist/*.whl"))


def test_installed_from_a_git_url_it_converts_and_runs(repository, tmp_path):
    python = workstation(tmp_path, f"edge-yolo @ git+file://localhost{repository}")
    dataset = squares_dataset(tmp_path / "squares")
    save_checkpoint(Checkpoint(toy_network(), "256", str(dataset)), tmp_path / "toy.safetensors")
    summary = run(python, "-m", "converters", "--target", "intel", "--weights", "toy.safetensors", cwd=tmp_path)
    assert "Report: build/intel/report.html" in summary
    found = detect(python, tmp_path / "build/intel", dataset.parent / "images")
    assert [sorted(image.class_ids) for image in found] == [[0, 1, 2]] * 20


@pytest.fixture(scope="module")
def converted(wheel, data, tmp_path_factory):
    """YOLOv5n converted for rpi by the installed wheel, some images, and what LiteRT finds in them."""
    folder = tmp_path_factory.mktemp("from-wheel")
    python = workstation(folder, wheel)
    for name, source, count in (("calibration", "coco-train", 12), ("images", "coco-val", 20)):
        (folder / name).mkdir()
        for image in sorted((data / source / "images").iterdir())[:count]:
            shutil.copy(image, folder / name)
    options = ["--weights", data / "weights/yolov5n.pt", "--calib", "calibration", "--size", "256"]
    run(python, "-m", "converters", "--target", "rpi", *options, cwd=folder)
    return folder / "build/rpi", folder / "images", detect(python, folder / "build/rpi", folder / "images")


def test_installed_from_the_wheel_it_converts_and_runs(converted):
    assert sum(map(len, converted[2])) > 30


def assert_same_boxes(python, converted, **how):
    """The runtimes' integer kernels round differently, so boxes agree closely but not to the bit."""
    bundle, images, in_litert = converted
    assert agreement(in_litert, detect(python, bundle, images, "--conf", "0.05", **how)) > 90


def test_a_device_install_runs_on_tflite_runtime_with_no_workstation_library(wheel, converted, tmp_path):
    python = install(tmp_path, "3.10", wheel, *OLDEST, "tflite-runtime==2.14.0")
    installed = {path.name.partition("-")[0] for path in tmp_path.glob("env/lib/*/site-packages/*.dist-info")}
    settings = {"tomli", "pydantic", "pydantic_core", "annotated_types", "typing_extensions", "typing_inspection"}
    assert installed - settings == {"edge_yolo", "lapx", "numpy", "opencv_python_headless", "av", "tflite_runtime"}
    assert len(detect(python, converted[0], write_video(tmp_path / "clip.mp4", 5, 5))) == 5
    assert_same_boxes(python, converted)


def test_tensorflows_own_interpreter_gives_the_same_boxes(wheel, converted, tmp_path):
    python = install(tmp_path, "3.10", wheel, *OLDEST, "tensorflow-cpu==2.17.1")
    assert_same_boxes(python, converted, program=("-c", RUN_IN_TENSORFLOW))


@pytest.mark.parametrize("version", SUPPORTED)
def test_a_fresh_install_runs_a_video_and_a_stream(wheel, tmp_path, version):
    """With the libraries that pip gives that Python today, which differ from this environment's."""
    command = install(tmp_path, version, f"{wheel}[intel,media]").with_name("edge-yolo")
    bundle = toy_bundle(tmp_path / "bundle", "intel")
    (tmp_path / "edge.toml").write_text('version = 1\njsonl = "-"\nmodel = "bundle"\n')
    video = write_video(tmp_path / "clip.mp4", 5, 5)
    for _ in range(2):  # the second start loads the compiled model from the cache
        assert len(run(command, "run", "--config", "edge.toml", "--source", video, cwd=tmp_path).splitlines()) == 5
    with closing(MjpegServer(RED_SQUARE)) as camera:
        camera.start()
        options = ["--model", bundle, "--source", camera.url, "--jsonl", "-"]
        with subprocess.Popen(["timeout", "60", command, "run", *options], stdout=subprocess.PIPE) as runner:
            first = runner.stdout.readline()
            runner.terminate()
    assert [found["label"] for found in json.loads(first)["detections"]] == ["red"]


def test_the_demo_runs_on_the_newest_python(wheel, tmp_path):
    command = install(tmp_path, SUPPORTED[-1], f"{wheel}[convert]").with_name("edge-yolo")
    summary = run(command, "demo", cwd=tmp_path)
    shutil.rmtree(tmp_path / "env")  # torch takes gigabytes
    assert float(re.search(r"INT8 +mAP50 ([\d.]+)", summary)[1]) > 90


@pytest.mark.parametrize("version", SUPPORTED)
def test_the_development_tools_exist_for_each_python(repository, version):
    options = ["--extra", "dev", "--python-version", version, "--python", sys.executable]
    assert "import-linter==" in run(uv.find_uv_bin(), "pip", "compile", "pyproject.toml", *options, cwd=repository)
