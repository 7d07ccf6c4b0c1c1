"""Each source's latest frame. Viewers ask for every picture, so none is made unless one watches."""

import json
import threading
import time
from http import HTTPStatus

import numpy as np

from edge.act.results import Result
from edge.detection.boxes import NO_TRACK
from edge.outputs.painter import Painter, encode_jpeg, plain_picture, regions_of
from edge.watch.replies import Reply
from edge.watch.state import SourceState

_LONGEST_SIDE = 960
_PICTURES_A_SECOND = 15  # for each source, however many watch


class Pictures:
    def __init__(self, painter: Painter) -> None:
        self._painter = painter
        self._made: dict[tuple[str, bool], tuple[float, str, bytes]] = {}  # when, of which frame, and what
        self._encoding = threading.Lock()  # viewers take one core at most

    def latest(self, source: SourceState, unless: str, *, annotated: bool) -> Reply:
        with self._encoding:
            result, now = source.latest, time.monotonic()
            made, number, body = self._made.get((source.name, annotated), (0.0, "", b""))
            if result and str(result.frame.number) != number and now - made >= 1 / _PICTURES_A_SECOND:
                number = str(result.frame.number)
                body = self._painter.jpeg(result, _LONGEST_SIDE) if annotated else self._with_boxes_apart(result)
                self._made[source.name, annotated] = now, number, body
        if not body or number == unless:
            return Reply(HTTPStatus.NO_CONTENT)
        content_type = "image/jpeg" if annotated else "application/octet-stream"
        return Reply(HTTPStatus.OK, body, content_type, (("X-Frame", number),))

    def _with_boxes_apart(self, result: Result) -> bytes:
        """A line of JSON, and then a JPEG. The browser draws the boxes, so that labels suit any screen."""
        found, picture, names = result.detections, result.frame.picture, self._painter.class_names
        size = np.tile(picture.size, 2).astype(float)
        shares, regions = ((xyxy / size).round(4).tolist() for xyxy in (found.xyxy, regions_of(result)))
        tracks = [NO_TRACK] * len(found) if result.track_ids is None else result.track_ids.tolist()
        rows = zip(shares, found.class_ids.tolist(), found.scores.tolist(), tracks, strict=True)
        boxes = [
            {"box": box, "class_id": class_id, "label": names[class_id], "score": round(score, 2), "track_id": track}
            for box, class_id, score, track in rows
        ]
        line = json.dumps({"boxes": boxes, "regions": regions})
        return f"{line}\n".encode() + encode_jpeg(plain_picture(picture, _LONGEST_SIDE))
