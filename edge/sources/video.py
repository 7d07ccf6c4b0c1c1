"""Video files, decoded by FFmpeg and scaled while they are still YUV."""

import errno
import logging
from collections.abc import Iterator, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

import av
import cv2
import numpy as np
from av.container import InputContainer
from av.video.stream import VideoStream

from edge.detection.images import as_bgr, is_narrow
from edge.detection.shapes import Size
from edge.sources.address import LENIENT_METADATA, Address
from edge.sources.cuts import ends_early, is_cut_short
from edge.sources.packets import PacketBuffer
from edge.sources.parts import Part
from edge.sources.pictures import BT601, DamagedInput, yuv_to_bgr
from edge.sources.rotation import mp4_rotation
from edge.sources.timeline import Timeline
from targets.runtime import Pixels

# Older PyAV passes FFmpeg's messages to logging, and they quote URLs with their passwords.
logging.getLogger("libav").setLevel(logging.CRITICAL + 1)

_PLANAR = frozenset({"yuv420p", "yuv422p", "yuv444p", "yuvj420p", "yuvj422p", "yuvj444p"})
_LUMA_SHARES = {1: (0.2126, 0.0722), 9: (0.2627, 0.0593)}  # by FFmpeg's AVColorSpace: BT.709, BT.2020
_FULL_RANGE = 2  # AVCOL_RANGE_JPEG
_TURNS = {1: cv2.ROTATE_90_COUNTERCLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_CLOCKWISE}
_TEXT_FORMATS = frozenset({"tty", "bin", "xbin", "adf", "idf"})  # FFmpeg would play a .txt file as ANSI art
_URL_SECONDS = 10
_MOST_STRETCH = 8  # a pixel aspect beyond this is a mistake in the file
_CONVERT = "if a player opens it, export it from there as H.264 in MP4"


def _converted(frame: av.VideoFrame, size: Size) -> Pixels:
    """Deep levels are mapped as a still image's are. Those of 10 to 14 bits seldom need it, and it is slow."""
    if (bits := frame.format.components[0].bits) < 16:
        pixels = np.asarray(cv2.resize(frame.to_ndarray(format="bgr24"), size), np.uint8)
        if bits <= 8 or not is_narrow(pixels[::4, ::4]):
            return pixels
    if frame.format.name.startswith("gray"):
        return as_bgr(cv2.resize(frame.to_ndarray(format="gray16le"), size))
    return as_bgr(cv2.cvtColor(cv2.resize(frame.to_ndarray(format="rgb48le"), size), cv2.COLOR_RGB2BGR))


class VideoPicture:
    """A decoded frame, upright. `degrees` is its rotation where PyAV is too old to tell; `position` is in seconds."""

    def __init__(self, frame: av.VideoFrame, degrees: float = 0, position: float = 0, aspect: float = 1) -> None:
        self._frame, self.position = frame, position
        self._turns = round(getattr(frame, "rotation", degrees) / 90) % 4
        self.size = self.true_size = self._turned(Size(frame.width, frame.height))
        if aspect != 1:  # a pixel's width over its height. Stretching, not shrinking, keeps all the detail
            width, height = round(frame.width * max(aspect, 1)), round(frame.height / min(aspect, 1))
            self.true_size = self._turned(Size(width, height))

    def _turned(self, size: Size) -> Size:
        return Size(size.height, size.width) if self._turns % 2 else size

    def bgr(self, size: Size | None = None) -> Pixels:
        pixels = self._as_stored(self._turned(size or self.size))
        return np.asarray(cv2.rotate(pixels, _TURNS[self._turns]), np.uint8) if self._turns else pixels

    @property
    def _is_plain(self) -> bool:
        return not self._turns and self._frame.format.name in _PLANAR

    def planes(self, size: Size) -> list[Pixels]:
        return self._planes if self._is_plain else [self.bgr(size)]

    def parts(self, parts: Sequence[Part]) -> list[Pixels] | None:
        if not self._is_plain:
            return None
        return [yuv_to_bgr(list(map(part.of, self._planes)), part.size, *self._colours) for part in parts]

    @cached_property
    def _planes(self) -> list[Pixels]:
        return [
            np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))
            for plane in self._frame.planes
        ]

    def _as_stored(self, size: Size) -> Pixels:
        if self._frame.format.name not in _PLANAR:
            return _converted(self._frame, size)
        return yuv_to_bgr(self._planes, size, *self._colours)

    @cached_property
    def _colours(self) -> tuple[tuple[float, float], bool]:
        frame = self._frame  # PyAV 10 reports neither range nor colour space
        full_range = frame.format.name.startswith("yuvj") or getattr(frame, "color_range", 0) == _FULL_RANGE
        return _LUMA_SHARES.get(getattr(frame, "colorspace", 0), BT601), full_range


class PixelAspect:
    """What the container says, if it overrules the codec. Otherwise the codec's, which can change in mid-stream."""

    def __init__(self, stream: VideoStream) -> None:
        self._codec, stated = stream.codec_context, float(stream.sample_aspect_ratio or 0)
        self._stated = 0 if stated == float(self._codec.sample_aspect_ratio or 0) else stated
        self._aspect = 0.0

    def picture(self, frame: av.VideoFrame, degrees: float = 0, position: float = 0) -> VideoPicture:
        if frame.key_frame or not self._aspect:
            aspect = self._stated or float(self._codec.sample_aspect_ratio or 1)
            self._aspect = aspect if 1 / _MOST_STRETCH <= aspect <= _MOST_STRETCH else 1
        return VideoPicture(frame, degrees, position, self._aspect)


def _is_cover(stream: VideoStream) -> bool:
    flags = getattr(stream, "disposition", None)  # old PyAV has none
    return bool(flags and flags & type(flags).attached_pic)


def video_stream(container: InputContainer, name: str) -> VideoStream:
    """The first that is not a cover picture."""
    streams = [each for each in container.streams.video if not _is_cover(each)]
    if not streams or container.format.name in _TEXT_FORMATS:
        kind = "sound but no video" if container.streams.audio else "no video"
        raise DamagedInput(f"{name} holds {kind}; give a video, an image or a folder of images")
    if getattr(streams[0], "codec_context", None) is None:
        kind = container.format.long_name
        raise DamagedInput(f"{name} is {kind} in a video codec that this PyAV has no decoder for; {_CONVERT}")
    return streams[0]


def open_video(path: Path | Address) -> InputContainer:
    if isinstance(path, Address):
        return path.open((_URL_SECONDS, _URL_SECONDS))
    # Without "file:", FFmpeg takes a name such as 12:30.mp4 for a protocol.
    return cast(InputContainer, av.open(f"file:{path}", **LENIENT_METADATA))


def video_pictures(
    path: Path | Address, threads: int = 1, name: str = "", packets: PacketBuffer | None = None
) -> Iterator[VideoPicture]:
    """Every frame of a file or URL, upright. Damage is reported at the end, under `name`, after all that decodes."""
    file = path if isinstance(path, Path) else None
    name, count, damaged, codec = name or str(file or "the URL"), 0, False, ""
    try:
        with open_video(path) as container:
            stream = video_stream(container, name)
            stream.codec_context.thread_count, stream.codec_context.thread_type = threads, "AUTO"
            codec, timeline, aspect = stream.codec_context.name, Timeline(container, stream), PixelAspect(stream)
            degrees = mp4_rotation(file) if file and not hasattr(av.VideoFrame, "rotation") else 0
            is_ts, flagged = container.format.name == "mpegts", 0
            if packets:
                packets.connect(stream)
            for packet in container.demux(stream):
                if packets:
                    packets.copy(packet, timeline.next_position)
                frames = decode_packet(packet, despite_flag=is_ts)
                damaged, flagged = damaged or frames is None, flagged + packet.is_corrupt
                for frame in frames or ():
                    if packets and (degrees or getattr(frame, "rotation", 0)):  # a copy would lie on its side
                        packets.stream = None
                    yield aspect.picture(frame, degrees, timeline.position(frame))
                    count += 1
            # Where transport streams were joined, the clock jumps and FFmpeg flags a whole packet.
            damaged = (
                damaged or flagged > timeline.jumps or ends_early(container, timeline.end, partial(open_video, path))
            )
    except av.FFmpegError as error:
        if isinstance(error, OSError) and not codec and error.errno != errno.EIO:
            raise DamagedInput(f"cannot read {name} ({error.strerror}); check the path and its permissions") from None
        damaged = True
    is_cut = file is not None and is_cut_short(file)
    if count and (damaged or is_cut):
        raise DamagedInput(f"{name} is damaged or cut short, and only {count} frames could be read; copy it again")
    if is_cut:
        raise DamagedInput(f"{name} is cut short, and no frame could be read; copy it again")
    if codec and not count:
        raise DamagedInput(f"{name} holds {codec} video that is encrypted, damaged or of a kind not read; {_CONVERT}")
    if not count:
        raise DamagedInput(f"{name} is damaged, is not a video, or is in a recorder's own format; {_CONVERT}")


def decode_packet(packet: "av.Packet[Any]", *, despite_flag: bool = False) -> list[av.VideoFrame] | None:
    """None if the packet is damaged."""
    try:
        return None if packet.is_corrupt and not despite_flag else cast("list[av.VideoFrame]", packet.decode())
    except av.InvalidDataError:
        return None
