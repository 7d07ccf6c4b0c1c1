"""Which cameras this board has, and what a camera driver hands over."""

import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from targets.board import Board, board, read_value
from targets.errors import first_line
from targets.runtime import Pixels

VIDEO_NODES = Path("/sys/class/video4linux")
READ_SECONDS = 4  # without a frame, after which a driver gives up
DEFAULT_FPS = 30

Dimensions = tuple[int, int]  # width, height


class CameraError(Exception):
    """A live source gives no frames just now. The message is safe to show."""


class Camera(NamedTuple):
    kind: Literal["picamera2", "argus", "v4l2"]
    name: str
    device: str  # a CSI sensor's number, or a V4L2 node
    port: str  # where it is plugged in, which outlasts a renumbering


class Request(NamedTuple):
    size: Dimensions | None
    fps: float | None
    fit: Callable[[Dimensions], Dimensions]  # the size to which the model scales a frame


class Shot(NamedTuple):
    time: float  # of capture, in seconds since 1970
    size: Dimensions
    fps: float  # as the camera reports it
    pixels: Pixels  # BGR, or a JPEG file's bytes in one dimension
    scaled: tuple[Pixels, ...] = ()  # full-range BT.601 Y, U and V planes at the model's size


def capture_time(monotonic_seconds: float) -> float:
    """A driver's time stamp as seconds since 1970, or the present if the driver keeps some other clock."""
    age = time.monotonic() - monotonic_seconds
    return time.time() - (age if 0 <= age < READ_SECONDS else 0)


def csi_problem() -> str | None:
    """Why this board's CSI cameras cannot be used, and the cure."""
    if board() is Board.JETSON:
        import cv2

        if not re.search(r"GStreamer:\s+YES", cv2.getBuildInformation()):
            return "CSI cameras need JetPack's OpenCV, which has GStreamer; run: pip uninstall opencv-python-headless"
    elif board() is Board.PI:
        try:
            import picamera2  # noqa: F401
        except ImportError:
            return "CSI cameras need `sudo apt install python3-picamera2` and a venv with --system-site-packages"
        except ValueError as error:
            return f"picamera2 clashes with pip's NumPy ({first_line(error)}); uninstall pip's NumPy and OpenCV"
    return None


def list_cameras() -> list[Camera]:
    """In the order that `--camera N` counts them: CSI cameras, then USB cameras, then other V4L2 devices."""
    nodes = sorted(VIDEO_NODES.glob("video*"), key=lambda node: (len(node.name), node.name))
    found = [
        Camera("v4l2", read_value(node / "name"), f"/dev/{node.name}", str((node / "device").resolve()))
        for node in nodes
        if read_value(node / "index") == "0"  # a USB camera's second node carries only metadata
    ]
    usb = [camera for camera in found if "/usb" in camera.port]
    if board() is Board.PI:  # its other nodes are codecs and raw sensors
        return _pi_cameras() + usb
    if board() is Board.JETSON:
        sensors = [camera for camera in found if camera.name.startswith("vi-output")]
        return [Camera("argus", each.name, str(number), each.name) for number, each in enumerate(sensors)] + usb
    return usb + [camera for camera in found if camera not in usb]


def _pi_cameras() -> list[Camera]:
    if csi_problem():
        return []
    from picamera2 import Picamera2

    return [
        Camera("picamera2", info.get("Model", "CSI camera"), str(position), info["Id"])
        for position, info in enumerate(Picamera2.global_camera_info())
        if "/usb" not in info["Id"]
    ]
