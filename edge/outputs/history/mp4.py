"""A clip's packets as an MP4 file that browsers play."""

import errno
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.stream import VideoStream

from edge.detection.images import Picture
from edge.detection.shapes import Size
from edge.outputs.painter import encode_jpeg, plain_picture
from edge.outputs.video_writer import VideoWriter
from edge.sources.packets import Packet, add_copy_of

_LONGEST_SIDE = 640
_TICK = Fraction(1, 90_000)
_LEAST_STEP, _USUAL_STEP, _JUMP = 0.001, 0.04, 10  # seconds


def small_jpeg(picture: Picture) -> bytes:
    """How a frame waits for an event, where the source gives no packets: a tenth of the memory, and little work."""
    return encode_jpeg(plain_picture(picture, _LONGEST_SIDE))


def write_mp4(packets: Sequence[Packet], size: Size, path: Path) -> None:
    try:
        if (template := packets[0].stream) is None:
            _encode(packets, path)
        else:
            _copy(packets, template, size, path)
    except av.FFmpegError as error:  # a camera's odd packets then cost one clip, as a full disk does
        raise OSError(error.errno or errno.EIO, f"cannot make a clip: {error.strerror}") from None


def _encode(packets: Sequence[Packet], path: Path) -> None:
    writer = None
    try:
        for packet in packets:
            image = np.asarray(cv2.imdecode(np.frombuffer(packet.data, np.uint8), cv2.IMREAD_COLOR), np.uint8)
            writer = writer or VideoWriter(path, image, packet.position, live=False)
            writer.write(image, packet.position)
    finally:
        if writer:
            writer.close()


def _times(packets: Sequence[Packet]) -> Iterator[tuple[float, float]]:
    """Each packet's dts and pts from 0. A camera's own may be missing, repeat, or jump either way."""
    dts, before = 0.0, None
    for packet in packets:
        if before:
            step = packet.dts - before.dts if packet.dts is not None and before.dts is not None else 0
            dts += max(_LEAST_STEP, step if 0 < step < _JUMP else min(_USUAL_STEP, packet.position - before.position))
        lead = packet.pts - packet.dts if packet.pts is not None and packet.dts is not None else 0
        yield dts, dts + (lead if 0 < lead < _JUMP else 0)
        before = packet


def _copy(packets: Sequence[Packet], template: VideoStream, size: Size, path: Path) -> None:
    with av.open(f"file:{path}", "w", options={"movflags": "faststart"}) as container:
        stream = add_copy_of(template, container)
        codec = stream.codec_context
        if not codec.width:  # some cameras tell it only in their first keyframe
            codec.width, codec.height = size
        if codec.name == "hevc":
            codec.codec_tag = "hvc1"  # Safari plays no other
        for packet, (dts, pts) in zip(packets, _times(packets), strict=True):
            copy = av.Packet(packet.data)
            copy.stream, copy.time_base = stream, _TICK
            copy.dts, copy.pts = round(dts / _TICK), round(pts / _TICK)
            with suppress(AttributeError):  # PyAV 10 sets neither
                copy.is_keyframe, copy.duration = packet.is_keyframe, round(_USUAL_STEP / _TICK)
            container.mux(copy)
