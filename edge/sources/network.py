"""RTSP and HTTP streams. FFmpeg's errors quote the URL with its password, so only their bare reason is passed on."""

import errno
import time
from collections.abc import Generator

import av
from av.container import InputContainer

from edge.detection.images import Picture
from edge.sources.address import Address
from edge.sources.frames import SourceStats
from edge.sources.pictures import DamagedInput
from edge.sources.video import PixelAspect, decode_packet, video_stream
from targets.cameras import READ_SECONDS, CameraError

_OPEN_SECONDS = 5
_KEYFRAME_SECONDS = 20  # for data that holds no picture to become one
_BLOCKED_SECONDS = 0.002  # a read that takes this long found nothing waiting
_BACKLOG_SECONDS = 1
_CROWDED_SECONDS = 1  # between the keyframes that a crowded source decodes
_SILENT, _CURE = "no video arrived in time", "check the camera, the network, the URL and the login"
_OPTIONS = {
    "rtsp_transport": "tcp",  # lost UDP packets would smear frames
    "allowed_media_types": "video",
    "analyzeduration": "100000",  # microseconds; by default FFmpeg studies a stream for seconds
    "fpsprobesize": "0",
}


def _open(address: Address) -> InputContainer:
    return address.open((_OPEN_SECONDS, READ_SECONDS), **_OPTIONS)


def is_recording(address: Address) -> bool:
    """Whether an HTTP address serves a finished video or image, and not a live stream."""
    try:
        with _open(address) as container:
            still = container.format.name.endswith(("_pipe", "image2"))
            return (container.size or 0) > 0 and (still or bool(container.duration))
    except av.FFmpegError:
        return False


def stream_pictures(address: Address, stats: SourceStats) -> Generator[tuple[float, Picture], None, None]:
    """Each frame of one connection, with its time of arrival."""
    opened = False
    try:
        with _open(address) as container:
            opened = True
            if not container.streams.video:
                raise CameraError("the stream holds no video; check the URL's path")
            yield from _decode(container, stats)
    except DamagedInput:
        raise CameraError("this PyAV has no decoder for the stream's codec; set the camera to H.264") from None
    except av.FFmpegError as error:
        if problem := address.certificate_problem(failed_to_connect=not opened and error.errno == errno.EIO):
            raise CameraError(problem) from None
        # A time-out shows as one or other of these.
        silent = isinstance(error, av.ExitError) or (isinstance(error, av.InvalidDataError) and not opened)
        raise CameraError(f"{_SILENT if silent else error.strerror}; {_CURE}") from None
    raise CameraError(address.certificate_problem(failed_to_connect=False) or "the stream ended")


def _decode(container: InputContainer, stats: SourceStats) -> Generator[tuple[float, Picture], None, None]:
    stream, skipping = video_stream(container, stats.name), False
    stream.codec_context.thread_count, aspect = 1, PixelAspect(stream)
    if stats.packets:
        stats.packets.connect(stream)
    asked = caught_up = last_frame = time.monotonic()
    for packet in container.demux():
        now, arrived = time.monotonic(), time.time()
        if now - asked >= READ_SECONDS:  # on a time-out FFmpeg first hands over the stale frame that its parser held
            raise CameraError(f"{_SILENT}; {_CURE}")
        if now - asked > _BLOCKED_SECONDS:
            caught_up = now
        if now - last_frame > _KEYFRAME_SECONDS:
            raise CameraError("data arrives, but no picture can be decoded; check the camera's codec")
        if packet.stream_index == stream.index and packet.size:
            if stats.packets:
                stats.packets.copy(packet, now)
            # If reads never wait, decoding is too slow and lag builds in the socket. Skip on to a fresh keyframe.
            skipping = now - caught_up > _BACKLOG_SECONDS or (skipping and not packet.is_keyframe)
            # Decoding frames that no worker will take takes the cores from the workers, and starves every source.
            if stats.crowded and not (packet.is_keyframe and now - last_frame > _CROWDED_SECONDS):
                skipping = True
            if skipping:
                stats.count_skipped()
            for frame in () if skipping else decode_packet(packet) or ():
                if not frame.is_corrupt:
                    last_frame = now
                    yield arrived, aspect.picture(frame)
        asked = time.monotonic()
