import json
import logging
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import cv2
import pytest

from edge.config import Source
from edge.detection.shapes import input_sizes
from edge.sources.camera import CameraReader
from edge.stream import reader
from edge.stream.runner import Runner
from targets import board, cameras
from targets.cameras import opencv as opencv_camera
from tests.stream.fake_cameras import EXPOSURE_AGE, ArgusCapture, Picamera2, UsbCapture
from tests.stream.rigs import ROOT, assert_red_square, consuming, wait_for

CSI = {"Id": "/base/soc/i2c0mux/i2c@1/imx219@10", "Num": 1, "Model": "imx219"}
UVC = {"Id": "/base/scb/pcie@7d500000/pci@0,0/usb@0,0-1.1:1.0-046d:0825", "Num": 0, "Model": "C270"}


@pytest.fixture
def plug(tmp_path, monkeypatch, caplog):
    """Adds a node to a stand-in for sysfs."""
    caplog.set_level(logging.INFO)
    monkeypatch.setattr("targets.board.BOARD_MODEL", tmp_path / "model")
    monkeypatch.setattr(cameras, "VIDEO_NODES", tmp_path)
    monkeypatch.setattr(
        opencv_camera, "os", SimpleNamespace(environ={}, access=lambda *_: True, F_OK=0, R_OK=4, W_OK=2)
    )
    monkeypatch.setattr(cv2, "VideoCapture", UsbCapture)

    def add(number, name, port, index=0):
        (node := tmp_path / f"video{number}").mkdir()
        (node / "name").write_text(name + "\n")
        (node / "index").write_text(f"{index}\n")
        (node / "device").symlink_to(f"/devices/{port}")
        return node

    return add


@pytest.fixture
def pi(plug, monkeypatch):
    board.BOARD_MODEL.write_text("Raspberry Pi 4 Model B Rev 1.4\0")
    Picamera2.state = SimpleNamespace(cameras=[CSI, UVC], busy=False, cable_fault=False, heap_closed=False, open=None)
    monkeypatch.setitem(sys.modules, "picamera2", SimpleNamespace(Picamera2=Picamera2))
    return Picamera2.state


def first_result(model, **source):
    with consuming(Runner(Source(**source), model=model)) as results:
        return wait_for(lambda: results)[0]


def test_a_pi_lists_csi_then_usb(pi, plug):
    plug(0, "unicam-image", "platform/csi")
    plug(1, "C270", "usb1/1-1")
    plug(2, "C270", "usb1/1-1", index=1)
    plug(10, "bcm2835-codec-decode", "platform/codec")
    assert [camera[::2] for camera in cameras.list_cameras()] == [("picamera2", "0"), ("v4l2", "/dev/video1")]


@pytest.mark.parametrize(("size", "width"), [(None, 256), ("512x384", 512), ("2048x1536", 1024)])
def test_a_pi_camera_scales_for_the_model(pi, model, size, width, caplog, monkeypatch):
    monkeypatch.setattr("edge.detection.images.cv2", None)  # so that the processor cannot scale the full frame
    result = first_result(model, camera=0, size=size, fps=90)
    assert_red_square(result.detections, scale=width / 256)
    assert result.frame.time <= time.time() - EXPOSURE_AGE
    assert f"gives {width}x{width * 3 // 4} at 50 fps, and not the" in caplog.text
    wait_for(lambda: pi.open is None)


def test_a_pi_camera_that_is_late_busy_and_faulty(pi, model, monkeypatch):
    monkeypatch.setattr(reader, "LONGEST_RETRY_SECONDS", 0.05)
    pi.cameras, pi.busy = [], True
    runner = Runner(0, model=model)
    stats = runner.stats[0]
    with consuming(runner):
        wait_for(lambda: runner.state().ready and "no camera 0" in stats.problem)
        pi.cameras = [CSI]
        wait_for(lambda: "resource busy" in stats.problem)
        pi.busy = False
        wait_for(lambda: stats.detected)
        pi.cable_fault = True
        wait_for(lambda: "cable" in stats.problem)
        pi.cable_fault, detected = False, stats.detected
        wait_for(lambda: stats.detected > detected + 2)
        assert not runner.state().hangs


@pytest.mark.parametrize("fault", ["busy", "heap_closed"])
def test_a_failed_open_keeps_no_descriptor_and_frees_the_camera(pi, fault):
    setattr(pi, fault, True)
    camera, before = CameraReader(0, None, None, input_sizes("256")), len(list(Path("/dev/fd").iterdir()))
    for _ in range(50):
        with pytest.raises(cameras.CameraError, match="cannot open imx219"):
            next(camera())
    assert pi.open is None and len(list(Path("/dev/fd").iterdir())) < before + 10


@pytest.mark.parametrize("has_motor", [True, False])
def test_a_lens_with_a_motor_keeps_focusing(pi, monkeypatch, has_motor):
    if has_motor:
        monkeypatch.setitem(Picamera2.camera_controls, "AfMode", (0, 2, 0))
    with closing(CameraReader(0, None, None, input_sizes("256"))()) as frames:
        next(frames)
        assert pi.open.focuses == has_motor


def test_a_missing_picamera2_names_its_cure(pi, monkeypatch):
    monkeypatch.setitem(sys.modules, "picamera2", None)
    with pytest.raises(cameras.CameraError, match="apt install python3-picamera2"):
        next(CameraReader(0, None, None, input_sizes("256"))())


def test_a_usb_camera_uses_mjpg_and_is_read_back(plug, model, caplog):
    plug(0, "C270", "usb1/1-1")
    result = first_result(model, camera=0, size="1920x1080")
    assert_red_square(result.detections, scale=4)
    assert result.frame.time <= time.time() - EXPOSURE_AGE
    assert "gives 1024x768 at 30 fps, and not the 1920x1080 asked for" in caplog.text


def test_an_unplugged_camera_is_not_replaced_by_its_neighbour(plug):
    node, reader = plug(0, "C270", "usb1/1-1"), CameraReader(0, None, None, input_sizes("256"))
    plug(2, "C270", "usb1/1-2")
    assert reader._find().device == "/dev/video0"
    shutil.rmtree(node)
    with pytest.raises(cameras.CameraError, match="unplugged"):
        reader._find()
    plug(4, "C270", "usb1/1-3")
    assert reader._find().device == "/dev/video4"


def test_a_jetson_camera_goes_through_argus(plug, model, monkeypatch):
    board.BOARD_MODEL.write_text("NVIDIA Jetson Orin Nano Developer Kit\0")
    plug(0, "vi-output, imx219 9-0010", "platform/vi")
    plug(1, "vi-output, imx219 10-0010", "platform/vi")
    monkeypatch.setattr(cv2, "VideoCapture", ArgusCapture)
    monkeypatch.setattr(opencv_camera, "divert_native_stdout", lambda: None)  # it would outlast the test
    monkeypatch.setattr(cv2, "getBuildInformation", lambda: "GStreamer:    NO")
    with pytest.raises(cameras.CameraError, match="JetPack's OpenCV"):
        next(CameraReader(1, None, None, input_sizes("256"))())
    monkeypatch.setattr(cv2, "getBuildInformation", lambda: "GStreamer:    YES (1.20.3)")
    assert first_result(model, camera=1).frame.picture.size == (256, 144)
    assert_red_square(first_result(model, camera=1, size="512x384").detections, scale=2)


ON_ARGUS = """
import cv2, sys
from edge.sources import camera
from edge.stream.runner import Runner
from tests.stream.fake_cameras import ArgusCapture
cv2.VideoCapture = ArgusCapture
camera.list_cameras = lambda: [camera.Camera("argus", "imx219", "1", "csi")]
with Runner(0, model=sys.argv[1], jsonl=sys.argv[2]) as runner:
    print('{"printed": %d}' % len(list(zip(range(3), runner))), flush=True)
"""


@pytest.mark.parametrize("destination", ["-", "/dev/stdout"])
def test_argus_never_prints_among_the_results(model, destination):
    command = [sys.executable, "-c", ON_ARGUS, model, destination]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert {"printed": 3} in lines and len(lines) > 3 and "GST_ARGUS" in done.stderr
