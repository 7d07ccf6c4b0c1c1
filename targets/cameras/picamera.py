"""A Raspberry Pi's CSI camera, through picamera2. The camera's own scaler makes the model's input."""

import concurrent.futures
import os
from collections.abc import Generator
from contextlib import suppress
from typing import Any

from targets.cameras import DEFAULT_FPS, READ_SECONDS, Camera, CameraError, Dimensions, Request, Shot, capture_time
from targets.errors import first_line
from targets.runtime import Pixels

_BINNED_FPS = 40  # what every official sensor reaches at half its resolution
_CONTINUOUS_FOCUS = 2  # libcamera's AfModeEnum.Continuous; it starts in manual, at 1 m


def _open(camera: Camera) -> Any:
    from picamera2 import Picamera2

    # In two steps, because a constructor that fails keeps a pipe open, and sometimes the camera too.
    device = Picamera2.__new__(Picamera2)
    try:
        Picamera2.__init__(device, int(camera.device))
    except (RuntimeError, IndexError, OSError) as error:
        with suppress(Exception):  # it trips over whatever the constructor did not reach
            device.close()
        if hasattr(device, "notifymeread") and not device.notifymeread.closed:
            device.notifymeread.close()
            os.close(device.notifyme_w)
        cause = first_line(error.__cause__ or error)
        raise CameraError(f"cannot open {camera.name} ({cause}); close its other users, and join group video") from None
    return device


def picamera_shots(camera: Camera, request: Request) -> Generator[Shot, None, None]:
    device = _open(camera)
    try:
        device.configure(_configuration(device, request))
        streams = device.camera_configuration()  # libcamera adjusts sizes without an error
        device.start()
        while True:
            yield _shot(device.capture_request(wait=READ_SECONDS), streams)
    except concurrent.futures.TimeoutError:
        raise CameraError(f"{camera.name} stopped sending frames; check its cable") from None
    finally:
        device.cancel_all_and_flush()  # close() would wait for ever behind a capture that timed out
        device.close()


def _configuration(device: Any, request: Request) -> Any:
    width, height = device.sensor_resolution
    size, fps = request.size or request.fit((width, height)), request.fps or DEFAULT_FPS
    streams = {"main": {"size": tuple(size), "format": "RGB888"}}  # the array of RGB888 is B, G, R
    if (scaled := request.fit(size))[0] < size[0]:
        streams["lores"] = {"size": tuple(scaled), "format": "YUV420"}  # before the Pi 5, lores cannot be RGB
    if fps <= _BINNED_FPS and size[0] <= width // 2 and size[1] <= height // 2:
        # Left to choose, libcamera serves a small frame from a mode that crops away most of the view.
        streams["raw"] = {"size": (width // 2, height // 2)}
    controls = {"FrameRate": fps} if "FrameDurationLimits" in device.camera_controls else {}
    if "AfMode" in device.camera_controls:
        controls["AfMode"] = _CONTINUOUS_FOCUS
    return device.create_preview_configuration(**streams, controls=controls)


def _shot(captured: Any, streams: Any) -> Shot:
    try:
        metadata, pixels = captured.get_metadata(), captured.make_array("main")
        scaled = _planes(captured.make_array("lores"), streams["lores"]["size"]) if streams.get("lores") else ()
    finally:
        captured.release()
    fps = 1e6 / metadata["FrameDuration"] if metadata.get("FrameDuration") else 0
    return Shot(capture_time(metadata["SensorTimestamp"] / 1e9), streams["main"]["size"], fps, pixels, scaled)


def _planes(yuv420: Pixels, size: Dimensions) -> tuple[Pixels, ...]:
    """Rows keep their padding, and a chroma row is half as long as a luma row."""
    width, height = size
    chroma = yuv420[height:].reshape(2, height // 2, -1)[..., : width // 2]
    return yuv420[:height, :width], chroma[0], chroma[1]
