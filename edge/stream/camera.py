"""A camera as a source: finding it again after it was unplugged, and reading back what it agreed to."""

import logging
from collections.abc import Generator, Sequence
from contextlib import closing

from edge.config import Source
from edge.detector import letterbox_for
from edge.images import Picture
from edge.shapes import Size
from edge.stream.pictures import CameraPicture
from targets.cameras import Camera, CameraError, Request, Shot, csi_problem, list_cameras
from targets.opencv_camera import argus_shots, v4l2_shots
from targets.picamera import picamera_shots

log = logging.getLogger(__name__)
_DRIVERS = {"picamera2": picamera_shots, "argus": argus_shots, "v4l2": v4l2_shots}


class CameraReader:
    def __init__(self, source: Source, model_sizes: Sequence[Size]) -> None:
        self._source = source
        sizes = tuple(model_sizes)
        self._request = Request(source.frame_size, source.fps, lambda size: letterbox_for(Size(*size), sizes).scaled)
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
        number, device = self._source.camera, str(self._source.source)
        if number is None:
            return Camera("v4l2", device, device, device)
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
        refused = [str(size)] * (size not in (None, shot.size))
        refused += [f"{fps:g} fps"] if fps and abs(fps - shot.fps) > 0.02 * fps else []
        note = f", and not the {' at '.join(refused)} asked for" if refused else ""
        log.info("%s (%s) gives %s at %.4g fps%s", camera.name, camera.kind, Size(*shot.size), shot.fps, note)
