"""Stand-ins for picamera2 and for OpenCV's V4L2 and GStreamer readers, as strict as the real ones."""

import concurrent.futures
import os
import re
import time
from types import SimpleNamespace
from typing import ClassVar

import cv2
import numpy as np

from tests.stream.rigs import RED_SQUARE

EXPOSURE_AGE = 0.5


def view(size):
    return cv2.resize(RED_SQUARE, size, interpolation=cv2.INTER_NEAREST)


class Request:
    def __init__(self, camera):
        self.camera, self.released = camera, False

    def get_metadata(self):
        duration = int(1e6 / min(self.camera.config["controls"].get("FrameRate", 120), 50))
        return {"SensorTimestamp": time.monotonic_ns() - int(EXPOSURE_AGE * 1e9), "FrameDuration": duration}

    def make_array(self, name):
        assert not self.released
        stream = self.camera.config[name]
        image, (width, height) = view(stream["size"]), stream["size"]
        if stream["format"] != "YUV420":
            return {"RGB888": image, "BGR888": image[..., ::-1]}[stream["format"]]
        stride = width // 128 * 128 + 128
        y, v, u = cv2.split(cv2.cvtColor(image, cv2.COLOR_BGR2YCrCb))
        rows = [np.pad(y, ((0, 0), (0, stride - width)))]
        rows += [np.pad(plane[::2, ::2], ((0, 0), (0, (stride - width) // 2))) for plane in (u, v)]
        return np.concatenate([plane.ravel() for plane in rows]).reshape(height * 3 // 2, stride)

    def release(self):
        assert not self.released, "released twice"
        self.released = True
        self.camera.held -= 1


class Picamera2:
    """A Pi 4's. `state` is shared with the test."""

    state: ClassVar[SimpleNamespace]
    sensor_resolution = (3280, 2460)
    camera_controls: ClassVar = {"FrameDurationLimits": (100, 10**6, None)}

    @classmethod
    def global_camera_info(cls):
        return cls.state.cameras

    def __init__(self, position):
        assert "usb" not in self.state.cameras[position]["Id"]
        reader, self.notifyme_w = os.pipe()
        self.notifymeread, self.is_open = os.fdopen(reader, "rb"), False
        if self.state.busy or self.state.open:
            raise RuntimeError("Camera __init__ sequence did not complete.") from RuntimeError(
                "Device or resource busy"
            )
        self.state.open, self.started, self.held, self.job_queued = self, False, 0, False
        self.is_open = True
        if self.state.heap_closed:
            raise PermissionError(13, "Permission denied", "/dev/dma_heap/linux,cma")

    def create_preview_configuration(self, main, lores=None, raw=None, controls=None):
        for stream in filter(None, (main, lores, raw)):
            if stream.keys() - {"format", "size", "stride", "preserve_ar"} or type(stream["size"]) is not tuple:
                raise ValueError("bad stream")
            stream["size"] = tuple(side // 2 * 2 for side in stream["size"])
        return {"main": {"format": "XBGR8888", **main}, "lores": lores, "raw": raw, "controls": controls or {}}

    def configure(self, config):
        main, lores = config["main"], config["lores"]
        if self.started or (lores and (lores["format"] != "YUV420" or np.greater(lores["size"], main["size"]).any())):
            raise RuntimeError("bad configuration")
        if config["controls"].keys() - {"FrameRate", *self.camera_controls}:
            raise RuntimeError("a control is not advertised by libcamera")
        self.focuses = config["controls"].get("AfMode", 0) == 2  # manual, auto on a trigger, continuous
        self.config = config | {"main": main | {"size": tuple(np.minimum(main["size"], (1024, 768)).tolist())}}

    def camera_configuration(self):
        return self.config

    def start(self):
        self.started = True

    def capture_request(self, wait=None):
        assert self.started and wait and wait is not True, "would wait for ever, or return a Job"
        assert self.held < 4, "every buffer is held"
        time.sleep(0.01)
        if self.state.cable_fault:
            self.job_queued = True
            raise concurrent.futures.TimeoutError
        self.held += 1
        return Request(self)

    def cancel_all_and_flush(self):
        self.job_queued = False

    def close(self):
        if not self.is_open:
            return
        assert not self.job_queued, "would wait for ever"
        self.notifymeread.close()
        os.close(self.notifyme_w)
        self.state.open, self.is_open = None, False


class Capture:
    def isOpened(self):
        return True

    def get(self, key):
        return {
            cv2.CAP_PROP_FRAME_WIDTH: self.size[0],
            cv2.CAP_PROP_FRAME_HEIGHT: self.size[1],
            cv2.CAP_PROP_FPS: 30,
            cv2.CAP_PROP_FOURCC: int.from_bytes(self.format, "little"),
            cv2.CAP_PROP_POS_MSEC: (time.monotonic() - EXPOSURE_AGE) * 1000,
        }[key]

    def read(self):
        time.sleep(0.01)
        return True, view(self.size) if self.converts else cv2.imencode(".jpg", view(self.size))[1].reshape(1, -1)

    def release(self):
        self.size = None


class UsbCapture(Capture):
    """Starts in YUYV, which reaches only 640x480; MJPG reaches 1024x768."""

    def __init__(self, device, api):
        assert api == cv2.CAP_V4L2
        self.size, self.format, self.converts = (640, 480), b"YUYV", True

    def set(self, key, value):
        if key == cv2.CAP_PROP_FOURCC:
            self.format = value.to_bytes(4, "little")
        elif key == cv2.CAP_PROP_FRAME_HEIGHT and self.format == b"MJPG" and value > 480:
            self.size = (1024, 768)
        elif key == cv2.CAP_PROP_CONVERT_RGB:
            self.converts = bool(value)


class ArgusCapture(Capture):
    PIPELINE = (
        r"nvarguscamerasrc sensor-id=1 ! video/x-raw\(memory:NVMM\),width=\d+,height=\d+,framerate=\d+/\d+ ! nvvidconv"
        r" ! video/x-raw,width=(\d+),height=(\d+),format=BGRx ! videoconvert ! video/x-raw,format=BGR"
        r" ! appsink drop=true max-buffers=1( sync=false)?"
    )

    def __init__(self, pipeline, api, parameters):
        assert api == cv2.CAP_GSTREAMER
        assert parameters[::2] == [cv2.CAP_PROP_READ_TIMEOUT_MSEC]
        match = re.fullmatch(self.PIPELINE, pipeline)
        self.size, self.format, self.converts = (int(match[1]), int(match[2])), b"BGR3", True
        os.write(1, b"GST_ARGUS: Creating output stream\n")

    def read(self):
        os.write(1, b"CONSUMER: Producer has connected; continuing.\n")
        return super().read()
