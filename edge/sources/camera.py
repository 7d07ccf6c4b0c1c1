"""A camera as a source: finding it again after it was unplugged, and reading back what it agreed to."""

import logging
from collections.abc import Generator, Sequence
from contextlib import closing

from edge.detection.detector import letterbox_for
from edge.detection.images import Picture
from edge.detection.shapes import Size
from edge.sources.pictures import CameraPicture
from targets.cameras import Camera, CameraError, Request, Shot, csi_problem, list_cameras
from targets.cameras.opencv import argus_shots, v4l2_shots
from targets.cameras.picamera import picamera_shots

log = logging.getLogger(__name__)
_DRIVERS = {"picamera2": picamera_shots, "argus": argus_shots, "v4l2": v4l2_shots}


class CameraReader:
    def __init__(self, camera: int | str, size: Size | None, fps: float | None, model_sizes: Sequence[Size]) -> None:
        self._camera, sizes = camera, tuple(model_sizes)  # a number, or a V4L2 device
        self._request = Request(size, fps, lambda frame: letterbox_for(Size(*frame), sizes).scaled)
        self._chosen: Camera | None = None
        self._other_ports: set[str] = set()

    def __call__(self) -> Generator[tuple[float, Picture], None, None]:
        """Each frame of one connection, with its time of capture."""
        camera = self._find()
        with closing(_DRIVERS[camera.kind](camera, self._request)) as shots:
            for count, shot in enumerate(shots):
                if not count:
                    self._report(camera, shot)
                yield shot.time, CameraPicture(shot)

    def _find(self) -> Camera:
        if isinstance(number := self._camera, str):
            return Camera("v4l2", number, number, number)
        cameras = list_cameras()
        if self._chosen is None:
            if number >= len(cameras):
                found = ", ".join(f"{index} is {camera.name}" for index, camera in enumerate(cameras)) or "none found"
                raise CameraError(f"there is no camera {number} ({found}); {csi_problem() or 'plug it in'}")
            self._chosen = cameras[number]
            self._other_ports = {camera.port for camera in cameras} - {self._chosen.port}
        # Unplugging renumbers cameras, and a neighbour must not take this one's place.
        for camera in cameras:
            if camera.name == self._chosen.name and camera.port not in self._other_ports:
                return camera
        raise CameraError(f"{self._chosen.name} is unplugged; plug it in")

    def _report(self, camera: Camera, shot: Shot) -> None:
        size, fps, _ = self._request
        refused = [] if size in (None, shot.size) else [str(size)]
        refused += [f"{fps:g} fps"] if fps and abs(fps - shot.fps) > 0.02 * fps else []
        note = f", and not the {' at '.join(refused)} asked for" if refused else ""
        log.info("%s (%s) gives %s at %.4g fps%s", camera.name, camera.kind, Size(*shot.size), shot.fps, note)
