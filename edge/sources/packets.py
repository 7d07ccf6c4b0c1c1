"""A source's last seconds, still compressed, from which clips are cut."""

import threading
from collections import deque
from io import BytesIO
from typing import Any, NamedTuple, cast

import av
from av.container import OutputContainer
from av.video.stream import VideoStream

MAX_BYTES = 32 << 20
_OVERHEAD = 256  # bytes that a packet takes beside its data
_PLAYABLE = ("h264", "hevc")  # in a browser, from an MP4 file


def add_copy_of(template: VideoStream, container: OutputContainer) -> VideoStream:
    if hasattr(container, "add_stream_from_template"):
        return container.add_stream_from_template(template, opaque=True)
    return cast("VideoStream", cast(Any, container).add_stream(template=template))  # before PyAV 14


class Packet(NamedTuple):
    position: float  # on the clock of the source's frames
    data: bytes
    is_keyframe: bool = True
    stream: VideoStream | None = None  # describes the codec, and is new for each connection; None for a JPEG
    dts: float | None = None  # seconds on the stream's own clock
    pts: float | None = None


class PacketBuffer:
    """It always begins with a keyframe, and holds `MAX_BYTES` at most. Any thread may call."""

    def __init__(self) -> None:
        self.stream: VideoStream | None = None  # None while the source gives no packets that can be copied
        self._groups: deque[list[Packet]] = deque()  # each from a keyframe to the next
        self._lock, self.size, self._unit = threading.Lock(), 0, 0.0

    def connect(self, stream: VideoStream) -> None:
        """The description must outlive the connection, so it is copied into a file that is never written."""
        is_playable, self._unit = stream.codec_context.name in _PLAYABLE, float(stream.time_base or 0)
        self.stream = add_copy_of(stream, av.open(BytesIO(), "w", format="mp4")) if is_playable else None

    def copy(self, packet: "av.Packet[Any]", position: float) -> None:
        if self.stream is not None and packet.size:
            dts, pts, unit = packet.dts, packet.pts, self._unit
            self.add(
                Packet(position, bytes(packet), packet.is_keyframe, self.stream, dts and dts * unit, pts and pts * unit)
            )

    def add(self, packet: Packet) -> None:
        with self._lock:
            if packet.is_keyframe:
                self._groups.append([])
            elif not self._groups or self._groups[-1][0].stream is not packet.stream:
                return
            self._groups[-1].append(packet)
            self.size += len(packet.data) + _OVERHEAD
            while self.size > MAX_BYTES:
                self._drop_oldest()

    def _drop_oldest(self) -> None:
        self.size -= sum(len(packet.data) + _OVERHEAD for packet in self._groups.popleft())

    def forget_before(self, position: float, most: float = MAX_BYTES) -> None:
        """Keep what is needed to play from there, as far as that fits in `most` bytes."""
        with self._lock:
            while len(self._groups) > 1 and (self._groups[1][0].position <= position or self.size > most):
                self._drop_oldest()

    def clear(self) -> None:
        with self._lock:
            self._groups.clear()
            self.stream, self.size = None, 0

    def packets(self, stream: VideoStream | None) -> list[Packet]:
        """Those of one connection."""
        with self._lock:
            return [packet for group in self._groups if group[0].stream is stream for packet in group]
