"""Cameras that OpenCV reads: V4L2 anywhere, and a Jetson's CSI camera through GStreamer and Argus."""

import os
import time
from collections.abc import Generator
from fractions import Fraction

import cv2
import numpy as np

from targets.cameras import DEFAULT_FPS, READ_SECONDS, Camera, CameraError, Request, Shot, capture_time, csi_problem
from targets.stdout import divert_native_stdout

_DEFAULT_SIZE = (1280, 720)
_MJPG = int.from_bytes(b"MJPG", "little")


def v4l2_shots(camera: Camera, request: Request) -> Generator[Shot, None, None]:
    os.environ.setdefault("OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT", str(READ_SECONDS))
    if not os.access(camera.device, os.F_OK):
        raise CameraError(f"{camera.device} is not there; plug the camera in")
    if not os.access(camera.device, os.R_OK | os.W_OK):
        raise CameraError(f"no permission for {camera.device}; add this user to the group video")
    capture = cv2.VideoCapture(camera.device, cv2.CAP_V4L2)
    # The format goes first, since it decides the sizes and rates on offer. Uncompressed 720p is beyond USB 2.
    capture.set(cv2.CAP_PROP_FOURCC, _MJPG)
    if size := request.size or (_DEFAULT_SIZE if capture.get(cv2.CAP_PROP_FOURCC) == _MJPG else None):
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, size[0])
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, size[1])
    capture.set(cv2.CAP_PROP_FPS, request.fps or DEFAULT_FPS)
    if capture.get(cv2.CAP_PROP_FOURCC) == _MJPG:
        capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)  # a frame that is dropped is then never decoded
    yield from _shots(capture, camera, "check its cable, and close its other users")


def argus_shots(camera: Camera, request: Request) -> Generator[Shot, None, None]:
    if problem := csi_problem():
        raise CameraError(problem)
    sensor = request.size or _DEFAULT_SIZE
    width, height = (side // 2 * 2 for side in request.size or request.fit(sensor))
    rate = Fraction(request.fps or DEFAULT_FPS).limit_denominator(1001)
    pipeline = (
        f"nvarguscamerasrc sensor-id={camera.device}",
        f"video/x-raw(memory:NVMM),width={sensor[0]},height={sensor[1]},framerate={rate.numerator}/{rate.denominator}",
        "nvvidconv",  # the hardware scaler
        f"video/x-raw,width={width},height={height},format=BGRx",
        "videoconvert",
        "video/x-raw,format=BGR",
        "appsink drop=true max-buffers=1 sync=false",
    )
    # Before 4.7, OpenCV's GStreamer reader has no time-out and refuses to open if it is given one.
    has_timeout = tuple(map(int, cv2.__version__.split(".")[:2])) >= (4, 7)
    limits = [cv2.CAP_PROP_READ_TIMEOUT_MSEC, READ_SECONDS * 1000] if has_timeout else []
    divert_native_stdout()  # nvarguscamerasrc prints from its own threads, for as long as it lives
    capture = cv2.VideoCapture(" ! ".join(pipeline), cv2.CAP_GSTREAMER, limits)
    yield from _shots(capture, camera, "check its cable, its size and rate, and that nvargus-daemon runs")


def _shots(capture: cv2.VideoCapture, camera: Camera, cure: str) -> Generator[Shot, None, None]:
    try:
        if not capture.isOpened():
            raise CameraError(f"cannot open {camera.name}; {cure}")
        size = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))
        fps = capture.get(cv2.CAP_PROP_FPS)
        while (read := capture.read())[0]:
            taken = capture_time(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000) if camera.kind == "v4l2" else time.time()
            pixels = np.asarray(read[1], np.uint8)
            yield Shot(taken, size, fps, pixels.ravel() if len(pixels) == 1 else pixels)
        raise CameraError(f"{camera.name} stopped sending frames; {cure}")
    finally:
        capture.release()
