"""Video that browsers play: H.264 or VP9, in 4:2:0 with even sides."""

from fractions import Fraction
from pathlib import Path
from typing import cast

import av
import cv2
import numpy as np

from targets.runtime import Pixels

_TICK = Fraction(1, 1000)
_H264 = "libx264", {"preset": "superfast", "crf": "23", "tune": "zerolatency"}
_VP9 = "libvpx-vp9", {"deadline": "realtime", "cpu-used": "8", "crf": "34", "b": "0", "lag-in-frames": "0"}
_LIVE_MARK = "edge-yolo live recording"
_PIECE_MS = 500


def _muxer_options(is_mp4: bool, live: bool) -> dict[str, str]:
    """A live video reaches its file in short pieces, and plays up to the last of them however it ends."""
    if not live:
        return {"movflags": "faststart"} if is_mp4 else {}
    flags = "frag_keyframe+empty_moov+default_base_moof+skip_trailer"
    mp4, matroska = {"movflags": flags, "frag_duration": f"{_PIECE_MS}000"}, {"cluster_time_limit": str(_PIECE_MS)}
    return {"flush_packets": "1", **(mp4 if is_mp4 else matroska)}


def is_live_recording(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _LIVE_MARK.encode() in file.read(4096)


class VideoWriter:
    """Frames keep their times, so the video runs at true speed even where some were dropped."""

    def __init__(self, path: Path, first: Pixels, start: float, *, live: bool) -> None:
        is_mp4 = path.suffix.lower() not in (".mkv", ".webm")
        self._container = av.open(f"file:{path}", "w", options=_muxer_options(is_mp4, live))
        if live:
            self._container.metadata["comment"] = _LIVE_MARK
        codec, options = _VP9 if path.suffix.lower() == ".webm" else _H264
        # Without the colour space, players take HD video for BT.709.
        options = {**options, "colorspace": "smpte170m", "g": "60"}
        self._stream = stream = cast("av.VideoStream", self._container.add_stream(codec, 30, options=options))
        encoder = stream.codec_context
        encoder.height, encoder.width = (side + side % 2 for side in first.shape[:2])
        encoder.pix_fmt, encoder.time_base = "yuv420p", _TICK
        self._start, self._last_tick = start, -1

    def write(self, image: Pixels, position: float) -> None:
        size = self._stream.codec_context.width, self._stream.codec_context.height
        planes = cv2.cvtColor(image if image.shape[1::-1] == size else cv2.resize(image, size), cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(np.asarray(planes, np.uint8), format="yuv420p")
        self._last_tick = max(self._last_tick + 1, round((position - self._start) / _TICK))
        frame.pts, frame.time_base = self._last_tick, _TICK
        self._container.mux(self._stream.encode(frame))

    def close(self) -> None:
        try:
            self._container.mux(self._stream.encode(None))
        finally:
            self._container.close()
